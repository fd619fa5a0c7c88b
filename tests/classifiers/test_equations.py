"""The paper's EFB and SOFBIS against libraries, and against their equations written out."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist, pdist, squareform

from cmsdk_plugins import EFB, SOFBIS
from cmsdk_plugins.classifiers.rule_base import distances
from cmsdk_plugins.classifiers.voting import kth_smallest

RANDOM = np.random.default_rng(0)
X, QUERIES = RANDOM.random((100, 5)), RANDOM.random((40, 5))
Y = (X[:, 0] + 0.3 * RANDOM.random(100) > 0.6).astype(int) + (X[:, 1] > 0.7)


@pytest.mark.parametrize("features", [1, 2, 3, 4, 5, 830])
def test_distances_match_scipy(features):
    values = np.random.default_rng(features).random((21, features))
    rows, centres, weights = values[:7], values[7:20], values[20]
    expected = cdist(rows, centres, "cityblock", w=weights)
    np.testing.assert_allclose(distances(rows, centres, weights), expected)


@given(arrays(float, st.integers(1, 80), elements=st.floats(min_value=0)), st.data())
def test_kth_smallest_matches_sorting(values, data):
    rank = data.draw(st.integers(1, len(values)))
    assert kth_smallest(np.abs(values), rank) == np.sort(values)[rank - 1]


def correlations(rows, labels):
    each = [np.corrcoef(rows.T, labels == label)[-1, :-1] for label in np.unique(labels)]
    return np.abs(each).mean(axis=0)


def test_weights_are_eq_1_even_if_each_chunk_holds_one_class():
    order = np.argsort(Y)
    model = EFB(variant="paper", chunk_size=10).fit(X[order] + 1e6, Y[order])
    np.testing.assert_allclose(model.feature_weights_, correlations(X, Y), rtol=1e-6)


def threshold(pairs, granularity):
    limit = pairs.mean()
    for _ in range(granularity):
        limit = pairs[pairs <= limit].mean()
    return limit


def peaks(scores, near, rows, labels):
    """[centre, belief, support] of each row that no neighbour outscores."""
    return [
        [rows[own].mean(axis=0), np.eye(3)[labels[own]].mean(axis=0), own.sum()]
        for score, own in zip(scores, near, strict=True)
        if score >= scores[own].max() - 1e-9
    ]


def absorb(rules, new, distance, limit, fields):
    old = np.array([rule[0] for rule in rules])
    for prototype in new:
        gaps = distance(prototype[0][None], old)[0] if len(old) else np.array([np.inf])
        if gaps.min() > limit:
            rules.append(prototype)
            continue
        rule = rules[gaps.argmin()]
        rule[2] += prototype[2]
        for field in fields:
            rule[field] = rule[field] + prototype[2] / rule[2] * (prototype[field] - rule[field])


def assert_same(model, rules, scores):
    centres, beliefs, support = map(np.array, zip(*rules, strict=True))
    np.testing.assert_allclose(model.centres_, centres)
    np.testing.assert_allclose(model.counts_, beliefs * support[:, None], atol=1e-12)
    expected = scores(centres) @ beliefs
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(QUERIES), expected, atol=1e-7)


@pytest.mark.parametrize("granularity", [1, 3])
def test_paper_efb_follows_eq_1_to_17(granularity):
    rules, squared_width = [], 0

    def distance(a, b):
        return cdist(a, b, "cityblock", w=weights)

    for start in range(0, 100, 30):
        rows, labels = X[start : start + 30], Y[start : start + 30]
        seen = start + len(rows)
        weights = correlations(X[:seen], Y[:seen])
        gaps = distance(rows, rows)
        radius = threshold(squareform(gaps), granularity)
        scores = np.where((gaps <= radius) & (gaps > 0), 1 / (gaps + 1e-9), 0).sum(axis=1)
        squared_width = (start * squared_width + len(rows) * radius**2) / seen
        absorb(
            rules, peaks(scores, gaps <= radius, rows, labels), distance, squared_width**0.5, [1]
        )

    def memberships(centres):
        gaps = distance(QUERIES, centres)
        return ((gaps**2 <= squared_width) | (gaps == gaps.min(axis=1, keepdims=True))) / gaps

    assert_same(EFB(variant="paper", granularity=granularity).fit(X, Y), rules, memberships)


@pytest.mark.parametrize("granularity", [1, 3])
def test_sofbis_follows_its_published_steps(granularity):
    rules, width = [], 0

    def distance(a, b):
        return cdist(a, b, "cityblock") ** 2

    for start in range(0, 100, 30):
        rows, labels = X[start : start + 30], Y[start : start + 30]
        gaps, limit = distance(rows, rows), threshold(pdist(rows, "cityblock") ** 2, granularity)
        scores = np.where(gaps <= limit, np.exp(-gaps / limit), 1).sum(axis=1)
        width = (start * width + len(rows) * limit) / (start + len(rows))
        absorb(rules, peaks(scores, gaps <= limit, rows, labels), distance, width, [0, 1])

    model = SOFBIS(granularity=granularity).fit(X, Y)
    assert_same(model, rules, lambda centres: np.exp(-distance(QUERIES, centres) / width))
