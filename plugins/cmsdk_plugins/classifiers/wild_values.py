"""Keeping a few wild training values, such as glitches and -9999, from setting a scale."""

import numpy as np

# A value this many usual deviations from its class's median is wild. Few rows tell the usual
# deviation poorly, so they get the allowance too, divided by their number.
_WILD = 6.0
_SMALL_SAMPLE_ALLOWANCE = 60.0


def tamed(rows: np.ndarray) -> np.ndarray:
    """The rows of one class, with each wild value moved to the edge of the usual ones."""
    count = len(rows)
    ordered = np.sort(rows, axis=0)
    median = (ordered[count // 2] + ordered[(count - 1) // 2]) / 2
    deviations = np.abs(rows - median)
    # The upper quartile of those that are not zero, since whole-number features often tie.
    above_quartile = (np.count_nonzero(deviations, axis=0) + 2) // 4
    usual = np.sort(deviations, axis=0)[count - 1 - above_quartile, np.arange(rows.shape[1])]
    wild = deviations > (_WILD + _SMALL_SAMPLE_ALLOWANCE / count) * usual
    if not wild.any():
        return rows
    return np.where(wild, median + 2 * usual * np.sign(rows - median), rows)


def without_far_values(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Tame only those values that would more than double their feature's range."""
    calm = rows.copy()
    for label in np.unique(labels):
        calm[labels == label] = tamed(rows[labels == label])
    low, high = calm.min(axis=0), calm.max(axis=0)
    return np.where(np.maximum(rows - high, low - rows) > high - low, calm, rows)
