"""Checks of the extractors' parameters. Each returns a value that JSON can hold."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

from cmsdk import SettingError


def whole(value: Any, name: str, lowest: int, highest: int) -> int:
    """`value` as a plain integer within the limits."""
    if isinstance(value, Integral) and value is not True and lowest <= int(value) <= highest:
        return int(value)
    raise SettingError(f"{name} must be a whole number from {lowest} to {highest}, not {value!r}.")


def number(value: Any, name: str, lowest: float, highest: float) -> float:
    """`value` as a plain float within the limits."""
    if isinstance(value, Real) and lowest <= float(value) <= highest:
        return float(value)
    raise SettingError(f"{name} must be a number from {lowest:g} to {highest:g}, not {value!r}.")


def one_of(value: Any, name: str, allowed: Sequence[str]) -> str:
    """`value`, if it is allowed."""
    if isinstance(value, str) and value in allowed:
        return value
    raise SettingError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")


def frequency_band(value: Any, name: str) -> tuple[float, float]:
    """`value` as a low and a high edge in Hz."""
    try:
        low, high = map(float, [value] if isinstance(value, str) else value)
    except (TypeError, ValueError):
        low = high = math.nan
    if 0 <= low < high < math.inf:
        return low, high
    raise SettingError(f"{name} must be (low, high) in Hz with 0 <= low < high, not {value!r}.")


def store(extractor: object, **checked: object) -> None:
    """Replace a frozen extractor's parameters with their checked forms."""
    for name, value in checked.items():
        object.__setattr__(extractor, name, value)
