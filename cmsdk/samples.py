"""The samples behind a Signal: an array in memory, or a long channel left in its file."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from cmsdk.errors import DataError


class StoredSamples(ABC):
    """A channel that stays in its file and is read a window at a time.

    A reader passes one to `Signal` in place of an array, for files too long to hold in memory.
    """

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, first: int, stop: int) -> np.ndarray:
        """Samples `first` to `stop - 1`."""


def as_samples(values: Any) -> np.ndarray | StoredSamples:
    """A read-only, flat float64 array that later changes to `values` do not reach."""
    if isinstance(values, StoredSamples):
        return values
    try:
        if np.iscomplexobj(values) or np.asarray(values).dtype.kind in "mM":
            raise ValueError("they are complex numbers or times")
        if hasattr(values, "filled"):  # A masked sample is a missing one.
            values = values.astype(np.float64).filled(np.nan)
        shareable = isinstance(values, np.ndarray) and _is_frozen(values)
        samples = np.array(values, dtype=np.float64, order="C", copy=None if shareable else True)
    except (TypeError, ValueError) as error:
        raise DataError(f"Samples must be real numbers: {error}.") from error
    if samples.ndim == 0 or sum(length != 1 for length in samples.shape) > 1:
        raise DataError(
            f"A Signal is one channel, but the samples have shape {samples.shape}. "
            "Pass one column, or put a Signal for each in a Capture."
        )
    samples.flags.writeable = False
    return samples if samples.ndim == 1 else samples.reshape(-1)


def _is_frozen(array: np.ndarray) -> bool:
    base = array.base
    return not array.flags.writeable and (not isinstance(base, np.ndarray) or _is_frozen(base))
