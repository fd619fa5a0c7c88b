"""What EFB, SOFBIS, FBLS and BLS all promise."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.base import clone
from sklearn.datasets import load_wine, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import estimator_checks_generator

import cmsdk
from cmsdk_plugins import BLS, EFB, FBLS, SOFBIS

MODELS = [
    EFB(),
    EFB(granularity=1),
    EFB(variant="paper"),
    SOFBIS(),
    FBLS(),
    BLS(windows=3, window_nodes=10, enhancement_nodes=60),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


def blobs(rows=600, classes=5):
    """Training and test rows of well separated classes, on a scale of about 1."""
    X, y = make_blobs(rows + 300, 6, centers=classes, random_state=3)
    return X[:rows] / 20, y[:rows], X[rows:] / 20, y[rows:]


@pytest.mark.parametrize(
    "default", [EFB(), EFB(variant="paper"), SOFBIS(), FBLS(), BLS()], ids=repr
)
def test_estimator_checks(default):
    for estimator, check in estimator_checks_generator(default):
        if "array_api" not in check.func.__name__:  # Skips itself unless scipy is set up for it.
            check(estimator)


def test_classes_that_arrive_one_after_another_are_all_kept(model):
    X, y, X_test, y_test = blobs(2000)
    names = np.array(["outer", "ball", "inner_race", "a", "healthy"])
    for label in range(5):
        for part in np.array_split(X[y == label], 8):
            model.partial_fit(part, [names[label]] * len(part))
        seen = y_test <= label
        assert model.score(X_test[seen], names[y_test[seen]]) > 0.98
    assert model.classes_.tolist() == sorted(names)


def test_one_row_at_a_time_is_as_good_as_a_batch(model):
    X, y, X_test, y_test = blobs(200)
    for row, label in zip(X, y, strict=True):
        model.partial_fit(row[None], [label])
    assert model.score(X_test, y_test) >= clone(model).fit(X, y).score(X_test, y_test) - 0.01


def test_a_rare_class_outlasts_a_flood_of_another(model):
    X, y, X_test, y_test = blobs(8000, classes=2)
    model.set_params(**{"max_rules": 50} if hasattr(model, "max_rules") else {})
    model.partial_fit(X[y == 0][:20], np.zeros(20, int))
    for part in np.array_split(X[y == 1], 10):
        model.partial_fit(part, np.ones(len(part), int))
    assert model.score(X_test[y_test == 0], y_test[y_test == 0]) > 0.98


@pytest.mark.parametrize("template", [EFB(), FBLS(), BLS()], ids=repr)
@pytest.mark.parametrize("calls", [1, 30])
@pytest.mark.parametrize("spoilt", [np.s_[0], np.s_[100, 6:], np.s_[::23, ::2]], ids=str)
@pytest.mark.parametrize("wild", [-9999, 1e30])
def test_wild_training_values_mute_no_feature(template, calls, spoilt, wild):
    X, y = load_wine(return_X_y=True)
    test, train = np.split(np.random.default_rng(0).permutation(len(y)), [60])
    rows, model = X[train], clone(template)
    rows[spoilt] = wild
    for part in np.array_split(np.arange(len(train)), calls):
        model.partial_fit(rows[part], y[train][part])
    assert model.score(X[test], y[test]) > 0.92


def test_memory_is_bounded(model):
    X, y, _, _ = blobs(6000, classes=2)
    model.set_params(**{"max_rules": 60} if hasattr(model, "max_rules") else {})
    early = len(pickle.dumps(model.partial_fit(X[:1200], y[:1200])))
    assert len(pickle.dumps(model.partial_fit(X[1200:], y[1200:]))) < 1.25 * early


def test_predicting_changes_nothing_and_rows_are_judged_alone(model):
    X, y, X_test, _ = blobs()
    before = pickle.dumps(model.fit(X, y))
    together = model.predict_proba(X_test)
    alone = np.vstack([model.predict_proba(row[None]) for row in X_test[:20]])
    np.testing.assert_allclose(alone, together[:20], atol=1e-8)
    assert pickle.dumps(model) == before


def test_the_callers_arrays_are_neither_changed_nor_kept(model):
    X, y, X_test, _ = blobs(50)
    original = X.copy()
    expected = model.fit(X, y).predict_proba(X_test)
    np.testing.assert_array_equal(X, original)
    X[:] = 0
    np.testing.assert_array_equal(model.predict_proba(X_test), expected)


def test_an_announced_class_is_never_predicted_before_it_is_seen(model):
    X, y, X_test, _ = blobs(classes=2)
    model.partial_fit(X, y + 1, classes=[0, 1, 2])
    assert model.classes_.tolist() == [0, 1, 2]
    assert not model.predict_proba(100 * X_test)[:, 0].any()


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (np.full((1, 6), np.nan), [7], "NaN"),
        (np.full((1, 6), 1e200), [7], "limit"),
        (np.ones((1, 5)), [7], "5 features"),
        (np.ones((2, 6)), [7], "inconsistent"),
        (np.ones((0, 6)), [], "0 sample"),
        (np.ones((1, 6)), [0.5], "continuous"),
        (np.ones((1, 6)), ["text"], "[Mm]ix"),
    ],
)
def test_bad_rows_are_refused_and_nothing_is_lost(model, rows, labels, message):
    X, y, _, _ = blobs(40)
    before = pickle.dumps(model.fit(X, y))
    with pytest.raises(cmsdk.DataError, match=message):
        model.partial_fit(rows, labels)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "wrong",
    [
        EFB(variant="best"),
        EFB(max_rules=0),
        EFB(granularity=2.5),
        SOFBIS(chunk_size=0),
        SOFBIS(chunk_size=10**6),
        FBLS(rules=0),
        FBLS(ridge=float("nan")),
        FBLS(random_state=-1),
        BLS(windows="3"),
    ],
    ids=repr,
)
def test_a_wrong_setting_is_named(wrong):
    setting = repr(wrong).split("(")[1].split("=")[0]
    with pytest.raises(cmsdk.SettingError, match=setting):
        wrong.fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("error", [NotFittedError, cmsdk.NotFittedError])
def test_unfitted(model, error):
    with pytest.raises(error, match="Call fit"):
        model.predict([[0.0]])


def test_tables_are_checked_by_column_name(model):
    X, y, _, _ = blobs(40)
    table = pd.DataFrame(X, columns=list("abcdef"))
    model.fit(table, pd.Series(y).astype(str)).partial_fit(table, ["new"] * 40)
    assert model.classes_.tolist() == ["0", "1", "2", "3", "4", "new"]
    with pytest.raises(cmsdk.DataError, match="same order"):
        model.predict(table[list("fedcba")])


@pytest.mark.parametrize("shape", [(1, 1), (3000, 2), (6, 3000)])
def test_constant_features_give_the_commoner_class(model, shape):
    labels = (np.arange(shape[0]) % 3 != 1).astype(int)
    model.fit(np.full(shape, 0.1), labels)
    assert np.isfinite(model.predict_proba(np.full((1, shape[1]), 7.0))).all()
    if not isinstance(model, SOFBIS):  # It drops repeated rows.
        assert model.predict(np.full((1, shape[1]), 0.1)) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("template", MODELS, ids=repr)
@settings(max_examples=25)
@given(data=st.data())
def test_probabilities_are_valid_on_any_finite_input(template, data):
    shape = data.draw(st.tuples(st.integers(1, 40), st.integers(1, 5)))
    values = arrays(float, shape, elements=st.floats(-1e100, 1e100))
    labels = data.draw(arrays(int, shape[0], elements=st.integers(0, 3)))
    shares = clone(template).fit(data.draw(values), labels).predict_proba(data.draw(values))
    assert (shares >= 0).all()
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_row_numbers_as_labels_are_refused(model):
    with pytest.raises(cmsdk.DataError, match="5000 different labels"):
        model.fit(np.ones((5000, 2)), np.arange(5000))


def test_evidence_names_the_feature_that_tells_the_answer_from_its_rival(model):
    # "near" differs from "answer" in b alone; a tells only "far" apart.
    centres = {"answer": [0, 1, 0], "near": [0, 0, 0], "far": [1, 0, 0]}
    noise = np.random.default_rng(0).normal(0, 0.05, (60, 3))
    X, y = np.tile(list(centres.values()), (20, 1)) + noise, np.tile(list(centres), 20)
    rows = cmsdk.Features(np.array([[0, 0.8, 0]]), ["a", "b", "c"])
    measured = cmsdk.Features(10 * rows.values, rows.names)
    assert len([offer() for offer in model.fit(X[::3], y[::3]).explain(rows, measured)]) <= 1
    offer = model.fit(X, y).explain(rows, measured)[-1]
    model.partial_fit(X, ["later"] * 60)
    table = offer()
    assert table.title == "What tells answer from near"
    assert table.rows[0][0] == "b"
    assert table.rows[0][2:] == pytest.approx([8, 0.8, 1, 0], abs=0.05)


def knocks(strength, seed):
    samples = np.random.default_rng(seed).normal(size=40_000)
    samples[::100] += strength
    return cmsdk.Signal(samples, fs=10_000)


def test_a_saved_monitor_goes_on_learning_exactly(model, tmp_path):
    monitor = cmsdk.Monitor(extractors=["kurtosis"], classifier=model, samples=2000)
    monitor.partial_fit([knocks(0, 0)], ["smooth"])
    monitor.save(tmp_path / "model.cmsdk")
    loaded = cmsdk.Monitor.load(tmp_path / "model.cmsdk")
    for one in (monitor, loaded):
        one.partial_fit([knocks(7, 1), knocks(14, 2)], ["rough", "broken"])
    for strength, label in [(0, "smooth"), (7, "rough"), (14, "broken")]:
        scores = loaded.diagnose(knocks(strength, 3)).scores
        assert max(scores, key=scores.get) == label
        assert scores == pytest.approx(monitor.diagnose(knocks(strength, 3)).scores)
