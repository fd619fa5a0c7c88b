"""The prototypes of one chunk: eq. 3 to 11 of the EFB paper, or SOFBIS's steps."""

import math

import numpy as np

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.rule_base import add_distances

# Eq. 5's epsilon.
TOUCHING = 1e-9


@kernel
def prototypes(
    rows: np.ndarray,
    labels: np.ndarray,
    classes: int,
    metric: np.ndarray,
    efb: bool,
    granularity: int,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each prototype's centre and rows of each class, and the radius of their neighbourhoods."""
    gaps = np.zeros((len(rows), len(rows)))
    add_distances(rows, rows.T.copy(), metric, gaps)
    if not efb:
        _square_and_drop_repeats(gaps, labels)
    limit = _granular_mean(gaps, granularity)
    support = _support(gaps, limit, efb)
    centres, counts, found = np.zeros(rows.shape), np.zeros((len(rows), classes)), 0
    for row in range(len(rows)):
        members = stronger = 0
        for other in range(len(rows)):
            near = gaps[row, other] <= limit
            members += near
            # Rounding must not break the tie between two rows that neighbour only each other.
            stronger += near & (support[other] > support[row] * (1 + 1e-12))
        if stronger or not members:
            continue
        for other in range(len(rows)):
            if gaps[row, other] <= limit:
                counts[found, labels[other]] += 1
                for feature in range(rows.shape[1]):
                    centres[found, feature] += rows[other, feature] / members
        found += 1
    return centres[:found], counts[:found], limit if efb else math.sqrt(limit)


@kernel
def _square_and_drop_repeats(gaps: np.ndarray, labels: np.ndarray) -> None:
    """A row that repeats an earlier one of its class is put infinitely far from every row."""
    for row in range(len(gaps)):
        for other in range(len(gaps)):
            gaps[row, other] *= gaps[row, other]
    for row in range(len(gaps)):
        for earlier in range(row):
            if gaps[row, earlier] == 0 and labels[row] == labels[earlier]:
                for other in range(len(gaps)):
                    gaps[row, other] = gaps[other, row] = np.inf


@kernel
def _support(gaps: np.ndarray, limit: float, efb: bool) -> np.ndarray:
    """Each row's summed memberships, up to a constant. In SOFBIS a far row's is 1."""
    support = np.zeros(len(gaps))
    for row in range(len(gaps)):
        for other in range(len(gaps)):
            gap = gaps[row, other]
            if gap > limit:
                support[row] += not efb
            elif other != row:
                support[row] += 1 / (gap + TOUCHING) if efb else math.exp(-gap / (limit or 1.0))
    return support


@kernel
def _granular_mean(gaps: np.ndarray, levels: int) -> float:
    """The mean over all pairs, then `levels` times the mean of those at or under the last mean.

    It stays at the last positive mean, and is 0 only if all rows coincide.
    """
    pairs, count, limit = np.zeros(gaps.size), 0, 0.0
    for row in range(len(gaps)):
        for other in range(row):
            pairs[count] = gaps[row, other]
            count += gaps[row, other] < np.inf
    for _ in range(levels + 1):
        total, smallest, largest = 0.0, np.inf, 0.0
        for index in range(count):
            total += pairs[index]
            smallest, largest = min(smallest, pairs[index]), max(largest, pairs[index])
        if total == 0:
            break
        if smallest == largest:
            return largest
        limit, kept = max(total / count, smallest), 0
        for index in range(count):
            gap = pairs[kept] = pairs[index]
            kept += gap <= limit
        count = kept
    return limit
