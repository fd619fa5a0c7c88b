"""Keeping a rule base bounded."""

from collections.abc import Iterator

import numpy as np

from cmsdk.dsp import kernel, map_blocks
from cmsdk_plugins.classifiers.rule_base import RuleBase, add_to_rules, distances

# The share of all pairs that merges at once, so that not every new row needs a search.
_MERGED_SHARE = 0.25
# A rule looks for a partner among at most this many nearby rules, which keeps the search linear.
_GROUP_SIZE = 2**9
_SPREAD_SAMPLE = 128
_THREAD_RULES = 2048  # The fewest that are worth a thread.
_INFINITE = int(np.float64(np.inf).view(np.int64))


def shrink(rules: RuleBase, metric: np.ndarray, limit: int) -> RuleBase:
    """Merge the pairs of rules whose loss is least felt, if there are more than `limit`.

    Only rules of one class merge, so no class is ever lost, even if that leaves more rules.
    """
    while len(rules.centres) > limit:
        partners, costs = _pairs(rules, metric)
        pairs = int(np.isfinite(costs).sum())
        if not pairs:
            break
        absorbed = np.argsort(costs, kind="stable")[: max(1, int(_MERGED_SHARE * pairs))]
        kept = np.delete(np.arange(len(costs)), absorbed)
        merged = rules.subset(kept)
        others = np.ascontiguousarray(rules.centres[absorbed]), rules.counts[absorbed]
        targets = np.searchsorted(kept, partners[absorbed])
        add_to_rules(merged.centres.T, merged.counts, *others, targets, True)
        rules = merged
    return rules


def _pairs(rules: RuleBase, metric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each rule's partner, and the cost of merging them: infinite for all but one of each pair."""
    owners, support = rules.counts.argmax(axis=1), rules.support
    partners, costs = np.empty(len(owners), np.int64), np.empty(len(owners))
    columns = np.ascontiguousarray(rules.centres.T)
    classes = (np.flatnonzero(owners == owner) for owner in np.unique(owners))
    groups = [group for members in classes for group in _nearby_groups(members, columns, metric)]

    def pair_up(block: slice) -> None:
        for group in groups[block]:
            centres = columns.take(group, axis=1).T
            pair_costs = distances(centres, centres, metric)
            order = np.argsort(_to_merge_costs(pair_costs, support[group]), kind="stable")
            best, costs[group] = _match(pair_costs, order)
            partners[group] = group[best]

    map_blocks(pair_up, len(groups), min_block=_THREAD_RULES * len(groups) // len(owners) + 1)
    return partners, costs


def _nearby_groups(
    members: np.ndarray, columns: np.ndarray, metric: np.ndarray
) -> Iterator[np.ndarray]:
    """Halve `members` across their widest feature until the groups are small."""
    if len(members) <= _GROUP_SIZE:
        yield members
        return
    some = columns.take(members[:: len(members) // _SPREAD_SAMPLE], axis=1)
    values, half = columns[np.argmax(some.std(axis=1) * metric)][members], len(members) // 2
    median = np.partition(values, half)[half]
    lower = values < median
    # Ties go by position, so that the halves are equal and the same on any processor.
    lower[np.flatnonzero(values == median)[: half - np.count_nonzero(lower)]] = True
    for side in (lower, ~lower):
        yield from _nearby_groups(members[side], columns, metric)


@kernel
def _to_merge_costs(gaps: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Heavy rules cost more to merge, so that dense regions keep their detail.

    Returns the bits of each rule's least cost, which sort as the costs do and are vectorised.
    """
    least, bits = np.empty(len(gaps), np.int64), gaps.view(np.int64)
    for rule in range(len(gaps)):
        for other in range(len(gaps)):
            gaps[rule, other] *= gaps[rule, other] * (support[rule] + support[other])
        gaps[rule, rule] = np.inf
        lowest = _INFINITE
        for other in range(len(gaps)):
            lowest = min(lowest, bits[rule, other])
        least[rule] = lowest
    return least


@kernel
def _match(pair_costs: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In `order`, each free rule takes its cheapest free partner.

    Pairs never overlap: otherwise a central rule would swallow its whole class.
    """
    partners, costs = np.zeros(len(order), np.int64), np.full(len(order), np.inf)
    taken, bits = np.zeros(len(order), np.int64), pair_costs.view(np.int64)
    for rule in order:
        if taken[rule]:
            continue
        # The lowest bits of a cost make way for the partner's number, so one minimum finds both.
        cheapest = _INFINITE
        for other in range(len(order)):
            cheapest = min(cheapest, bits[rule, other] & -_GROUP_SIZE | other | taken[other])
        if cheapest < _INFINITE:
            partner = partners[rule] = cheapest % _GROUP_SIZE
            costs[rule], taken[partner] = pair_costs[rule, partner], _INFINITE
        taken[rule] = _INFINITE
    return partners, costs
