"""The trained presets from samples to verdict, through Monitor and the command line."""

import pickle
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import preset_scripts as scripts
from benchmarks.commands import CMSDK, FACTS, importing, process
from benchmarks.harness import Bench, Job
from cmsdk import Monitor, Signal
from cmsdk_drivers import SimulatedRig

LABELS = ["healthy", "inner_race", "outer_race", "ball"]


def run(bench: Bench) -> None:
    signals = [SimulatedRig(label, seconds=10, seed=91).signal() for label in LABELS]
    with tempfile.TemporaryDirectory() as folder:
        for preset in ("efb", "fe-fbls", "robust"):
            monitor = Monitor.preset(preset).fit(signals, LABELS)
            monitor.save(Path(folder, "model"))
            small, large = (partial(monitor.diagnose, _recording(n)) for n in (10**6, 10**7))
            bench.growth(f"{preset}, Monitor.diagnose, 1 to 10 million samples", small, large)
            if preset in scripts.FEATURES:
                _against_scripts(bench, preset, monitor, signals, Path(folder))
            np.save(Path(folder, "a.npy"), signals[1].samples)
            name = f"{preset}, `cmsdk diagnose --model`, 10 s, warm"
            bench.overhead(name, _command(Path(folder)), importing("scipy.signal"), limit=1.5)


def _recording(length: int) -> Signal:
    return SimulatedRig("inner_race", seconds=length / scripts.FS, seed=92).signal()


def _command(folder: Path) -> Job:
    return process(CMSDK, "diagnose", folder / "a.npy", "--model", folder / "model", *FACTS)


def _against_scripts(
    bench: Bench, preset: str, monitor: Monitor, signals: list[Signal], folder: Path
) -> None:
    fit = partial(scripts.fit, preset, [signal.samples for signal in signals], LABELS)
    ours = partial(Monitor.preset(preset).fit, signals, LABELS)
    bench.race(f"{preset}, Monitor.fit, 4 recordings of 10 s", ours, {"script": fit})
    model = fit()
    (folder / "pickle").write_bytes(pickle.dumps(model))
    script = [sys.executable, "-m", scripts.__name__, preset, folder / "pickle", folder / "a.npy"]
    for length in (10_007, 100_000, 10_000_000):
        signal = _recording(length)
        rival = partial(scripts.diagnose, preset, model, signal.samples)
        name = f"{preset}, Monitor.diagnose, {length:,} samples"
        bench.race(name, partial(monitor.diagnose, signal), {"script": rival})
        if length >= 100_000:
            np.save(folder / "a.npy", signal.samples)
            name = f"{preset}, `cmsdk diagnose --model`, {length:,} samples"
            bench.race(name, _command(folder), {"script": process(*script)})
