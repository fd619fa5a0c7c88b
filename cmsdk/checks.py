"""Checks of the numbers that users pass in."""

import math
from typing import Any

from cmsdk.errors import SettingError


def positive(value: Any, name: str, *, or_zero: bool = False) -> float:
    """`value` as a finite float above zero, whatever numeric type or 1x1 array it came as."""
    try:
        number = float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and (number > 0 or (or_zero and number == 0))):
        wanted = "zero or a positive number" if or_zero else "a positive number"
        raise SettingError(f"{name} must be {wanted}, not {value!r}.")
    return number


def shown(value: Any) -> str:
    """A value as a message quotes it."""
    return f"{value:g}" if isinstance(value, float) else str(value)
