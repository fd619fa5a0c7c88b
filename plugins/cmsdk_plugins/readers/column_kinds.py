"""Telling vibration from time, counters and settings, by a column's name and its numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from cmsdk import ReadError, unit_kind
from cmsdk_plugins.readers.facts import SECONDS, role
from cmsdk_plugins.readers.storage import part

GLANCE = 2048  # Samples that show what kind of column this is.
UNIX_TIMES = (9e8, 2.6e9)  # From 1998 to 2052.
_LONG_LOOK = 1 << 18
_MOST_TACH_VOLTS = 30
_NO_NAME = re.compile(r"|x|.*\[\d+\]", re.IGNORECASE)  # As a time axis goes, or in a matrix.


def column_kind(name: str, unit: str | None, values: Any) -> str:
    """One of "vibration", "time", "counter", "frequency", "setting" and "annotation"."""
    named, unit = role(name), (unit or "").casefold()
    head = part(values, 0, GLANCE)
    if named == "source":
        refuse_interleaved(name, head[:64].tolist())
    if named == "annotation":
        return named
    if named in ("fs", "step") or unit == "rpm":
        return "setting"
    if named == "rpm" and not unit_kind(unit):
        pulses = not unit and head.min() < head.max() < _MOST_TACH_VOLTS and head.min() < 1
        return "vibration" if pulses else "setting"
    steps = _steps(head)
    if not named and not swings(steps):  # The start of a slow wave rises too.
        steps = _steps(part(values, 0, _LONG_LOOK))
    if swings(steps):  # "T" may be a tangential axis, but "time" never is.
        return "time" if named == "time" and len(name) > 2 else "vibration"
    if named == "time" or unit in SECONDS or name.casefold() in SECONDS:
        return "time"
    if named in ("counter", "frequency"):
        return named
    if not name and len(steps) and head[0] > UNIX_TIMES[0]:
        return "time"
    rising = steps[steps > 0][:GLANCE]
    if not _steady(rising):
        return "vibration"
    counts = np.count_nonzero(rising == 1) >= 0.9 * len(rising)
    return "time" if _NO_NAME.fullmatch(name) and not counts else "counter"


def swings(steps: np.ndarray) -> bool:
    """Whether a series with these steps falls too often to be a clock."""
    return bool(np.count_nonzero(steps < 0) > 0.1 * np.count_nonzero(steps > 0))


def refuse_interleaved(name: str, labels: Sequence[Any]) -> None:
    """Refuse a table whose rows take turns among channels, as this column's first cells show."""
    texts = [str(label) for label in labels]
    turns = list(dict.fromkeys(texts))
    if 1 < len(turns) <= len(texts) / 4 and texts[len(turns) :] == texts[: -len(turns)]:
        raise ReadError(
            f"Its rows take turns among {', '.join(turns)} in {name or 'a column of labels'}. "
            "Give each channel a column of its own."
        )


def _steps(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.subtract(values[1:], values[:-1], dtype=np.float64)


def _steady(rising: np.ndarray) -> bool:
    """Whether a column rises by these steps like a clock, rather than like a slow wave."""
    if len(rising) < 2:
        return False
    ordered, tenth = np.sort(rising), len(rising) // 10
    return bool(ordered[-1 - tenth] < (4 if len(rising) >= 8 else 1.01) * ordered[tenth])
