"""The spacing of single impacts.

A damaged ball spins about a changing axis and strikes only in short runs. The runs are not in
step with each other, so they leave no line in a spectrum, but within each the spacing is right.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import attrs
import numpy as np

from cmsdk.dsp.envelope import FADED_SHARE
from cmsdk_plugins.physics.bands import Band
from cmsdk_plugins.physics.survey import Survey

_SLOTS_PER_PERIOD = 24
# An impact rings on; nothing smaller within a third of a period counts as another.
_DEAD_SLOTS = 8
# A huge knock is still one impact.
_MOST_WEIGHT = 2.0
# Prewhitened noise has unit power. A band with far less is empty.
_LEAST_NOISE = 0.01
# Noise passes the impact threshold about once in this many revolutions.
_QUIET_REVOLUTIONS = 150
# Spacings of one, two and three periods are compared with those in between.
_PERIODS = 3
# Runs of a few impacts fix their rate only to this share, and a damaged ball skids.
RATE_TOLERANCE = 0.06
# The rates that compete, as multiples of the expected one.
_RATIOS = np.geomspace(0.6, 1.6, 99)
_TOO_LONG = int((_PERIODS + 0.5) / _RATIOS[0] * _SLOTS_PER_PERIOD) + 1  # Slots.


@attrs.frozen(eq=False)
class Rhythm:
    """The impacts in the most impulsive band.

    Attributes:
        band: That band.
        count: How many impacts it holds.
        shares: The share of each prewhitened band's power that is in impacts.
        rates: The rates that were tried, in Hz.
        scores: How well the spacings fit each rate, in standard deviations of chance.
    """

    band: Band
    count: int
    shares: dict[Band, float]
    rates: np.ndarray
    scores: np.ndarray

    @property
    def rate(self) -> float:
        return float(self.rates[self.scores.argmax()])

    @property
    def significance(self) -> float:
        """-log10 of a bound on the chance that random impacts fit as well near one rate."""
        surprise = max(float(self.scores.max()), 0.0) ** 2 / 2
        # So few periods resolve only about two rates within the tolerance.
        return max(surprise - math.log(2), 0.0) / math.log(10)


class _Impacts(NamedTuple):
    """Each impact's time slot and weight: the log of its power over the threshold."""

    slots: np.ndarray
    weights: np.ndarray
    share: float


def find_rhythm(survey: Survey, shaft: float, expected: float) -> Rhythm:
    """Pick out impacts and test their spacing at rates around `expected` Hz."""
    impacts = {band: _impacts(survey, band, shaft, expected) for band in survey.envelopes}
    band = max(impacts, key=lambda band: np.square(impacts[band].weights).sum())
    slots, weights, _ = impacts[band]
    return Rhythm(
        band=band,
        count=len(slots),
        shares={band: found.share for band, found in impacts.items()},
        rates=_RATIOS * expected,
        scores=_spacing_scores(slots, weights),
    )


def _spacing_scores(slots: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each rate, how far the gaps between impacts lean towards whole periods."""
    ahead = range(1, _TOO_LONG // _DEAD_SLOTS + 1)
    gaps = np.minimum(np.concatenate([slots[n:] - slots[:-n] for n in ahead]), _TOO_LONG)
    pairs = np.concatenate([weights[n:] * weights[:-n] for n in ahead])
    leaning, scatter = _worth_of_gaps()
    fit = leaning @ np.bincount(gaps, pairs, _TOO_LONG + 1)
    variance = scatter @ np.bincount(gaps, pairs**2, _TOO_LONG + 1)
    return fit / np.sqrt(variance + 1e-9)


@functools.cache
def _worth_of_gaps() -> tuple[np.ndarray, np.ndarray]:
    """Rates x gaps in slots: what each gap adds to the fit, and to its variance by chance."""
    periods = _RATIOS[:, None] * np.arange(_TOO_LONG + 1) / _SLOTS_PER_PERIOD
    # Soft edges keep the slow fall of spacings within a burst from favouring any rate.
    counted = np.clip(2 * np.minimum(periods - 0.25, _PERIODS + 0.5 - periods), 0, 1)
    wave = np.cos(2 * np.pi * periods)
    wave -= np.average(wave, axis=1, weights=counted, keepdims=True)
    return counted * wave, np.square(counted) / 2


def _impacts(survey: Survey, band: Band, shaft: float, expected: float) -> _Impacts:
    envelope = survey.envelopes[band]
    threshold = _threshold(survey, band, shaft)
    at = np.flatnonzero(envelope > threshold)
    # Keep the tallest sample of each slot, then those that top the slots on both sides.
    count = survey.seconds * (1 - 2 * FADED_SHARE) * expected * _SLOTS_PER_PERIOD
    tallest = np.zeros(int(count) + 2 * _DEAD_SLOTS + 1, envelope.dtype)
    np.maximum.at(tallest, (at * (count / len(envelope))).astype(int) + _DEAD_SLOTS, envelope[at])
    slots = np.flatnonzero(tallest)
    around = tallest[slots + np.arange(-_DEAD_SLOTS, _DEAD_SLOTS + 1)[:, None]]
    slots = slots[tallest[slots] >= around.max(axis=0)]
    weights = np.minimum(np.log(tallest[slots] / threshold, dtype=float), _MOST_WEIGHT)
    in_impacts = float(np.minimum(envelope[at], threshold * math.exp(_MOST_WEIGHT)).sum())
    between = max(float(envelope.sum() - envelope[at].sum()), 0.0)
    return _Impacts(slots, weights, in_impacts / (in_impacts + between or 1.0))


def _threshold(survey: Survey, band: Band, shaft: float) -> float:
    envelope = survey.envelopes[band]
    sample = np.sort(envelope[:: 1 + len(envelope) // 2000])
    noise = max(float(sample[len(sample) // 2]) / math.log(2), _LEAST_NOISE)
    return noise * math.log(max((band.high - band.low) / shaft * _QUIET_REVOLUTIONS, 100))
