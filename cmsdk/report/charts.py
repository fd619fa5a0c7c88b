"""What to draw, described once for both matplotlib and the pages' script."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import attrs
import numpy as np

from cmsdk.evidence import Table
from cmsdk.report.style import INK


@attrs.frozen
class Axis:
    """`span` is the whole extent; a y axis without one fits the lines in view."""

    label: str = ""
    unit: str = ""
    span: tuple[float, float] | None = None

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


@attrs.frozen(eq=False)
class Line:
    """Values over rising x. NaN leaves a gap."""

    x: np.ndarray
    y: np.ndarray
    colour: str = INK
    name: str = ""


@attrs.frozen
class Marker:
    """A place on the x axis. `peak` is the level of the line that was found there."""

    x: float
    label: str
    colour: str
    shape: Literal["line", "dotted", "minor", "sideband"] = "line"
    peak: float | None = None


@attrs.frozen
class Level:
    """A labelled place on the y axis."""

    y: float
    label: str
    colour: str


@attrs.frozen
class Bar:
    """A stretch of the x axis, filled to a fraction of the chart's height."""

    start: float
    stop: float
    height: float
    colour: str
    label: str


@attrs.frozen(eq=False)
class Image:
    """Rows from top to bottom. Each column covers x from its start to its stop."""

    values: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    span: tuple[float, float]
    label: str
    row_labels: Sequence[str] = ()
    logarithmic: bool = False


@attrs.frozen
class Key:
    """One entry of a legend."""

    label: str
    colour: str
    shape: Literal["line", "dotted", "dashed", "sideband", "peak", "bar"]


@attrs.frozen(eq=False, kw_only=True)
class Chart:
    """One plot.

    Attributes:
        view: The part of the x axis to show first.
        shaft_rate: In Hz, to read frequencies as orders.
        clock: `Clock.offsets`, if x is seconds since 1970. Such charts zoom together.
        height: In CSS pixels.
    """

    x: Axis
    y: Axis = Axis()
    view: tuple[float, float] | None = None
    lines: Sequence[Line] = ()
    markers: Sequence[Marker] = ()
    levels: Sequence[Level] = ()
    bars: Sequence[Bar] = ()
    image: Image | None = None
    legend: Sequence[Key] = ()
    shaft_rate: float | None = None
    offers_log: bool = False
    clock: Sequence[tuple[int, float]] | None = None
    height: int = 230


@attrs.frozen(eq=False)
class Panel:
    """A heading and a caption over a chart, a table or neither. `leading` shows the verdict."""

    title: str
    caption: str = ""
    chart: Chart | None = None
    table: Table | None = None
    wide: bool = False
    leading: bool = False
