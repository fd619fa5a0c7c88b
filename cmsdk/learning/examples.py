"""A bounded set of training rows that still covers all of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cmsdk.features import Features

_ROWS_A_RECORDING = 24
_MOST_ROWS = 2048


class Examples:
    """Some rows of every recording.

    Attributes:
        rows_: Examples x features.
        labels_: The label of each.
        recordings_: How many recordings were ever added.
    """

    state_version = 1

    rows_: np.ndarray
    labels_: np.ndarray
    recordings_: int

    @classmethod
    def joined(
        cls, earlier: Examples | None, recordings: Sequence[Features], labels: Sequence[Any]
    ) -> Examples:
        """The earlier examples and those of more recordings."""
        parts = [one.values[evenly_spaced(len(one), _ROWS_A_RECORDING)] for one in recordings]
        owners = [np.repeat(labels, [len(part) for part in parts])]
        if earlier:
            parts, owners = [earlier.rows_, *parts], [earlier.labels_, *owners]
        examples = cls()
        examples.rows_, examples.labels_ = np.concatenate(parts), np.concatenate(owners)
        examples.recordings_ = len(recordings) + (earlier.recordings_ if earlier else 0)
        return examples

    def by_label(self) -> list[np.ndarray]:
        """The rows of each label, in the labels' sorted order."""
        return [self.rows_[self.labels_ == label] for label in np.unique(self.labels_)]

    def thin(self, place: Callable[[np.ndarray], np.ndarray]) -> None:
        """If there are too many, keep those farthest apart once `place` has scaled them."""
        if len(self.rows_) <= _MOST_ROWS:
            return
        groups = [np.flatnonzero(self.labels_ == label) for label in np.unique(self.labels_)]
        each = max(1, _MOST_ROWS // 2 // len(groups))
        kept = np.concatenate([rows[_covering(place(self.rows_[rows]), each)] for rows in groups])
        self.rows_, self.labels_ = self.rows_[kept], self.labels_[kept]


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


def _covering(rows: np.ndarray, count: int) -> np.ndarray:
    """The indices of up to `count` rows, each the farthest from those before, so rare ones stay."""
    chosen, gaps = [0], np.full(len(rows), np.inf)
    while len(chosen) < count:
        offsets = rows - rows[chosen[-1]]
        gaps = np.minimum(gaps, np.einsum("ij,ij->i", offsets, offsets))
        if not gaps.any():
            break
        chosen.append(int(gaps.argmax()))
    return np.sort(chosen)
