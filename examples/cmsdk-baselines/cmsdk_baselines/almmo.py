"""ALMMo-1: a first-order autonomous learning multiple-model system."""

import numpy as np
from scipy.linalg.blas import dger
from scipy.spatial.distance import cdist
from scipy.special import softmax

from cmsdk_baselines.base import StreamClassifier

_INITIAL_COVARIANCE = 10.0
_OVERLAP = 0.8
# From outputs that aim at 0 and 1 to the exponents of the probabilities.
_SHARPNESS = 5.0


class ALMMo1(StreamClassifier):
    """Local linear models, weighted by how densely each one's rows lie around the input.

    Attributes:
        centres_: Rules x features.
        variances_: The mean squared distance of each rule's rows from its centre.
        supports_: How many rows each rule stands for.
        coefficients_: Rules x (1 + features) x classes.
        covariances_: Each rule's matrix for recursive least squares.
        mean_: The mean of all rows.
        rows_seen_: Their number.
    """

    def _reset(self) -> None:
        features = self.n_features_in_
        self.mean_, self.rows_seen_ = np.zeros(features), 0
        self.centres_ = np.zeros((0, features))
        self.variances_, self.supports_ = np.zeros(0), np.zeros(0)
        self.coefficients_ = np.zeros((0, features + 1, len(self.classes_)))
        self.covariances_: list[np.ndarray] = []

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        for row, target in zip(rows, np.eye(len(self.classes_))[labels], strict=True):
            self.rows_seen_ += 1
            self.mean_ += (row - self.mean_) / self.rows_seen_
            if self.rows_seen_ == 1:
                self._add_rule(row, np.zeros(self.coefficients_.shape[1:]))
            else:
                self._update_rules(row)
                self._update_models(row, target)

    def _update_rules(self, row: np.ndarray) -> None:
        own_gap = ((row - self.mean_) ** 2).sum()
        centre_gaps = ((self.centres_ - self.mean_) ** 2).sum(axis=1)
        if centre_gaps.min() <= own_gap <= centre_gaps.max():
            nearest = ((self.centres_ - row) ** 2).sum(axis=1).argmin()
            self.supports_[nearest] += 1
            self._move_rule(nearest, row, 1 / self.supports_[nearest])
        elif (densities := self._densities(row[None])[0]).max() > _OVERLAP:
            overlapped = densities.argmax()
            self.supports_[overlapped] = np.ceil((self.supports_[overlapped] + 1) / 2)
            self._move_rule(overlapped, row, 1 / 2)
            self.covariances_[overlapped] = _INITIAL_COVARIANCE * np.eye(len(row) + 1)
        else:
            self._add_rule(row, self.coefficients_.mean(axis=0))

    def _add_rule(self, row: np.ndarray, coefficients: np.ndarray) -> None:
        self.centres_ = np.vstack([self.centres_, row])
        self.variances_ = np.append(self.variances_, 0)
        self.supports_ = np.append(self.supports_, 1)
        self.coefficients_ = np.vstack([self.coefficients_, coefficients[None]])
        self.covariances_.append(_INITIAL_COVARIANCE * np.eye(len(row) + 1))

    def _move_rule(self, rule: np.intp, row: np.ndarray, share: float) -> None:
        step = row - self.centres_[rule]
        self.centres_[rule] += share * step
        self.variances_[rule] = (1 - share) * (self.variances_[rule] + share * step @ step)

    def _update_models(self, row: np.ndarray, target: np.ndarray) -> None:
        """Recursive least squares for every rule, weighted by its firing."""
        inputs = np.append(1, row)
        for rule, firing in enumerate(self._firing(row[None])[0]):
            direction = self.covariances_[rule] @ inputs
            gain = firing / (1 + firing * inputs @ direction)
            # In place, since the matrix is large where there are hundreds of features.
            transposed = self.covariances_[rule].T
            self.covariances_[rule] = dger(
                -gain, direction, direction, a=transposed, overwrite_a=1
            ).T
            error = target - inputs @ self.coefficients_[rule]
            self.coefficients_[rule] += np.outer(gain * direction, error)

    def _densities(self, rows: np.ndarray) -> np.ndarray:
        """Each row's Cauchy density in each rule, counting the row as one of its members."""
        gaps, share = cdist(rows, self.centres_, "sqeuclidean"), 1 / (self.supports_ + 1)
        variances = self.variances_ + share * gaps
        totals = variances + (1 - share) * gaps
        return np.divide(variances, totals, out=np.ones_like(gaps), where=totals > 0)

    def _firing(self, rows: np.ndarray) -> np.ndarray:
        densities = self._densities(rows)
        return densities / densities.sum(axis=1, keepdims=True)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        inputs = np.column_stack([np.ones(len(rows)), rows])
        rules = zip(self._firing(rows).T, self.coefficients_, strict=True)
        outputs = sum(firing[:, None] * (inputs @ coefficients) for firing, coefficients in rules)
        return softmax(_SHARPNESS * outputs, axis=1)
