"""The command line as whole processes: start-up, a first and a warm diagnosis, and archives."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.io
import soundfile

import cmsdk
from benchmarks.harness import Bench, best_times
from cmsdk_drivers import SimulatedRig

CMSDK = Path(sys.executable).with_name("cmsdk")
FACTS = ["--fs", 12_000, "--rpm", 1797, "--bearing", 6205]


def process(*command: object, **environment: str) -> Callable[[], object]:
    arguments = [str(part) for part in command]
    return lambda: subprocess.run(
        arguments, check=True, capture_output=True, env=os.environ | environment
    )


def importing(module: str) -> dict[str, Callable[[], object]]:
    return {f"import {module}": process(sys.executable, "-c", f"import {module}")}


def run(bench: Bench) -> None:
    for option in ("--help", "plugins"):
        bench.overhead(f"`cmsdk {option}`", process(CMSDK, option), importing("numpy"), limit=2)
    with tempfile.TemporaryDirectory() as folder:
        single_files(bench, Path(folder))
        archive(bench, Path(folder, "archive"))


def single_files(bench: Bench, folder: Path) -> None:
    capture = SimulatedRig("inner_race", seconds=10, seed=77).capture(0)
    samples = capture[0].samples
    cmsdk.write_capture(folder / "a.npz", capture)
    scipy.io.savemat(folder / "a.mat", {"x": samples})
    soundfile.write(folder / "a.wav", samples / 10, 12_000, "PCM_24")
    np.savetxt(folder / "a.csv", samples, fmt="%.6f")
    for file in sorted(folder.iterdir()):
        name = f"`cmsdk diagnose`, 10 s of {file.suffix}, warm"
        ours = process(CMSDK, "diagnose", file, *FACTS)
        bench.overhead(name, ours, importing("scipy.signal"), limit=1.5)

    first_run(bench, "`cmsdk diagnose`", [CMSDK, "diagnose", folder / "a.mat", *FACTS])


def first_run(bench: Bench, name: str, command: list[object]) -> None:
    if bench.wants(name := f"{name}, first run over a warm one"):
        with tempfile.TemporaryDirectory() as empty:
            ours = process(*command, NUMBA_CACHE_DIR=empty)
            begun = time.perf_counter()
            ours()
            first = time.perf_counter() - begun
            warm = best_times({"warm": ours})["warm"]
        bench.figure(name, first / warm, "x the time", at_most=10)


def archive(bench: Bench, folder: Path) -> None:
    name = "`cmsdk diagnose`, 1,000 files of 10 s: two cores over one"
    if not bench.wants(name):
        return
    folder.mkdir()
    for number in range(1000):
        path = folder / f"{number:04}.npz"
        if number < 50:
            fault = ("healthy", *cmsdk.FAULTS)[number % 5]
            cmsdk.write_capture(path, SimulatedRig(fault, seconds=10, seed=number).capture(0))
        else:
            os.link(folder / f"{number % 50:04}.npz", path)
    command = [CMSDK, "diagnose", folder, "--json", "--jobs"]
    one_core = process(*command, 1, NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    bench.race(name, process(*command, 2), {"one core": one_core}, target=1.7)
