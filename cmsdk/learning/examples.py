"""Choosing a bounded set of training rows that still covers all of them, and searching it."""

import numpy as np


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """The indices of up to `most` of `count` rows, from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def squared_gaps(rows: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Rows x examples: the mean squared difference over the features."""
    # Centring keeps the expansion exact enough for features that lie far from zero.
    rows, examples = rows - examples[0], examples - examples[0]
    total = (rows**2).sum(axis=1)[:, None] + (examples**2).sum(axis=1) - 2 * rows @ examples.T
    gaps: np.ndarray = np.maximum(total, 0) / rows.shape[1]
    return gaps


def covering(rows: np.ndarray, count: int) -> np.ndarray:
    """The indices of up to `count` rows, each the farthest from those before, so rare ones stay."""
    chosen, gaps = [0], np.full(len(rows), np.inf)
    while len(chosen) < count:
        offsets = rows - rows[chosen[-1]]
        gaps = np.minimum(gaps, np.einsum("ij,ij->i", offsets, offsets))
        if not gaps.any():
            break
        chosen.append(int(gaps.argmax()))
    return np.sort(chosen)
