"""Checks of sensor settings, which may come from Python, a plant file or the command line."""

import math
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from cmsdk import SettingError

# Samples a channel in one capture: over 5 minutes at 100 kS/s, and 256 MB as float64.
MAX_SAMPLES = 2**25


def number(value: Any, name: str, low: float, high: float) -> float:
    """`value` as a float from `low` to `high`."""
    try:
        result = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        result = math.nan
    if not low <= result <= high:
        raise SettingError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return result


def whole(value: Any, name: str, low: int = 0, high: int = 2**53) -> int:
    """`value` as an integer from `low` to `high`."""
    result = number(value, name, low, high)
    if not result.is_integer():
        raise SettingError(f"{name} must be a whole number, not {value!r}.")
    return int(result)


def tach_input(value: Any, inputs: int) -> int | None:
    """Which input a tachometer is on, for a device that has none set aside for it."""
    name = "tach, the number of the tachometer's input,"
    return None if value is None else whole(value, name, 0, inputs - 1)


def flag(value: Any, name: str) -> bool:
    """True or False, given as itself or as text."""
    if str(value).casefold() not in ("true", "false"):
        raise SettingError(f"{name} must be true or false, not {value!r}.")
    return str(value).casefold() == "true"


def one_of(value: Any, name: str, allowed: Iterable[str]) -> str:
    """The allowed word that `value` spells, in any letter case."""
    words = {word.casefold(): word for word in allowed}
    if str(value).casefold() not in words:
        raise SettingError(f"{name} must be one of {', '.join(words.values())}, not {value!r}.")
    return words[str(value).casefold()]


def moment(value: Any, name: str) -> datetime:
    """A datetime, or ISO 8601 text. Without a time zone it is in UTC."""
    try:
        time = datetime.fromisoformat(str(value))
    except ValueError:
        raise SettingError(f"{name} must be a datetime or ISO 8601 text, not {value!r}.") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def several(value: Any) -> list[Any]:
    """The items of a list or of comma-separated text, or else the one value."""
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    is_list = isinstance(value, Iterable) and not isinstance(value, Mapping)
    return list(value) if is_list else [value]


def sample_count(seconds: float, fs: float) -> int:
    """The samples in a capture of this length, if that is within the limit."""
    count = round(seconds * fs)
    if not 1 <= count <= MAX_SAMPLES:
        raise SettingError(
            f"{seconds:g} s at {fs:g} Hz is {count:,} samples a channel; a capture holds 1 to "
            f"{MAX_SAMPLES:,}. Change seconds, or take several captures."
        )
    return count
