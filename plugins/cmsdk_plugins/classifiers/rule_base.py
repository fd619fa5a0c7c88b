"""Prototype rules, and the distance to them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cmsdk.dsp import kernel, map_blocks

# Distance matrices are made in pieces of this many entries, which stay in the cache.
_BLOCK_ENTRIES = 2**16
# The differences that are worth starting a thread for.
_THREAD_WORK = 2**23


class RuleBase(NamedTuple):
    """Each rule's centre, and the rows of each class that it stands for (support x belief).

    Centres are stored column by column, the order in which `distances` reads them.
    """

    centres: np.ndarray
    counts: np.ndarray

    @property
    def support(self) -> np.ndarray:
        """Eq. 11: how many rows each rule stands for."""
        return self.counts @ np.ones(self.counts.shape[1])

    @property
    def beliefs(self) -> np.ndarray:
        """Eq. 10: each class's share of each rule's rows."""
        return self.counts / self.support[:, None]

    def extended(self, more: "RuleBase") -> "RuleBase":
        """These rules followed by `more`."""
        size = len(self.centres)
        centres = np.empty((size + len(more.centres), self.centres.shape[1]), order="F")
        centres[:size], centres[size:] = self.centres, more.centres
        return RuleBase(centres, np.concatenate([self.counts, more.counts]))

    def subset(self, chosen: np.ndarray) -> "RuleBase":
        """A copy of the rules that a mask or an array of indices picks."""
        return RuleBase(np.asfortranarray(self.centres[chosen]), self.counts[chosen])


@kernel
def add_to_rules(
    columns: np.ndarray,
    counts: np.ndarray,
    other_centres: np.ndarray,
    other_counts: np.ndarray,
    targets: np.ndarray,
    move: bool,
) -> None:
    """Eq. 14 and 15, in place: add each of the others to its target rule.

    With `move`, the target's centre becomes the mean of the two, weighted by support.
    """
    for other in range(len(targets)):
        rule, added, support = targets[other], 0.0, 0.0
        for label in range(counts.shape[1]):
            counts[rule, label] += other_counts[other, label]
            added += other_counts[other, label]
            support += counts[rule, label]
        for feature in range(len(columns) if move else 0):
            gap = other_centres[other, feature] - columns[feature, rule]
            columns[feature, rule] += gap * added / support


def one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    """Rows x classes, with a 1 at each row's label."""
    return (labels[:, None] == np.arange(classes)).astype(np.float64)


def distances(rows: np.ndarray, centres: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Eq. 2: the Manhattan distance from each row to each centre, weighted by `metric`."""
    result = np.zeros((len(rows), len(centres)))
    add_distances(np.ascontiguousarray(rows), np.ascontiguousarray(centres.T), metric, result)
    return result


@kernel
def add_distances(
    rows: np.ndarray, columns: np.ndarray, metric: np.ndarray, result: np.ndarray
) -> None:
    """Add the distances to as many of the first centres as `result` has room for."""
    # Four features a pass: the sums are loaded and stored a quarter as often.
    last = len(metric) - 1
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        weight_a, weight_b = metric[a], metric[b] * (b > a)
        weight_c, weight_d = metric[c] * (c > b), metric[d] * (d > c)
        for row in range(len(rows)):
            x_a, x_b, x_c, x_d = rows[row, a], rows[row, b], rows[row, c], rows[row, d]
            for rule in range(result.shape[1]):
                result[row, rule] += (
                    weight_a * abs(x_a - columns[a, rule])
                    + weight_b * abs(x_b - columns[b, rule])
                    + weight_c * abs(x_c - columns[c, rule])
                    + weight_d * abs(x_d - columns[d, rule])
                )


def in_blocks(work: Callable[[slice], np.ndarray], rows: int, centres: np.ndarray) -> np.ndarray:
    """Join `work`'s results on slices of rows small enough to compare with all `centres`."""
    step = max(8, _BLOCK_ENTRIES // len(centres))

    if rows <= step:
        return work(slice(0, rows))

    def run(share: slice) -> list[np.ndarray]:
        starts = range(share.start, share.stop, step)
        return [work(slice(start, min(start + step, share.stop))) for start in starts]

    shares = map_blocks(run, rows, min_block=_THREAD_WORK // centres.size)
    return np.concatenate([block for share in shares for block in share])
