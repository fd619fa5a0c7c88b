"""The scikit-learn contract of a classifier that goes on learning, new classes included."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target, unique_labels
from sklearn.utils.validation import check_X_y, validate_data

import cmsdk

# Sums of squares of larger values overflow.
_LARGEST_VALUE = 1e100
_MOST_CLASSES = 1000

# Widens an array's last axis from the old classes to all, with zeros for the new ones.
Spread = Callable[[np.ndarray], np.ndarray]


class NotFittedError(cmsdk.NotFittedError, exceptions.NotFittedError):
    """Caught as either library's error."""


class OnlineClassifier(ClassifierMixin, BaseEstimator, cmsdk.Classifier):
    """Checks the input and keeps `classes_`; subclasses see float rows and class numbers."""

    classes_: np.ndarray
    n_features_in_: int

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget everything, then learn the rows of `X` with their labels `y`."""
        return self._take(X, y, None, afresh=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows. A label may be new at any time, so `classes` is optional."""
        return self._take(X, y, classes, afresh=not hasattr(self, "classes_"))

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
            if not isinstance(value, int | np.integer) or not least <= value <= most:
                raise cmsdk.SettingError(
                    f"{type(self).__name__}'s {name} is {value!r}. "
                    f"Give a whole number from {least} to {most:,}."
                )

    def _require_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _take(self, X: Any, y: Any, classes: Any, *, afresh: bool) -> Self:
        # Every check comes before the first change, so that bad input costs nothing learned.
        self._check_settings()
        with _as_data_error():
            rows, y = _training_arrays(X, y)
            known = y[:0] if afresh else self.classes_
            every = _all_labels(known, y, classes)
            if len(every) > _MOST_CLASSES:
                raise ValueError(
                    f"There are {len(every)} different labels, and the limit is {_MOST_CLASSES}. "
                    "Check that they name conditions, not single rows."
                )
            if afresh or rows is not X or not self._has_training_columns(rows):
                validate_data(self, X, reset=afresh, skip_check_array=True)
        if afresh:
            self._reset()
        self.classes_ = every
        if len(every) > len(known):
            self._add_classes(functools.partial(_spread, np.searchsorted(every, known), len(every)))
        self._learn(rows, every.searchsorted(y))
        return self

    def _query_rows(self, X: Any) -> np.ndarray:
        self._require_fitted()
        if not (_is_plain(X) and self._has_training_columns(X)):
            with _as_data_error():
                X = validate_data(self, X, reset=False, dtype=np.float64)
                _refuse_huge(X)
        return _kernel_rows(X)

    def _has_training_columns(self, X: np.ndarray) -> bool:
        return X.shape[1] == self.n_features_in_ and not hasattr(self, "feature_names_in_")


@contextlib.contextmanager
def _as_data_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise cmsdk.DataError(str(error)) from error


def _is_plain(X: Any) -> bool:
    """Whether to skip scikit-learn's checks, which take longer than learning a few rows."""
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.ndim == 2
        and X.size > 0
        and bool(np.vdot(X, X) <= _LARGEST_VALUE**2)
    )


def _training_arrays(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    plain_labels = type(y) is np.ndarray and y.dtype.kind in "biuU"
    if not (plain_labels and _is_plain(X) and y.shape == X.shape[:1]):
        X, y = check_X_y(X, y, dtype=np.float64)
        _refuse_huge(X)
        if (kind := type_of_target(y, input_name="y")) not in ("binary", "multiclass"):
            raise ValueError(f"Unknown label type: {kind}. Give whole numbers or text as labels.")
    return _kernel_rows(X), y


def _refuse_huge(X: np.ndarray) -> None:
    if (largest := np.abs(X).max()) > _LARGEST_VALUE:
        raise ValueError(
            f"A feature has a value of size {largest:.3g}, and the limit is {_LARGEST_VALUE:g}. "
            "Scale it down, or remove the row if the value marks missing data."
        )


def _kernel_rows(X: np.ndarray) -> np.ndarray:
    # Kernels would be compiled again for read-only or strided arrays.
    return X if X.flags.carray else X.copy()


def _all_labels(known: np.ndarray, y: np.ndarray, classes: Any) -> np.ndarray:
    if classes is None and known.dtype.kind == y.dtype.kind != "O":
        if set(known.tolist()).issuperset(y.tolist()):
            return known
        return np.union1d(known, y)
    return unique_labels(*(part for part in (known, y, classes) if part is not None and len(part)))


def _spread(old_places: np.ndarray, classes: int, array: np.ndarray) -> np.ndarray:
    wider = np.zeros((*array.shape[:-1], classes))
    wider[..., old_places] = array
    return wider
