"""FBLS and BLS against scikit-learn and their equations."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_classification
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import cross_val_score

from cmsdk_plugins import BLS, FBLS
from cmsdk_plugins.classifiers.bls import sparse_decoders
from cmsdk_plugins.classifiers.kmeans import kmeans

X, Y = make_classification(4000, 8, n_informative=6, n_classes=3, random_state=0)
each_model = pytest.mark.parametrize("model", [FBLS(), BLS()], ids=repr)


@each_model
def test_unscaled_wine(model):
    assert cross_val_score(model, *load_wine(return_X_y=True)).mean() > 0.95


@each_model
def test_seeded_by_default(model):
    first, again, other = (
        one.fit(X[:200], Y[:200]).predict_proba(X[200:300])
        for one in (clone(model), clone(model), clone(model).set_params(random_state=1))
    )
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3


def test_more_rows_give_the_exact_ridge_solution_on_the_same_rules():
    model = FBLS(rules=10, subsystems=2).fit(X[:1000], Y[:1000])
    centres = model.centres_.copy()
    model.partial_fit(X[1000:1001], Y[1000:1001]).partial_fit(X[1001:], Y[1001:])
    np.testing.assert_array_equal(model.centres_, centres)

    scaled = (X - model.input_offsets_) * model.input_gains_
    outputs = [
        softmax(-cdist(scaled, own, "sqeuclidean"), axis=1) * (scaled @ consequents.T)
        for own, consequents in zip(centres, model.consequents_, strict=True)
    ]
    rules = (np.hstack(outputs) - model.node_offsets_) * model.node_gains_
    enhanced = np.tanh(np.column_stack([rules, np.ones(len(X))]) @ model.enhancement_weights_)
    nodes = np.column_stack([rules, enhanced, np.ones(len(X))])
    ridge = Ridge(1e-3, fit_intercept=False, solver="svd").fit(nodes, np.eye(3)[Y])
    expected = softmax(5 * ridge.predict(nodes), axis=1)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-5)


@each_model
def test_a_stream_sorted_by_class_is_nearly_as_good_as_one_fit(model):
    streamed = clone(model)
    for part in np.array_split(np.argsort(Y[:3000], kind="stable"), 20):
        streamed.partial_fit(X[part], Y[part])
    whole = clone(model).fit(X[:3000], Y[:3000]).score(X[3000:], Y[3000:])
    assert streamed.score(X[3000:], Y[3000:]) > whole - 0.03


@each_model
@pytest.mark.parametrize("severe_spread", [0.3, 300])
def test_a_severe_class_does_not_hide_a_mild_one(model, severe_spread):
    rows, labels = np.random.default_rng(0).normal(size=(150, 5)), np.arange(150) % 3
    rows[:, 0] *= np.array([0.3, 0.3, severe_spread])[labels]
    rows[:, 0] += np.array([3, 6, 3000])[labels]
    assert cross_val_score(model, rows, labels).mean() > 0.95


@each_model
def test_wide_rows(model):
    rows, labels = np.random.default_rng(0).random((60, 2000)), np.arange(60) % 3
    rows += np.random.default_rng(1).random((3, 2000))[labels]
    assert clone(model).fit(rows[:30], labels[:30]).score(rows[30:], labels[30:]) == 1


def test_fitting_holds_no_matrix_of_all_nodes():
    rows, labels = np.tile(X, (10, 1)), np.tile(Y, 10)
    FBLS().fit(X, Y)
    tracemalloc.start()
    FBLS().fit(rows, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * 80 * 8 / 3


def test_kmeans_is_as_tight_as_scikit_learns():
    centres = kmeans(X[:1000], 40, np.random.default_rng(0))
    inertia = cdist(X[:1000], centres, "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.05 * KMeans(40, random_state=0).fit(X[:1000]).inertia_


def test_kmeans_gives_each_distinct_row_once_if_there_are_few():
    centres = kmeans(np.tile(np.eye(3), (5, 1)), 10, np.random.default_rng(0))
    np.testing.assert_array_equal(np.unique(centres, axis=0), np.eye(3)[::-1])
    assert len(centres) == 3


def test_the_sparse_autoencoder_solves_the_lasso():
    codes = np.random.default_rng(0).uniform(-1, 1, (50, 6))
    codes[:, :2] = np.resize([[-1, 1], [1, -1]], (50, 2))  # Each row spans -1 to 1 already.
    lasso = Lasso(1e-3 / 50, fit_intercept=False, tol=1e-12).fit(codes, X[:50])
    found = sparse_decoders(codes[None], X[:50])[0]
    np.testing.assert_allclose(codes @ found, lasso.predict(codes), atol=1e-6)
