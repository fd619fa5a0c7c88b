"""Keeping a rule base bounded."""

from collections.abc import Iterator

import numpy as np

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.rule_base import RuleBase, add_to_rules, distances

# The share of all pairs that merges at once, so that not every new row needs a search.
_MERGED_SHARE = 0.25
# A rule looks for a partner among at most this many nearby rules, which keeps the search linear.
_GROUP_SIZE = 512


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
    for owner in np.unique(owners):
        for group in _nearby_groups(np.flatnonzero(owners == owner), rules.centres, metric):
            centres = rules.centres[group]
            pair_costs = distances(centres, centres, metric)
            _to_merge_costs(pair_costs, support[group])
            best, costs[group] = _match(
                pair_costs, np.argsort(pair_costs.min(axis=1), kind="stable")
            )
            partners[group] = group[best]
    return partners, costs


def _nearby_groups(
    members: np.ndarray, centres: np.ndarray, metric: np.ndarray
) -> Iterator[np.ndarray]:
    """Halve `members` across their widest feature until the groups are small."""
    if len(members) <= _GROUP_SIZE:
        yield members
        return
    widest = np.argmax(centres[members].std(axis=0) * metric)
    for half in np.array_split(members[np.argsort(centres[members, widest], kind="stable")], 2):
        yield from _nearby_groups(half, centres, metric)


@kernel
def _to_merge_costs(gaps: np.ndarray, support: np.ndarray) -> None:
    """Heavy rules cost more to merge, so that dense regions keep their detail."""
    for rule in range(len(gaps)):
        for other in range(len(gaps)):
            gaps[rule, other] *= gaps[rule, other] * (support[rule] + support[other])
        gaps[rule, rule] = np.inf


@kernel
def _match(pair_costs: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In `order`, each free rule takes its cheapest free partner.

    Pairs never overlap: otherwise a central rule would swallow its whole class.
    """
    partners, costs = np.zeros(len(order), np.int64), np.full(len(order), np.inf)
    taken = np.zeros(len(order))
    for rule in order:
        if taken[rule]:
            continue
        cheapest, partner = np.inf, rule
        for other in range(len(order)):
            if pair_costs[rule, other] + taken[other] < cheapest:
                cheapest, partner = pair_costs[rule, other], other
        partners[rule], costs[rule] = partner, cheapest
        taken[rule] = taken[partner] = np.inf
    return partners, costs
