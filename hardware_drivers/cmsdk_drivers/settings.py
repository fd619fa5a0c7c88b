"""Checks of the settings that only sensors have."""

from datetime import UTC, datetime
from typing import Any

from cmsdk import SettingError
from cmsdk.checks import listed, moment, whole

# Samples a channel in one capture: over 5 minutes at 100 kS/s, and 256 MB as float64.
MAX_SAMPLES = 2**25


def tach_input(value: Any, inputs: int) -> int | None:
    """Which input a tachometer is on, for a device that has none set aside for it."""
    name = "tach, the number of the tachometer's input,"
    return None if value is None else whole(value, name, 0, inputs - 1)


def utc_moment(value: Any, name: str) -> datetime:
    """A datetime, or ISO 8601 text. Without a time zone it is in UTC."""
    time = moment(value, name)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def several(value: Any) -> list[Any]:
    """The items of a list or of comma-separated text, or else the one value."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else listed(value)


def sample_count(seconds: float, fs: float) -> int:
    """The samples in a capture of this length, if that is within the limit."""
    count = round(seconds * fs)
    if not 1 <= count <= MAX_SAMPLES:
        raise SettingError(
            f"{seconds:g} s at {fs:g} Hz is {count:,} samples a channel; a capture holds 1 to "
            f"{MAX_SAMPLES:,}. Change seconds, or take several captures."
        )
    return count
