"""Checks of what users pass in, from Python, a plant file or the command line.

Each returns the value in its plain form, or raises a SettingError that says what is allowed.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any

from cmsdk.errors import SettingError


def positive(value: Any, name: str, *, or_zero: bool = False) -> float:
    """`value` as a finite float above zero."""
    result = _as_float(value)
    if not (math.isfinite(result) and (result > 0 or (or_zero and result == 0))):
        wanted = "zero or a positive number" if or_zero else "a positive number"
        raise SettingError(f"{name} must be {wanted}, not {value!r}.")
    return result


def number(value: Any, name: str, low: float, high: float) -> float:
    """`value` as a float from `low` to `high`."""
    result = _as_float(value)
    if not low <= result <= high:
        raise SettingError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return result


def whole(value: Any, name: str, low: int = 0, high: int | None = None) -> int:
    """`value` as an integer from `low` to `high`."""
    result = value if type(value) is int else _as_float(value)  # A float would round a seed.
    if not (result % 1 == 0 and low <= result <= (math.inf if high is None else high)):
        span = f"of {low} or more" if high is None else f"from {low} to {high}"
        raise SettingError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(result)


def one_of(value: Any, name: str, allowed: Iterable[str]) -> str:
    """The allowed word that `value` spells, in any letter case."""
    words = {word.casefold(): word for word in allowed}
    if str(value).casefold() not in words:
        raise SettingError(f"{name} must be one of {', '.join(words.values())}, not {value!r}.")
    return words[str(value).casefold()]


def flag(value: Any, name: str) -> bool:
    """True or False, given as itself or as text."""
    return one_of(value, name, ("true", "false")) == "true"


def moment(value: Any, name: str) -> datetime:
    """A datetime, given as itself or as ISO 8601 text."""
    try:
        return value if type(value) is datetime else datetime.fromisoformat(str(value))
    except ValueError:
        raise SettingError(f"{name} must be a datetime or ISO 8601 text, not {value!r}.") from None


def listed(value: Any) -> list[Any]:
    """The items of a setting that takes one value or several. A text or a mapping is one."""
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return list(value) if several else [value]


def keywords_for(plugin: Callable[..., Any], keywords: Mapping[str, Any], name: str) -> None:
    """Refuse keywords that a plugin cannot be called with."""
    signature = inspect.signature(plugin)
    try:
        signature.bind_partial(**keywords)  # A misspelt key is the better clue, so it is first.
        signature.bind(**keywords)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "no other keys"
        raise SettingError(f"{error}. {name} takes {takes}.") from None


def shown(value: Any) -> str:
    """A value as a message quotes it."""
    return f"{value:g}" if isinstance(value, float) else str(value)


def _as_float(value: Any) -> float:
    """From any numeric type, 1x1 array or text. All else is NaN, which no check passes."""
    try:
        plain = value.item() if hasattr(value, "item") else value
        return math.nan if isinstance(plain, bool) else float(plain)
    except (TypeError, ValueError, OverflowError):
        return math.nan
