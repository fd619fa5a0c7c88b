"""The plant service on 500 simulated points: its cost beside the diagnoses, and its memory.

A usual run covers the first few hours. The whole week, 336,000 diagnoses and 6 GB of history,
runs only when it is asked for by name: `python -m benchmarks plant --only "whole week"`.
"""

import functools
import itertools
import tempfile
import threading
import time
import types
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

import cmsdk
from benchmarks.harness import Bench
from cmsdk.plant import History, Service
from cmsdk_drivers import SimulatedRig

POINTS = 500
WEEK = 7 * 24 * 4
START = datetime(2026, 3, 2, tzinfo=UTC)
FAULTY_EVERY = 50


@functools.cache
def _signals(fault: str) -> list[cmsdk.Signal]:
    rig = SimulatedRig(fault, seconds=1, fs=20_480)
    return [rig.signal(index) for index in range(16)]


class Replay(cmsdk.Sensor):
    """Ready-made captures, so that simulating is not timed. Some points fail half-way."""

    def __init__(self, point: int, captures: int) -> None:
        self.point, self.captures = point, captures

    def __iter__(self) -> Iterator[cmsdk.Capture]:
        for index in range(self.captures):
            failed = self.point % FAULTY_EVERY == 0 and 2 * index >= self.captures
            signals = _signals("outer_race" if failed else "healthy")
            start = START + timedelta(minutes=15 * index)
            signal = signals[(self.point + index) % len(signals)].replace(start=start)
            yield cmsdk.Capture({"vibration": signal})


def _diagnose_alone(count: int, captures: int) -> float:
    """Processor seconds a diagnosis, in a plain loop over some of the same captures."""
    monitor = cmsdk.Monitor.preset("physics")
    everything = itertools.chain.from_iterable(Replay(point, captures) for point in range(POINTS))
    chosen = list(itertools.islice(everything, count))
    begun = time.process_time()
    for capture in chosen:
        monitor.diagnose(capture)
    return (time.process_time() - begun) / len(chosen)


def _serve(folder: Path, captures: int) -> tuple[float, list[int]]:
    """Processor seconds a diagnosis, and the resident memory at each second."""
    tables = [
        f'[[point]]\nname = "machine-{point // 4}/point-{point % 4}"\n'
        f'sensor = {{ kind = "replay", point = {point}, captures = {captures} }}\n'
        for point in range(POINTS)
    ]
    sink = '[[sink]]\nkind = "jsonl"\npath = "alarms.jsonl"\n'
    (folder / "plant.toml").write_text("".join(['history = "plant.db"\n', *tables, sink]))
    service, memory, done = Service(folder / "plant.toml"), [], threading.Event()

    def watch_memory() -> None:
        while not done.wait(1):
            memory.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch_memory, daemon=True).start()
    begun = time.process_time()
    stored = service.run()
    spent = time.process_time() - begun
    done.set()
    with History(folder / "plant.db") as history:
        assert (stored, len(history.alarms())) == (POINTS * captures, POINTS // FAULTY_EVERY)
    return spent / stored, memory


def _measure(bench: Bench, name: str, captures: int) -> None:
    _diagnose_alone(20, captures)
    before = _diagnose_alone(500, captures)
    with tempfile.TemporaryDirectory() as folder:
        served, memory = _serve(Path(folder), captures)
    alone = (before + _diagnose_alone(500, captures)) / 2
    detail = f"processor time a diagnosis: {served * 1000:.2f} ms, alone {alone * 1000:.2f} ms"
    bench.figure(f"{name}: time", served / alone, "x the time", at_most=1.3, detail=detail)
    early, peak = max(memory[: len(memory) // 4 + 1]), max(memory)
    detail = f"peak {early / 1e6:.0f} MB in the first quarter, {peak / 1e6:.0f} MB in all"
    bench.figure(f"{name}: memory", peak / early, "x", at_most=1.1, detail=detail)


def run(bench: Bench) -> None:
    plugin = types.SimpleNamespace(cmsdk_sensors=cmsdk.hookimpl(lambda: {"replay": Replay}))
    cmsdk.register(plugin)
    try:
        if "whole week" in bench.only:
            _measure(bench, "Plant, 500 points, whole week", WEEK)
        elif bench.wants(name := "Plant, 500 points, 2 hours"):
            _measure(bench, name, 8)
    finally:
        cmsdk.unregister(plugin)
