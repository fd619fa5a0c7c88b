"""Feature weights, from running sums that do not depend on the order of the classes."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from cmsdk.dsp import kernel

# The share of the weight that is spread evenly, for features that matter only in combination.
_EVEN_SHARE = 0.3
# Features this many standard errors from irrelevance are all equally sure to matter.
_CERTAIN = 12.0
# With heavy tails, the spreads of classes differ by chance this much more than their means do.
_TAILS = 10.0
# Keeps the spread within a class above zero.
_MOST_EXPLAINED = 0.95
# Two classes are cleanly apart if their means differ by this many times their two deviations.
CLEAN_GAP = 1.5
FEWEST_ROWS = 3
# A sum of squares near the smallest floats counts as none.
_NEGLIGIBLE = 1e-200


class Moments(NamedTuple):
    """For each class: its row count, and each feature's mean and summed squared deviation."""

    sizes: np.ndarray
    means: np.ndarray
    scatter: np.ndarray

    def copy(self) -> "Moments":
        return Moments(self.sizes.copy(), self.means.copy(), self.scatter.copy())

    def restart(self, label: int, rows: np.ndarray) -> None:
        """Make these all the rows of one class."""
        self.sizes[label] = self.means[label] = self.scatter[label] = 0
        accumulate(rows, np.full(len(rows), label), *self, 0.0)


@kernel
def accumulate(
    rows: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    means: np.ndarray,
    scatter: np.ndarray,
    reach: float,
) -> None:
    """Add rows to the moments. Unless `reach` is 0, none counts as more deviations away."""
    for row in range(len(rows)):
        label = labels[row]
        sizes[label] += 1
        for feature in range(rows.shape[1]):
            step = rows[row, feature] - means[label, feature]
            farthest = reach * math.sqrt(scatter[label, feature] / sizes[label])
            if 0 < farthest < abs(step):
                step = math.copysign(farthest, step)
            means[label, feature] += step / sizes[label]
            scatter[label, feature] += step * step * (1 - 1 / sizes[label])


@kernel
def _class_differences(sizes: np.ndarray, means: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """Four rows: each feature's variance, the shares of it by which the classes differ in mean
    and in spread, and its mean absolute correlation with the one-against-rest labels (eq. 1)."""
    result = np.zeros((4, means.shape[1]))
    rows, classes, first = 0.0, 0, 0
    for label in range(len(sizes)):
        if sizes[label]:
            rows, classes, first = rows + sizes[label], classes + 1, label
    for feature in range(means.shape[1]):
        # Measuring from one class's mean leaves a constant feature at exactly zero.
        mean = spread = within = 0.0
        for label in range(len(sizes)):
            mean += sizes[label] * (means[label, feature] - means[first, feature]) / rows
            spread += math.sqrt(sizes[label] * scatter[label, feature]) / rows
            within += scatter[label, feature]
        by_means = by_spreads = covariance = 0.0
        for label in range(len(sizes)):
            size = sizes[label]
            if 0 < size < rows:
                offset = means[label, feature] - means[first, feature] - mean
                by_means += size * offset**2
                by_spreads += size * (math.sqrt(scatter[label, feature] / size) - spread) ** 2
                covariance += abs(offset) * math.sqrt(size / (rows - size)) / classes
        total = within + by_means
        if total > _NEGLIGIBLE:
            result[0, feature] = total / rows
            result[1, feature], result[2, feature] = by_means / total, by_spreads / total
            result[3, feature] = covariance / math.sqrt(total / rows)
    return result


@kernel
def correlation_weights(sizes: np.ndarray, means: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """Eq. 1, or equal weights while nothing correlates with the labels."""
    correlations = _class_differences(sizes, means, scatter)[3]
    return correlations if correlations.sum() else np.ones(len(correlations))


def relevance_weights(moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Weights that sum to 1, from the class differences that chance does not explain, and scales.

    Among hundreds of features and tens of rows, chance correlations add up to far more than the
    real ones. So the level that two useless features would reach by chance is taken off each.
    No more features earn weight than there are rows, so that many weak ones cannot drown the best.
    """
    differences = _class_differences(*moments)
    rows, classes = sum(moments.sizes.tolist()), int(np.count_nonzero(moments.sizes))
    varying = max(1, int(np.count_nonzero(differences[0])))
    chance = 1.0
    if 1 < classes < rows:
        chance = betaincinv((classes - 1) / 2, (rows - classes) / 2, max(0.5, 1 - 2 / varying))
        if varying > rows:
            chance = max(chance, np.sort(differences[1])[-int(rows) - 1])
    weights, scales = np.zeros(differences.shape[1]), np.empty(differences.shape[1])
    _weigh(differences, chance, _CERTAIN**2 / rows, varying, weights, scales)
    _resolve_near_classes(*moments, differences, chance, scales)
    return weights, scales


@kernel
def _resolve_near_classes(
    sizes: np.ndarray,
    means: np.ndarray,
    scatter: np.ndarray,
    differences: np.ndarray,
    chance: float,
    scales: np.ndarray,
) -> None:
    """Narrow each scale until every clean gap between two classes counts as half a spread or more.

    Otherwise one far class, such as a severe fault, would make all the others look alike.
    """
    for feature in range(len(scales)):
        if differences[1, feature] <= chance:
            continue
        spread_share = math.sqrt(1 - _MOST_EXPLAINED * differences[1, feature])
        for one in range(len(sizes)):
            for other in range(one if sizes[one] >= FEWEST_ROWS else 0):
                gap = abs(means[one, feature] - means[other, feature])
                narrower = 2 * gap / spread_share
                if sizes[other] >= FEWEST_ROWS and narrower < scales[feature]:
                    spreads = math.sqrt(scatter[one, feature] / (sizes[one] - 1))
                    spreads += math.sqrt(scatter[other, feature] / (sizes[other] - 1))
                    if gap > CLEAN_GAP * spreads + 1e-9 * scales[feature]:
                        scales[feature] = narrower


@kernel
def _weigh(
    differences: np.ndarray,
    chance: float,
    ceiling: float,
    varying: int,
    weights: np.ndarray,
    scales: np.ndarray,
) -> None:
    total = overall = 0.0
    for feature in range(len(weights)):
        by_means, by_spreads = differences[1, feature], differences[2, feature]
        excess = max(by_means - chance, 0.0) + max(by_spreads - _TAILS * chance, 0.0)
        # Rounding alone must not make one feature stand out.
        weights[feature] = math.sqrt(min(excess, ceiling)) if excess > 1e-12 else 0.0
        total += weights[feature]
    for feature in range(len(weights)):
        variance = differences[0, feature]
        scales[feature] = math.sqrt(variance) or 1.0
        if variance:
            earned = weights[feature] / total if total else 1 / varying
            share = _EVEN_SHARE / varying + (1 - _EVEN_SHARE) * earned
            # Differences count against the spread within a class.
            weights[feature] = share / math.sqrt(1 - _MOST_EXPLAINED * differences[1, feature])
            overall += weights[feature]
    for feature in range(len(weights)):
        weights[feature] /= overall or 1.0
