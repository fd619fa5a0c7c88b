"""How the adaptive EFB turns distances into class scores: eq. 5 and 16 with a moving radius."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.rule_base import RuleBase, distances

# How many of the nearest rules fire for a row.
_FIRING_RULES = 56
# The radius is at most this many times the distance to the nearest few rules.
_WIDEST = 20.0
# What a rule at the edge of the firing radius votes. Beyond it the vote fades, and only ranks the
# classes that no firing rule speaks for.
_EDGE_VOTE = 1e-3
# Eq. 5's epsilon, as a share of the radius. A tiny one would let the nearest rule drown the rest.
_EPSILON = 0.1
# A blend can land on the row by luck. Gaps below this share of the radius count nearly alike.
_BLEND_FLOOR = 0.4
_BLEND_POWER = 5


class NearestRules:
    """Scores rows by the rules nearest to them, each of which speaks for one class."""

    def __init__(self, rules: RuleBase, metric: np.ndarray) -> None:
        self._columns, self._metric = np.ascontiguousarray(rules.centres.T), metric
        self._owners, self._support, self._beliefs = _conclusions(rules.counts)

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each rule's vote for each row, and each class's score."""
        votes = distances(rows, self._columns.T, self._metric)
        radii = _radii(votes, min(_FIRING_RULES, len(self._owners)))
        _to_votes(votes, radii, self._support)
        scores = votes @ self._beliefs
        rules = self._columns, self._owners, self._support
        _divide_by_blend_gaps(rows, *rules, self._metric, votes, radii, scores)
        return votes, scores


@kernel
def _conclusions(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each rule's one class, its support and its beliefs."""
    owners, support = np.empty(len(counts), np.uint64), np.empty(len(counts))
    beliefs = np.zeros(counts.shape)
    for rule in range(len(counts)):
        owner = 0
        for label in range(counts.shape[1]):
            owner += label * (counts[rule, label] > 0)
        owners[rule], support[rule], beliefs[rule, owner] = owner, counts[rule, owner], 1.0
    return owners, support, beliefs


@kernel
def _radii(gaps: np.ndarray, firing: int) -> np.ndarray:
    """For each row, a little more than its distance to the last rule that fires.

    A rule far beyond the nearest few would make all of those look equally near, and is left out.
    """
    radii = np.empty(len(gaps))
    for row in range(len(gaps)):
        radius = kth_smallest(gaps[row], firing)
        few, near = min(firing, 2 + firing // 16), 0
        for rule in range(gaps.shape[1]):
            near += gaps[row, rule] * _WIDEST < radius
        if near >= few:
            radius = _WIDEST * kth_smallest(gaps[row], few)
        radii[row] = radius * (1 + 1 / firing) + 1e-9
    return radii


@kernel
def kth_smallest(values: np.ndarray, rank: int) -> float:
    """Bisect on the bits, which sort as non-negative floats do; the counting is vectorised."""
    bits = values.view(np.int64)
    low = high = bits[0]
    for index in range(len(bits)):
        low, high = min(low, bits[index]), max(high, bits[index])
    while low < high:
        middle, count = low + (high - low) // 2, 0
        for index in range(len(bits)):
            count += bits[index] <= middle
        if count < rank:
            low = middle + 1
        elif count > rank:
            high = middle
        else:
            low = high = middle
    answer = 0
    for index in range(len(bits)):
        answer = max(answer, bits[index] if bits[index] <= high else 0)
    return np.int64(answer).view(np.float64)


@kernel
def _to_votes(gaps: np.ndarray, radii: np.ndarray, support: np.ndarray) -> None:
    """The inverse distance, lowered to meet zero at the radius, times the rule's support."""
    for row in range(len(gaps)):
        radius = radii[row]
        for rule in range(len(support)):
            closeness = (1 + _EPSILON) * radius / (gaps[row, rule] + _EPSILON * radius)
            fading = min(closeness, 1.0) ** 8
            gaps[row, rule] = support[rule] * (max(closeness - 1, 0.0) + _EDGE_VOTE * fading)


@kernel
def _divide_by_blend_gaps(
    rows: np.ndarray,
    columns: np.ndarray,
    owners: np.ndarray,
    support: np.ndarray,
    metric: np.ndarray,
    votes: np.ndarray,
    radii: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Divide each class's score by a power of the distance to the blend of its firing rules.

    That distance is small for a class whose rules surround the row, and large for one to a side.
    """
    fired = np.empty(len(owners), np.uint64)
    totals, offsets = np.empty(scores.shape[1]), np.empty((scores.shape[1], len(metric)))
    for row in range(len(rows)):
        count = 0
        for block in range(0, len(owners), 64):
            # Marking bits has no branch and is vectorised. Few are set, and only those are visited.
            firing = uint64(0)
            for bit in range(min(64, len(owners) - block)):
                rule = uint64(block + bit)
                firing |= uint64(votes[row, rule] > _EDGE_VOTE * support[rule]) << uint64(bit)
            while firing:
                fired[count] = uint64(block) + trailing_zeros(firing)  # type: ignore[call-arg]
                firing &= firing - uint64(1)
                count += 1
        totals[:] = 0
        offsets[:] = 0
        for index in range(count):
            chosen = fired[index]
            owner, vote = owners[chosen], votes[row, chosen]
            totals[owner] += vote
            for feature in range(len(metric)):
                offsets[owner, feature] += vote * (columns[feature, chosen] - rows[row, feature])
        for label in range(len(totals)):
            gap = 0.0
            for feature in range(len(metric)):
                gap += metric[feature] * abs(offsets[label, feature])
            share = gap / totals[label] / radii[row] if totals[label] else 1.0
            scores[row, label] /= (share + _BLEND_FLOOR) ** _BLEND_POWER
