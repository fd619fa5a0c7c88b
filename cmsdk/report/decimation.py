"""Fewer points to draw, with every peak kept."""

import numpy as np


def extreme_indices(values: np.ndarray, limit: int) -> np.ndarray:
    """At most `limit` rising indices: the lowest and the highest value of each short stretch.

    Stretches that hold no finite value keep one index, so that a gap stays a gap.
    """
    if len(values) <= limit:
        return np.arange(len(values))
    size = -(-len(values) // (limit // 2 - 1))
    stretches = np.pad(values, (0, -len(values) % size), constant_values=np.nan).reshape(-1, size)
    missing = ~np.isfinite(stretches)
    firsts = np.arange(0, len(values), size)
    lowest = firsts + np.where(missing, np.inf, stretches).argmin(axis=1)
    highest = firsts + np.where(missing, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.concatenate([[0, len(values) - 1], lowest, highest]))


def group_starts(count: int, limit: int) -> np.ndarray:
    """Where each of at most `limit` nearly equal groups of `count` items begins."""
    groups = min(count, limit)
    return np.arange(groups) * count // max(groups, 1)
