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


def slot_starts(positions: np.ndarray, limit: int) -> np.ndarray:
    """Where rising `positions` enter each of at most `limit` equal stretches of their range."""
    if len(positions) <= limit:
        return np.arange(len(positions))
    edges = np.linspace(positions[0], positions[-1], limit, endpoint=False)
    return np.unique(positions.searchsorted(edges))
