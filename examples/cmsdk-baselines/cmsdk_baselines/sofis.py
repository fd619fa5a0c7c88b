"""SOFIS+: a zero-order fuzzy classifier, with prototypes for each class."""

import numpy as np
from scipy.spatial.distance import cdist, pdist
from sklearn.utils import gen_batches

import cmsdk
from cmsdk_baselines.base import StreamClassifier


class SOFISPlus(StreamClassifier):
    """A row has the class of the nearest prototype. All distances are squared Euclidean.

    Args:
        granularity: Each step up gives a smaller radius and more prototypes.
        chunk_size: The most rows that prototypes are found among at a time.

    Attributes:
        prototypes_: Prototypes x features. They never move once stored.
        owners_: Each prototype's class, as an index into `classes_`.
        radii_: For each class, the distance within which a row needs no prototype of its own.
        class_sizes_: How many rows of each class were seen.
    """

    def __init__(self, *, granularity: int = 6, chunk_size: int = 2000) -> None:
        self.granularity = granularity
        self.chunk_size = chunk_size

    def _reset(self) -> None:
        self.prototypes_ = np.zeros((0, self.n_features_in_))
        self.owners_ = np.zeros(0, dtype=int)
        self.radii_ = np.zeros(len(self.classes_))
        self.class_sizes_ = np.zeros(len(self.classes_))

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        if self.granularity < 0 or self.chunk_size < 1:
            raise cmsdk.SettingError(
                f"granularity is {self.granularity} and chunk_size is {self.chunk_size}. "
                "Give at least 0 and 1."
            )
        for chunk in gen_batches(len(rows), self.chunk_size):
            self._learn_chunk(rows[chunk], labels[chunk])

    def _learn_chunk(self, rows: np.ndarray, labels: np.ndarray) -> None:
        by_class = {label: rows[labels == label] for label in np.unique(labels)}
        for label, own in by_class.items():
            self.class_sizes_[label] += len(own)
            change = _granular_radius(own, self.granularity) - self.radii_[label]
            self.radii_[label] += change * len(own) / self.class_sizes_[label]
        found = {
            label: self._worth_keeping(_leaders(own, self.radii_[label]), label)
            for label, own in by_class.items()
        }
        for label, prototypes in found.items():
            self.prototypes_ = np.vstack([self.prototypes_, prototypes])
            self.owners_ = np.append(self.owners_, np.full(len(prototypes), label))

    def _worth_keeping(self, candidates: np.ndarray, label: int) -> np.ndarray:
        """Those that cover new ground for their class, or sharpen a border with another."""
        gaps, own = cdist(candidates, self.prototypes_, "sqeuclidean"), self.owners_ == label
        novel = (gaps[:, own] >= self.radii_[label]).all(axis=1)
        on_border = (gaps[:, ~own] <= 2 * self.radii_[self.owners_[~own]]).any(axis=1)
        return candidates[novel | on_border]

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        nearest = np.full((len(rows), len(self.classes_)), np.inf)
        for batch in gen_batches(len(rows), 256):
            for label in np.unique(self.owners_):
                gaps = cdist(rows[batch], self.prototypes_[self.owners_ == label], "sqeuclidean")
                nearest[batch, label] = gaps.min(axis=1)
        return 1 / (nearest + 1e-100)


def _granular_radius(rows: np.ndarray, granularity: int) -> float:
    """The mean pairwise distance, then again and again the mean of those not above it."""
    gaps = pdist(rows, "sqeuclidean")
    if not len(gaps):
        return 0.0
    for _ in range(granularity):
        # Rounding can put the mean of equal numbers just below all of them.
        gaps = gaps[gaps <= max(gaps.mean(), gaps.min())]
    return float(gaps.mean())


def _leaders(rows: np.ndarray, radius: float) -> np.ndarray:
    """One pass: a row joins the nearest running mean within `radius`, or starts another."""
    means, sizes, count = np.empty_like(rows), np.ones(len(rows)), 0
    for row in rows:
        gaps = ((means[:count] - row) ** 2).sum(axis=1)
        if gaps.min(initial=np.inf) > radius:
            means[count] = row
            count += 1
        else:
            nearest = gaps.argmin()
            sizes[nearest] += 1
            means[nearest] += (row - means[nearest]) / sizes[nearest]
    return means[:count]
