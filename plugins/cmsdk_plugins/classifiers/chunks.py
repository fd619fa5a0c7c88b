"""Evolving a rule base a chunk at a time, as the EFB paper (eq. 3 to 15) and SOFBIS do."""

import attrs
import numpy as np

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.rule_base import RuleBase, distances

# Eq. 5's epsilon.
_TOUCHING = 1e-9


@attrs.frozen(kw_only=True)
class Method:
    """The three ways in which the EFB paper departs from SOFBIS; its Table 2 adds them in turn.

    Attributes:
        weighted: Weigh the features by eq. 1.
        inverse_distance: Rules fire by eq. 5 within the width, not by a Gaussian of that width.
        efb_prototypes: Find and merge prototypes by eq. 7 and 14, not as SOFBIS does.
    """

    weighted: bool
    inverse_distance: bool
    efb_prototypes: bool

    def prototypes(
        self, chunk: RuleBase, metric: np.ndarray, granularity: int
    ) -> tuple[RuleBase, float]:
        """Eq. 3 to 11: a chunk's prototypes, and the radius of their neighbourhoods."""
        gaps = distances(chunk.centres, chunk.centres, metric)
        if self.efb_prototypes:
            radius = granular_mean(gaps, granularity)
            near = gaps <= radius
            memberships = near / (gaps + _TOUCHING)
            np.fill_diagonal(memberships, 0)
        else:
            repeats = (gaps == 0) & (chunk.counts @ chunk.counts.T > 0)
            distinct = repeats.argmax(axis=1) == np.arange(len(gaps))
            chunk, squares = chunk.subset(distinct), gaps[distinct][:, distinct] ** 2
            limit = granular_mean(np.ascontiguousarray(squares), granularity)
            radius, near = np.sqrt(limit), squares <= limit
            memberships = np.exp(-squares * near / (limit or 1))
        # Rounding must not break the tie between two rows that neighbour only each other.
        support = memberships.sum(axis=1)
        members = near[support * (1 + 1e-12) >= (near * support).max(axis=1)].astype(np.float64)
        centres = members @ chunk.centres / members.sum(axis=1, keepdims=True)
        return RuleBase(centres, members @ chunk.counts), float(radius)

    def merge(self, rules: RuleBase, new: RuleBase, metric: np.ndarray, width: float) -> RuleBase:
        """Eq. 13 to 15: a new prototype joins the nearest rule within `width`, or is added."""
        if not len(rules.centres):
            return rules.extended(new)
        gaps = distances(new.centres, rules.centres, metric)
        nearest, joins = gaps.argmin(axis=1), gaps.min(axis=1) <= width
        rules = rules.extended(new.subset(~joins))
        rules.absorb(new.subset(joins), nearest[joins], move=not self.efb_prototypes)
        return rules

    def firing(self, gaps: np.ndarray, width: float) -> np.ndarray:
        """How strongly each rule fires for each row. The nearest rule always does."""
        nearest = gaps.min(axis=1, keepdims=True)
        if self.inverse_distance or width == 0:
            return (gaps <= np.maximum(width, nearest)) / (gaps + _TOUCHING)
        # Exponents below this are slow to compute, and add nothing to the nearest rule's 1.
        return np.exp(np.maximum((nearest**2 - gaps**2) / width**2, -100))


@kernel
def granular_mean(gaps: np.ndarray, levels: int) -> float:
    """The mean over all pairs, then `levels` times the mean of those at or under the last mean.

    It stays at the last positive mean, and is 0 only if all rows coincide.
    """
    limit = np.inf
    for level in range(levels + 1):
        total = largest = 0.0
        smallest, count = np.inf, 0
        for row in range(len(gaps)):
            for other in range(row):
                gap = gaps[row, other]
                if gap <= limit:
                    total += gap
                    count += 1
                    smallest, largest = min(smallest, gap), max(largest, gap)
        if total == 0:
            return limit if level else 0.0
        if smallest == largest:
            return largest
        limit = max(total / count, smallest)
    return limit
