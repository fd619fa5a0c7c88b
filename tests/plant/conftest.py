import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import cmsdk
from cmsdk.plant import History, Service
from cmsdk.plant.config import Config
from cmsdk.plant.outbox import enrol_sinks
from cmsdk.plant.recorder import Recorder, Result
from cmsdk_drivers import SimulatedRig

START = datetime(2026, 3, 1, tzinfo=UTC)


class Site:
    """A folder with a plant file, recordings and a history."""

    POINT = """
        [[point]]
        name = "pump/drive-end"
        sensor = { kind = "folder", path = "recordings", settle = 0 }
    """
    JSONL = '[[sink]]\nkind = "jsonl"\npath = "alarms.jsonl"\n'

    def __init__(self, folder):
        self.folder, self.toml, self.db = folder, folder / "plant.toml", folder / "plant.db"
        self.recordings = folder / "recordings"
        self.recordings.mkdir()
        self.count = 0
        self.write(self.POINT + self.JSONL)

    def write(self, text):
        self.toml.write_text(f'history = "plant.db"\n{text}')

    def record(self, fault, count=1, folder="recordings", **rig):
        """Add simulated recordings, a quarter of an hour apart."""
        (self.folder / folder).mkdir(exist_ok=True)
        for _ in range(count):
            start = START + timedelta(minutes=15 * self.count)
            capture = SimulatedRig(fault, seconds=1, seed=self.count, start=start, **rig).capture()
            cmsdk.write_capture(self.folder / folder / f"{self.count:04}.npz", capture)
            self.count += 1

    def run(self):
        return Service(self.toml).run(once=True)

    @contextmanager
    def running(self):
        service = Service(self.toml)
        History(self.db, create=True).database.close()
        thread = threading.Thread(target=service.run)
        thread.start()
        try:
            yield service
        finally:
            service.stop()
            thread.join(60)
        assert not thread.is_alive()

    def alarms(self):
        with History(self.db) as history:
            return history.alarms()

    def query(self, sql):
        with History(self.db) as history:
            return [tuple(row) for row in history.query(sql)]

    def verdicts(self):
        return [verdict for (verdict,) in self.query("SELECT verdict FROM measurements")]

    def notifications(self):
        path = self.folder / "alarms.jsonl"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


class Desk:
    """Feeds made-up diagnoses straight to the history, to test the rules apart from the signals."""

    def __init__(self, path, **settings):
        points = [{"name": name, "sensor": {"kind": "none"}} for name in ("m/a", "m/b", "n/a")]
        self.history = History(path, create=True)
        self.history.query("PRAGMA synchronous = OFF")
        self.recorder = Recorder(self.history, Config(history=path, point=points, **settings))
        enrol_sinks(self.history, ["test"])
        self.recorder.enrol()
        self.time = START.timestamp()

    def feed(self, verdict, count=1, *, point="m/a", rms=1.0, impacts=1.0, rpm=1800, **fields):
        bearing = cmsdk.Bearing.of(fields.pop("bearing", "6205"))
        samples = np.zeros(2400)
        samples[np.arange(0, 2400, 12_000 / (bearing.bpfo * rpm / 60)).astype(int)] = impacts
        fields = {"indicators": {"rms": rms}, "reasons": [f"It is {verdict}."]} | fields
        signal = cmsdk.Signal(samples, 12_000, unit=fields.pop("unit", "g"))
        diagnosis = cmsdk.Diagnosis(
            verdict=verdict, rpm=rpm, bearing=bearing, signal=signal, **fields
        )
        for _ in range(count):
            self.time += 900
            self.recorder.store([Result(point, self.time, diagnosis)])

    def together(self, count, *captures):
        """Captures of several points at the same moments."""
        for _ in range(count):
            for capture in captures:
                self.feed(**capture)
                self.time -= 900
            self.time += 900

    def told(self):
        rows = self.history.query("SELECT notification FROM events ORDER BY id")
        sent = [json.loads(row[0]) for row in rows]
        return [" ".join(one[k] for k in ("event", "verdict", "point", "severity")) for one in sent]


@pytest.fixture
def desk(tmp_path):
    made = Desk(tmp_path / "desk.db", keep_recent=5)
    with made.history:
        yield made
