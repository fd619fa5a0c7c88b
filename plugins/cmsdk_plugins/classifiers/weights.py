"""Feature weights, from running sums that do not depend on the order of the classes."""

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


class Moments(NamedTuple):
    """For each class: its row count, and each feature's mean and summed squared deviation."""

    sizes: np.ndarray
    means: np.ndarray
    scatter: np.ndarray

    def including(self, rows: np.ndarray, labels: np.ndarray) -> "Moments":
        """The moments after these rows too."""
        updated = Moments(*(part.copy() for part in self))
        _accumulate(rows, labels, *updated)
        return updated

    def deviations(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sizes of the classes seen, their means less the overall mean, and its variance."""
        sizes, means, scatter = (part[self.sizes > 0] for part in self)
        # Subtracting one class first leaves a constant feature at exactly zero.
        offsets = means - means[0]
        offsets -= sizes @ offsets / sizes.sum()
        return sizes, offsets, (scatter.sum(axis=0) + sizes @ offsets**2) / sizes.sum()


@kernel
def _accumulate(
    rows: np.ndarray, labels: np.ndarray, sizes: np.ndarray, means: np.ndarray, scatter: np.ndarray
) -> None:
    for row in range(len(rows)):
        label = labels[row]
        sizes[label] += 1
        for feature in range(rows.shape[1]):
            step = rows[row, feature] - means[label, feature]
            means[label, feature] += step / sizes[label]
            scatter[label, feature] += step * step * (1 - 1 / sizes[label])


def correlation_weights(moments: Moments) -> np.ndarray:
    """Eq. 1: each feature's mean absolute correlation with the one-against-rest class labels."""
    sizes, offsets, variance = moments.deviations()
    if not offsets.any():
        return np.ones(len(variance))
    covariance = np.sqrt(sizes / (sizes.sum() - sizes)) @ np.abs(offsets) / len(sizes)
    return covariance / np.sqrt(np.where(variance > 0, variance, np.inf))


def relevance_weights(moments: Moments) -> tuple[np.ndarray, np.ndarray]:
    """Weights that sum to 1, from the class differences that chance does not explain, and scales.

    Among hundreds of features and tens of rows, chance correlations add up to far more than the
    real ones. So the level that two useless features would reach by chance is taken off each.
    """
    sizes, offsets, variance = moments.deviations()
    rows, classes, varying = sizes.sum(), len(sizes), variance > 0
    if not varying.any():
        return np.full(len(variance), 1 / len(variance)), np.ones(len(variance))
    total = rows * np.where(varying, variance, np.inf)
    by_means = sizes @ offsets**2 / total
    weights = varying / varying.sum()
    if 1 < classes < rows:
        spreads = np.sqrt(moments.scatter[moments.sizes > 0] / sizes[:, None])
        by_spreads = sizes @ (spreads - sizes @ spreads / rows) ** 2 / total
        quantile = max(0.5, 1 - 2 / varying.sum())
        chance = betaincinv((classes - 1) / 2, (rows - classes) / 2, quantile)
        excess = np.maximum(by_means - chance, 0) + np.maximum(by_spreads - _TAILS * chance, 0)
        relevance = np.sqrt(np.minimum(excess, _CERTAIN**2 / rows))
        if relevance.any():
            weights = _EVEN_SHARE * weights + (1 - _EVEN_SHARE) * relevance / relevance.sum()
    # The spread within a class, kept above zero for a feature that separates the classes fully.
    return weights, np.where(varying, np.sqrt(variance * (1 - 0.95 * by_means)), 1)
