"""The labels that a monitor can learn."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from cmsdk.errors import DataError
from cmsdk.verdicts import BAD_DATA, UNCERTAIN


def checked_labels(labels: Sequence[Any], known: Sequence[Any] = ()) -> list[Any]:
    """The distinct labels, new and known, in order. They must be all text or all whole numbers."""
    if not len(labels):
        raise DataError("There are no signals to learn from.")
    every = [*known, *labels]
    is_valid = _is_text if isinstance(every[0], str) else _is_whole
    if wrong := [label for label in every if not is_valid(label)]:
        raise DataError(f"The label {wrong[0]!r} will not do. Use all text, or all whole numbers.")
    if reserved := {UNCERTAIN, BAD_DATA} & set(every):
        raise DataError(f"{reserved.pop()!r} is a verdict of the monitor's own. Rename the label.")
    distinct: list[Any] = np.unique(every).tolist()
    return distinct


def _is_text(label: Any) -> bool:
    return isinstance(label, str) and bool(label.strip())


def _is_whole(label: Any) -> bool:
    return isinstance(label, numbers.Real | np.bool_) and float(label).is_integer()
