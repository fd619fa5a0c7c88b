"""Checks of the measuring chain that need the sensor's data sheet or a second sensor.

What the samples alone can show, such as hum and ski-slope, is left to `cmsdk.check_quality`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from cmsdk import NO_VIBRATION, Signal, dsp
from cmsdk_drivers.icp import ICP

_OVERLOAD_FRACTION = 1e-3  # Fewer samples than this at the limit leave the fault lines intact.
_BIAS_WANDER = 0.5  # Volts.
_CUT_OUT = 100
_ELECTRICAL_NOISE = 150e-6  # Volts rms: about twice that of a shorted 24-bit input.
_HUM_HARMONICS = 12
_ADVICE = "Check the sensor's cable and mounting."
_ONLY_NOISE = f"but this input is only electrical noise. {_ADVICE}"
_DISAGREEMENT = 10  # Two directions on one housing seldom differ by more than 3.


def bias_problems(sensor: ICP, readings: Sequence[float]) -> list[str]:
    """Faults shown by the bias voltages that a device reported in the course of a capture."""
    low, high = min(readings), max(readings)
    problem = sensor.bias_problem(low) or sensor.bias_problem(high)
    if not problem and high - low > _BIAS_WANDER:
        problem = (
            f"The bias moved between {low:.1f} and {high:.1f} V: the sensor is still settling, "
            "was overloaded or has a loose connection."
        )
    return [problem] if problem else []


def silence_problems(sensor: ICP, signal: Signal, *, turning: bool) -> list[str]:
    """Whether the input holds only electrical noise and hum, in which no fault could show.

    A broken cable and a quiet machine at rest look alike, unless a tachometer shows `turning`.
    """
    floor = _noise_floor(sensor)
    # Differencing removes hum, and clears nearly every capture without a transform.
    if _roughness(signal.samples[:4096]) > floor or _level_without_hum(signal) > floor:
        return []
    return [f"The shaft turns, {_ONLY_NOISE}" if turning else NO_VIBRATION]


def cut_out_problems(sensor: ICP, samples: np.ndarray) -> list[str]:
    """Without a bias reading, a loose cable shows as silence in part of the capture."""
    parts = np.array_split(samples, min(8, 1 + len(samples) // 1024))
    levels, roughness = [part.std() for part in parts], [_roughness(part) for part in parts]
    falls_silent = min(levels) <= _noise_floor(sensor) and max(levels) > 2 * min(levels)
    if falls_silent or max(roughness) > _CUT_OUT * min(roughness):
        return [f"The vibration vanishes for part of the capture. {_ADVICE}"]
    return []


def _noise_floor(sensor: ICP) -> float:
    return max(2 * sensor.noise, float(sensor.to_g(_ELECTRICAL_NOISE)))


def _roughness(samples: np.ndarray) -> float:
    """The rms that white noise with these second differences would have."""
    return float(np.linalg.norm(np.diff(samples, 2))) / math.sqrt(6 * len(samples))


def _level_without_hum(signal: Signal) -> float:
    """The rms of what lies between the harmonics of the mains."""
    samples, window = signal.samples, np.hanning(len(signal) + 2)[1:-1]
    power = np.abs(np.fft.rfft((samples - samples.mean()) * window)) ** 2 / (window @ window)
    frequencies = np.fft.rfftfreq(len(samples), 1 / signal.fs)
    reach = 0.004 * frequencies + 3 / signal.duration
    for mains in dsp.MAINS:
        harmonics = np.clip(np.round(frequencies / mains), 1, _HUM_HARMONICS)
        power[np.abs(frequencies - mains * harmonics) < np.minimum(reach, mains / 8)] = 0
    return math.sqrt(power.mean())


def overload(samples: np.ndarray, limit: float) -> tuple[list[str], list[str]]:
    """Problems and notes on the samples that reach the range of the sensor or the converter."""
    near = 0.999 * limit
    if -near < samples.min() and samples.max() < near:
        return [], []
    count = np.count_nonzero(np.abs(samples) >= near)
    finding = f"{count:,} of {len(samples):,} samples reach the {limit:.3g} g range"
    if count > _OVERLOAD_FRACTION * len(samples):
        return [f"The input is overloaded: {finding}. Use a less sensitive sensor."], []
    return [], [f"{finding}."]


def cross_check(signals: Mapping[str, Signal]) -> dict[str, Signal]:
    """Mark the accelerometers of one housing that cannot both be right.

    One that has come off reads too little and one with a loose connector too much, so unless a
    sensor has a known problem there is no telling which to believe.
    """
    checked = dict(signals)
    levels = {name: _levels(one.samples) for name, one in signals.items() if not one.problems}
    loudest = max((level["rms"] for level in levels.values()), default=0)
    for name, one in signals.items():
        if one.problems == (NO_VIBRATION,) and loudest > _DISAGREEMENT * one.samples.std():
            checked[name] = one.replace(problems=f"The housing vibrates, {_ONLY_NOISE}")
    for loud, quiet in itertools.permutations(levels, 2):
        for measure, level in levels[loud].items():
            if level > _DISAGREEMENT * levels[quiet][measure]:
                problem = (
                    f"{loud} and {quiet} share a housing but read {level:.2g} and "
                    f"{levels[quiet][measure]:.2g} g {measure}. Check the mounting, cable and "
                    "sensitivity of both."
                )
                for name in (loud, quiet):
                    checked[name] = checked[name].replace(problems=problem)
                break
    return checked


def _levels(samples: np.ndarray) -> dict[str, float]:
    return {"rms": float(samples.std()), "peak to peak": float(np.ptp(samples))}
