"""What the Bearing Data Center says about each of its 161 files."""

import csv
import functools
from pathlib import Path

import attrs

_NOMINAL_RPM = (1797, 1772, 1750, 1730)  # By load in hp.
# Files whose variables carry another number than the file does.
_VARIABLE_NUMBERS = {174: 173} | dict(
    zip(range(3001, 3009), (56, 57, 58, 59, 48, 49, 50, 51), strict=True)
)


@attrs.frozen(kw_only=True)
class Record:
    """One published file.

    Attributes:
        end: Where the faulty bearing is: "drive", "fan", or None for a healthy motor.
        diameter: Of the fault, in inches.
        clock: Where an outer race's fault is; 6 is in the load zone.
        load: In hp.
        samples: The published length, where it is known.
    """

    number: int
    fs: int
    end: str | None
    label: str
    diameter: float | None
    clock: int | None
    load: int
    samples: int | None

    @property
    def nominal_rpm(self) -> int:
        return _NOMINAL_RPM[self.load]

    @property
    def prefix(self) -> str:
        """How the names of its variables start."""
        return f"X{_VARIABLE_NUMBERS.get(self.number, self.number):03}"


@functools.cache
def records() -> dict[int, Record]:
    """Every file, by number."""
    lines = Path(__file__).with_name("files.csv").read_text(encoding="utf-8").splitlines()
    return {
        int(row["number"]): Record(
            number=int(row["number"]),
            fs=int(row["fs"]),
            end=row["end"] or None,
            label=row["label"],
            diameter=float(row["diameter"]) if row["diameter"] else None,
            clock=int(row["clock"]) if row["clock"] else None,
            load=int(row["load"]),
            samples=int(row["samples"]) if row["samples"] else None,
        )
        for row in csv.DictReader(lines)
    }
