"""The scikit-learn contract of a classifier that goes on learning, new classes included."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target, unique_labels
from sklearn.utils.validation import check_X_y, validate_data

import cmsdk
from cmsdk_plugins.classifiers.online import LARGEST_VALUE, OnlineClassifier, refuse_huge

_MOST_CLASSES = 1000


class NotFittedError(cmsdk.NotFittedError, exceptions.NotFittedError):
    """Caught as either library's error."""


class OnlineEstimator(ClassifierMixin, BaseEstimator, OnlineClassifier):
    """Checks the input and keeps `classes_`."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Forget everything, then learn the rows of `X` with their labels `y`."""
        return self._take(X, y, None, afresh=True)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn more rows. A label may be new at any time, so `classes` is optional."""
        return self._take(X, y, classes, afresh=not hasattr(self, "classes_"))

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
                refuse_huge(X)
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
        and bool(np.vdot(X, X) <= LARGEST_VALUE**2)
    )


def _training_arrays(X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    plain_labels = type(y) is np.ndarray and y.dtype.kind in "biuU"
    if not (plain_labels and _is_plain(X) and y.shape == X.shape[:1]):
        X, y = check_X_y(X, y, dtype=np.float64)
        refuse_huge(X)
        if (kind := type_of_target(y, input_name="y")) not in ("binary", "multiclass"):
            raise ValueError(f"Unknown label type: {kind}. Give whole numbers or text as labels.")
    return _kernel_rows(X), y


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
