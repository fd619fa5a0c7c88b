"""Which lines of the envelope spectra have been explained, so that none counts twice."""

from __future__ import annotations

import numpy as np

from cmsdk_plugins.physics.lines import ON_COMB, SHAFT_ORDERS, Lines
from cmsdk_plugins.physics.survey import HARMONICS, POINTS_PER_BIN, Survey

_SIDEBANDS = 5


class Ledger:
    """The unexplained part of a survey.

    Only lines that are there get claimed. Blanking every place where a shaft harmonic could be
    would erase the faults of a short record, whose bins are wide.

    Attributes:
        lines: The lines that are still unexplained.
        tallest: For each band, the squared modulation depth of its tallest explained line.
    """

    def __init__(self, survey: Survey, lines: Lines, shaft: float) -> None:
        self.survey = survey
        self.shaft = shaft
        self.lines = lines
        self.tallest = np.zeros(len(survey.bands))
        self._free = np.ones(survey.levels.shape[1], bool)
        # Points beyond the end are read as the last one.
        self._free[: 2 * POINTS_PER_BIN] = self._free[-1] = False

    def is_free(self, points: np.ndarray) -> np.ndarray:
        return self._free.take(points, mode="clip")

    def on_sidebands(self, rate: float, spacing: float) -> np.ndarray:
        """Which lines are near sidebands of a harmonic of `rate`."""
        carriers = rate * np.arange(1, 2 * HARMONICS)[:, None]
        near = np.abs(self.lines.frequencies - carriers) < (_SIDEBANDS + 0.5) * spacing
        return (near & (self.lines.misses(spacing, carriers) < ON_COMB)).any(axis=0)

    def claim(self, which: np.ndarray) -> Lines:
        """Take these lines, each with its skirt, out of all later searches."""
        survey = self.survey
        claimed, self.lines = self.lines[which], self.lines[~which]
        centres = claimed.frequencies / survey.step
        reach = POINTS_PER_BIN * np.clip(np.sqrt(claimed.levels) / 6, 1, 8)
        reach += 2.5 * np.maximum(claimed.errors / survey.step - 0.5, 0)
        starts, ends = np.maximum(centres - reach + 1, 0), centres + reach + 1
        for start, end in zip(starts.astype(int).tolist(), ends.astype(int).tolist(), strict=True):
            self._free[start:end] = False
        self._free[np.rint(self.lines.frequencies / survey.step).astype(int)] = True
        # A slow modulation only gives other lines sidebands; it makes none of its own up there.
        power = survey.line_power(
            claimed.frequencies[claimed.frequencies > SHAFT_ORDERS * self.shaft]
        )
        self.tallest = np.maximum(self.tallest, power.max(axis=1, initial=0))
        return claimed
