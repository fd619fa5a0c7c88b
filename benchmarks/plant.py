"""The plant service on 500 simulated points: its cost beside the diagnoses, and its memory.

A whole week is 336,000 captures, so the long runs happen only when they are asked for by name:

- `--only "light week"`: short captures and a trivial rule, for the service's own memory and cost.
- `--only "two days"`: the physics preset, for a quarter of an hour.
- `--only "full week"`: the same, for over half an hour and 6 GB of disk.
"""

import functools
import multiprocessing
import statistics
import tempfile
import threading
import time
import types
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

import cmsdk
from benchmarks.harness import Bench
from cmsdk.plant import History, Service
from cmsdk_drivers import SimulatedRig

POINTS = 500
DAY = 24 * 4
WEEK = 7 * DAY
START = datetime(2026, 3, 2, tzinfo=UTC)
FAULTY_EVERY = 50


@dataclass(frozen=True)
class Scenario:
    captures: int
    preset: str = "physics"
    seconds: float = 1.0
    settings: str = ""


# A small baseline and store, so that a short run has its share of comparing and expiring.
HOURS = Scenario(10, settings="keep_recent = 5\n[alarms]\nbaseline_captures = 2\n")
LONG = {
    "light week": Scenario(WEEK, "light", 0.1),
    "two days": Scenario(2 * DAY),
    "full week": Scenario(WEEK),
}


@functools.cache
def _signals(fault: str, seconds: float) -> list[cmsdk.Signal]:
    rig = SimulatedRig(fault, seconds=seconds, fs=20_480)
    return [rig.signal(index) for index in range(16)]


class Replay(cmsdk.Sensor):
    """Ready-made captures, so that simulating is not timed. Some points fail half-way."""

    def __init__(self, point: int, captures: int, seconds: float) -> None:
        self.point, self.captures, self.seconds = point, captures, seconds

    def __iter__(self) -> Iterator[cmsdk.Capture]:
        for index in range(self.captures):
            failed = self.point % FAULTY_EVERY == 0 and 2 * index >= self.captures
            signals = _signals("outer_race" if failed else "healthy", self.seconds)
            start = START + timedelta(minutes=15 * index)
            signal = signals[(self.point + index) % len(signals)].replace(start=start)
            yield cmsdk.Capture({"vibration": signal})


class Spiky(cmsdk.Classifier):
    """About the cheapest rule there is."""

    needs_training = False

    def judge(self, features: cmsdk.Features) -> cmsdk.Judgement:
        verdict = "outer_race" if features["kurtosis"][0] > 4 else "healthy"
        return cmsdk.Judgement(verdict=verdict, scores={verdict: 1}, confidence=1, reasons=[])


def _light() -> dict[str, object]:
    return {"extractors": ["kurtosis"], "classifier": Spiky()}


def _register() -> object:
    plugin = types.SimpleNamespace(
        cmsdk_sensors=cmsdk.hookimpl(lambda: {"replay": Replay}),
        cmsdk_presets=cmsdk.hookimpl(lambda: {"light": _light}),
    )
    cmsdk.register(plugin)
    return plugin


def _diagnose_alone(scenario: Scenario) -> float:
    """Processor seconds a diagnosis, in a plain loop over some of the same captures."""
    monitor = cmsdk.Monitor.preset(scenario.preset)
    first, *others = Replay(1, 50, scenario.seconds)
    monitor.diagnose(first)
    begun = time.process_time()
    for capture in others:
        monitor.diagnose(capture)
    return (time.process_time() - begun) / len(others)


def _write_plant(path: Path, scenario: Scenario) -> None:
    sensor = f'kind = "replay", captures = {scenario.captures}, seconds = {scenario.seconds}'
    points = "".join(
        f'[[point]]\nname = "machine-{point // 4}/point-{point % 4}"\n'
        f'preset = "{scenario.preset}"\nsensor = {{ {sensor}, point = {point} }}\n'
        for point in range(POINTS)
    )
    sink = '[[sink]]\nkind = "jsonl"\npath = "alarms.jsonl"\n'
    path.write_text(f'history = "plant.db"\n{scenario.settings}{points}{sink}')


def _serve(folder: Path, scenario: Scenario) -> tuple[float, float, list[int]]:
    """Processor seconds a diagnosis, served and alone, and the resident memory now and then."""
    _write_plant(folder / "plant.toml", scenario)
    service, done = Service(folder / "plant.toml"), threading.Event()
    alone, memory = [], []
    # A shared host's speed drifts, so another process times the plain loop all through the run.
    beside = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _register)

    def watch() -> None:
        while not done.wait(1):
            memory.append(psutil.Process().memory_info().rss)
            alone.append(beside.submit(_diagnose_alone, scenario).result())

    with beside:
        beside.submit(_diagnose_alone, scenario).result()
        _diagnose_alone(scenario)
        (watcher := threading.Thread(target=watch, daemon=True)).start()
        begun = time.process_time()
        stored = service.run()
        spent = time.process_time() - begun
        done.set()
        watcher.join()
    with History(folder / "plant.db") as history:
        expected = (POINTS * scenario.captures, POINTS // FAULTY_EVERY)
        assert (stored, len(history.alarms())) == expected
    # Harmonic, since more captures are served in the quick spells.
    return spent / stored, statistics.harmonic_mean(alone), memory


def _measure(bench: Bench, name: str, scenario: Scenario) -> None:
    with tempfile.TemporaryDirectory() as folder:
        served, alone, memory = _serve(Path(folder), scenario)
    detail = f"processor time a capture: {served * 1000:.2f} ms, alone {alone * 1000:.2f} ms"
    if scenario.preset == "physics":
        bench.figure(f"{name}: time", served / alone, "x the time", at_most=1.3, detail=detail)
    else:
        bench.figure(f"{name}: time added", (served - alone) * 1000, " ms", detail=detail)
    if scenario.captures == WEEK:
        early, peak = max(memory[: len(memory) // 7 + 1]), max(memory)
        detail = f"peak {early / 1e6:.0f} MB on the first day, {peak / 1e6:.0f} MB in all"
        bench.figure(f"{name}: memory", peak / early, "x", at_most=1.1, detail=detail)


def run(bench: Bench) -> None:
    plugin = _register()
    try:
        if bench.only in LONG:
            _measure(bench, f"Plant, 500 points, {bench.only}", LONG[bench.only])
        elif bench.wants(name := "Plant, 500 points, 10 captures each"):
            _measure(bench, name, HOURS)
    finally:
        cmsdk.unregister(plugin)
