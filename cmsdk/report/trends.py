"""A point's history as panels: its verdicts, its envelope waterfall and its trends."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from cmsdk.bearing import Bearing
from cmsdk.plant.history import History
from cmsdk.plant.records import Alarm, Baseline, Waterfall
from cmsdk.report import style
from cmsdk.report.charts import Axis, Chart, Image, Key, Level, Line, Marker, Panel
from cmsdk.report.clock import Clock
from cmsdk.report.panels import bar_legend
from cmsdk.report.readings import Readings
from cmsdk.report.standing import Standing, alarm_finding
from cmsdk.verdicts import is_fault

_WATERFALL_ROWS = 128
# Times a spectrum's median. Noise stays near the first, so a sound bearing's waterfall is pale.
_FAINTEST, _LEAST_DARKEST = 1.6, 12.0
_SPEED_CHANGE = 1.05  # A steadier speed gets no chart.
_MOST_MARKED_ALARMS = 12


def history_panels(
    history: History, standing: Standing, bearing: Bearing | None, clock: Clock, detail: int
) -> list[Panel]:
    readings = standing.readings
    if readings is None:
        return []
    frame = Chart(
        x=Axis(span=(readings.times[0], readings.end)),
        markers=[_onset(alarm, clock) for alarm in standing.alarms[:_MOST_MARKED_ALARMS]],
        clock=clock.offsets,
        height=160,
    )
    bars = readings.bars(detail // 2)
    verdicts = attrs.evolve(frame, bars=bars, legend=bar_legend(bars), height=84)
    name = standing.point.name
    return [
        *_waterfall_panels(frame, history.waterfall(name), readings, bearing),
        Panel("Verdicts", chart=verdicts, wide=True),
        *_trend_panels(frame, readings, history.baselines(name)),
    ]


def _onset(alarm: Alarm, clock: Clock) -> Marker:
    if alarm.cleared_at:
        return Marker(alarm.first_seen.timestamp(), f"Alarm {alarm.id}", style.GREY, "dotted")
    colour = (style.UNUSABLE if alarm.kind == "sensor" else style.FAULT).colour
    label = f"{alarm_finding(alarm)} from {clock(alarm.first_seen)}"
    return Marker(alarm.first_seen.timestamp(), label, colour)


def _trend_panels(frame: Chart, readings: Readings, baselines: Sequence[Baseline]) -> list[Panel]:
    def panel(title: str, y: Axis, caption: str = "", **parts: Any) -> Panel:
        return Panel(title, caption, attrs.evolve(frame, y=y, **parts))

    panels = []
    scores = [
        Line(readings.times, values, style.family_colour(label), style.words(label))
        for label, values in readings.scores.items()
        if is_fault(label)
    ]
    if scores:
        legend = [Key(line.name, line.colour, "line") for line in scores]
        panels.append(panel("Fault scores", Axis("Score"), lines=scores, legend=legend))
    baseline = _nearest_baseline(baselines, readings)
    for name, values in readings.indicators.items():
        label, unit = style.indicator_label(name, readings.unit)
        levels = _limit(baseline, name)
        legend = [Key(level.label, level.colour, "dashed") for level in levels]
        lines = [Line(readings.times, values)]
        axis = Axis(label, unit)
        panels.append(
            panel(label, axis, lines=lines, levels=levels, legend=legend, offers_log=True)
        )
    speeds = readings.rpm[readings.rpm > 0]
    if len(speeds) and speeds.max() > _SPEED_CHANGE * speeds.min():
        panels.append(
            panel("Speed", Axis("Speed", "rpm"), lines=[Line(readings.times, readings.rpm)])
        )
    return panels


def _nearest_baseline(baselines: Sequence[Baseline], readings: Readings) -> Baseline | None:
    speeds = readings.rpm[readings.rpm > 0]
    speed = speeds[-1] if len(speeds) else 0
    alike = (baseline for baseline in baselines if baseline.unit == readings.unit)
    return min(alike, key=lambda baseline: abs((baseline.rpm or 0) - speed), default=None)


def _limit(baseline: Baseline | None, name: str) -> list[Level]:
    if baseline is None or name not in baseline.levels:
        return []
    at_speed = f" at {baseline.rpm:.0f} rpm" if baseline.rpm else ""
    return [Level(baseline.levels[name]["limit"], f"Baseline's limit{at_speed}", style.GREY)]


def _waterfall_panels(
    frame: Chart, waterfall: Waterfall, readings: Readings, bearing: Bearing | None
) -> list[Panel]:
    if not len(waterfall.times):
        return []
    reading = np.searchsorted(readings.times, waterfall.times)
    shaft_rates = readings.rpm[reading] / 60
    shown = shaft_rates > 0
    axis, tops, orders = Axis("Shaft order"), waterfall.tops, {}
    if shown.any():
        tops = tops[shown] / shaft_rates[shown]
        orders = bearing.fault_orders if bearing else {}
    else:
        axis, shown = Axis("Frequency", "Hz"), ~shown
    top = float(np.median(tops))
    ratios = _on_one_grid(waterfall.levels[shown], tops / top)
    darkest = float(np.fmax(np.fmax.reduce(ratios, axis=None), _LEAST_DARKEST))
    image = Image(
        ratios.T[::-1],
        waterfall.times[shown],
        readings.stops[reading[shown]],
        (_FAINTEST, darkest),
        "Times the noise floor",
        logarithmic=True,
    )
    levels = [
        Level(order, style.words(fault), style.family_colour(fault))
        for fault, order in orders.items()
        if order < top
    ]
    y = attrs.evolve(axis, span=(0, top))
    chart = attrs.evolve(frame, y=y, image=image, levels=levels, height=310)
    caption = "Envelope spectra over time, side by side. A fault draws evenly spaced stripes"
    caption += ", the first at its mark on the left." if levels else "."
    return [Panel("Envelope waterfall", caption, chart, wide=True)]


def _on_one_grid(levels: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """Each row over its median. A row covers the fraction `reaches` of the common grid."""
    steps = levels.shape[1]
    median = np.sort(levels, axis=1)[:, [steps // 2]]
    ratios = levels / np.where(median > 0, median, np.nan)
    grid = np.full((len(levels), _WATERFALL_ROWS), np.nan, np.float32)
    reaches = reaches.round(3).clip(min=0.001)
    order = np.argsort(reaches)
    for rows in np.split(order, np.flatnonzero(np.diff(reaches[order])) + 1):
        edges = np.arange(_WATERFALL_ROWS + 1) * (steps / _WATERFALL_ROWS / reaches[rows[0]])
        edges = np.rint(edges).astype(int)
        firsts = edges[:-1][edges[:-1] < steps]
        lasts = np.clip(edges[1 : len(firsts) + 1] - 1, firsts, steps - 1)
        # Groups are a step or two wide, and for those `reduceat` is several times slower.
        members = np.minimum(firsts + np.arange((lasts - firsts).max() + 1)[:, None], lasts)
        grid[rows, : len(firsts)] = ratios[rows][:, members].max(axis=1)
    return grid
