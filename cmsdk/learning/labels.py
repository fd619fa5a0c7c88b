"""The labels that a monitor can learn, and what their names say."""

import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from cmsdk.errors import DataError
from cmsdk.verdicts import BAD_DATA, HEALTHY, UNCERTAIN, is_fault

_USUAL_NAMES = {
    "inner_race": "inner(race|ring)?|irf?|bpfi",
    "outer_race": "outer(race|ring)?|orf?|bpfo",
    "ball": "ball|roller|rollingelement|bf?|bsf",
    "cage": "cage|ftf",
}
PHRASES = {
    HEALTHY: "a healthy bearing",
    "inner_race": "an inner-race fault",
    "outer_race": "an outer-race fault",
    "ball": "a ball fault",
    "cage": "a cage fault",
}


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
    spellings: dict[str, Any] = {}
    for label in distinct:
        first = spellings.setdefault(" ".join(str(label).casefold().split()), label)
        if first != label:
            raise DataError(
                f"The labels {first!r} and {label!r} differ only in case or spacing. Use one "
                "spelling, or names that differ."
            )
    return distinct


def meaning(label: Any) -> str | None:
    """`healthy` or one of `FAULTS`, for a usual name of it such as "Normal" or "OR007"."""
    if not is_fault(label):
        return HEALTHY
    letters = re.sub(r"[\W\d_]|fault|defect", "", str(label).casefold())
    return next((key for key, names in _USUAL_NAMES.items() if re.fullmatch(names, letters)), None)


def in_words(label: Any) -> str:
    """A label as part of a sentence. The user's own stay as they were written."""
    return PHRASES.get(label, f'the label "{label}"')


def _is_text(label: Any) -> bool:
    return isinstance(label, str) and bool(label.strip())


def _is_whole(label: Any) -> bool:
    return isinstance(label, numbers.Real | np.bool_) and float(label).is_integer()
