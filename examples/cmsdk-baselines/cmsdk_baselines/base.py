"""The scikit-learn contract, which both classifiers share."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

import cmsdk


class StreamClassifier(ClassifierMixin, BaseEstimator, cmsdk.Classifier):
    """Checks the input, so that subclasses see only float rows and class numbers."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget everything, then learn the rows of `X` in order."""
        return self._take(X, y, None, afresh=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows. The first call must show every label, in `y` or in `classes`."""
        return self._take(X, y, classes, afresh=not hasattr(self, "classes_"))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's share of the evidence for each of `classes_`."""
        check_is_fitted(self, "classes_")
        scores = self._scores(validate_data(self, X, reset=False, dtype=np.float64))
        return scores / scores.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _take(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None, *, afresh: bool) -> Self:
        rows, labels = validate_data(self, X, y, reset=afresh, dtype=np.float64)
        check_classification_targets(labels)
        if afresh:
            self.classes_ = unique_labels(labels, labels if classes is None else classes)
            self._reset()
        if unknown := set(labels.tolist()) - set(self.classes_.tolist()):
            raise cmsdk.DataError(
                f"The labels {sorted(unknown)} are not among {self.classes_.tolist()}. "
                "Name every label in classes= on the first call of partial_fit."
            )
        self._learn(rows, np.searchsorted(self.classes_, labels))
        return self

    def _reset(self) -> None:
        raise NotImplementedError

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        raise NotImplementedError

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError
