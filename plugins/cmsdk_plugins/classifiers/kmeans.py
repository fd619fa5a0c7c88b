"""k-means for the small samples that FBLS places its rules on, where set-up costs dominate."""

import numpy as np

from cmsdk.dsp import kernel

# Later steps move the centres too little to matter to a rule.
_MAX_STEPS = 6


def kmeans(rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` centres by k-means++ and Lloyd's steps; fewer if there are fewer distinct rows."""
    seeds = _spread_seeds(np.ascontiguousarray(rows.T), random.random(min(count, len(rows))))
    centres, with_ones = rows[seeds], np.column_stack([rows, np.ones(len(rows))])
    for _ in range(_MAX_STEPS):
        # Minus the squared distances, up to a constant for each row.
        closeness = with_ones @ np.column_stack([2 * centres, -np.square(centres).sum(axis=1)]).T
        moved = _cluster_means(rows, closeness.argmax(axis=1), centres)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


@kernel
def _spread_seeds(columns: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Rows drawn with a chance in proportion to the squared distance from those drawn before."""
    rows = columns.shape[1]
    seeds = np.zeros(len(draws), np.int64)
    chances, squares = np.ones(rows), np.empty(rows)
    for seed in range(len(draws)):
        total = 0.0
        for row in range(rows):
            total += chances[row]
        if total == 0:
            return seeds[:seed]
        remaining = draws[seed] * total
        for row in range(rows):
            if chances[row] > 0 and remaining >= 0:
                seeds[seed] = row
                remaining -= chances[row]
        squares[:] = 0
        for feature in range(len(columns)):
            value = columns[feature, seeds[seed]]
            for row in range(rows):
                squares[row] += (columns[feature, row] - value) ** 2
        for row in range(rows):
            chances[row] = min(chances[row], squares[row]) if seed else squares[row]
    return seeds


@kernel
def _cluster_means(rows: np.ndarray, nearest: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The mean of each centre's rows. A centre without any stays where it is."""
    means, sizes = np.zeros(centres.shape), np.zeros(len(centres))
    for row in range(len(rows)):
        sizes[nearest[row]] += 1
        for feature in range(rows.shape[1]):
            means[nearest[row], feature] += rows[row, feature]
    for centre in range(len(centres)):
        for feature in range(rows.shape[1]):
            if sizes[centre]:
                means[centre, feature] /= sizes[centre]
            else:
                means[centre, feature] = centres[centre, feature]
    return means
