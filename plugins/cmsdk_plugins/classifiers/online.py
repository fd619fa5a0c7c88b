"""A classifier that goes on learning, as far as it needs no scikit-learn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import cmsdk

# Sums of squares of larger values overflow.
LARGEST_VALUE = 1e100
_WHOLE = (int, np.integer)

# Widens an array's last axis from the old classes to all, with zeros for the new ones.
Spread = Callable[[np.ndarray], np.ndarray]


class OnlineClassifier(cmsdk.Classifier):
    """Subclasses see float rows and class numbers. Without `OnlineEstimator` it only predicts."""

    classes_: np.ndarray
    n_features_in_: int

    def __init__(self, **parameters: Any) -> None:
        vars(self).update(parameters)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's share of the evidence for each of `classes_`."""
        scores = self._scores(self._query_rows(X))
        return scores / scores.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest label of each row."""
        best = self._scores(self._query_rows(X)).argmax(axis=1)
        return self.classes_[best]

    def _check_settings(self) -> None:
        """Raise SettingError for a parameter that is not allowed."""
        raise NotImplementedError

    def _reset(self) -> None:
        """Set the state of a model that knows no row and no class."""
        raise NotImplementedError

    def _add_classes(self, spread: Spread) -> None:
        """Pass each array that has an entry for each class through `spread`."""
        raise NotImplementedError

    def _learn(self, rows: np.ndarray, labels: np.ndarray) -> None:
        """Learn rows whose `labels` index `classes_`."""
        raise NotImplementedError

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        """Rows x classes, none negative and some positive in each row."""
        raise NotImplementedError

    def _require_counts(self, *names: str, least: int = 1, most: int = 10**9) -> None:
        for name in names:
            value = getattr(self, name)
            if not isinstance(value, _WHOLE) or not least <= value <= most:
                raise cmsdk.SettingError(
                    f"{type(self).__name__}'s {name} is {value!r}. "
                    f"Give a whole number from {least} to {most:,}."
                )

    def _require_fitted(self) -> None:
        """On its own it comes from a saved monitor, and so is fitted."""

    def _query_rows(self, X: Any) -> np.ndarray:
        rows = np.array(X, np.float64, order="C")
        if rows.shape[1:] != (self.n_features_in_,):
            raise cmsdk.DataError(f"Expected {self.n_features_in_} features, not {rows.shape}.")
        refuse_huge(rows)
        return rows


def refuse_huge(X: np.ndarray) -> None:
    if not (largest := np.abs(X).max()) <= LARGEST_VALUE:
        raise cmsdk.DataError(
            f"A feature has a value of size {largest:.3g}, and the limit is {LARGEST_VALUE:g}. "
            "Scale it down, or remove the row if the value marks missing data."
        )
