"""Lines that the user knows the cause of, such as mains, blade pass or gear mesh."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

import attrs

import cmsdk
from cmsdk.checks import listed

_ENTRY = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*(hz|x)\s*", re.IGNORECASE)


@attrs.frozen
class KnownLine:
    """A rate in Hz or in shaft orders. Its harmonics are known with it."""

    rate: float
    in_orders: bool
    # Half of the last digit given: "3.58x" stands for anything that rounds to it.
    rounding: float

    @classmethod
    def parse(cls, entry: object) -> KnownLine:
        match = _ENTRY.fullmatch(str(entry))
        if not match or not 0 < float(match[1]) < math.inf:
            raise cmsdk.SettingError(
                f"Cannot ignore {entry!r}. Give a frequency such as '50Hz', or a multiple of "
                "shaft speed such as '7x'."
            )
        decimals = len(match[1].partition(".")[2])
        return cls(float(match[1]), match[2].lower() == "x", 0.5 / 10**decimals)

    def frequency(self, shaft: float) -> float:
        return self.rate * shaft if self.in_orders else self.rate

    @property
    def tolerance(self) -> float:
        """By what share the true rate may differ. A whole order is a count of teeth or blades."""
        if self.in_orders and self.rate.is_integer():
            return 0.0
        return min(max(self.rounding / self.rate, 0.002), 0.005)


def as_entries(ignore: str | Iterable[str]) -> tuple[str, ...]:
    """One entry or several as a tuple, each checked."""
    entries = tuple(map(str, listed(ignore)))
    for entry in entries:
        KnownLine.parse(entry)
    return entries
