"""The default EFB."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris, make_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import cmsdk
from cmsdk_plugins import EFB, SOFBIS
from cmsdk_plugins.classifiers.rule_base import RuleBase
from cmsdk_plugins.classifiers.shrinking import shrink

IRIS = load_iris()


def overlapping(rows):
    X, y = make_classification(rows + 2000, 12, n_informative=8, n_classes=4, random_state=2)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def test_a_bounded_base_matches_nearest_neighbours_in_any_order():
    X, y, X_test, y_test = overlapping(20_000)
    rival = KNeighborsClassifier(weights="distance", p=1, algorithm="brute").fit(X, y)
    for order in (slice(None), np.argsort(y)):
        model = EFB(max_rules=8192).fit(X[order], y[order])
        assert model.n_rules <= 8192
        assert model.score(X_test, y_test) > rival.score(X_test, y_test) - 0.01


@pytest.mark.parametrize("pairs", [3, 200, 256, 3000])
def test_rules_merge_with_their_twins_first(pairs):
    random = np.random.default_rng(pairs)
    places = np.unique(random.integers(0, 30, (pairs, 4)), axis=0).astype(float)  # Many ties.
    centres = random.permutation(np.vstack([places, places + 0.001 * np.eye(4)[0]]))
    rules = RuleBase(np.asfortranarray(centres), np.ones((len(centres), 1)))
    merged = shrink(rules, np.ones(4), len(centres) - 1)
    joined = merged.centres[merged.support == 2]
    assert merged.support.sum() == len(centres)
    assert len(joined) == max(1, len(places) // 4)
    assert np.allclose(joined % 1, [0.0005, 0, 0, 0])


@pytest.mark.slow
def test_it_keeps_up_with_nearest_neighbours_when_every_feature_matters():
    X, y = make_classification(
        84_000, 12, n_informative=12, n_redundant=0, n_classes=4, random_state=7
    )
    rival = KNeighborsClassifier(weights="distance", p=1, algorithm="brute")
    ours, theirs = (m.fit(X[4000:], y[4000:]).score(X[:4000], y[:4000]) for m in (EFB(), rival))
    assert ours > theirs - 0.01


@pytest.mark.parametrize(("rows", "features"), [(24, 1), (24, 5), (150, 5)])
@pytest.mark.parametrize("severe_spread", [0.3, 300])
def test_a_severe_class_does_not_hide_a_mild_one(rows, features, severe_spread):
    X, y = np.random.default_rng(0).normal(size=(rows, features)), np.arange(rows) % 3
    X[:, 0] = np.array([3, 6, 3000])[y] + np.array([0.3, 0.3, severe_spread])[y] * X[:, 0]
    assert cross_val_score(EFB(), X, y, cv=4).mean() > 0.95


@pytest.mark.parametrize(
    "model", [EFB(granularity=2), EFB(variant="paper"), SOFBIS(max_rules=100)], ids=repr
)
def test_the_sizes_of_the_calls_make_no_difference(model):
    X, y, X_test, _ = overlapping(400)
    streamed = clone(model)
    for part in np.split(np.arange(400), [*range(1, 70), 77, 201, 399]):
        streamed.partial_fit(X[part], y[part])
    expected = clone(model).fit(X, y).predict_proba(X_test)
    np.testing.assert_allclose(streamed.predict_proba(X_test), expected, atol=1e-9)


def test_each_features_scale_offset_and_sign_make_no_difference():
    X, y, X_test, _ = overlapping(1500)
    gains = np.logspace(-9, 9, 12) * np.resize([1, -1], 12)
    order = np.argsort(y)[:1000]
    moved = EFB().fit((X[order] + 1000) * gains, y[order]).predict_proba((X_test + 1000) * gains)
    np.testing.assert_allclose(
        moved, EFB().fit(X[order], y[order]).predict_proba(X_test), atol=1e-6
    )


def test_few_features_of_830_are_found_in_32_rows():
    X, y = np.random.default_rng(0).lognormal(0, 0.5, (32, 830)), np.repeat(range(4), 8)
    X[:, :4] += 4 * np.eye(4)[y]
    assert cross_val_score(EFB(), X, y, cv=4).mean() > 0.95
    assert set(EFB().fit(X, y).weights().index[:4]) == {"x0", "x1", "x2", "x3"}


def test_a_feature_that_differs_only_in_spread_counts():
    X, y = np.random.default_rng(0).normal(size=(1000, 10)), np.arange(1000) % 2
    X[y == 1, 3] *= 5
    assert EFB().fit(X, y).feature_weights_.argmax() == 3


def test_a_new_class_is_known_from_one_row():
    X, y = IRIS.data, IRIS.target
    model = EFB().fit(X[50:], y[50:]).partial_fit(X[:1], y[:1])
    assert model.score(X[:50], y[:50]) > 0.95


def test_probabilities_beat_those_of_nearest_neighbours():
    X, y, X_test, y_test = overlapping(1000)
    rival = KNeighborsClassifier(25, weights="distance", p=1).fit(X, y).predict_proba(X_test)
    assert log_loss(y_test, EFB().fit(X, y).predict_proba(X_test)) < log_loss(y_test, rival)


def test_one_noisy_feature_is_judged_nearly_as_well_as_it_can_be():
    y = np.arange(5000) % 2
    X = np.random.default_rng(0).normal(1.5 * y)[:, None]
    best = np.mean((X[1000:, 0] > 0.75) == y[1000:])
    assert EFB().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > best - 0.02


def test_conflicting_labels_share_the_probability():
    model = EFB().fit([[0.0]] * 4 + [[5.0]], ["a", "a", "a", "b", "c"])
    np.testing.assert_allclose(model.predict_proba([[0.0]]), [[0.75, 0.25, 0]], atol=1e-3)


def test_merging_keeps_every_row_and_each_classs_mean():
    model = EFB(max_rules=9).fit(IRIS.data, IRIS.target)
    assert model.n_rules <= 9
    assert model.score(IRIS.data, IRIS.target) > 0.93
    np.testing.assert_array_equal(model.counts_.sum(axis=0), [50, 50, 50])
    means = IRIS.data.reshape(3, 50, 4).mean(axis=1)
    np.testing.assert_allclose(model.counts_.T @ model.centres_ / 50, means)


def test_changing_the_variant_in_mid_stream_loses_no_rule():
    model = EFB().fit(IRIS.data[:100], IRIS.target[:100]).set_params(variant="paper")
    assert model.partial_fit(IRIS.data[100:], IRIS.target[100:]).n_rules == 150


def test_a_few_strong_features_are_not_drowned_by_hundreds_of_weak_ones():
    random, y = np.random.default_rng(0), np.repeat(range(4), 8)
    X = random.normal(size=(32, 830))
    X[:, 4:400] += 3 * (y[:, None] == 0)
    X[:, :4] += 12 * np.eye(4)[y]
    assert cross_val_score(EFB(), X, y, cv=4).mean() > 0.95


def test_each_class_keeps_a_rule_whatever_the_limit():
    assert EFB(max_rules=1).fit(IRIS.data, IRIS.target).n_rules == 3


def test_rules_and_weights_can_be_read():
    model = EFB(max_rules=3).fit(IRIS.data, IRIS.target_names[IRIS.target])
    setosa = model.rules(IRIS.feature_names).set_index("label").loc["setosa"]
    assert setosa.tolist() == pytest.approx([1, 50, 5.006, 3.428, 1.462, 0.246])
    assert all("petal" in name for name in model.weights(IRIS.feature_names).index[:2])
    text = model.describe(IRIS.feature_names)
    assert "IF petal length (cm) ~ 1.46 AND" in text
    assert "THEN setosa (belief 100%, support 50)" in text
    with pytest.raises(cmsdk.DataError, match="2 feature names for 4"):
        model.rules(["a", "b"])


def test_the_plot_shows_weights_and_rules_and_takes_any_text():
    model = EFB(max_rules=20).fit(IRIS.data, np.array(["_a", r"$\oops$", "c"])[IRIS.target])
    figure = model.plot([r"$\oops$", "b", "c", "d"])
    figure.canvas.draw()
    bars, plane = figure.axes
    assert [bar.get_width() for bar in bars.patches] == model.weights().tolist()
    assert sum(len(dots.get_offsets()) for dots in plane.collections) == model.n_rules
    assert len(plane.get_legend().texts) == 3
    plt.close(figure)


@pytest.mark.parametrize("model", [EFB(), EFB(variant="paper"), SOFBIS()], ids=repr)
def test_evidence_is_the_rules_that_decided_at_the_time(model):
    model = clone(model).fit(IRIS.data, IRIS.target_names[IRIS.target])
    rows = cmsdk.Features(IRIS.data[:5] + 0.03, IRIS.feature_names)
    offers = model.explain(rows, cmsdk.Features(10 * rows.values, rows.names))
    model.partial_fit(rows.values, ["later"] * 5)
    fired, features = (offer() for offer in offers)
    assert fired.supports == features.supports == "setosa"
    assert {row[2] for row in fired.rows} == {"setosa"}
    assert all("petal length (cm) low" in row[1] for row in fired.rows)
