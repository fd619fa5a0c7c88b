"""The lines that stand out of a spectrum, located to a fraction of a bin."""

from __future__ import annotations

import attrs
import numpy as np
import scipy.fft

from cmsdk.dsp.envelope import noise_floor, power_of, taper
from cmsdk_plugins.physics.survey import POINTS_PER_BIN, Survey

# Power over the floor that noise passes about once in 3,000 bins.
LINE_LEVEL = 8.0
# Up to this order, lines come from the shaft or the cage: no race is struck that seldom.
SHAFT_ORDERS = 2.5
# A line belongs to a comb if it lies within this many standard errors of a tooth.
ON_COMB = 2.5
# A line with this many times the power of a comb's first teeth has another cause.
TOWERING = 4.0
_VIBRATION_ORDERS = 10
# How steady a shaft's speed is taken to be.
_WANDER = 4e-4
# Peaks within this share of a taller one are the same line, split by a speed that wanders more.
_SAME_LINE = 0.0025


@attrs.frozen(eq=False)
class Lines:
    """Frequencies and their standard errors in Hz, and power over the noise floor."""

    frequencies: np.ndarray
    errors: np.ndarray
    levels: np.ndarray

    def __getitem__(self, which: np.ndarray) -> Lines:
        return Lines(self.frequencies[which], self.errors[which], self.levels[which])

    def __add__(self, other: Lines) -> Lines:
        pairs = zip(attrs.astuple(self), attrs.astuple(other), strict=True)
        return Lines(*map(np.concatenate, pairs))

    @property
    def weights(self) -> np.ndarray:
        """How much each line counts. The logarithm keeps one tall line from outvoting a family."""
        return np.log(self.levels / LINE_LEVEL)

    def tallest(self, count: int) -> Lines:
        return self[np.argsort(-self.levels)[:count]]

    def misses(self, spacing: float | np.ndarray, origin: float | np.ndarray = 0.0) -> np.ndarray:
        """Each line's distance from the nearest tooth of a comb, in standard errors."""
        offsets = self.frequencies - origin
        return np.abs(offsets - np.rint(offsets / spacing) * spacing) / self.errors

    def on_comb(self, spacing: float, tolerance: float = 0.0) -> np.ndarray:
        """Which lines are harmonics of `spacing` Hz, give or take `tolerance` as a share."""
        allowed = ON_COMB + tolerance * self.frequencies / self.errors
        return (self.misses(spacing) < allowed) & (self.frequencies > spacing / 2)


def find_lines(levels: np.ndarray, step: float, tries: int = 1) -> Lines:
    """The peaks of a spectrum that has `POINTS_PER_BIN` points a bin, `step` Hz apart.

    Each point may be the highest of several `tries`, which gives noise as many chances.
    """
    at = np.flatnonzero(levels[1:-1] > LINE_LEVEL + np.log(tries)) + 1
    # The first bins hold slow drift.
    at = at[at > 2 * POINTS_PER_BIN]
    at = at[(levels[at] > levels[at - 1]) & (levels[at] >= levels[at + 1])]
    # A peak under the skirt of a taller one is the window's leakage, not a line.
    offsets = np.arange(-8 * POINTS_PER_BIN, 8 * POINTS_PER_BIN + 1)
    skirt = 1 / (1 + np.square(2 * offsets / POINTS_PER_BIN))
    around = levels.take(at[:, None] + offsets, mode="clip")
    at = at[levels[at] >= (around * skirt).max(axis=1)]
    before, top, after = (np.sqrt(levels[at + side], dtype=float) for side in (-1, 0, 1))
    frequencies = step * (at + (after - before) / (4 * top - 2 * before - 2 * after + 1e-12))
    errors = np.hypot(step * POINTS_PER_BIN * (0.06 + 0.5 / top), _WANDER * frequencies)
    return _merged(Lines(frequencies, errors, top**2))


def _merged(peaks: Lines) -> Lines:
    """Join the peaks of a split line at their centre, with their spread as its error."""
    ends = np.searchsorted(
        peaks.frequencies, np.outer(peaks.frequencies, [1 - _SAME_LINE, 1 + _SAME_LINE])
    )

    def over_neighbours(reduce: np.ufunc, values: np.ndarray) -> np.ndarray:
        return reduce.reduceat(np.append(values, 0), ends.ravel())[::2]

    total, first, second = (
        over_neighbours(np.add, peaks.levels * peaks.frequencies**power) for power in range(3)
    )
    centres = first / total
    errors = np.sqrt(peaks.errors**2 + np.maximum(second / total - centres**2, 0))
    tallest = peaks.levels >= over_neighbours(np.maximum, peaks.levels)
    return Lines(centres, errors, peaks.levels)[tallest]


def vibration_lines(survey: Survey, shaft: float) -> Lines:
    """The lines of the vibration itself over the first shaft orders."""
    bins = scipy.fft.next_fast_len(int(1.06 * _VIBRATION_ORDERS * shaft * survey.seconds) + 8)
    slow = scipy.fft.ifft(survey.spectrum[:bins], bins) * taper(bins, 0.25)
    power = power_of(scipy.fft.fft(slow, POINTS_PER_BIN * bins))
    width = POINTS_PER_BIN * max(24, round(shaft * survey.seconds / 2))
    floor = noise_floor(power, width) + np.float32(1e-12)
    return find_lines(power / floor, survey.step)
