"""The extractors' parameters, checked and stored as values that JSON can hold."""

import math
from typing import Any

from cmsdk import SettingError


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
