"""Live acquisition at 4 x 100 kS/s, from a mock DAQ in a process of its own."""

import csv
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import cmsdk
from benchmarks.harness import DATA, Bench, best_times
from cmsdk_drivers import MockDAQ, SimulatedRig, WirelessDAQ

FS, SECONDS = 100_000, 5
MEGABYTE = 1e6


def rig(fault: str, seconds: float, seed: int = 0) -> SimulatedRig:
    return SimulatedRig(fault, fs=FS, seconds=seconds, channels="a,b,c,d", seed=seed)


@contextmanager
def mock_daq() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder) / "rig.npz"
        cmsdk.write_capture(recording, rig("outer_race", 2 * SECONDS, seed=1).capture())
        command = [sys.executable, "-m", "cmsdk", "mock-daq", str(recording), "--port", "0"]
        with subprocess.Popen(
            [*command, "--full-speed"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()


def sensor(address: str, **settings: object) -> WirelessDAQ:
    channels = ["603C01"] * 4
    return WirelessDAQ(address, channels=channels, fs=FS, **{"seconds": SECONDS} | settings)


def driver_alone(bench: Bench, name: str, address: str) -> None:
    def read(stream: bool) -> None:
        for capture in sensor(address, stream=stream, captures=24):
            assert not any(signal.gaps or signal.problems for signal in capture.values())

    times = best_times({"single captures": lambda: read(False), "stream": lambda: read(True)})
    for mode, seconds in times.items():
        bench.figure(f"{name}, {mode}", 24 * SECONDS / seconds, "x real time", at_least=50)


def recorded(fault: str) -> cmsdk.Signal:
    """Training data, through the same accelerometer as the live data."""
    with MockDAQ(rig(fault, 2 * SECONDS)) as daq:
        (capture,) = sensor(daq.address, seconds=2 * SECONDS)
    return capture[0]


def with_efb(bench: Bench, name: str, address: str) -> None:
    faults = ["healthy", "outer_race", "inner_race", "ball"]
    live = sensor(address, stream=True, captures=6)
    monitor = cmsdk.Monitor.preset("efb", sensor=live, rpm=1797, bearing="6205")
    monitor.fit([recorded(fault) for fault in faults], faults)
    verdicts: list[str] = []
    (seconds,) = best_times(
        {name: lambda: verdicts.extend(d.verdict for d in monitor.run())}
    ).values()
    detail = f"{verdicts.count('outer_race')} of {len(verdicts)} right, {live.dropped} dropped"
    bench.figure(name, 6 * SECONDS / seconds, "x real time", at_least=5, detail=detail)


def an_hour(bench: Bench, name: str, address: str) -> None:
    """The most that is held in the last ten minutes, against the first ten."""
    ten_minutes = 600 // SECONDS
    peaks = []
    tracemalloc.start()
    for taken, _ in enumerate(sensor(address, stream=True, captures=6 * ten_minutes), start=1):
        if taken % ten_minutes == 0:
            peaks.append(tracemalloc.get_traced_memory()[1] / MEGABYTE)
            tracemalloc.reset_peak()
    tracemalloc.stop()
    detail = f"peak MB in each ten minutes: {', '.join(f'{peak:.0f}' for peak in peaks)}"
    bench.figure(name, peaks[-1] / peaks[0], "x", at_most=1.1, detail=detail)


def slow_reader(bench: Bench, name: str, address: str) -> None:
    slow = sensor(address, seconds=0.1, stream=True, captures=12)
    held = []
    tracemalloc.start()
    for _ in slow:
        time.sleep(0.4)
        held.append(tracemalloc.get_traced_memory()[0] / MEGABYTE)
    tracemalloc.stop()
    detail = f"{max(held):.1f} MB held, {slow.dropped} captures reported as dropped"
    bench.figure(name, max(held[6:]) / max(held[:6]), "x", at_most=1.1, detail=detail)


def replayed(signal: cmsdk.Signal, *, ideal: bool) -> tuple[cmsdk.Signal, float]:
    with MockDAQ(signal, ideal=ideal) as daq:
        (capture,) = WirelessDAQ(
            daq.address, channels="603C01", fs=signal.fs, seconds=signal.duration
        )
    return capture[0].replace(rpm=signal.rpm, bearing=signal.bearing), daq.step


def cwru_replays(bench: Bench) -> None:
    with (DATA / "recordings.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["path"].startswith("cwru/")]
    errors, changed = [], []
    for row in rows:
        known = {"fs": float(row["fs"]), "rpm": float(row["rpm"]), "bearing": row["bearing"]}
        signal = cmsdk.read(DATA / row["path"], unit="g", **known)[row["channel"]]
        exact, step = replayed(signal, ideal=True)
        errors.append(np.abs(exact.samples - signal.samples).max() / step)
        before = cmsdk.diagnose(signal).verdict
        after = cmsdk.diagnose(replayed(signal, ideal=False)[0]).verdict
        if before != after:
            changed.append(f"{row['path']} {before} to {after}")
    bench.figure("CWRU replays, ideal sensor: largest error", max(errors), " steps", at_most=1)
    detail = "; ".join([f"{len(rows)} recordings", *changed])
    bench.figure("CWRU replays, 603C01: verdicts changed", len(changed), at_most=0, detail=detail)


def run(bench: Bench) -> None:
    if bench.wants("CWRU replays") and (DATA / "recordings.csv").exists():
        cwru_replays(bench)
    measurements = {
        "Wireless driver alone": driver_alone,
        "Wireless driver with the efb preset on four channels": with_efb,
        "Growth of memory over an hour of samples": an_hour,
        "Growth of memory with a reader at a quarter of real time": slow_reader,
    }
    wanted = {name: measure for name, measure in measurements.items() if bench.wants(name)}
    if wanted:
        with mock_daq() as address:
            for name, measure in wanted.items():
                measure(bench, name, address)
