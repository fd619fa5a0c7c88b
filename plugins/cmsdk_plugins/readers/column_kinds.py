"""Telling vibration from time, counters and settings, by a column's name and its numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from cmsdk import ReadError, unit_kind
from cmsdk_plugins.readers.facts import RPM, SECONDS, role, speaks_of_time
from cmsdk_plugins.readers.storage import part

GLANCE = 2048  # Samples that show what kind of column this is.
UNIX_TIMES = (9e8, 2.6e9)  # From 1998 to 2052.
_LONG_LOOK = 1 << 18
_MOST_TACH_VOLTS = 30
_TEMPERATURES = ("°c", "degc", "deg c", "°f", "degf", "deg f", "celsius")
# As a time axis goes, in a matrix or an archive, or under the label of the row of names.
_NO_NAME = re.compile(r"|x|.*\[\d+\]|arr_\d+|name|channel", re.IGNORECASE)


def column_kind(name: str, unit: str | None, values: Any) -> str:
    """One of "vibration", "time", "counter", "frequency", "setting" and "annotation"."""
    named, unit = role(name), (unit or "").casefold()
    head = part(values, 0, GLANCE)
    if named == "source":
        last = part(values, len(values) - 1, len(values))
        refuse_mixed_channels(name, [*head[:64].tolist(), *last.tolist()])
    is_number_of_source = named == "source" and name.casefold().endswith(("id", "no"))
    if named == "annotation" or unit in _TEMPERATURES or is_number_of_source:
        return "annotation"
    if named in ("fs", "step") or unit in RPM:
        return "setting"
    if named == "rpm" and not unit_kind(unit):
        pulses = not unit and head.min() < head.max() < _MOST_TACH_VOLTS and head.min() < 1
        return "vibration" if pulses else "setting"
    steps = _forward_steps(head)
    if not named and not swings(steps):  # The start of a slow wave rises too.
        steps = _forward_steps(part(values, 0, _LONG_LOOK))
    if named == "frequency" or unit in ("hz", "khz", "cpm"):
        if not swings(steps) and _steady(steps[steps > 0]):
            return "frequency"
        if unit.endswith("hz") or len(name) > 2:  # Such as a drive's; "F" may be a force.
            return "annotation"
    if not swings(steps):
        return _rising_kind(name, unit, head[0], steps)
    if np.count_nonzero(steps == 1) > 0.7 * len(steps) > 8:  # It counts a few, and starts again.
        return "counter"
    # "T" may be a tangential axis, but "time" never is.
    return "time" if named == "time" and len(name) > 2 and not unit_kind(unit) else "vibration"


def _rising_kind(name: str, unit: str, first: float, steps: np.ndarray) -> str:
    if role(name) == "time" or unit in SECONDS or name.casefold() in SECONDS:
        return "time"
    if role(name) == "counter":
        return "counter"
    if not name and len(steps) and first > UNIX_TIMES[0]:
        return "time"
    rising = steps[steps > 0][:GLANCE]
    if not _steady(rising):
        return "vibration"
    counts = np.count_nonzero(rising == 1) >= 0.9 * len(rising)
    may_be_time = _NO_NAME.fullmatch(name) or speaks_of_time(name)
    return "time" if may_be_time and not counts else "counter"


def swings(steps: np.ndarray) -> bool:
    """Whether a series with these steps falls too often to be a clock."""
    return bool(np.count_nonzero(steps < 0) > 0.1 * np.count_nonzero(steps > 0))


def refuse_mixed_channels(name: str, labels: Sequence[Any]) -> None:
    """Refuse a table with rows of several channels, as a column's first and last cells show."""
    *texts, last = map(str, labels or [""])
    turns = list(dict.fromkeys(texts))
    take_turns = 1 < len(turns) <= len(texts) / 4 and texts[len(turns) :] == texts[: -len(turns)]
    in_blocks = role(name) == "source" and len(texts) > 16 and len(turns) == 1 and last != turns[0]
    if take_turns or in_blocks:
        raise ReadError(
            f"Its rows take turns among {', '.join([*turns, last] if in_blocks else turns)} in "
            f"{name or 'a column of labels'}. Give each channel a column of its own."
        )


def _forward_steps(values: np.ndarray) -> np.ndarray:
    """The steps of a series, turned round if it only falls, as a clock does newest first."""
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.subtract(values[1:], values[:-1], dtype=np.float64)
    return -steps if len(steps) > 8 and steps.max() <= 0 else steps


def _steady(rising: np.ndarray) -> bool:
    """Whether a column rises by these steps like a clock, rather than like a slow wave."""
    if len(rising) < 2:
        return False
    ordered, tenth = np.sort(rising), len(rising) // 10
    return bool(ordered[-1 - tenth] < (4 if len(rising) >= 8 else 1.01) * ordered[tenth])
