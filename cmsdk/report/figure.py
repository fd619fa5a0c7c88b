"""A diagnosis as a matplotlib figure."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cmsdk.diagnosis import Diagnosis
from cmsdk.evidence import Table
from cmsdk.report import style
from cmsdk.report.charts import Chart, Image, Marker, Panel
from cmsdk.report.decimation import extreme_indices, slot_starts
from cmsdk.report.panels import diagnosis_panels

_WIDTH = 10  # inches
_TEXT_LINE = 0.17  # inches
_COLUMNS = 135  # characters across the figure
_LEGEND_WIDTH = 150  # characters across a chart
_KEY_WIDTH = 7  # characters
_MOST_POINTS = 2**17
_MOST_IMAGE_COLUMNS = 512
_MOST_TABLE_ROWS = 12
_SETTINGS: Any = {
    "text.parse_math": False,  # A dollar sign in a user's label is a dollar sign.
    "text.usetex": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "agg.path.chunksize": 2000,
}
_KEY_STYLES: dict[str, dict[str, Any]] = {
    "line": {},
    "dotted": {"linestyle": ":"},
    "dashed": {"linestyle": "--"},
    "peak": {"linestyle": "", "marker": "o", "markersize": 5},
    "sideband": {"linestyle": "", "marker": "v", "markersize": 5, "fillstyle": "none"},
    "bar": {"linestyle": "", "marker": "s", "markersize": 8},
}


class ReportFigure(Figure):
    """A figure that pyplot does not hold, so that a loop over diagnoses piles none up."""

    def show(self, warn: bool = True) -> None:
        """Open the figure in a window."""
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda **_: self)  # type: ignore[arg-type]
        pyplot.show()

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def plot_diagnosis(diagnosis: Diagnosis) -> ReportFigure:
    """The verdict and its reasons over the evidence, the waveform and the spectrum."""
    unit = diagnosis.signal.unit if diagnosis.signal is not None else None
    indicators = style.indicator_rows(diagnosis.indicators, unit)
    where = ", ".join(part for part in (diagnosis.source, diagnosis.channel) if part)
    summary = [where, diagnosis.explanation, "; ".join(" ".join(row) for row in indicators)]
    title = style.headline(diagnosis.verdict)
    if confidence := style.confidence(diagnosis.verdict, diagnosis.confidence):
        title += f" (confidence {confidence})"
    return plot_panels([Panel(title, "\n".join(summary)), *diagnosis_panels(diagnosis)])


def plot_panels(panels: Sequence[Panel]) -> ReportFigure:
    """The panels one under another, each as tall as its content."""
    texts = [_text_lines(panel) for panel in panels]
    text_heights = [
        0.4 + _TEXT_LINE * (len(lines) + _further_legend_rows(panel))
        for panel, lines in zip(panels, texts, strict=True)
    ]
    chart_heights = [0.4 + panel.chart.height / 125 if panel.chart else 0 for panel in panels]
    total = sum(text_heights) + sum(chart_heights) + 0.15
    with matplotlib.rc_context(_SETTINGS):
        figure = ReportFigure(figsize=(_WIDTH, total))
        top = total - 0.15
        for panel, lines, text, chart in zip(
            panels, texts, text_heights, chart_heights, strict=True
        ):
            figure.text(0.02, top / total, panel.title, size=12, weight="bold", va="top")
            font = {"family": "monospace", "size": 8} if panel.table else {}
            figure.text(0.02, (top - 0.25) / total, "\n".join(lines), font, va="top")
            top -= text + chart
            if panel.chart:
                axes = figure.add_axes((0.09, (top + 0.58) / total, 0.86, (chart - 0.68) / total))
                _draw_chart(axes, panel.chart)
    return figure


def _text_lines(panel: Panel) -> list[str]:
    lines = [line for part in panel.caption.splitlines() for line in textwrap.wrap(part, _COLUMNS)]
    return lines + (_table_lines(panel.table) if panel.table else [])


def _legend_columns(chart: Chart) -> int:
    """As many as fit across the chart."""
    widths = [len(key.label) + _KEY_WIDTH for key in chart.legend]
    if sum(widths) <= _LEGEND_WIDTH:
        return len(widths)
    return max(1, _LEGEND_WIDTH // max(widths))


def _further_legend_rows(panel: Panel) -> int:
    """Beyond the first, for which every chart has room."""
    if not panel.chart or not panel.chart.legend:
        return 0
    return (len(panel.chart.legend) - 1) // _legend_columns(panel.chart)


def _table_lines(table: Table) -> list[str]:
    rows = [table.columns, *table.rows[:_MOST_TABLE_ROWS]]
    cells = [[style.number(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=False)]
    lines = [
        line
        for row in cells
        for line in textwrap.wrap("  ".join(map(str.ljust, row, widths)), _COLUMNS)
    ]
    left_out = len(table.rows) - _MOST_TABLE_ROWS
    return lines + [f"and {left_out} more rows"] * (left_out > 0)


def _draw_chart(axes: Axes, chart: Chart) -> None:
    axes.set(xlabel=chart.x.title, ylabel=textwrap.fill(chart.y.title, 26), label=chart.y.label)
    for line in chart.lines:
        kept = extreme_indices(line.y, _MOST_POINTS)
        axes.plot(line.x[kept], line.y[kept], color=line.colour, linewidth=0.6)
    for level in chart.levels:
        axes.axhline(level.y, color=level.colour, linestyle="--", linewidth=0.9)
    for bar in chart.bars:
        axes.axvspan(bar.start, bar.stop, ymax=bar.height, color=bar.colour)
    if chart.bars:
        axes.set_yticks([])
    if chart.image:
        _draw_image(axes, chart.image)
    axes.set_xlim(chart.view or chart.x.span)
    if chart.offers_log and not any((line.y < 0).any() for line in chart.lines):
        axes.set_ylim(0, axes.get_ylim()[1] * 1.15)
    _draw_markers(axes, chart.markers)
    if chart.legend:
        keys = [Line2D([], [], color=key.colour, **_KEY_STYLES[key.shape]) for key in chart.legend]
        labels = [key.label for key in chart.legend]
        axes.legend(
            keys,
            labels,
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=_legend_columns(chart),
            frameon=False,
            fontsize=7,
            borderaxespad=0,
            columnspacing=1,
        )


def _draw_markers(axes: Axes, markers: Sequence[Marker]) -> None:
    first, last = axes.get_xlim()
    taken: list[tuple[float, float]] = []
    for marker in sorted(markers, key=lambda marker: marker.shape != "line"):
        if marker.peak is not None:
            shape = _KEY_STYLES["sideband" if marker.shape == "sideband" else "peak"]
            axes.plot(marker.x, marker.peak, color=marker.colour, **shape)
        if marker.shape == "sideband":
            continue
        dashes = _KEY_STYLES["dotted" if marker.shape == "dotted" else "line"]
        axes.axvline(marker.x, ymax=0.9, color=marker.colour, lw=0.8, alpha=0.6, zorder=1, **dashes)
        place, half = (marker.x - first) / (last - first), 0.004 * (len(marker.label) + 1)
        if all(abs(place - other) > half + other_half for other, other_half in taken):
            taken.append((place, half))
            axes.annotate(
                marker.label,
                (marker.x, 0.92),
                xycoords=axes.get_xaxis_transform(),
                ha="center",
                color=marker.colour if marker.shape == "line" else style.GREY,
                size=8,
            )


def _draw_image(axes: Axes, image: Image) -> None:
    firsts = slot_starts(image.starts, _MOST_IMAGE_COLUMNS)
    mesh = axes.pcolormesh(
        np.append(image.starts[firsts], image.stops[-1]),
        np.arange(len(image.values) + 1),
        np.fmax.reduceat(image.values, firsts, axis=1),
        cmap=LinearSegmentedColormap.from_list("heat", style.HEAT),
        rasterized=True,
    )
    labelled = np.arange(0, len(image.row_labels), len(image.row_labels) // 13 + 1)
    axes.set_yticks(labelled + 0.5, [image.row_labels[row] for row in labelled.tolist()])
    axes.invert_yaxis()
    axes.figure.colorbar(mesh, ax=axes, label=image.label, fraction=0.04, pad=0.015)
