"""The sample rate behind a rounded time step."""

import bisect
from decimal import Decimal
from typing import Any

_USUAL_RATES = sorted(
    {factor * 2**twos for factor in (1, 5, 25, 125, 375, 625, 3125, 11025) for twos in range(21)}
)
_CLOCK_ERROR = 2e-6  # Less than a quartz clock's.
LEAST_TOLERANCE = 1e-3


def simplest_rate(rate: float, error: float) -> float:
    """The rate that a device would be set to, among those within the fraction `error`."""
    margin = rate * max(error, 1e-12)
    above = bisect.bisect(_USUAL_RATES, rate, 1)
    usual = min(_USUAL_RATES[above - 1 : above + 1], key=lambda one: abs(one - rate))
    if abs(usual - rate) <= max(margin, rate * _CLOCK_ERROR):
        return float(usual)
    rounded = (float(f"{rate:.{digits}g}") for digits in range(3, 18))
    return next(one for one in rounded if abs(one - rate) <= margin)


def rate_from_step(step: float) -> dict[str, Any]:
    """Channel fields for a step in seconds, which files print to six decimals or more."""
    if not 1e-12 < step < 1e9:
        return {}
    rate = float(f"{1 / step:.12g}")
    decimals = -int(Decimal(f"{step:.12g}").as_tuple().exponent)
    error = 0.5 * 10.0 ** -max(decimals, 6) / step
    fs = rate if rate.is_integer() else simplest_rate(rate, error)
    return {"fs": fs, "fs_tolerance": max(LEAST_TOLERANCE, 0 if rate.is_integer() else 2 * error)}
