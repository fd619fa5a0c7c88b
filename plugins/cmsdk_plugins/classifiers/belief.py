"""What EFB and SOFBIS share: a bounded base of belief rules, and ways to look at it."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

import cmsdk
from cmsdk_plugins.classifiers import rule_views
from cmsdk_plugins.classifiers.chunks import Method, Stream
from cmsdk_plugins.classifiers.online import OnlineClassifier, Spread
from cmsdk_plugins.classifiers.rule_base import RuleBase, distances, in_blocks, one_hot
from cmsdk_plugins.classifiers.weights import Moments

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# From rows to each rule's vote for each row, and each class's score (eq. 16).
Voter = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class BeliefClassifier(OnlineClassifier):
    """Rules of the form "if the row is near this centre, believe these classes".

    Chunks are cut from the whole stream, whatever the sizes of the calls. Rows that do not fill
    a chunk yet count as a short one, and are kept to be learned again with the rest of theirs.

    Attributes:
        centres_: Rules x features, in the units of the training rows.
        counts_: Rules x classes: how many rows of each class a rule stands for.
        feature_weights_: How much each feature counts in the distance.
        feature_scales_: What a difference in each feature is divided by.
        width_: The distance within which prototypes merge and rules fire (eq. 12).
    """

    method: Method
    chunk_size: int
    granularity: int
    max_rules: int

    @property
    def n_rules(self) -> int:
        """The size of the rule base."""
        self._require_fitted()
        return len(self.centres_)

    @property
    def metric(self) -> np.ndarray:
        """What a unit of difference in each feature adds to the distance."""
        return self.feature_weights_ / self.feature_scales_

    def rules(self, feature_names: Sequence[str] | None = None) -> pd.DataFrame:
        """A table of all rules, best supported first: label, belief, support and centre."""
        return rule_views.rule_table(self, self._names(feature_names))

    def weights(self, feature_names: Sequence[str] | None = None) -> pd.Series:
        """The feature weights by name, heaviest first."""
        return rule_views.weight_table(self, self._names(feature_names))

    def describe(self, feature_names: Sequence[str] | None = None, *, per_class: int = 3) -> str:
        """The heaviest features and each class's best supported rules, as text to print."""
        return rule_views.describe(self, self._names(feature_names), per_class)

    def plot(self, feature_names: Sequence[str] | None = None) -> Figure:
        """The heaviest features, and where the rules lie on the first two of them."""
        return rule_views.plot(self, self._names(feature_names))

    def explain(
        self, scaled: cmsdk.Features, measured: cmsdk.Features
    ) -> list[Callable[[], cmsdk.Table]]:
        """The rules that fired, and the features that speak for their answer."""
        rows = self._query_rows(np.asarray(scaled))
        # Learning replaces the arrays and never changes them, so the copy stays as it is now.
        model = copy.copy(self)
        votes = functools.cache(lambda: model._mean_votes(rows))
        offers = [lambda: rule_views.fired_rules(model, votes(), scaled.names)]
        if np.count_nonzero(self.class_sizes_) > 1:
            offers.append(lambda: rule_views.deciding_features(model, votes(), scaled, measured))
        return offers

    def _names(self, names: Sequence[str] | None) -> list[str]:
        self._require_fitted()
        if names is None:
            numbered = [f"x{index}" for index in range(self.n_features_in_)]
            return list(getattr(self, "feature_names_in_", numbered))
        if len(names) != self.n_features_in_:
            raise cmsdk.DataError(
                f"There are {len(names)} feature names for {self.n_features_in_} features. "
                "Give one name for each column that the classifier was trained on."
            )
        return list(names)

    def _check_settings(self) -> None:
        self._require_counts("max_rules")
        self._require_counts("chunk_size", most=5000)  # Memory grows with its square.
        self._require_counts("granularity", least=0, most=100)

    def _reset(self) -> None:
        features = self.n_features_in_
        self.class_sizes_ = np.zeros(0)
        self.class_means_ = self.class_scatter_ = np.zeros((0, features))
        self.feature_weights_ = self.feature_scales_ = np.ones(features)
        self.centres_ = self.settled_centres_ = self.pending_rows_ = np.zeros((0, features))
        self.counts_ = self.settled_counts_ = self.pending_counts_ = np.zeros((0, 0))
        self.width_ = self.settled_width_ = 0.0

    def _add_classes(self, spread: Spread) -> None:
        for name in ("class_sizes_", "class_means_", "class_scatter_"):
            setattr(self, name, spread(getattr(self, name).T).T.copy())
        for name in ("counts_", "settled_counts_", "pending_counts_"):
            setattr(self, name, spread(getattr(self, name)))

    def _fresh_moments(self) -> Moments:
        """The model's moments, as new arrays that are safe to change."""
        moments = Moments(self.class_sizes_, self.class_means_, self.class_scatter_).copy()
        self.class_sizes_, self.class_means_, self.class_scatter_ = moments
        return moments

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        moments, pending = self._fresh_moments(), len(self.pending_rows_)
        rows = np.concatenate([self.pending_rows_, rows])
        labels = np.concatenate([self.pending_counts_.argmax(axis=1), labels])
        whole = len(rows) - len(rows) % self.chunk_size
        evolve = functools.partial(
            self.method.evolve,
            moments=moments,
            chunk_size=self.chunk_size,
            granularity=self.granularity,
            max_rules=self.max_rules,
        )
        settled = RuleBase(self.settled_centres_, self.settled_counts_)
        chunks = Stream(rows[:whole], labels[:whole], pending)
        settled, self.settled_width_ = evolve(settled, self.settled_width_, chunks)
        self.settled_centres_, self.settled_counts_ = settled
        rest = Stream(rows[whole:].copy(), labels[whole:], pending - whole)
        (self.centres_, self.counts_), self.width_ = evolve(settled, self.settled_width_, rest)
        self.pending_rows_ = rest.rows
        self.pending_counts_ = one_hot(rest.labels, len(self.classes_))
        self.feature_weights_ = self.method.weights(moments)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        vote = self._voter()
        return in_blocks(lambda block: vote(rows[block])[1], len(rows), self.centres_)

    def _voter(self) -> Voter:
        centres, metric = np.asfortranarray(self.centres_), self.metric
        beliefs = RuleBase(centres, self.counts_).beliefs

        def vote(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            votes = self.method.firing(distances(rows, centres, metric), self.width_)
            return votes, votes @ beliefs

        return vote

    def _mean_votes(self, rows: np.ndarray) -> np.ndarray:
        """Each rule's share of the predicted probabilities, averaged over the rows."""
        vote, beliefs = self._voter(), RuleBase(self.centres_, self.counts_).beliefs

        def shares(block: slice) -> np.ndarray:
            votes, scores = vote(rows[block])
            worth = scores / scores.sum(axis=1, keepdims=True) / np.maximum(votes @ beliefs, 1e-300)
            return (votes * (worth @ beliefs.T)).sum(axis=0, keepdims=True)

        return in_blocks(shares, len(rows), self.centres_).sum(axis=0) / len(rows)
