"""The `robust` preset on unseen bearings, other rigs and unknown faults, and its speed."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.metrics import roc_auc_score

import cmsdk
from benchmarks.harness import DATA, Bench
from cmsdk_drivers import SimulatedRig

Rows = list[cmsdk.ManifestRow]

FAULTS = ("inner_race", "outer_race", "ball")
ENDS = {"drive": ("DE", "6205"), "fan": ("FE", "6203")}
SIZES = ("0.007", "0.014", "0.021")


def run(bench: Bench) -> None:
    _speed(bench)
    if not (DATA / "recordings.csv").exists():
        return
    rows = cmsdk.read_manifest(DATA / "recordings.csv")
    if bench.wants(name := "robust, unseen bearings: AUROC"):
        areas = unseen_bearings(DATA, splits=100)
        detail = ", ".join(f"{fault} {area:.3f}" for fault, area in areas.items())
        bench.figure(name, fmean(areas.values()), at_least=0.93, detail=detail)
    for seconds, cut in ((None, ""), (1, " in 1 s segments")):
        if bench.wants(name := f"robust, from CWRU to other rigs{cut}: balanced accuracy"):
            _report(bench, name, other_rigs(rows, seconds=seconds), at_least=85)
    if bench.wants(name := "robust, ADI with shaft conditions, by load: balanced accuracy"):
        _report(bench, name, shaft_conditions(rows))
    if bench.wants(name := "robust, from CWRU to the IMS run to failure"):
        sound, damaged = run_to_failure(rows, DATA)
        bench.figure(f"{name}: healthy before record 520", 100 * sound, "%")
        bench.figure(f"{name}: outer race in records 544-960", 100 * damaged, "%")
    for fault in FAULTS:
        if bench.wants(name := f"robust, {fault} left out of training"):
            unknown, known = unknown_fault(rows, fault)
            least, most = (None, None) if fault == "ball" else (80, 5)
            bench.figure(f"{name}: uncertain", 100 * unknown, "%", at_least=least)
            bench.figure(f"{name}: known faults rejected", 100 * known, "%", at_most=most)
    if bench.wants(name := "robust, one ball recording and a baseline: named at other loads"):
        bench.figure(name, 100 * one_confirmed_ball(rows), "%")


def _report(bench: Bench, name: str, found: cmsdk.Evaluation, **target: float) -> None:
    detail = ", ".join(f"{key} {n['right']}/{n['total']}" for key, n in found.labels.items())
    bench.figure(name, 100 * found.balanced_accuracy, "%", detail=detail, **target)


def unseen_bearings(data: Path, *, splits: int) -> dict[str, float]:
    """Each fault's mean AUROC under the protocol of Vieira and others (2025)."""
    monitor = cmsdk.Monitor.preset("robust")
    segments = list(_protocol_segments(data, monitor))
    random, areas = np.random.default_rng(0), []
    for _ in range(splits // 2):
        tested = {(*key, random.choice(SIZES)) for key in itertools.product(ENDS, FAULTS)}
        for sensor in ENDS:
            train, test = [], []
            for features, label, specimen, its_sensor in segments:
                if specimen not in tested and (label != "healthy" or its_sensor == sensor):
                    train.append((features, label))
                elif specimen in tested and (label != "healthy" or its_sensor != sensor):
                    test.append((features, label))
            assert (len(train), len(test)) == (720, 360)
            model = monitor.new_model()
            model.fit(*zip(*train, strict=True))
            scores = [model.judge(features).scores for features, _ in test]
            truth = np.array([label for _, label in test])
            areas.append([roc_auc_score(truth == f, [one[f] for one in scores]) for f in FAULTS])
    return dict(zip(FAULTS, np.mean(areas, axis=0), strict=True))


def _protocol_segments(data: Path, monitor: cmsdk.Monitor) -> Iterator[tuple]:
    """Ten 1 s segments of both channels of each file. The far end's channel counts as healthy."""
    with (data / "cwru" / "catalogue.csv").open() as catalogue:
        files = [row for row in csv.DictReader(catalogue) if row["unseen_bearing_split"] == "1"]
    for row in files:
        capture = cmsdk.read(data / "cwru" / f"{row['file']}.mat")
        specimen = row["fault_end"], row["label"], row["diameter_in"]
        for sensor, (channel, bearing) in ENDS.items():
            label = row["label"] if sensor == row["fault_end"] else "healthy"
            for samples in capture[channel].samples[:120_000].reshape(10, -1):
                signal = cmsdk.Signal(samples, 12_000, rpm=row["nominal_rpm"], bearing=bearing)
                yield monitor.features(signal), label, specimen, sensor


def other_rigs(rows: Rows, **settings: object) -> cmsdk.Evaluation:
    """Trained on all of CWRU; tested on the race faults and good bearings of the other rigs."""
    others = [row for row in rows if row.set in {"mfpt", "adi"} and row.label != "ball"]
    return cmsdk.evaluate(others, _trained_on_cwru(rows, **settings), split="none")


def shaft_conditions(rows: Rows) -> cmsdk.Evaluation:
    """ADI's good bearings relabelled by the shaft's state. Light imbalance is left out."""
    states = {"_BS_": "bent", "_MA_": "misaligned", "HImL": "imbalance", "VHIL": "imbalance"}
    adi = [row for row in rows if row.set == "adi" and not re.search("LImL|VLIL", row.path.stem)]
    labels = [next((v for k, v in states.items() if k in row.path.stem), row.label) for row in adi]
    loads = [row.path.stem[-4:] for row in adi]
    return cmsdk.evaluate([row.read() for row in adi], labels=labels, loads=loads, split="load")


def run_to_failure(rows: Rows, data: Path) -> tuple[float, float]:
    """The shares that are right of both IMS bearings while sound, and of the one that fails."""
    monitor, sound, damaged = _trained_on_cwru(rows), [], []
    for path in sorted((data / "ims").glob("*.npz")):
        record, capture = (
            int(path.name[:3]),
            cmsdk.read(path, fs=20_480, rpm=2000, bearing="ZA-2115"),
        )
        if record < 520:
            sound += [found.verdict == "healthy" for found in monitor.diagnose(capture)]
        elif 544 <= record <= 960:
            damaged.append(monitor.diagnose(capture["bearing1"]).verdict == "outer_race")
    return fmean(sound), fmean(damaged)


def _trained_on_cwru(rows: Rows, **settings: object) -> cmsdk.Monitor:
    cwru = [row for row in rows if row.set.startswith("cwru")]
    monitor = cmsdk.Monitor.preset("robust", **settings)
    return monitor.fit([row.read() for row in cwru], [row.label for row in cwru])


def unknown_fault(rows: Rows, fault: str) -> tuple[float, float]:
    """The shares of `uncertain` for a fault that was left out, and for new bearings with others."""
    monitor = cmsdk.Monitor.preset("robust")
    graded = {r: monitor.features(r.read()) for r in rows if r.columns["grade"].startswith("Y")}
    unknown, known = [], []
    for specimen in sorted({row.specimen for row in graded if row.label != fault}):
        train = [row for row in graded if row.label != fault and row.specimen != specimen]
        model = monitor.new_model()
        model.fit([graded[row] for row in train], [row.label for row in train])
        for row in graded.keys() - {*train}:
            rejected = model.judge(graded[row]).verdict == cmsdk.UNCERTAIN
            (unknown if row.label == fault else known).append(rejected)
    return fmean(unknown), fmean(known)


def one_confirmed_ball(rows: Rows) -> float:
    """Trained on healthy file 97 and one ball record: the share named of that bearing's others."""
    monitor = cmsdk.Monitor.preset("robust")
    balls = [row for row in rows if row.label == "ball" and row.set in {"cwru-drive", "cwru-fan"}]
    signals = {row: row.read() for row in [*balls, *(r for r in rows if r.path.stem == "97")]}
    extract = monitor.training_extractor(signals.values())
    *features, baseline = map(extract, signals.values())
    named = []
    for confirmed, its_features in zip(balls, features, strict=True):
        model = monitor.new_model()
        model.fit([baseline, its_features], ["healthy", "ball"])
        named += [
            model.judge(other).verdict == "ball"
            for row, other in zip(balls, features, strict=True)
            if row.specimen == confirmed.specimen and row is not confirmed
        ]
    return fmean(named)


def _simulated(count: int) -> tuple[list[cmsdk.Signal], list[str]]:
    labels = [("healthy", *FAULTS)[index % 4] for index in range(count)]
    return [SimulatedRig(one, seconds=2, seed=i).signal() for i, one in enumerate(labels)], labels


def _speed(bench: Bench) -> None:
    if bench.wants(name := "evaluate, robust, 40 recordings, 5 folds"):
        signals, labels = _simulated(40)

        def fit_each_fold() -> None:
            for fold in range(5):
                train = [index for index in range(40) if index % 5 != fold]
                monitor = cmsdk.Monitor.preset("robust")
                monitor.fit([signals[i] for i in train], [labels[i] for i in train])
                [monitor.diagnose(signal) for signal in signals[fold::5]]

        bench.race(name, lambda: cmsdk.evaluate(signals, labels=labels), {"loop": fit_each_fold})
    if bench.wants(name := "train, robust, 20 and 200 recordings"):
        signals, labels = _simulated(200)
        monitor = cmsdk.Monitor.preset("robust")
        bench.growth(
            name,
            lambda: monitor.fit(signals[:20], labels[:20]),
            lambda: monitor.fit(signals, labels),
        )
    if bench.wants(name := "diagnose, robust, 120,000 samples"):
        monitor = cmsdk.Monitor.preset("robust").fit(*_simulated(20))
        signal = SimulatedRig(seconds=10).signal()
        bench.overhead(
            name, lambda: monitor.diagnose(signal), {"no training": lambda: cmsdk.diagnose(signal)}
        )
