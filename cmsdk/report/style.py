"""The words, number formats and colours that every view shares."""

from __future__ import annotations

import math
import numbers
import zlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import attrs

from cmsdk.verdicts import BAD_DATA, HEALTHY, UNCERTAIN, is_fault

INK = "#26323f"
GREY = "#6b7683"
# Light to dark, so that a heat map reads the same in grey.
HEAT = ("#fffff4", "#c7e9b4", "#41b6c4", "#225ea8", "#081d58")

# After Okabe and Ito's palette for colour-blind readers, darkened to be legible as text.
_FAMILY_COLOURS = {
    "outer_race": "#c44e00",
    "inner_race": "#0072b2",
    "ball": "#008060",
    "cage": "#b0558c",
    "shaft": GREY,
    "ignored": "#8c7a4f",
    "unexplained": "#6a3d9a",
}
_OTHER_COLOURS = ("#6a3d9a", "#9c6b00", "#2a8fc4", "#7d2e46")


@attrs.frozen
class Tone:
    """How a kind of verdict looks. The symbol and the bar's height repeat what the colour says."""

    name: str
    symbol: str
    colour: str
    urgency: int
    bar_height: float


FAULT = Tone("fault", "!", "#b3261e", 3, 1.0)
UNUSABLE = Tone("unusable", "\N{MULTIPLICATION SIGN}", "#59636e", 2, 0.75)
DOUBT = Tone("doubt", "?", "#d99400", 1, 0.5)
SOUND = Tone("sound", "✓", "#0b7a8c", 0, 0.25)
IDLE = Tone("idle", "\N{EN DASH}", "#a9b2bc", -1, 0.12)
TONES = (FAULT, UNUSABLE, DOUBT, SOUND, IDLE)

# Stands in for the verdict on a machine at rest, and equals no label of a user's.
STOPPED = object()

_HEADLINES = {
    "inner_race": "Inner race fault",
    "outer_race": "Outer race fault",
    "ball": "Ball or roller fault",
    "cage": "Cage fault",
    HEALTHY: "No bearing fault found",
    UNCERTAIN: "Uncertain",
    BAD_DATA: "Bad data",
}
_CAVEATS = {
    UNCERTAIN: "The bearing is neither cleared nor shown to be faulty.",
    BAD_DATA: "The measurement is unusable, so the bearing was not judged.",
}

# Name -> (label, unit). None stands for the signal's own unit.
_INDICATORS: dict[str, tuple[str, str | None]] = {
    "rms": ("RMS", None),
    "peak": ("Peak", None),
    "crest_factor": ("Crest factor", ""),
    "kurtosis": ("Kurtosis", ""),
    "velocity_rms": ("Velocity RMS", "mm/s"),
    "iso_zone": ("ISO 20816-3 zone", ""),
    **{f"level_{n}x": (f"Level at {n}\N{MULTIPLICATION SIGN}", None) for n in (1, 2, 3)},
}


def tone(verdict: Any) -> Tone:
    if verdict is STOPPED:
        return IDLE
    if is_fault(verdict):
        return FAULT
    return {BAD_DATA: UNUSABLE, UNCERTAIN: DOUBT}.get(verdict, SOUND)


def words(label: Any) -> str:
    """One of our labels in plain words. A user's own label stays as it was written."""
    text = "Stopped" if label is STOPPED else str(label)
    if text in _HEADLINES or text in _FAMILY_COLOURS:
        return text.replace("_", " ").capitalize()
    return text


def headline(verdict: Any) -> str:
    return _HEADLINES.get(verdict, str(verdict))


def caveat(verdict: Any) -> str:
    """What a verdict must not be taken for."""
    return _CAVEATS.get(verdict, "")


def family_colour(family: Any) -> str:
    """The same colour for a family of lines in every chart."""
    spare = zlib.crc32(ascii(family).encode()) % len(_OTHER_COLOURS)
    return _FAMILY_COLOURS.get(family, _OTHER_COLOURS[spare])


def number(value: Any) -> str:
    """Three significant digits, or all whole ones. Anything but a number passes as text."""
    if isinstance(value, numbers.Integral) or not isinstance(value, numbers.Real):
        return str(value)
    size = abs(float(value))
    if not math.isfinite(size):
        return "n/a" if math.isnan(size) else str(value)
    return f"{value:.0f}" if 999.5 <= size < 1e7 else f"{value:.3g}"


def confidence(verdict: Any, value: float) -> str:
    """A percentage that is never rounded up to certainty; nothing where nothing is claimed."""
    if verdict in (UNCERTAIN, BAD_DATA):
        return ""
    return "over 99%" if value > 0.99 else f"{value:.0%}"


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S %Z}".strip()


def unit_text(unit: str | None) -> str:
    return (unit or "").replace("/s2", "/s²")


def indicator_label(name: str, signal_unit: str | None) -> tuple[str, str]:
    """An indicator's label and unit."""
    label, unit = _INDICATORS.get(name, (name.replace("_", " "), ""))
    return label, unit_text(signal_unit) if unit is None else unit


def indicator_rows(
    indicators: Mapping[str, float | str], signal_unit: str | None
) -> list[tuple[str, str]]:
    """Each indicator's label, and its value with the unit."""
    labelled = ((*indicator_label(name, signal_unit), value) for name, value in indicators.items())
    return [(label, f"{number(value)} {unit}".strip()) for label, unit, value in labelled]
