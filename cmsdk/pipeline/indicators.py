"""Condition indicators: overall levels, shaft orders, velocity and the ISO 20816-3 zone."""

import bisect
import math

import attrs
import numpy as np

from cmsdk.dsp.power import PowerSpectrum
from cmsdk.errors import SettingError
from cmsdk.evidence import Mark, Spectrum
from cmsdk.plugin_types import Examination
from cmsdk.signal import Signal
from cmsdk.units import convert_unit, unit_kind

# Velocity RMS in mm/s at the boundaries A/B, B/C and C/D.
ZONE_LIMITS = {
    "group1-rigid": (2.3, 4.5, 7.1),
    "group1-flexible": (3.5, 7.1, 11.0),
    "group2-rigid": (1.4, 2.8, 4.5),
    "group2-flexible": (2.3, 4.5, 7.1),
}
_ORDERS = (1, 2, 3)
_SPEED_TOLERANCE = 0.05
_VELOCITY_TOP = 1000.0


def as_machine_class(value: str | None) -> str | None:
    if value is None:
        return None
    letters = "".join(filter(str.isalnum, str(value).casefold()))
    for name in ZONE_LIMITS:
        if letters == name.replace("-", ""):
            return name
    raise SettingError(f"machine_class must be one of {', '.join(ZONE_LIMITS)}, not {value!r}.")


def measure(
    signal: Signal, measured: Signal, spectrum: PowerSpectrum | None, machine_class: str | None
) -> Examination:
    """The indicators of a signal that passed the quality check. All levels but `peak` are RMS.

    The overall levels are those of `measured`, since order tracking drops the top of the band.
    """
    spectrum = spectrum or PowerSpectrum.of(signal.samples, signal.fs)
    centred = measured.samples - measured.samples.mean()
    peak = float(max(centred.max(), -centred.min()))
    squares = np.square(centred, out=centred)
    mean_square = float(squares.mean())
    indicators: dict[str, float | str] = {
        "rms": math.sqrt(mean_square),
        "peak": peak,
        "crest_factor": peak / math.sqrt(mean_square),
        "kurtosis": float(np.einsum("i,i", squares, squares)) / len(squares) / mean_square**2,
    }
    indicators |= _shaft_levels(spectrum, (signal.rpm or 0) / 60)
    velocity = _velocity(signal, spectrum, machine_class)
    return attrs.evolve(velocity, indicators=indicators | dict(velocity.indicators))


def _shaft_levels(spectrum: PowerSpectrum, shaft: float) -> dict[str, float]:
    """One speed for all orders, so that a fault's line near 3x is not taken for the shaft's."""
    nominal = shaft / spectrum.step  # In bins.
    reach = _SPEED_TOLERANCE * nominal
    orders = np.array([k for k in _ORDERS if k * (nominal + reach) < len(spectrum.power) - 1])
    if nominal <= 3 or not len(orders):
        return {}
    speeds = np.arange(nominal - reach, nominal + reach, 1 / orders[-1])
    bins = np.rint(np.outer(speeds, orders)).astype(int)
    best = bins[spectrum.power[bins].sum(axis=1).argmax()] * spectrum.step
    return {
        f"level_{order}x": math.sqrt(spectrum.power[spectrum.line(centre, 0.003)].sum())
        for order, centre in zip(orders, best, strict=True)
    }


def _velocity(signal: Signal, spectrum: PowerSpectrum, machine_class: str | None) -> Examination:
    shaft = (signal.rpm or math.inf) / 60
    # The band starts at 10 Hz, or 2 Hz below 600 rpm, and never cuts the shaft's own line.
    bottom = 2.0 if shaft < 10 else min(10.0, shaft - 2 * spectrum.step)
    top = min(_VELOCITY_TOP, signal.fs / 2)
    kind = unit_kind(signal.unit)
    if kind not in {"acceleration", "velocity"} or not 2 * spectrum.step <= bottom < top:
        lacking = "a longer recording" if kind in {"acceleration", "velocity"} else "the unit"
        note = f"No ISO zone is given: velocity needs {lacking} (for volts, the sensitivity)."
        return Examination({}, notes=[note] if machine_class else [])

    band = spectrum.bins(bottom, top)
    frequencies = np.arange(band.start, band.start + len(spectrum.power[band])) * spectrum.step
    to_velocity: float | np.ndarray
    if kind == "velocity":
        to_velocity = convert_unit(1, str(signal.unit), "mm/s")
    else:
        to_velocity = convert_unit(1, str(signal.unit), "mm/s2") / (2 * np.pi * frequencies)
    power = spectrum.power[band] * to_velocity**2
    rms = math.sqrt(power.sum())
    indicators: dict[str, float | str] = {"velocity_rms": rms}
    notes = []
    if machine_class and top < _VELOCITY_TOP:
        notes.append("No ISO zone is given: it needs a sample rate of at least 2,000 Hz.")
    elif machine_class:
        indicators["iso_zone"] = "ABCD"[bisect.bisect(ZONE_LIMITS[machine_class], rms)]
    evidence = Spectrum(
        title="Velocity spectrum",
        caption=f"{rms:.3g} mm/s RMS from {bottom:.3g} to {top:.0f} Hz.",
        kind="velocity",
        frequencies=frequencies,
        levels=np.sqrt(1.5 * power),  # A Hann window spreads a line's power over 1.5 bins.
        level_label="mm/s RMS",
        marks=[Mark(k * shaft, f"{k}x", "shaft") for k in _ORDERS if k * shaft < top],
    )
    return Examination({}, evidence=[evidence], notes=notes, indicators=indicators)
