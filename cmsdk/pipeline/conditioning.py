"""Bringing a signal to the speed, unit and rate that the extractors should see."""

from __future__ import annotations

import numpy as np

from cmsdk import dsp
from cmsdk.dsp.power import MAINS, PowerSpectrum
from cmsdk.errors import DataError, SettingError
from cmsdk.pipeline.hum import MAINS_TOLERANCE
from cmsdk.signal import Signal
from cmsdk.units import convert_unit, unit_kind

_SAME_RATE = 1e-3  # Clocks and rounded time stamps differ by this much.
_STEADY = 0.01  # Revolutions by which a steady shaft may stray from its mean speed.
_UNMARKED_TURNS = 4  # Before the first pulse and after the last, a few may be missing.


class NoPulsesError(DataError):
    """The tachometer is silent."""


def follow_tachometer(signal: Signal, tach: Signal, per_turn: int) -> tuple[Signal, Signal]:
    """The part whose speed was measured, at its mean speed; and that part order-tracked.

    The second is the first if the speed is steady.
    """
    pulses = _revolutions(tach, per_turn, signal.rpm)
    period = (pulses[-1] - pulses[0]) / (len(pulses) - 1)
    rpm, notes = 60 / period, [*signal.notes]
    if signal.rpm and not 0.6 < rpm / signal.rpm < 1.7:
        notes.append(
            f"The tachometer's {rpm:.0f} rpm was used and not {signal.rpm:.0f}. If it gives "
            "several pulses a revolution, say how many with tach_pulses= (--tach-pulses)."
        )
    reach = _UNMARKED_TURNS * np.diff(pulses)[[0, -1]]
    if pulses[0] > reach[0] or signal.duration - pulses[-1] > reach[1]:
        notes.append(
            f"The tachometer marks only {pulses[0]:.3g} to {pulses[-1]:.3g} s of "
            f"{signal.duration:.3g} s; the rest was left out."
        )
        first = int(pulses[0] * signal.fs)
        signal = signal.window(first, round(pulses[-1] * signal.fs))
        pulses = pulses - first / signal.fs
    signal = signal.replace(rpm=rpm, notes=notes)
    stray = np.abs(pulses - np.linspace(pulses[0], pulses[-1], len(pulses))).max()
    if stray < max(_STEADY * period, 1.5 / tach.fs):
        return signal, signal
    speeds = 60 / np.diff(pulses)
    notes.append(
        f"The speed varied from {speeds.min():.0f} to {speeds.max():.0f} rpm, so the signal "
        "was order-tracked; frequencies are those at the mean speed."
    )
    samples, fs = dsp.order_track(signal.samples, signal.fs, pulses)
    return signal, signal.replace(samples=samples, fs=fs, notes=notes)


def rough_rpm(tach: Signal, per_turn: int) -> float | None:
    """The speed in the first minute, if the tachometer shows it."""
    try:
        pulses = _revolutions(tach.window(0, min(round(60 * tach.fs), 2**22)), per_turn, None)
    except DataError:  # The window that holds these samples says what is wrong.
        return None
    return 60 / float(np.diff(pulses).mean())


def _revolutions(tach: Signal, per_turn: int, nominal_rpm: float | None) -> np.ndarray:
    if tach.problems:
        raise DataError(f"The tachometer cannot be trusted. {' '.join(tach.problems)}")
    pulses = dsp.pulse_times(tach.samples, tach.fs)
    if len(pulses) <= 2 * per_turn or _is_hum(tach, pulses, (nominal_rpm or 0) * per_turn / 60):
        raise NoPulsesError(
            "The tachometer shows no pulses: the machine is stopped, or the tachometer has failed."
        )
    return pulses[::per_turn]


def _is_hum(tach: Signal, pulses: np.ndarray, expected_rate: float) -> bool:
    """An open input picks up a sine at mains frequency, which would pass for 3,000 or 3,600 rpm."""
    rate = 1 / float(np.diff(pulses).mean())
    at_mains = any(abs(rate / mains - 1) < MAINS_TOLERANCE for mains in MAINS)
    if not at_mains or abs(rate - expected_rate) < 0.05 * rate:
        return False
    spectrum = PowerSpectrum.of(tach.samples, tach.fs)
    # A square wave has 81% of its power in its first line, and narrower pulses less.
    return bool(spectrum.power[spectrum.line(rate, 0.01)].sum() > 0.85 * spectrum.power.sum())


def volts_to_g(signal: Signal, sensitivity: float | None) -> Signal:
    """Apply a sensitivity in mV/g to a signal in volts. One with no unit is taken as volts."""
    if sensitivity is None or unit_kind(signal.unit) in {"acceleration", "velocity"}:
        return signal
    if signal.unit and unit_kind(signal.unit) is None:
        note = f"The sensitivity was not applied: the samples are in {signal.unit}, not in volts."
        return signal.replace(notes=(*signal.notes, note))
    millivolts = convert_unit(1, signal.unit or "V", "mV")
    return signal.replace(samples=signal.samples * (millivolts / sensitivity), unit="g")


def in_unit(signal: Signal, unit: str | None) -> Signal:
    """The signal in the unit of the training data, where both are known."""
    if unit is None or signal.unit in {None, unit}:
        return signal
    try:
        factor = convert_unit(1, str(signal.unit), unit)
    except SettingError as error:
        raise SettingError(f"The monitor works in {unit}, as it was trained. {error}") from None
    return signal.replace(samples=signal.samples * factor, unit=unit)


def require_rate(signal: Signal, fs: float | None) -> None:
    if fs and signal.fs < fs * (1 - _SAME_RATE):
        raise DataError(
            f"The signal has {signal.fs:g} samples a second, but the monitor was trained at "
            f"{fs:g}. Record at {fs:g} Hz or faster, or train again with slower recordings."
        )


def at_rate(signal: Signal, fs: float | None) -> Signal:
    if fs is None or abs(signal.fs / fs - 1) <= _SAME_RATE:
        return signal
    return signal.replace(samples=dsp.resample(signal.samples, signal.fs, fs), fs=fs)
