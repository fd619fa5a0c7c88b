"""A diagnosis as a list of panels: its evidence, its windows, its waveform and its spectrum."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import attrs
import numpy as np

from cmsdk.diagnosis import Diagnosis
from cmsdk.evidence import Evidence, Heatmap, Mark, Spectrum, Table
from cmsdk.report import style
from cmsdk.report.charts import Axis, Bar, Chart, Image, Key, Level, Line, Marker, Panel
from cmsdk.signal import Signal

_ABSURD = 1e30  # Only a damaged file holds such a sample, and no axis can.
_BYSTANDERS = ("shaft", "ignored")  # Families of lines that say nothing against the bearing.


def diagnosis_panels(diagnosis: Diagnosis) -> list[Panel]:
    """The evidence behind the verdict comes first."""
    shaft_rate = diagnosis.rpm / 60 if diagnosis.rpm else None
    evidence = [_evidence_panel(item, shaft_rate) for item in diagnosis.evidence]
    count = _leading_count(diagnosis.evidence)
    panels = [attrs.evolve(panel, leading=True, wide=count == 1) for panel in evidence[:count]]
    if diagnosis.windows:
        panels.append(_windows_panel(diagnosis))
    if diagnosis.signal is not None:
        panels += _signal_panels(diagnosis.signal, shaft_rate, part=bool(diagnosis.windows))
    return panels + sorted(evidence[count:], key=lambda panel: panel.chart is None)


def _leading_count(evidence: Sequence[Evidence]) -> int:
    """The first item leads, and tables that follow a first table lead with it."""
    if evidence and isinstance(evidence[0], Spectrum) and evidence[0].kind == "velocity":
        return 0  # It goes with the indicators, and no verdict rests on it.
    return max(1, len(list(itertools.takewhile(lambda item: isinstance(item, Table), evidence))))


def _evidence_panel(item: Evidence, shaft_rate: float | None) -> Panel:
    if isinstance(item, Spectrum) and len(item.frequencies) > 1:
        return Panel(item.title, _with_band(item), _spectrum_chart(item, shaft_rate))
    if isinstance(item, Heatmap) and np.isfinite(item.values).any():
        return Panel(item.title, item.caption, _heatmap_chart(item, shaft_rate))
    if isinstance(item, Table) and len(item.rows):
        return Panel(item.title, item.caption, table=item)
    return Panel(item.title, item.caption)


def verdict_bars(stretches: Iterable[tuple[float, float, Any]]) -> list[Bar]:
    """One bar for each unbroken run of a verdict. The urgent come last, to be drawn on top."""
    runs: list[list[Any]] = []
    for start, stop, verdict in stretches:
        if runs and runs[-1][2] == verdict and start <= runs[-1][1]:
            runs[-1][1] = stop
        else:
            runs.append([start, stop, verdict])
    tones = {verdict: style.tone(verdict) for verdict in {run[2] for run in runs}}
    return [
        Bar(start, stop, tones[verdict].bar_height, tones[verdict].colour, style.words(verdict))
        for start, stop, verdict in sorted(runs, key=lambda run: tones[run[2]].urgency)
    ]


def bar_legend(bars: Sequence[Bar]) -> list[Key]:
    return list(dict.fromkeys(Key(bar.label, bar.colour, "bar") for bar in bars))


def _with_band(spectrum: Spectrum) -> str:
    if spectrum.band is None:
        return spectrum.caption
    low, high = (f"{edge:.0f}" for edge in spectrum.band)
    if high in f"{spectrum.title} {spectrum.caption}".replace(",", ""):
        return spectrum.caption
    return f"{spectrum.caption} Band: {low} to {high} Hz.".strip()


def _spectrum_chart(spectrum: Spectrum, shaft_rate: float | None) -> Chart:
    line = Line(np.asarray(spectrum.frequencies, float), np.asarray(spectrum.levels, float))
    first, last = float(line.x[0]), float(line.x[-1])
    marks = [mark for mark in spectrum.marks if first <= mark.frequency <= last]
    reach = 1.12 * max(
        (mark.frequency for mark in marks if mark.family not in _BYSTANDERS), default=last
    )
    levels = []
    if spectrum.threshold is not None and np.isfinite(spectrum.threshold):
        levels.append(Level(spectrum.threshold, "Threshold", style.GREY))
    return Chart(
        x=Axis("Frequency", "Hz", (first, last)),
        y=Axis(spectrum.level_label),
        view=(first, reach) if spectrum.kind == "envelope" and first < reach < last else None,
        lines=[line],
        markers=[_marker(mark, line) for mark in marks],
        levels=levels,
        legend=[
            *dict.fromkeys(map(_mark_key, sorted(marks, key=_prominence))),
            *(Key(level.label, level.colour, "dashed") for level in levels),
        ],
        shaft_rate=shaft_rate,
        offers_log=True,
    )


def _prominence(mark: Mark) -> tuple[bool, bool]:
    return not mark.found, mark.family in _BYSTANDERS


def _marker(mark: Mark, line: Line) -> Marker:
    colour = style.family_colour(mark.family)
    if not mark.found:
        return Marker(
            mark.frequency, mark.label if mark.kind == "harmonic" else "", colour, "dotted"
        )
    after = int(np.searchsorted(line.x, mark.frequency))
    peak = float(np.fmax.reduce(line.y[max(after - 1, 0) : after + 1]))
    marker = Marker(mark.frequency, mark.label, colour, peak=peak if np.isfinite(peak) else None)
    if mark.kind == "sideband":
        return attrs.evolve(marker, shape="sideband")
    return attrs.evolve(marker, shape="minor") if mark.family in _BYSTANDERS else marker


def _mark_key(mark: Mark) -> Key:
    name, colour = style.words(mark.family), style.family_colour(mark.family)
    if not mark.found:
        return Key(f"{name}: searched here", colour, "dotted")
    if mark.kind == "sideband":
        return Key(f"{name} sideband", colour, "sideband")
    return Key(f"{name} line", colour, "peak")


def _heatmap_chart(heatmap: Heatmap, shaft_rate: float | None) -> Chart:
    values = np.asarray(heatmap.values, float)
    finite = values[np.isfinite(values)]
    edges = np.linspace(*heatmap.frequency_range, values.shape[1] + 1)
    span = (float(finite.min()), float(finite.max()))
    labels = [str(label) for label in heatmap.row_labels]
    return Chart(
        x=Axis("Frequency", "Hz", heatmap.frequency_range),
        y=Axis(heatmap.row_title, span=(0, len(values))),
        image=Image(values, edges[:-1], edges[1:], span, heatmap.value_label, labels),
        shaft_rate=shaft_rate,
    )


def _windows_panel(diagnosis: Diagnosis) -> Panel:
    windows = diagnosis.windows
    bars = verdict_bars((window.start, window.end, window.verdict) for window in windows)
    counts = ", ".join(
        f"{label}: {len(list(group))}"
        for label, group in itertools.groupby(sorted(style.words(w.verdict) for w in windows))
    )
    chart = Chart(
        x=Axis("Time", "s", (windows[0].start, windows[-1].end)),
        bars=bars,
        legend=bar_legend(bars),
        height=90,
    )
    caption = f"Each of {len(windows)} windows was judged alone. {counts}."
    return Panel("Verdict through the recording", caption, chart, wide=True)


def _signal_panels(signal: Signal, shaft_rate: float | None, *, part: bool) -> list[Panel]:
    samples = np.where(np.abs(signal.samples) < _ABSURD, signal.samples, np.nan)
    missing = len(samples) - int(np.isfinite(samples).sum())
    if len(samples) - missing < 2:
        return [Panel("Waveform", "There are too few valid samples to draw.")]
    unit = style.unit_text(signal.unit) or "unit not given"
    caption = f"{style.number(signal.duration)} s at {signal.fs:,.0f} samples a second"
    caption += ", from the most telling window." if part else "."
    if missing:
        caption += f" Missing samples: {missing:,}."
    waveform = Chart(
        x=Axis("Time", "s", (0, signal.duration)),
        y=Axis("Amplitude", unit),
        lines=[Line(np.arange(len(samples)) / signal.fs, samples)],
        markers=[Marker(gap / signal.fs, "gap", style.FAULT.colour) for gap in signal.gaps],
    )
    if missing:  # Their spectrum would show the holes, not the machine.
        return [Panel("Waveform", caption, waveform, wide=True)]
    spectrum = Chart(
        x=Axis("Frequency", "Hz", (0, signal.fs / 2)),
        y=Axis("Peak amplitude", unit),
        lines=[_amplitude_spectrum(signal)],
        shaft_rate=shaft_rate,
        offers_log=True,
    )
    resolution = f"Hann window, lines {style.number(1 / signal.duration)} Hz apart."
    return [Panel("Waveform", caption, waveform), Panel("Spectrum", resolution, spectrum)]


def _amplitude_spectrum(signal: Signal) -> Line:
    window = np.hanning(len(signal) + 1)[:-1]
    transform = np.fft.rfft((signal.samples - signal.samples.mean()) * window)
    levels = np.abs(transform) * (2 / window.sum())
    return Line(np.fft.rfftfreq(len(signal), 1 / signal.fs), levels)
