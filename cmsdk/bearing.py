"""A rolling-element bearing, known by the rates at which its faults strike."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs

from cmsdk.checks import positive
from cmsdk.errors import SettingError

BearingLike: TypeAlias = "Bearing | str | int | Mapping[str, Any]"

ORDER_KEYS = ("bpfo", "bpfi", "bsf", "ftf")
_LARGEST_ORDER = 300  # Above that of any slewing ring.
GEOMETRY_KEYS = ("elements", "element_diameter", "pitch_diameter", "contact_angle")


@attrs.frozen(kw_only=True)
class Bearing:
    """Fault orders, in multiples of shaft speed, for a turning inner ring.

    Wherever a bearing is asked for, anything that `Bearing.of` takes will do.
    """

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float
    name: str = attrs.field(default="", converter=str, eq=False)
    source: str = attrs.field(default="", eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        for key in ORDER_KEYS:
            object.__setattr__(self, key, positive(getattr(self, key), key))
        largest = max(self.bpfi, self.bsf)
        if not (self.ftf < 1 and self.ftf < self.bpfo <= self.bpfi and largest <= _LARGEST_ORDER):
            raise SettingError(
                f"Fault orders are multiples of shaft speed up to {_LARGEST_ORDER}, not Hz, with "
                "ftf < 1 and ftf < bpfo <= bpfi. Got "
                f"{', '.join(f'{key}={getattr(self, key):g}' for key in ORDER_KEYS)}."
            )

    def __str__(self) -> str:
        return self.name or ",".join(f"{key}={getattr(self, key):.4g}" for key in ORDER_KEYS)

    @property
    def fault_orders(self) -> dict[str, float]:
        """The order at which each fault strikes. A ball strikes both races: twice `bsf`."""
        return {
            "inner_race": self.bpfi,
            "outer_race": self.bpfo,
            "ball": 2 * self.bsf,
            "cage": self.ftf,
        }

    def fault_frequencies(self, rpm: float) -> dict[str, float]:
        """The rate in Hz at which each fault strikes at this shaft speed."""
        return {fault: order * float(rpm) / 60 for fault, order in self.fault_orders.items()}

    @classmethod
    def from_orders(
        cls, *, bpfo: float, bpfi: float, bsf: float, ftf: float, name: str = "", source: str = ""
    ) -> Bearing:
        """From a data sheet's orders. `bsf` is the ball's spin, half its defect order."""
        return cls(bpfo=bpfo, bpfi=bpfi, bsf=bsf, ftf=ftf, name=name, source=source)

    @classmethod
    def from_geometry(
        cls,
        *,
        elements: int,
        element_diameter: float,
        pitch_diameter: float,
        contact_angle: float = 0.0,
        name: str = "",
        source: str = "",
    ) -> Bearing:
        """From the elements in a row, two diameters in one unit, and the angle in degrees."""
        count = positive(elements, "elements")
        ratio = positive(element_diameter, "element_diameter")
        ratio /= positive(pitch_diameter, "pitch_diameter")
        angle = positive(contact_angle, "contact_angle", or_zero=True)
        if not count.is_integer() or count < 3 or angle > 90 or ratio > math.sin(math.pi / count):
            raise SettingError(
                f"No bearing has {elements} elements of diameter {element_diameter} on a pitch "
                f"diameter of {pitch_diameter} at {contact_angle} degrees. Give at least 3 "
                "elements, both diameters in one unit, and an angle from 0 to 90."
            )
        projected = ratio * math.cos(math.radians(angle))
        ftf = (1 - projected) / 2
        bsf = (1 - projected**2) / (2 * ratio)
        return cls(
            bpfo=count * ftf, bpfi=count * (1 - ftf), bsf=bsf, ftf=ftf, name=name, source=source
        )

    @classmethod
    def of(cls, bearing: BearingLike) -> Bearing:
        """The bearing that a name, a text or a mapping describes.

        - `"6205"`: a name in the built-in catalogue.
        - `"mine.csv:NU210"`: a name in your own catalogue file.
        - `"bpfo=3.245,bpfi=4.755,bsf=2.555,ftf=0.406"`, or a mapping: fault orders.
        - `"elements=9,element_diameter=7.94,pitch_diameter=39.04"`, or a mapping: geometry.
        """
        from cmsdk.catalogue import look_up

        if isinstance(bearing, Bearing):
            return bearing
        if isinstance(bearing, Mapping):
            return cls._from_mapping(bearing)
        # A table gives 6205.0 where a column of names has an empty cell.
        text = str(bearing).removesuffix(".0") if isinstance(bearing, float) else str(bearing)
        if "=" not in text:
            return look_up(text)
        pairs = (item.partition("=") for item in re.split(r"[,;]|\s(?=\w+=)", text) if item.strip())
        return cls._from_mapping({key: value.strip() for key, _, value in pairs})

    @classmethod
    def _from_mapping(cls, given: Mapping[str, Any]) -> Bearing:
        values = {str(key).strip().casefold(): value for key, value in given.items()}
        keys = values.keys() - {"name", "source"}
        if keys == set(ORDER_KEYS):
            return cls.from_orders(**values)
        if keys | {"contact_angle"} == set(GEOMETRY_KEYS):
            return cls.from_geometry(**values)
        raise SettingError(
            f"A bearing needs either {', '.join(ORDER_KEYS)}, or {', '.join(GEOMETRY_KEYS[:-1])} "
            f"and optionally contact_angle. Got {', '.join(sorted(keys)) or 'nothing'}."
        )
