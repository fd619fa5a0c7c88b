"""Reports: the cost of a page, and how the fleet report grows with its history."""

import io
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import cmsdk
from benchmarks.harness import Bench, best_times
from cmsdk.plant import History
from cmsdk.plant.config import Config
from cmsdk.plant.recorder import Recorder, Result
from cmsdk.report import write_fleet_report
from cmsdk_drivers import SimulatedRig

WEEK = 7 * 96  # Readings, one every 15 minutes.
_START = 1_736_121_600  # Any Monday.


def run(bench: Bench) -> None:
    if bench.wants("diagnosis page"):
        _diagnosis_page(bench)
    if bench.wants("fleet report"):
        with tempfile.TemporaryDirectory() as folder:
            _fleet_report(bench, Path(folder))


def _diagnosis_page(bench: Bench) -> None:
    diagnosis = cmsdk.diagnose(SimulatedRig(seconds=10).signal())
    rivals = {"the same charts by matplotlib": lambda: diagnosis.plot().savefig(io.BytesIO())}
    bench.race("diagnosis page, 10 s at 12 kHz", diagnosis.to_html, rivals)
    bench.figure("diagnosis page: size", len(diagnosis.to_html()) / 1e6, " MB")


def _fleet_report(bench: Bench, folder: Path) -> None:
    pair = simulate_pair(folder, WEEK)
    small, large = (multiply(pair, points) for points in (50, 500))
    page = folder / "fleet.html"
    bench.growth(
        "fleet report, 50 to 500 points",
        lambda: write_fleet_report(small, page),
        lambda: write_fleet_report(large, page),
    )
    seconds = best_times({"build": lambda: write_fleet_report(large, page)})["build"]
    bench.figure("fleet report, 500 points for a week: build", seconds, " s")
    bench.figure("fleet report, 500 points for a week: size", page.stat().st_size / 1e6, " MB")


def simulate_pair(folder: Path, captures: int) -> Path:
    """The history of a simulated sound point and of one whose fault grows."""
    rigs = {
        "sound/bearing": SimulatedRig("healthy", seconds=1, captures=captures),
        "failing/bearing": SimulatedRig(severity=(0, 0.3), seconds=1, captures=captures),
    }
    tables = [{"name": name, "sensor": {"kind": "simulated-rig"}} for name in rigs]
    config = Config.model_validate({"history": folder / "plant.db", "point": tables})
    with History(config.history, create=True) as history:
        recorder = Recorder(history, config)
        recorder.enrol()
        recorder.store(
            Result(name, _START + 900 * index, cmsdk.diagnose(rig.signal(index)))
            for name, rig in rigs.items()
            for index in range(captures)
        )
    return config.history


def multiply(pair: Path, points: int) -> Path:
    """A history of copies of the pair's points, in which every tenth is the failing one."""
    path = Path(shutil.copy(pair, pair.with_stem(f"plant-{points}")))
    with closing(sqlite3.connect(path)) as database, database:
        for number in range(3, points + 1):
            _copy_point(database, 2 if number % 10 == 2 else 1, number)
    return path


def _copy_point(database: sqlite3.Connection, source: int, number: int) -> None:
    shift = number * 10_000
    readings = f"measurement IN (SELECT id FROM measurements WHERE point = {source})"
    alarms = f"alarm IN (SELECT id FROM alarms WHERE point = {source})"
    shown = f"measurement IN (SELECT measurement FROM events WHERE {alarms})"
    renamed = {key: f"{key} + {shift}" for key in ("id", "measurement", "alarm")}
    renamed |= {"point": str(number), "name": f"'machine-{number}/bearing'"}
    for table, rows in {
        "points": f"id = {source}",
        "measurements": f"point = {source}",
        "details": readings,
        "baselines": f"point = {source}",
        "alarms": f"point = {source}",
        "events": alarms,
        "evidence": shown,
        "waveforms": shown,
    }.items():
        columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
        changed = renamed | ({"id": str(number)} if table == "points" else {})
        values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
        database.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {rows}")
