"""Bringing a signal to the speed, unit and rate that the extractors should see."""

from __future__ import annotations

import numpy as np

from cmsdk import dsp
from cmsdk.errors import DataError, SettingError
from cmsdk.signal import Signal
from cmsdk.units import convert_unit, unit_kind

_SAME_RATE = 1e-3  # Clocks and rounded time stamps differ by this much.
_STEADY = 0.01  # Revolutions by which a steady shaft may stray from its mean speed.


class NoPulsesError(DataError):
    """The tachometer is silent."""


def follow_tachometer(signal: Signal, tach: Signal) -> Signal:
    """The signal at the measured mean speed, order-tracked if the speed varies."""
    if tach.problems:
        raise DataError(f"The tachometer cannot be trusted. {' '.join(tach.problems)}")
    pulses = dsp.pulse_times(tach.samples, tach.fs)
    if not len(pulses):
        raise NoPulsesError(
            "The tachometer shows no pulses: the machine is stopped, or the tachometer has failed."
        )
    period = (pulses[-1] - pulses[0]) / (len(pulses) - 1)
    stray = np.abs(pulses - np.linspace(pulses[0], pulses[-1], len(pulses))).max()
    if stray < max(_STEADY * period, 1.5 / tach.fs):
        return signal.replace(rpm=60 / period)
    speeds = 60 / np.diff(pulses)
    samples, fs = dsp.order_track(signal.samples, signal.fs, pulses)
    return signal.replace(
        samples=samples,
        fs=fs,
        rpm=60 / period,
        notes=(
            *signal.notes,
            f"The speed varied from {speeds.min():.0f} to {speeds.max():.0f} rpm, so the signal "
            "was order-tracked; frequencies are those at the mean speed.",
        ),
    )


def volts_to_g(signal: Signal, sensitivity: float | None) -> Signal:
    """Apply a sensitivity in mV/g to a signal in volts. One with no unit is taken as volts."""
    if sensitivity is None or (signal.unit and unit_kind(signal.unit) != "voltage"):
        return signal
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
