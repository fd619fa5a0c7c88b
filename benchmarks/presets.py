"""Each preset and classifier from samples to verdict, through Monitor and the command line."""

import pickle
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks import preset_scripts as scripts
from benchmarks.commands import CMSDK, FACTS, first_run, importing, process
from benchmarks.harness import SIZES, Bench
from cmsdk import Monitor, Signal
from cmsdk_drivers import SimulatedRig

LABELS = ["healthy", "inner_race", "outer_race", "ball"]
SCRIPT = [sys.executable, "-m", scripts.__name__]
# The other classifiers go behind the cheapest features, where their own time shows most.
MONITORS = {preset: (preset, {}) for preset in scripts.FEATURES} | {
    f"fe-fbls with {name}": ("fe-fbls", {"classifier": name}) for name in ("efb", "sofbis", "bls")
}
# A trained monitor needs one whole segment. These lengths are prime.
SHORTEST = {"efb": 8039, "fe-fbls": 1031}


def run(bench: Bench) -> None:
    for name, (preset, options) in MONITORS.items():
        with tempfile.TemporaryDirectory() as folder:
            monitor, rival = Monitor.preset(preset, **options), None
            if monitor.needs_training:
                rival = _training(bench, name, monitor, Path(folder))
            _diagnosing(bench, name, monitor, rival, Path(folder))


@cache
def _recording(length: int, label: str = "inner_race", seed: int = 92) -> Signal:
    return SimulatedRig(label, seconds=length / scripts.FS, seed=seed).signal()


def _training(bench: Bench, name: str, monitor: Monitor, folder: Path) -> object:
    """Train the monitor, and return the script's model."""
    preset, options = MONITORS[name]
    files = [folder / f"{label}.npy" for label in LABELS]
    manifest = folder / "manifest.csv"
    manifest.write_text("path,label\n" + "".join(f"{one.name},{one.stem}\n" for one in files))
    chosen = [f"--{key}={value}" for key, value in {"preset": preset, **options}.items()]
    for size in reversed(SIZES[1:]):
        signals = [_recording(size // len(LABELS), label, 91) for label in LABELS]
        for file, signal in zip(files, signals, strict=True):
            np.save(file, signal.samples)
        fit = partial(scripts.fit, preset, [signal.samples for signal in signals], LABELS)
        ours = partial(monitor.fit, signals, LABELS)
        bench.race(f"{name}, Monitor.fit, {size:,} samples", ours, {"script": fit})
        bench.race(
            f"{name}, `cmsdk train`, {size:,} samples",
            process(CMSDK, "train", manifest, "-o", folder / "model", *chosen, *FACTS),
            {"script": process(*SCRIPT, "train", preset, folder / "pickle", *files)},
        )
    ours()
    return fit()


def _diagnosing(bench: Bench, name: str, monitor: Monitor, rival: object, folder: Path) -> None:
    preset, _ = MONITORS[name]
    monitor.save(folder / "model")
    (folder / "pickle").write_bytes(pickle.dumps(rival))
    arguments = [CMSDK, "diagnose", folder / "a.npy", "--model", folder / "model", *FACTS]
    command = process(*arguments)
    script = process(*SCRIPT, "diagnose", preset, folder / "pickle", folder / "a.npy")
    for size in (SHORTEST.get(preset, SIZES[0]), *SIZES[1:]):
        signal = _recording(size)
        np.save(folder / "a.npy", signal.samples)
        assert monitor.diagnose(signal).verdict != "bad_data"  # A refusal would be quick.
        bench.race(
            f"{name}, Monitor.diagnose, {size:,} samples",
            partial(monitor.diagnose, signal),
            {"script": partial(scripts.diagnose, preset, rival, signal.samples)},
        )
        bench.race(f"{name}, `cmsdk diagnose`, {size:,} samples", command, {"script": script})
    np.save(folder / "a.npy", _recording(10 * scripts.FS).samples)
    bench.overhead(f"{name}, `cmsdk diagnose`, 10 s", command, importing("scipy.signal"), limit=1.5)
    if monitor.needs_training:
        first_run(bench, f"{name}, `cmsdk diagnose`", arguments)
    small, large = (partial(monitor.diagnose, _recording(size)) for size in (10**6, 10**7))
    bench.growth(f"{name}, Monitor.diagnose, 1 to 10 million samples", small, large)
