"""Tables 1, 2, 4 and 5 of "An Evolving Fuzzy Belief Classification Technology for Bearing Fault
Diagnosis", beside the printed figures.

SOFIS+ and ALMMo-1 come from a plugin: pip install ./examples/cmsdk-baselines

FOLDER holds, at any depth, CWRU's .mat files and UCI's breast-cancer-wisconsin.data and
pima-indians-diabetes.csv. A row whose files are absent says so. Table 3 needs the authors' own
rig. These tables test on the bearings that they trained on; `cmsdk evaluate` does not.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.preprocessing import MinMaxScaler

import cmsdk
from cmsdk_plugins import CWRU, EFB, SOFBIS
from cmsdk_plugins.classifiers.chunks import Method

Dataset = tuple[np.ndarray, np.ndarray]
Printed = Mapping[str, Sequence[float]]

UCI_FILES = {"Cancer": "breast-cancer-wisconsin.data", "Pima": "pima-indians-diabetes.csv"}
# Healthy, inner race, ball and outer race: 48 kHz, 0.007 in, at the drive end.
CWRU_FILES = {f"{hp} hp": [97 + hp, 109 + hp, 122 + hp, 135 + hp] for hp in range(4)}

TABLE_1 = {
    "Iris": (94.93, 82.22, 94.60, 95.13),
    "Wine": (96.63, 96.23, 97.60, 96.01),
    "Cancer": (96.40, 95.59, 96.50, 96.76),
    "Pima": (70.77, 72.61, 72.62, 75.27),
}
TABLE_2 = {
    "Iris": (94.80, 95.00, 94.73, 95.13),
    "Wine": (95.15, 96.63, 95.23, 96.62),
    "Cancer": (96.59, 96.95, 95.34, 96.93),
    "Pima": (69.18, 74.77, 72.61, 75.27),
}
TABLE_4 = {
    "0 hp": (79.33, 78.67, 84.93, 87.20),
    "1 hp": (93.64, 93.20, 93.44, 94.32),
    "2 hp": (91.57, 87.50, 91.98, 92.58),
    "3 hp": (85.10, 74.48, 86.78, 87.03),
}
TABLE_5 = {
    "0 hp": (87.01, 86.67, 87.33),
    "1 hp": (94.57, 96.67, 95.83),
    "2 hp": (92.03, 90.04, 87.50),
    "3 hp": (87.57, 89.89, 89.58),
}


class WithWeighting(SOFBIS):
    method = Method(weighted=True, inverse_distance=False, efb_prototypes=False)


class WithInverseDistance(SOFBIS):
    method = Method(weighted=True, inverse_distance=True, efb_prototypes=False)


def tabular(name: str, folder: Path) -> Dataset:
    """One of the four benchmark sets."""
    if name not in UCI_FILES:
        return {"Iris": load_iris, "Wine": load_wine}[name](return_X_y=True)
    path = next(folder.rglob(UCI_FILES[name]), None)
    if path is None:
        raise cmsdk.ReadError(f"There is no {UCI_FILES[name]} under {folder}.")
    # The cancer set starts with a sample's id, and lacks 16 values.
    table = pd.read_csv(path, header=None, na_values="?").to_numpy(float)
    return table[:, int(name == "Cancer") : -1], table[:, -1].astype(int)


def bearing_segments(signals: Sequence[cmsdk.Signal], labels: Sequence[str]) -> Dataset:
    """The `efb` preset's features, a row for each segment in the order of time."""
    recordings = list(map(cmsdk.Monitor.preset("efb").training_extractor(signals), signals))
    return np.vstack(recordings), np.repeat(labels, [len(one) for one in recordings])


def predictions(
    model: BaseEstimator, data: Dataset, train: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Fill gaps and scale by the training rows alone, and stream those in shuffled order."""
    X, y = data
    train = np.random.default_rng(0).permutation(train)
    gaps = np.isnan(X)
    if gaps.any():
        X = np.where(gaps, np.nanmedian(X[train], axis=0), X)
    X = MinMaxScaler().fit(X[train]).transform(X)
    return clone(model).fit(X[train], y[train]).predict(X[test])


def cross_validated(model: BaseEstimator, data: Dataset, repeats: int = 10) -> float:
    """Accuracy in % over repeated 5-fold cross-validation."""
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(*data)
    hits = [np.mean(predictions(model, data, *fold) == data[1][fold[1]]) for fold in folds]
    return 100 * float(np.mean(hits))


def chronological(model: BaseEstimator, data: Dataset) -> list[float]:
    """Plain and balanced accuracy in %: train on each class's first 70%, test on its last 20%."""
    labels = pd.Series(data[1]).groupby(data[1])
    place, size = labels.cumcount(), labels.transform("size")
    train = np.flatnonzero(place < (0.7 * size).round())
    test = np.flatnonzero(place >= (0.8 * size).round())
    predicted = predictions(model, data, train, test)
    scores = (accuracy_score, balanced_accuracy_score)
    return [100 * score(data[1][test], predicted) for score in scores]


def load_all(names: Iterable[str], load: Callable[[str], Dataset]) -> dict[str, Dataset]:
    """The data sets that are at hand."""
    found = {}
    for name in names:
        try:
            found[name] = load(name)
        except cmsdk.CmsdkError as error:
            click.echo(f"{name}: {error}", err=True)
    return found


def show(
    title: str,
    columns: Sequence[str],
    printed: Printed,
    datasets: Mapping[str, Dataset],
    measure: Callable[[Dataset], list[float]],
) -> None:
    """Print a table of "measured (printed)". The paper has no figure for the last columns."""
    measured = {name: measure(datasets[name]) for name in cmsdk.progress(list(datasets), title[:7])}
    if len(measured) == len(printed):
        measured["Mean"] = np.mean(list(measured.values()), axis=0).tolist()
        printed = {**printed, "Mean": np.mean(list(printed.values()), axis=0).tolist()}
    rows = {}
    for name, figures in printed.items():
        ours = [f"{x:.2f}" for x in measured[name]] if name in measured else ["-"] * len(columns)
        theirs = [f" ({x:.2f})" for x in figures] + [""] * (len(columns) - len(figures))
        rows[name] = [a + b for a, b in zip(ours, theirs, strict=True)]
    click.echo(f"\n{title}\n{pd.DataFrame(rows, index=columns).T.to_string()}")
    if lacking := [name for name in printed if name not in measured]:
        click.echo(f"No data for: {', '.join(lacking)}")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--download", is_flag=True, help="Fetch the CWRU files that FOLDER lacks.")
@click.option(
    "--repeats", type=click.IntRange(1), default=10, help="Of the 5 folds; 10 by default."
)
def main(folder: Path, download: bool, repeats: int) -> None:
    try:
        sofis, almmo = (cmsdk.find_plugin("classifier", n)() for n in ("sofis-plus", "almmo-1"))
    except cmsdk.PluginError as error:
        raise click.ClickException(
            f"{error} Try: pip install ./examples/cmsdk-baselines"
        ) from error
    both = {"EFB paper": EFB(variant="paper"), "EFB default": EFB()}
    rivals = {"SOFIS+": sofis, "ALMMo-1": almmo, "SOFBIS": SOFBIS()} | both
    steps = {"Baseline": SOFBIS(), "+Weighting": WithWeighting(), "+InvDist": WithInverseDistance()}

    def compare(
        title: str, models: dict[str, BaseEstimator], printed: Printed, sets: dict[str, Dataset]
    ) -> None:
        def measure(data: Dataset) -> list[float]:
            return [cross_validated(model, data, repeats) for model in models.values()]

        show(title, list(models), printed, sets, measure)

    def bearings(load: str) -> Dataset:
        return bearing_segments(
            *CWRU(CWRU_FILES[load], folder=folder, download=download).labelled()
        )

    def by_split(data: Dataset) -> list[float]:
        each = [[cross_validated(m, data, repeats), *chronological(m, data)] for m in both.values()]
        return np.ravel(each).tolist()

    click.echo(f"Accuracy in %, {repeats} x 5-fold: measured (printed in the paper)")
    benchmarks = load_all(TABLE_1, lambda name: tabular(name, folder))
    compare("Table 1: benchmark data sets", rivals, TABLE_1, benchmarks)
    compare("Table 2: from SOFBIS to EFB, a step at a time", steps | both, TABLE_2, benchmarks)
    loads = load_all(TABLE_4, bearings)
    compare("Table 4: CWRU by load", rivals, TABLE_4, loads)
    splits = [f"{v} {s}" for v in ("Paper", "Default") for s in ("5-fold", "holdout", "balanced")]
    show(
        "Table 5: EFB with random folds and a chronological holdout",
        splits,
        TABLE_5,
        loads,
        by_split,
    )


if __name__ == "__main__":
    main()
