"""Min-max scaling of features."""

from typing import Self

import numpy as np


class Scaling:
    """Maps each feature's range in the training data to 0..1. Later values are not clipped."""

    state_version = 1

    def fit(self, values: np.ndarray, leave: np.ndarray | bool = False) -> Self:
        """Learn the ranges. The columns marked in `leave` stay as they are."""
        self.low_ = np.where(leave, 0, values.min(axis=0))
        span = np.where(leave, 1, values.max(axis=0) - self.low_)
        self.span_ = np.where(span > 1e-12 * np.abs(self.low_), span, 1.0)
        return self

    def transform(self, values: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = (values - self.low_) / self.span_
        return scaled
