"""The no-training diagnosis: its accuracy on real and simulated machines, and its speed."""

import csv
import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy import signal as scipy_signal

import cmsdk
from benchmarks import feature_scripts as scripts
from benchmarks.harness import DATA, Bench
from benchmarks.machines import random_machine, with_inverter
from cmsdk_plugins.physics import families, rules


class Case(NamedTuple):
    group: str
    label: str
    grade: str
    path: Path
    signal: cmsdk.Signal


# For each group of records, the least that must be right and the most of each failure.
TARGETS = {
    "cwru-drive graded Y": {"right": 42},
    "cwru-drive": {"wrong": 2, "missed": 3},
    "cwru-fan": {"right": 27, "wrong": 2, "missed": 2},
    "cwru healthy": {"right": 2},
    "cwru-48k": {},
    "mfpt": {"right": 4},
    "adi race": {"right": 18, "wrong": 0},
    "adi ball": {},
    "adi healthy": {"right": 34, "wrong": 1},
    "ims before 520": {"wrong": 0},
    "ims 544-960": {"right": 95},
}


def run(bench: Bench) -> None:
    _speed(bench)
    _simulated(bench)
    if not (DATA / "recordings.csv").exists():
        print("| Real recordings | not found: set CMSDK_DATA | | |")
        return
    if bench.wants("accuracy on real recordings"):
        _report(bench, _tally(_cases()))
    _textbook_script(bench)
    _wrong_settings(bench)
    _other_sensor(bench)
    _harder_recordings(bench)
    _leave_one_rig_out(bench)


def plain_envelope_spectrum(samples: np.ndarray, fs: float) -> np.ndarray:
    band = scipy_signal.butter(4, [fs / 6, fs / 2.4], "bandpass", fs=fs, output="sos")
    return np.abs(
        np.fft.rfft(np.abs(scipy_signal.hilbert(scipy_signal.sosfiltfilt(band, samples))))
    )


def _speed(bench: Bench) -> None:
    from cmsdk_drivers import SimulatedRig

    for fs, rpm, fault in [(12_000, 1797, "inner_race"), (12_000, 3000, ()), (48_000, 600, "ball")]:
        signal = SimulatedRig(fault, fs=fs, rpm=rpm, seconds=120_000 / fs).signal()
        plain = functools.partial(plain_envelope_spectrum, np.asarray(signal.samples, float), fs)
        bench.overhead(
            f"diagnose 120,000 samples at {fs} Hz and {rpm} rpm",
            functools.partial(cmsdk.diagnose, signal),
            {"one scipy envelope spectrum": plain},
            limit=5,
        )
    whole = SimulatedRig(seconds=20, fs=48_000).signal()
    long, short, prime = (
        functools.partial(cmsdk.diagnose, whole.window(0, n)) for n in (960_000, 96_000, 96_001)
    )
    bench.growth("diagnose ten times the samples", short, long)
    bench.overhead("diagnose a prime number of samples", prime, {"a round number": short})


def _outcome(verdict: str, label: str) -> str:
    if verdict == label:
        return "right"
    if cmsdk.is_fault(verdict):
        return "wrong"
    return "missed" if verdict == cmsdk.HEALTHY else "uncertain"


def _detail(outcomes: Counter[str]) -> str:
    counts = ", ".join(
        f"{outcomes[key]} {key}" for key in ("right", "wrong", "uncertain", "missed")
    )
    return f"of {outcomes.total()}: {counts}"


def _simulated(bench: Bench) -> None:
    name = "simulated sound machines named faulty"
    if bench.wants(name):
        signals = (random_machine(seed) for seed in range(10_000, 11_000))
        outcomes = Counter(_outcome(cmsdk.diagnose(one).verdict, "healthy") for one in signals)
        bench.figure(name, outcomes["wrong"], at_most=10, detail=_detail(outcomes))
    for strength in (1, 0.5):
        name = f"simulated faults at {strength} times the noise: right"
        if bench.wants(name):
            outcomes = Counter()
            for seed, fault in enumerate(cmsdk.FAULTS * 50, 20_000):
                signal = random_machine(seed, fault, strength=strength)
                outcomes[_outcome(cmsdk.diagnose(signal).verdict, fault)] += 1
            bench.figure(name, outcomes["right"], detail=_detail(outcomes))


@functools.cache
def _cases() -> list[Case]:
    return [*_labelled(), *_run_to_failure()]


def _labelled() -> Iterator[Case]:
    with (DATA / "recordings.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            group, label = row["set"], row["label"]
            if group == "adi":
                group += f" {label.rpartition('_')[2]}"
            elif label == "healthy":
                group = "cwru healthy"
            signal = cmsdk.read(DATA / row["path"], fs=float(row["fs"]))[row["channel"]]
            signal = signal.replace(rpm=float(row["rpm"]), bearing=row["bearing"])
            yield Case(group, label, row["grade"], DATA / row["path"], signal)


def _run_to_failure() -> Iterator[Case]:
    for path in sorted((DATA / "ims").glob("*.npz")):
        number = int(path.name[:3])
        with np.load(path) as record:
            first, second = (
                cmsdk.Signal(record[name], fs=20_480, rpm=2000, bearing="ZA-2115")
                for name in ("bearing1", "bearing2")
            )
        if number < 520:
            yield from (Case("ims before 520", "healthy", "", path, one) for one in (first, second))
        elif 544 <= number <= 960:
            yield Case("ims 544-960", "outer_race", "", path, first)


def _tally(cases: Iterable[Case]) -> dict[str, Counter[str]]:
    tally: dict[str, Counter[str]] = {group: Counter() for group in TARGETS}
    for case in cases:
        outcome = _outcome(cmsdk.diagnose(case.signal).verdict, case.label)
        tally[case.group][outcome] += 1
        if case.grade.startswith("Y"):
            tally["cwru-drive graded Y"][outcome] += 1
    return tally


def _report(bench: Bench, tally: dict[str, Counter[str]]) -> None:
    for group, targets in TARGETS.items():
        for outcome in targets or ["right"]:
            counts, target = tally[group], targets.get(outcome)
            least, most = (target, None) if outcome == "right" else (None, target)
            name, detail = f"{group}: {outcome}", _detail(counts)
            bench.figure(name, counts[outcome], at_least=least, at_most=most, detail=detail)


def _textbook_script(bench: Bench) -> None:
    """What the quicker rival in `presets` gets right, at the threshold that suits it best."""
    if not bench.wants(name := "the one-band scipy script on the first table's recordings: right"):
        return
    found = []
    for case in _cases():
        signal, lines = case.signal, scripts.lines_of(case.signal.bearing, case.signal.rpm)
        heights = scripts.fault_heights(scripts.fault_lines(signal.samples, signal.fs, lines))
        found.append((heights.max(), cmsdk.FAULTS[heights.argmax()], case.label))
    tallies = (
        Counter(_outcome(fault if top > least else "healthy", label) for top, fault, label in found)
        for least in np.geomspace(2, 50, 60)
    )
    best = max(tallies, key=lambda outcomes: outcomes["right"])
    bench.figure(name, best["right"], detail=_detail(best))


def _off_speed(case: Case, factor: float) -> cmsdk.Signal:
    return case.signal.replace(rpm=factor * (case.signal.rpm or 0))


def _wrong_settings(bench: Bench) -> None:
    name = "Y1 records with a wrong bearing or a speed 20% off: called healthy"
    if bench.wants(name):
        outcomes: Counter[str] = Counter()
        for case in (case for case in _cases() if case.grade == "Y1"):
            wrong = [case.signal.replace(bearing=b) for b in ("6203", "ZA-2115", "MFPT", "ER-12K")]
            for signal in [*wrong, _off_speed(case, 0.8), _off_speed(case, 1.2)]:
                verdict = cmsdk.diagnose(signal).verdict
                outcomes[_outcome(verdict, case.label)] += 1
        bench.figure(name, outcomes["missed"], at_most=0, detail=_detail(outcomes))
    name = "real recordings with the speed 4.5% off, high and low: right"
    if bench.wants(name):
        outcomes = Counter()
        for case in _cases():
            for factor in (0.955, 1.045):
                verdict = cmsdk.diagnose(_off_speed(case, factor)).verdict
                outcomes[_outcome(verdict, case.label)] += 1
        bench.figure(name, outcomes["right"], detail=_detail(outcomes))


def _harder_recordings(bench: Bench) -> None:
    changes = {
        "with an inverter's tones added": with_inverter,
        "cut to their first second": lambda signal, _: signal.window(0, int(signal.fs)),
    }
    for how, change in changes.items():
        if bench.wants(name := f"real recordings {how}: wrong"):
            outcomes = Counter(
                _outcome(cmsdk.diagnose(change(case.signal, seed)).verdict, case.label)
                for seed, case in enumerate(_cases())
            )
            bench.figure(name, outcomes["wrong"], detail=_detail(outcomes))


def _other_sensor(bench: Bench) -> None:
    """The faults are weaker here, and reach the sensor by another path."""
    name = "cwru faults from the sensor at the motor's other end: right"
    if not bench.wants(name):
        return
    outcomes: Counter[str] = Counter()
    for case in (case for case in _cases() if case.group in {"cwru-drive", "cwru-fan"}):
        for name_in_file, other in cmsdk.read(case.path, fs=case.signal.fs).items():
            if name_in_file != case.signal.name and "_BA_" not in name_in_file:
                signal = other.replace(rpm=case.signal.rpm, bearing=case.signal.bearing)
                outcomes[_outcome(cmsdk.diagnose(signal).verdict, case.label)] += 1
    bench.figure(name, outcomes["right"], detail=_detail(outcomes))


def _leave_one_rig_out(bench: Bench) -> None:
    """Choose the constants that came from data on three rigs, and score them on the fourth."""
    if not bench.wants("leave one rig out"):
        return
    results = {}
    for scale in (0.6, 0.8, 1.0, 1.2, 1.5):
        for doubt in (25, 50, 100):
            depths = {
                name: scale * getattr(families, name)
                for name in ("SOUND_DEPTH", "SOUND_DEPTH_TONAL")
            }
            with (
                mock.patch.multiple(families, **depths),
                mock.patch.object(rules, "FAINT_DOUBT", doubt),
            ):
                tally = _tally(_cases())
            del tally["cwru-drive graded Y"]
            results[scale, doubt] = tally
    rigs = ("cwru", "adi", "ims", "mfpt")

    def total(setting: tuple[float, int], rig: str) -> Counter[str]:
        parts = (counts for group, counts in results[setting].items() if group.startswith(rig))
        return sum(parts, Counter())

    def merit(setting: tuple[float, int], rig: str) -> float:
        counts = total(setting, rig)
        return (counts["right"] - 3 * counts["wrong"] - counts["missed"]) / counts.total()

    for rig in rigs:
        others = [other for other in rigs if other != rig]
        chosen = max(results, key=lambda setting: sum(merit(setting, other) for other in others))
        bench.figure(
            f"leave one rig out, {rig}: right",
            total(chosen, rig)["right"],
            detail=f"depths x{chosen[0]}, doubt at {chosen[1]}; {_detail(total(chosen, rig))}; "
            f"the defaults get {total((1.0, 50), rig)['right']}",
        )
