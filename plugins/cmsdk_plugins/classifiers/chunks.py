"""Evolving a rule base a chunk at a time, as the EFB paper (eq. 3 to 15) and SOFBIS do."""

import math
from typing import NamedTuple

import attrs
import numpy as np

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.prototypes import TOUCHING, prototypes
from cmsdk_plugins.classifiers.rule_base import RuleBase, add_distances, add_to_rules
from cmsdk_plugins.classifiers.shrinking import shrink
from cmsdk_plugins.classifiers.weights import Moments, accumulate, correlation_weights


class Stream(NamedTuple):
    """Rows to learn. The first `counted` are in the moments already."""

    rows: np.ndarray
    labels: np.ndarray
    counted: int


@attrs.frozen(kw_only=True)
class Method:
    """The three ways in which the EFB paper departs from SOFBIS; its Table 2 adds them in turn.

    Attributes:
        weighted: Weigh the features by eq. 1.
        inverse_distance: Rules fire by eq. 5 within the width, not by a Gaussian of that width.
        efb_prototypes: Find and merge prototypes by eq. 7 and 14, not as SOFBIS does.
    """

    weighted: bool
    inverse_distance: bool
    efb_prototypes: bool

    def evolve(
        self,
        rules: RuleBase,
        width: float,
        stream: Stream,
        moments: Moments,
        *,
        chunk_size: int,
        granularity: int,
        max_rules: int,
    ) -> tuple[RuleBase, float]:
        """The rules and their width after these rows, which are added to `moments` in place."""
        rows, labels, counted = stream
        steps = self.weighted, self.efb_prototypes, int(granularity), int(chunk_size)
        while len(rows):
            size = len(rules.centres)
            spare = min(len(rows), max(0, max_rules - size) + chunk_size)
            columns = np.zeros((rows.shape[1], size + spare))
            counts = np.zeros((size + spare, len(moments.sizes)))
            columns[:, :size], counts[:size] = rules.centres.T, rules.counts
            done, size, width = _evolve(
                rows, labels, counted, *moments, columns, counts, size, width, *steps
            )
            rules = RuleBase(columns[:, :size].copy().T, counts[:size].copy())
            if size > max_rules:
                rules = shrink(rules, self.weights(moments), max_rules)
            rows, labels, counted = rows[done:], labels[done:], counted - done
        return rules, width

    def weights(self, moments: Moments) -> np.ndarray:
        """How much each feature counts in the distance."""
        return correlation_weights(*moments) if self.weighted else np.ones(moments.means.shape[1])

    def firing(self, gaps: np.ndarray, width: float) -> np.ndarray:
        """How strongly each rule fires for each row. The nearest rule always does."""
        nearest = gaps.min(axis=1)
        if self.inverse_distance or width == 0:
            _to_inverse_distances(gaps, np.maximum(width, nearest))
            return gaps
        _to_exponents(gaps, nearest, width)
        return np.exp(gaps, out=gaps)


@kernel
def _to_inverse_distances(gaps: np.ndarray, radii: np.ndarray) -> None:
    for row in range(len(gaps)):
        for rule in range(gaps.shape[1]):
            gaps[row, rule] = (gaps[row, rule] <= radii[row]) / (gaps[row, rule] + TOUCHING)


@kernel
def _to_exponents(gaps: np.ndarray, nearest: np.ndarray, width: float) -> None:
    for row in range(len(gaps)):
        for rule in range(gaps.shape[1]):
            beyond = (gaps[row, rule] - nearest[row]) * (gaps[row, rule] + nearest[row])
            # Exponents below this are slow to compute, and add nothing to the nearest rule's 1.
            gaps[row, rule] = -min(beyond / max(width**2, 1e-300), 100.0)


@kernel
def _evolve(
    rows: np.ndarray,
    labels: np.ndarray,
    counted: int,
    sizes: np.ndarray,
    means: np.ndarray,
    scatter: np.ndarray,
    columns: np.ndarray,
    counts: np.ndarray,
    size: int,
    width: float,
    weighted: bool,
    efb: bool,
    granularity: int,
    chunk_size: int,
) -> tuple[int, int, float]:
    """Learn chunks while there is room for their rules. Return rows done, rule count and width."""
    metric = np.ones(rows.shape[1])
    for start in range(0, len(rows), chunk_size):
        stop = min(start + chunk_size, len(rows))
        if size + stop - start > len(counts):
            return start, size, width
        new = max(start, counted)
        accumulate(rows[new:stop], labels[new:stop], sizes, means, scatter, 0.0)
        if weighted:
            metric = correlation_weights(sizes, means, scatter)
        centres, members, radius = prototypes(
            rows[start:stop], labels[start:stop], len(sizes), metric, efb, granularity
        )
        share = (stop - start) / sizes.sum()
        width = math.sqrt((1 - share) * width**2 + share * radius**2)
        targets, size = _targets(centres, columns, size, metric, width)
        add_to_rules(columns, counts, centres, members, targets, not efb)
    return len(rows), size, width


@kernel
def _targets(
    centres: np.ndarray, columns: np.ndarray, size: int, metric: np.ndarray, width: float
) -> tuple[np.ndarray, int]:
    """Eq. 13: a prototype joins the nearest rule within `width`, or is put after the last."""
    gaps, targets = np.zeros((len(centres), size)), np.zeros(len(centres), np.int64)
    add_distances(centres, columns, metric, gaps)
    for new in range(len(centres)):
        within = 0
        for rule in range(gaps.shape[1]):
            within += gaps[new, rule] <= width
        if within:
            targets[new] = gaps[new].argmin()
            continue
        targets[new] = size
        for feature in range(len(columns)):
            columns[feature, size] = centres[new, feature]
        size += 1
    return targets, size
