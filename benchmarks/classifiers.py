"""EFB, SOFBIS, FBLS and BLS against scikit-learn, river and plain numpy, and EFB's accuracy."""

import itertools
from functools import cache, partial

import numpy as np
from river import neighbors, tree
from scipy.special import softmax
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale

from benchmarks.harness import DATA, Bench, Job, best_times
from cmsdk import Signal
from cmsdk_plugins import BLS, CWRU, EFB, FBLS, SOFBIS
from examples import efb_paper

RULE_BASES = {"EFB": EFB(), "EFB, paper variant": EFB(variant="paper"), "SOFBIS": SOFBIS()}
# Brute force is the faster at both sizes; scikit-learn would choose a k-d tree by itself.
NEAREST = KNeighborsClassifier(weights="distance", p=1, algorithm="brute")


def run(bench: Bench) -> None:
    for rows in (1000, 100_000):
        _rule_bases(bench, rows)
    _other_sets(bench)
    _one_row_at_a_time(bench)
    for rows in (280, 1000, 100_000):
        X, y = _classes(rows, 28)
        bench.race(f"FBLS fit, {rows:,} x 28", _fit(FBLS(), X, y), {"numpy": partial(_fbls, X, y)})
        bench.race(f"BLS fit, {rows:,} x 28", _fit(BLS(), X, y), {"numpy": partial(_bls, X, y)})
    for name, model in (RULE_BASES | {"FBLS": FBLS(), "BLS": BLS()}).items():
        _growth(bench, name, model, 20_000)
    _growth(bench, "EFB", EFB(), 100_000)  # By now its rule base is full.
    if DATA.exists():
        _accuracy(bench)


@cache
def _classes(rows: int, features: int = 12) -> tuple[np.ndarray, np.ndarray]:
    """Four overlapping classes, of two clusters each."""
    X, y = make_classification(rows, features, n_informative=8, n_classes=4, random_state=7)
    return minmax_scale(X), y


def _fit(model: BaseEstimator, X: np.ndarray, y: np.ndarray) -> Job:
    return partial(clone(model).fit, X, y)


def _holdout(model: BaseEstimator, X: np.ndarray, y: np.ndarray) -> float:
    """Accuracy in % on the last fifth of the rows, after fitting the rest."""
    cut = len(y) * 4 // 5
    return 100 * float(np.mean(model.fit(X[:cut], y[:cut]).predict(X[cut:]) == y[cut:]))


class _RiverTree:
    def fit(self, X: np.ndarray, y: np.ndarray) -> "_RiverTree":
        self.tree = tree.HoeffdingTreeClassifier()
        for row, label in zip(X.tolist(), y.tolist(), strict=True):
            self.tree.learn_one(dict(enumerate(row)), label)
        return self

    def predict(self, X: np.ndarray) -> list[int]:
        return [self.tree.predict_one(dict(enumerate(row))) for row in X.tolist()]


def _rule_bases(bench: Bench, rows: int) -> None:
    X, y = _classes(rows)
    rival = partial(_holdout, NEAREST, X, y)
    rival_accuracy = cache(rival)
    for name, model in RULE_BASES.items():
        ours = partial(_holdout, model, X, y)
        bench.race(f"{name} fit and predict, {rows:,} x 12", ours, {"k-NN": rival})
        if bench.wants(title := f"{name} accuracy, {rows:,} x 12"):
            least = rival_accuracy() - 1 if name == "EFB" else None
            bench.figure(title, ours(), "%", at_least=least, detail=f"k-NN {rival_accuracy():.2f}%")
    # For scale: a quicker online learner, which does not reach the accuracy asked for.
    if bench.wants(title := f"river Hoeffding tree accuracy, {rows:,} x 12"):
        jobs = {"tree": _RiverTree(), "EFB": EFB()}
        times = best_times({name: partial(_holdout, one, X, y) for name, one in jobs.items()})
        detail = f"in {times['tree'] / times['EFB']:.2f}x EFB's time"
        bench.figure(title, _holdout(_RiverTree(), X, y), "%", detail=detail)


def _other_sets(bench: Bench) -> None:
    if not bench.wants(name := "EFB's accuracy less k-NN's, ten other sets"):
        return
    shapes = itertools.product((4, 6, 8, 10, 12), ((0.3, 0.1), (2.0, 0.0)))
    leads = []
    for seed, (informative, (apart, flipped)) in enumerate(shapes, 100):
        settings = {"n_informative": informative, "class_sep": apart, "flip_y": flipped}
        X, y = make_classification(
            100_000, 12, n_redundant=0, n_classes=4, random_state=seed, **settings
        )
        X = minmax_scale(X)
        leads.append(_holdout(EFB(), X, y) - _holdout(NEAREST, X, y))
    bench.figure(f"{name}: least", min(leads), " points", detail=f"most {max(leads):.1f}")


def _one_row_at_a_time(bench: Bench) -> None:
    X, y = _classes(1000)

    def ours(template: BaseEstimator) -> None:
        model = clone(template).partial_fit(X[:1], y[:1])
        for row in range(1, len(y)):
            model.predict(X[row : row + 1])
            model.partial_fit(X[row : row + 1], y[row : row + 1])

    def river(template: object) -> None:
        model = template.clone()
        for row, label in zip(X.tolist(), y.tolist(), strict=True):
            model.predict_one(features := dict(enumerate(row)))
            model.learn_one(features, label)

    nearest = partial(river, neighbors.KNNClassifier(engine=neighbors.LazySearch(1000)))
    for name, model in (RULE_BASES | {"FBLS": FBLS()}).items():
        title = f"{name} predict then learn, 1,000 single rows"
        bench.race(title, partial(ours, model), {"river k-NN": nearest})


def _growth(bench: Bench, name: str, model: BaseEstimator, rows: int) -> None:
    if bench.wants(title := f"{name} growth, {rows:,} to {10 * rows:,} rows"):
        X, y = _classes(10 * rows)
        bench.growth(f"{title}, fit", _fit(model, X[:rows], y[:rows]), _fit(model, X, y))
        predict = clone(model).fit(X[:1000], y[:1000]).predict
        bench.growth(f"{title}, predict", partial(predict, X[:rows]), partial(predict, X))


def _fbls(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    random, X = np.random.default_rng(0), minmax_scale(X)
    centres = KMeans(80, n_init=1, random_state=0).fit(X).cluster_centers_
    firing = softmax(2 * X @ centres.T - (centres**2).sum(axis=1), axis=1)
    features = minmax_scale(firing * (X @ random.random(centres.shape).T))
    return _output_weights(features, random.random((81, 6)), y)


def _bls(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    random, windows = np.random.default_rng(0), []
    inputs = np.column_stack([minmax_scale(X), np.full(len(X), 0.1)])
    for _ in range(10):
        codes = inputs @ random.uniform(-1, 1, (inputs.shape[1], 50))
        codes = 2 * (codes - codes.min(axis=1)[:, None]) / np.ptp(codes, axis=1)[:, None] - 1
        inverse, products = np.linalg.inv(codes.T @ codes + np.eye(50)), codes.T @ inputs
        sparse = dual = np.zeros_like(products)
        for _ in range(50):
            dense = inverse @ (products + sparse - dual) + dual
            sparse = np.sign(dense) * np.maximum(np.abs(dense) - 1e-3, 0)
            dual = dense - sparse
        windows.append(inputs @ sparse.T)
    weights = np.linalg.qr(random.uniform(-1, 1, (501, 500)))[0]
    return _output_weights(minmax_scale(np.hstack(windows)), weights, y)


def _output_weights(features: np.ndarray, weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    inputs = features @ weights[:-1] + 0.1 * weights[-1]
    nodes = np.hstack([features, np.tanh(0.8 / inputs.max() * inputs)])
    return np.linalg.solve(nodes.T @ nodes + 1e-3 * np.eye(nodes.shape[1]), nodes.T @ np.eye(4)[y])


def _at_unit_rms(signal: Signal) -> Signal:
    length = 20 * round(signal.fs * 60 / signal.rpm)
    rows = signal.samples[: len(signal) // length * length].reshape(-1, length)
    return signal.replace(samples=(rows / np.sqrt(np.mean(rows**2, axis=1, keepdims=True))).ravel())


def _accuracy(bench: Bench) -> None:
    if bench.wants(title := "EFB accuracy, four tabular sets"):
        sets = {name: efb_paper.tabular(name, DATA) for name in efb_paper.TABLE_1}
        scores = {name: efb_paper.cross_validated(EFB(), data) for name, data in sets.items()}
        detail = ", ".join(f"{name} {score:.2f}%" for name, score in scores.items())
        bench.figure(title, np.mean(list(scores.values())), "%", at_least=91, detail=detail)
    if bench.wants(title := "EFB accuracy, efb preset on CWRU 97, 109, 122, 135"):
        signals, labels = CWRU([97, 109, 122, 135], folder=DATA / "cwru", download=False).labelled()
        level = [_at_unit_rms(signal) for signal in signals]
        for name, chosen, target in ((title, signals, 97), (f"{title}, unit RMS", level, 90)):
            score = efb_paper.cross_validated(EFB(), efb_paper.bearing_segments(chosen, labels))
            bench.figure(name, score, "%", at_least=target)
