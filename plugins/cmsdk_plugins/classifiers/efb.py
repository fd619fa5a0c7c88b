"""The evolving fuzzy belief classifier."""

from typing import Literal

import numpy as np

import cmsdk
from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.belief import BeliefClassifier
from cmsdk_plugins.classifiers.chunks import Method
from cmsdk_plugins.classifiers.rule_base import RuleBase, distances, one_hot
from cmsdk_plugins.classifiers.shrinking import shrink
from cmsdk_plugins.classifiers.weights import relevance_weights

_VARIANTS = ("adaptive", "paper")
# How many of the nearest rules fire for a row.
_FIRING_RULES = 48
# How sharply a class's score falls as the blend of its firing rules moves away from the row.
_BLEND_POWER = 3


class EFB(BeliefClassifier):
    """Evolving fuzzy belief classifier: prototype rules under a weighted Manhattan distance.

    It learns rows in any order and in calls of any size, and takes new classes at any time.
    `describe`, `rules`, `weights` and `plot` show what it has learned.

    Args:
        variant: "adaptive" needs no scaling, and copes with many useless features. "paper" is
            eq. 1 to 17 with the least repair that they need; scale its features to [0, 1].
        granularity: Each step up allows more and finer rules. "adaptive" starts to merge them at
            2 ** (granularity + 2) rows, and at 6 keeps about one rule for two rows.
        max_rules: The rule base never outgrows this, except to keep one rule for each class.
        chunk_size: How many rows "paper" finds prototypes among at a time.
    """

    method = Method(weighted=True, inverse_distance=True, efb_prototypes=True)

    def __init__(
        self,
        *,
        variant: Literal["adaptive", "paper"] = "adaptive",
        granularity: int = 6,
        max_rules: int = 8192,
        chunk_size: int = 30,
    ) -> None:
        self.variant = variant
        self.granularity = granularity
        self.max_rules = max_rules
        self.chunk_size = chunk_size

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.variant not in _VARIANTS:
            raise cmsdk.SettingError(
                f"EFB has no variant {self.variant!r}. Choose one of {', '.join(_VARIANTS)}."
            )

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        if self.variant == "paper":
            return super()._learn(rows, labels)
        rules, start = RuleBase(self.centres_, self.counts_), 0
        while start < len(rows):
            limit = self._rule_limit(rules)
            # Every row starts as a rule, so that none is merged under weights still unknown.
            part = slice(start, start + max(1, limit + 1 - len(rules.centres)))
            moments = self._count(rows[part], labels[part])
            self.feature_weights_, self.feature_scales_ = relevance_weights(moments)
            rules = rules.extended(RuleBase(rows[part], one_hot(labels[part], len(self.classes_))))
            rules = shrink(rules, self._metric, limit)
            start = part.stop
        self.centres_, self.counts_ = rules

    def _rule_limit(self, rules: RuleBase) -> int:
        """The size at which the base is full. It changes only when rules merge."""
        merged_rows = self.class_sizes_.sum() - len(rules.centres)
        size = 2.0 ** (min(self.granularity, 32) - 6) * (256 + merged_rows)
        return min(self.max_rules, int(size))

    def _vote(self, rows: np.ndarray, rules: RuleBase) -> tuple[np.ndarray, np.ndarray]:
        if self.variant == "paper":
            return super()._vote(rows, rules)
        metric, support = self._metric, rules.counts.sum(axis=1)
        votes = distances(rows, rules.centres, metric)
        last = min(_FIRING_RULES, len(support)) - 1
        radii = np.partition(votes, last, axis=1)[:, last] * (1 + 1 / (last + 1)) + 1e-9
        _to_votes(votes, radii, support)
        blend_gaps = np.empty((len(rows), len(self.classes_)))
        columns, owners = np.ascontiguousarray(rules.centres.T), rules.counts.argmax(axis=1)
        _blend_gaps(rows, columns, metric, owners, votes, support, radii, blend_gaps)
        scores = votes @ (rules.counts / support[:, None])
        return votes, scores * (
            radii[:, None] / (blend_gaps + 1e-9 * radii[:, None])
        ) ** _BLEND_POWER


# What a rule at the edge of the firing radius votes. Beyond it the vote fades, and only ranks the
# classes that no firing rule speaks for.
_EDGE_VOTE = 1e-3


@kernel
def _to_votes(gaps: np.ndarray, radii: np.ndarray, support: np.ndarray) -> None:
    """Eq. 5's inverse distance, lowered to meet zero at the radius, times the rule's support."""
    for row in range(len(gaps)):
        radius = radii[row]
        for rule in range(len(support)):
            closeness = radius / (gaps[row, rule] + 1e-9 * radius)
            fading = min(closeness, 1.0) ** 8
            gaps[row, rule] = support[rule] * (max(closeness - 1, 0.0) + _EDGE_VOTE * fading)


@kernel
def _blend_gaps(
    rows: np.ndarray,
    columns: np.ndarray,
    metric: np.ndarray,
    owners: np.ndarray,
    votes: np.ndarray,
    support: np.ndarray,
    radii: np.ndarray,
    result: np.ndarray,
) -> None:
    """The distance from each row to the vote-weighted mean of each class's firing rules.

    It is small for a class whose rules surround the row, and large for one that lies to a side.
    """
    totals = np.empty(result.shape[1])
    offsets = np.empty((result.shape[1], len(metric)))
    for row in range(len(rows)):
        totals[:] = 0
        offsets[:] = 0
        for rule in range(len(owners)):
            vote = votes[row, rule]
            if vote > _EDGE_VOTE * support[rule]:
                owner = owners[rule]
                totals[owner] += vote
                for feature in range(len(metric)):
                    offsets[owner, feature] += vote * (columns[feature, rule] - rows[row, feature])
        for owner in range(len(totals)):
            gap = 0.0
            for feature in range(len(metric)):
                gap += metric[feature] * abs(offsets[owner, feature])
            result[row, owner] = gap / totals[owner] if totals[owner] else radii[row]
