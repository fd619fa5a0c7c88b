"""The evolving fuzzy belief classifier."""

import numpy as np

import cmsdk
from cmsdk_plugins.classifiers.belief import BeliefClassifier, Voter
from cmsdk_plugins.classifiers.chunks import Method
from cmsdk_plugins.classifiers.online import Spread
from cmsdk_plugins.classifiers.rule_base import RuleBase, one_hot
from cmsdk_plugins.classifiers.shrinking import shrink
from cmsdk_plugins.classifiers.voting import NearestRules
from cmsdk_plugins.classifiers.weights import Moments, accumulate, relevance_weights
from cmsdk_plugins.classifiers.wild_values import tamed

_VARIANTS = ("adaptive", "paper")
_FIRST_ROWS = 32
_FARTHEST = 5.0  # Standard deviations.


class EvolvingBelief(BeliefClassifier):
    """What `EFB` learns: the paper's prototypes, or rows that merge once there are many."""

    method = Method(weighted=True, inverse_distance=True, efb_prototypes=True)

    variant: str

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.variant not in _VARIANTS:
            raise cmsdk.SettingError(
                f"EFB has no variant {self.variant!r}. Choose one of {', '.join(_VARIANTS)}."
            )

    def _reset(self) -> None:
        super()._reset()
        # The variants keep their rules differently, so a change takes effect at the next `fit`.
        self.variant_ = self.variant
        self.first_rows_: list[np.ndarray] = []

    def _add_classes(self, spread: Spread) -> None:
        super()._add_classes(spread)
        places = spread(np.arange(1, len(self.first_rows_) + 1))
        choices = [np.zeros((0, self.n_features_in_)), *self.first_rows_]
        self.first_rows_ = [choices[int(place)] for place in places]

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        if self.variant_ == "paper":
            return super()._learn(rows, labels)
        rules, start = RuleBase(self.centres_, self.counts_), 0
        moments = self._fresh_moments()
        while start < len(rows):
            limit = self._rule_limit(rules)
            # Every row starts as a rule, so that none is merged under weights still unknown.
            part = slice(start, start + max(1, limit + 1 - len(rules.centres)))
            self._count(rows[part], labels[part], moments)
            self.feature_weights_, self.feature_scales_ = relevance_weights(moments)
            rules = rules.extended(RuleBase(rows[part], one_hot(labels[part], len(self.classes_))))
            rules = shrink(rules, self.metric, limit)
            start = part.stop
        self.centres_, self.counts_ = rules

    def _count(self, rows: np.ndarray, labels: np.ndarray, moments: Moments) -> None:
        """Add rows to the moments, in which a wild value would mute its feature.

        A class's first rows are kept and judged together. Later ones are judged by those before.
        """
        young = [label for label in set(labels.tolist()) if moments.sizes[label] < _FIRST_ROWS]
        later = np.ones(len(rows), bool)
        for label in young:
            early = (labels == label).nonzero()[0][: _FIRST_ROWS - int(moments.sizes[label])]
            self.first_rows_[label] = np.concatenate([self.first_rows_[label], rows[early]])
            moments.restart(label, tamed(self.first_rows_[label]))
            later[early] = False
        if young:
            rows, labels = rows.compress(later, axis=0), labels[later]
        accumulate(rows, labels, *moments, _FARTHEST)

    def _rule_limit(self, rules: RuleBase) -> int:
        """The size at which the base is full. It changes only when rules merge."""
        merged_rows = self.class_sizes_.sum() - len(rules.centres)
        size = 2.0 ** (self.granularity - 6) * (1024 + merged_rows)
        return min(self.max_rules, int(size))

    def _voter(self) -> Voter:
        if self.variant_ == "paper":
            return super()._voter()
        return NearestRules(RuleBase(self.centres_, self.counts_), self.metric)
