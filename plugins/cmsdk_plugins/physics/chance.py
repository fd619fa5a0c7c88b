"""How unlikely it is that noise makes a line, or a family of lines."""

from __future__ import annotations

import math

import numpy as np


def line_surprise(levels: np.ndarray, floor_bins: int) -> np.ndarray:
    """Minus the log of the chance that one bin of noise is this far over its floor.

    That would be the level itself if the floor were exact, but it is an estimate.
    """
    return floor_bins * np.log1p(levels / floor_bins)


def hump_surprise(mean_levels: np.ndarray, bins: np.ndarray, floor_bins: int) -> np.ndarray:
    """The same for the mean of several bins, by Chernoff's bound."""
    mean = np.maximum(mean_levels, 1)
    return (mean - 1 - np.log(mean)) * bins * floor_bins / (floor_bins + 2 * bins)


def without_tallest(surprises: np.ndarray, axis: int = -1) -> np.ndarray:
    """A family's surprise. Any machine has stray lines, and one line is no family."""
    return surprises.sum(axis=axis) - surprises.max(axis=axis)


def significance(surprise: float, lines: int, trials: int) -> float:
    """-log10 of a bound on the chance that a family of noise is as surprising in any trial.

    The sum of all but the largest of n exponential variables is at most a gamma variable of
    shape n - 1, scaled by (n - 1) / n.
    """
    shape = lines - 1
    scaled = float(surprise) * lines / shape
    series = sum(scaled**power / math.factorial(power) for power in range(shape))
    return max((scaled - math.log(series * trials)) / math.log(10), 0.0)
