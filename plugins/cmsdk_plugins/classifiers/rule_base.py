"""Prototype rules: the distance to them, and keeping their number bounded."""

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

    def extended(self, more: "RuleBase") -> "RuleBase":
        """These rules followed by `more`."""
        centres = np.empty(
            (len(self.centres) + len(more.centres), self.centres.shape[1]), order="F"
        )
        np.concatenate([self.centres, more.centres], out=centres)
        return RuleBase(centres, np.concatenate([self.counts, more.counts]))

    def subset(self, chosen: np.ndarray) -> "RuleBase":
        """A copy of the rules that a mask or an array of indices picks."""
        return RuleBase(self.centres.T[:, chosen].T, self.counts[chosen])


def one_hot(labels: np.ndarray, classes: int) -> np.ndarray:
    """Rows x classes, with a 1 at each row's label."""
    return (labels[:, None] == np.arange(classes)).astype(np.float64)


def distances(rows: np.ndarray, centres: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """Eq. 2: the Manhattan distance from each row to each centre, weighted by `metric`."""
    result = np.zeros((len(rows), len(centres)))
    _add_distances(np.ascontiguousarray(rows), np.ascontiguousarray(centres.T), metric, result)
    return result


@kernel
def _add_distances(
    rows: np.ndarray, columns: np.ndarray, metric: np.ndarray, result: np.ndarray
) -> None:
    # Four features a pass: the sums are loaded and stored a quarter as often.
    last = len(metric) - 1
    for a in range(0, last + 1, 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        weight_a, weight_b = metric[a], metric[b] * (b > a)
        weight_c, weight_d = metric[c] * (c > b), metric[d] * (d > c)
        for row in range(len(rows)):
            x_a, x_b, x_c, x_d = rows[row, a], rows[row, b], rows[row, c], rows[row, d]
            for rule in range(columns.shape[1]):
                result[row, rule] += (
                    weight_a * abs(x_a - columns[a, rule])
                    + weight_b * abs(x_b - columns[b, rule])
                    + weight_c * abs(x_c - columns[c, rule])
                    + weight_d * abs(x_d - columns[d, rule])
                )


def in_blocks(work: Callable[[slice], np.ndarray], rows: int, centres: np.ndarray) -> np.ndarray:
    """Join `work`'s results on slices of rows small enough to compare with all `centres`."""
    step = max(8, _BLOCK_ENTRIES // len(centres))

    def run(share: slice) -> list[np.ndarray]:
        starts = range(share.start, share.stop, step)
        return [work(slice(start, min(start + step, share.stop))) for start in starts]

    shares = map_blocks(run, rows, min_block=_THREAD_WORK // centres.size)
    return np.concatenate([block for share in shares for block in share])


def shrink(rules: RuleBase, metric: np.ndarray, size: int) -> RuleBase:
    """Merge the pairs of rules whose loss is least felt, until `size` are left.

    Only rules of one class merge, so no class is ever lost, even if that leaves more rules.
    """
    while (excess := len(rules.centres) - size) > 0:
        partners, costs = _cheapest_partners(rules, metric)
        # Merging all pairs in one round would force the costly ones too.
        order = np.argsort(costs, kind="stable")[: min(3 * excess, np.isfinite(costs).sum())]
        if not len(order):
            break
        columns, counts = rules.centres.T.copy(), rules.counts.copy()
        _merge_pairs(columns, counts, order, partners, excess)
        rules = RuleBase(columns.T, counts).subset(counts.any(axis=1))
    return rules


def _cheapest_partners(rules: RuleBase, metric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each rule, the rule of its class that it is cheapest to merge with, and the cost."""
    owners = rules.counts.argmax(axis=1)
    partners, costs = np.empty(len(owners), np.int64), np.empty(len(owners))
    for owner in np.unique(owners):
        members = np.flatnonzero(owners == owner)
        best = _partners_within(rules.subset(members), metric)
        partners[members], costs[members] = members[best[:, 0].astype(np.int64)], best[:, 1]
    return partners, costs


def _partners_within(rules: RuleBase, metric: np.ndarray) -> np.ndarray:
    centres, lightness = np.asfortranarray(rules.centres), 1 / rules.counts.sum(axis=1)

    def search(block: slice) -> np.ndarray:
        costs = distances(centres[block], centres, metric)
        _to_merge_costs(costs, lightness, block.start)
        best = costs.argmin(axis=1)
        return np.column_stack([best, costs[np.arange(len(best)), best]])

    return in_blocks(search, len(centres), centres)


@kernel
def _to_merge_costs(gaps: np.ndarray, lightness: np.ndarray, first: int) -> None:
    """Ward's cost: how far a merge would move the rows that the two rules stand for."""
    for row in range(len(gaps)):
        own = lightness[first + row]
        for other in range(len(lightness)):
            gaps[row, other] *= gaps[row, other] / (own + lightness[other])
        gaps[row, first + row] = np.inf


@kernel
def _merge_pairs(
    columns: np.ndarray, counts: np.ndarray, order: np.ndarray, partners: np.ndarray, wanted: int
) -> None:
    """Eq. 14 and 15, on disjoint pairs. An absorbed rule is left with no counts."""
    merged = np.zeros(len(partners), np.bool_)
    for rule in order:
        kept, absorbed = min(rule, partners[rule]), max(rule, partners[rule])
        if wanted == 0 or merged[kept] or merged[absorbed]:
            continue
        merged[kept] = merged[absorbed] = True
        wanted -= 1
        moved = total = 0.0
        for label in range(counts.shape[1]):
            moved += counts[absorbed, label]
            counts[kept, label] += counts[absorbed, label]
            counts[absorbed, label] = 0
            total += counts[kept, label]
        for feature in range(len(columns)):
            gap = columns[feature, absorbed] - columns[feature, kept]
            columns[feature, kept] += gap * moved / total
