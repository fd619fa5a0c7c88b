"""Whether a recording is like any that a monitor was trained on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from cmsdk.checks import positive
from cmsdk.features import Features
from cmsdk.learning.examples import Examples, evenly_spaced, squared_gaps
from cmsdk.learning.labels import in_words

_PROBES = 128
# A feature that keeps its sign is compared by ratio, and a change of this much is always usual.
_USUAL_RATIO = 0.25
# Values below this share of a feature's median all count as about zero.
_NEAR_ZERO = 0.05
# How far beyond the training data's own scatter a recording may lie, in units of `spread_`. One
# class alone gives a narrower spread, with no differences between classes in it.
_MARGIN = 0.7
_MARGIN_ONE_CLASS = 1.0
# No feature counts for more, so that one among dozens, such as a drifting bias, objects to nothing.
_LARGEST_GAP = 3.0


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

    def objection(self, features: Features, label: Any) -> str | None:
        """Why the recording is unlike the label's training data, or None if it is not."""
        values = features.values[evenly_spaced(len(features), _PROBES)]
        own = self.examples_.labels_ == label
        if not own.any():
            return f"The likeliest answer is {in_words(label)}, which has no training data yet."
        rows, examples = self._placed(values), self.places_[own]
        nearest = squared_gaps(rows, examples).argmin(axis=1)
        gaps = np.abs(rows - examples[nearest]) / self.tolerance
        squares = np.mean(np.minimum(gaps, _LARGEST_GAP) ** 2, axis=1)
        distance = np.sqrt(np.median(squares)) / self.limit_
        if distance <= 1:
            return None
        worst = int(np.median(gaps, axis=0).argmax())
        usual = np.median(self.examples_.rows_[own][nearest, worst])
        return (
            f"The recording is unlike the training data: it is at least {distance:.2f} times as "
            f"far as allowed from the likeliest answer, {in_words(label)}. The feature "
            f"{features.names[worst]} differs most: {np.median(values[:, worst]):.3g}, against "
            f"{usual:.3g} in the nearest examples."
        )

    def _learn_metric(self) -> None:
        values = self.examples_.rows_
        one_sign = (values > 0).all(axis=0) | (values < 0).all(axis=0)
        self.near_zero_ = one_sign * _NEAR_ZERO * np.abs(np.median(values, axis=0))
        # Scatter is measured between neighbours, since one label can span very different bearings.
        rows = self._compressed(values)
        overall = rows.std(axis=0)
        probes, neighbours = _neighbours(rows / np.where(overall > 0, overall, 1))
        steps = rows[probes] - rows[neighbours]
        steps[self.examples_.labels_[probes] != self.examples_.labels_[neighbours]] = 0
        scatter = np.mean(steps**2, axis=0)
        spread = np.sqrt(4 * scatter + overall**2 / 2 + one_sign * _USUAL_RATIO**2)
        # A feature that was always zero has no scale to be judged on.
        self.spread_ = np.where(spread > 0, spread, np.inf)

    def _learn_limit(self) -> None:
        """Noisy features keep even the examples apart, so their own gaps are allowed for."""
        probes, neighbours = _neighbours(self.places_)
        gaps = np.mean((self.places_[probes] - self.places_[neighbours]) ** 2, axis=1)
        usual = np.quantile(gaps, 0.75)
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


def _neighbours(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of some rows, and of the nearest other row to each. A sole row is its own."""
    probes = evenly_spaced(len(rows), _PROBES)
    gaps = squared_gaps(rows[probes], rows)
    gaps[np.arange(len(probes)), probes] = np.inf
    return probes, gaps.argmin(axis=1)
