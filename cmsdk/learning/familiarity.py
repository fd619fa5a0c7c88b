"""Whether a recording is like any that a monitor was trained on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from cmsdk.checks import positive
from cmsdk.features import Features
from cmsdk.learning.examples import Examples, evenly_spaced, squared_gaps

_PROBES = 128
# A feature that keeps its sign is compared by ratio, and a change of this much is always usual.
_USUAL_RATIO = 0.25
# Values below this share of a feature's median all count as about zero.
_NEAR_ZERO = 0.05
# How far beyond the training data's own scatter a recording may lie, in units of `spread_`. One
# class alone gives a narrower spread, with no differences between classes in it.
_MARGIN = 0.65
_MARGIN_ONE_CLASS = 1.15


@attrs.define(kw_only=True, eq=False, slots=False)
class Familiarity:
    """Makes a monitor answer `uncertain` where most segments are far from every training example.

    Attributes:
        tolerance: Multiplies the distance that is allowed.
    """

    state_version: ClassVar[int] = 1

    tolerance: float = 1.0

    def __attrs_post_init__(self) -> None:
        self.tolerance = positive(self.tolerance, "tolerance")

    def learn(self, recordings: Sequence[Features], labels: Sequence[Any]) -> None:
        """Add recordings to those that are known."""
        earlier = getattr(self, "examples_", None)
        self.examples_ = Examples.joined(earlier, recordings, labels)
        self._learn_metric()
        self.examples_.thin(self._placed)
        self.places_ = self._placed(self.examples_.rows_)
        self._learn_limit()

    def objection(self, features: Features) -> str | None:
        """Why the recording is unlike the training data, or None if it is not."""
        values = features.values[evenly_spaced(len(features), _PROBES)]
        rows, examples = self._placed(values), self.places_
        gaps = squared_gaps(rows, examples)
        distance = np.sqrt(np.median(gaps.min(axis=1))) / (self.limit_ * self.tolerance)
        if distance <= 1:
            return None
        nearest = gaps.argmin(axis=1)
        worst = int(np.median(np.abs(rows - examples[nearest]), axis=0).argmax())
        usual = np.median(self.examples_.rows_[nearest, worst])
        return (
            f"The recording is unlike the training data, at {distance:.3g} times the distance "
            f"allowed. {features.names[worst]} differs most: {np.median(values[:, worst]):.3g}, "
            f"against {usual:.3g} in the nearest examples."
        )

    def _learn_metric(self) -> None:
        values = self.examples_.rows_
        one_sign = (values > 0).all(axis=0) | (values < 0).all(axis=0)
        self.near_zero_ = one_sign * _NEAR_ZERO * np.abs(np.median(values, axis=0))
        classes = [self._compressed(rows) for rows in self.examples_.by_label()]
        scatters = [rows.var(axis=0, ddof=1) for rows in classes if len(rows) > 1]
        within = np.mean(scatters, axis=0) if scatters else 0
        between = np.var([rows.mean(axis=0) for rows in classes], axis=0)
        spread = np.sqrt(4 * within + between + one_sign * _USUAL_RATIO**2)
        # A feature that was always zero has no scale to be judged on.
        self.spread_ = np.where(spread > 0, spread, np.inf)

    def _learn_limit(self) -> None:
        """Noisy features keep even the examples apart, so their own gaps are allowed for."""
        examples = self.places_
        probes = evenly_spaced(len(examples), _PROBES)
        gaps = squared_gaps(examples[probes], examples)
        gaps[np.arange(len(probes)), probes] = np.inf
        usual = np.quantile(gaps.min(axis=1), 0.75) if len(examples) > 1 else 0
        margin = _MARGIN if len(np.unique(self.examples_.labels_)) > 1 else _MARGIN_ONE_CLASS
        self.limit_ = float(np.sqrt(margin**2 + usual))

    def _compressed(self, values: np.ndarray) -> np.ndarray:
        by_ratio = self.near_zero_ > 0
        compressed = values.copy()
        compressed[:, by_ratio] = np.arcsinh(values[:, by_ratio] / self.near_zero_[by_ratio])
        return compressed

    def _placed(self, values: np.ndarray) -> np.ndarray:
        placed: np.ndarray = self._compressed(values) / self.spread_
        return placed
