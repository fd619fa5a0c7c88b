"""What shows a verdict. Plugins offer these; reports draw them and know no plugin."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

import attrs
import numpy as np


@attrs.frozen(eq=False, kw_only=True)
class Evidence:
    """Base class of all evidence.

    Attributes:
        title: A short heading.
        caption: What to look at, in a sentence or two.
        supports: The label that this speaks for. A diagnosis lists the verdict's evidence first.
    """

    title: str
    caption: str = ""
    supports: str | None = None


@attrs.frozen
class Mark:
    """A line to point out in a spectrum, at `frequency` Hz.

    Marks of one `family` (a fault, "shaft", "ignored") share a colour. `found` tells a line that
    stands out from a place where one was only looked for.
    """

    frequency: float
    label: str
    family: str
    kind: Literal["harmonic", "sideband"] = "harmonic"
    found: bool = True


@attrs.frozen(eq=False, kw_only=True)
class Spectrum(Evidence):
    """Levels over frequency in Hz. `band` is the band that an envelope was taken from."""

    frequencies: np.ndarray = attrs.field(repr=False)
    levels: np.ndarray = attrs.field(repr=False)
    level_label: str
    kind: Literal["envelope", "velocity", "other"] = "other"
    band: tuple[float, float] | None = None
    threshold: float | None = None
    marks: Sequence[Mark] = attrs.field(default=(), repr=False)


@attrs.frozen(eq=False, kw_only=True)
class Heatmap(Evidence):
    """Values in labelled rows, over equal steps of frequency in Hz, such as a kurtogram."""

    values: np.ndarray = attrs.field(repr=False)
    frequency_range: tuple[float, float]
    row_labels: Sequence[str] = attrs.field(repr=False)
    row_title: str
    value_label: str


@attrs.frozen(eq=False, kw_only=True)
class Table(Evidence):
    """Rows of text and numbers, such as the rules that fired."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str | float]] = attrs.field(repr=False)


# Evidence that is costly and only drawn can be offered as a function, called when first read.
Offer = Evidence | Callable[[], Evidence]
