"""The FE-FBLS paper's CWRU experiment, beside its printed figures.

    python examples/fe_fbls_paper.py FOLDER_WITH_CWRU_FILES

Seven classes at 12 kHz and 0 hp, 50 segments of 1,024 samples each, split 8:2 at random, six
times. As in the paper, training and test segments come from the same recordings, so the figures
say nothing about other bearings: `cmsdk evaluate` measures that.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

import cmsdk
from cmsdk import Features, Monitor, Signal, dsp
from cmsdk_plugins import BLS, FBLS

FILES = (97, 105, 209, 118, 222, 130, 234)
FS = 12_000
SEGMENT = 1024
SEGMENTS_A_FILE = 50
RUNS = 6
# Each set's prefix in the feature names, and whether it is screened.
FEATURE_SETS = {
    "8 wavelet": ("wpd_", False),
    "20 statistics": ("stats_", False),
    "all 28": ("", False),
    "screened": ("", True),
}
# Table 3: accuracy in per cent and training time in seconds. The other sets are only plotted.
PRINTED = {("FBLS", "screened"): (100, 0.2624), ("BLS", "screened"): (100, 0.0918)}
PRINTED_DROPPED = [11, 24, 25, 26, 27, 28]


def measure(paths: list[Path]) -> tuple[Features, np.ndarray]:
    """The 28 features and the labels. Healthy file 97 is at 48 kHz, and is brought to 12."""
    monitor, parts = Monitor.preset("fe-fbls", samples=SEGMENT), []
    for path in paths:
        signal = cmsdk.read(path, channel="DE")[0]
        samples = dsp.resample(signal.samples, signal.fs, FS)[: SEGMENTS_A_FILE * SEGMENT]
        parts.append(monitor.features(Signal(samples, fs=FS)))
    labels = np.repeat([path.stem for path in paths], [len(part) for part in parts])
    return Features.stack(parts), labels


def score(
    classifier: type[FBLS | BLS], rows: np.ndarray, labels: np.ndarray, screened: bool
) -> tuple[float, float]:
    """The mean accuracy in per cent, and the median training time in seconds."""
    accuracies, seconds = [], []
    splits = StratifiedShuffleSplit(RUNS, test_size=0.2, random_state=0).split(rows, labels)
    for run, (train, test) in enumerate(splits):
        begun = time.perf_counter()
        kept = (
            rows[:, cmsdk.Screening().fit(rows[train], labels[train]).kept_] if screened else rows
        )
        model = classifier(random_state=run).fit(kept[train], labels[train])
        seconds.append(time.perf_counter() - begun)
        accuracies.append(model.score(kept[test], labels[test]))
    return 100 * float(np.mean(accuracies)), float(np.median(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds 97.mat, 105.mat and so on, at any depth")
    folder = parser.parse_args().folder
    found = {number: next(folder.rglob(f"{number}.mat"), None) for number in FILES}
    lacking = ", ".join(f"{number}.mat" for number, path in found.items() if path is None)
    if lacking:
        raise SystemExit(f"Every row lacks data: {folder} has no {lacking}.")
    features, labels = measure(list(found.values()))

    print("| Classifier | Features | Accuracy | Paper | Training | Paper |")
    print("|---|---|---|---|---|---|")
    for classifier in (FBLS, BLS):
        for title, (prefix, screened) in FEATURE_SETS.items():
            rows = features.values[:, [name.startswith(prefix) for name in features.names]]
            accuracy, seconds = score(classifier, rows, labels, screened)
            printed = PRINTED.get((classifier.__name__, title))
            paper = (f"{printed[0]:.2f}%", f"{printed[1]} s") if printed else ("-", "-")
            print(
                f"| {classifier.__name__} | {title} | {accuracy:.2f}% | {paper[0]} "
                f"| {seconds:.4f} s | {paper[1]} |"
            )
    dropped = np.flatnonzero(~cmsdk.Screening().fit(features, labels).kept_) + 1
    print(f"\nOn all segments, screening drops {dropped.tolist()}; the paper, {PRINTED_DROPPED}.")
    print("The paper's deep networks, and its own rig's and pump's data, are not reproduced.")


if __name__ == "__main__":
    main()
