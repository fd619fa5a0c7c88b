"""Checks of the measuring chain that need the sensor's data sheet or a second sensor.

What the samples alone can show, such as hum and ski-slope, is left to `cmsdk.check_quality`.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from cmsdk import Signal
from cmsdk_drivers.icp import ICP

_OVERLOAD_FRACTION = 1e-3  # Fewer samples than this at the limit leave the fault lines intact.
_BIAS_WANDER = 0.5  # Volts.
_CUT_OUT = 100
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


def silence_problems(sensor: ICP, samples: np.ndarray) -> list[str]:
    """Without a bias reading, a broken cable shows as silence, perhaps in part of the capture."""
    advice = "The cable is open or shorted, or the machine is at rest."
    parts = np.array_split(samples, min(8, 1 + len(samples) // 1024))
    quietest = min(float(part.std()) for part in parts)
    if quietest <= 2 * sensor.noise:
        return [f"The input falls to {quietest * 1000:.2g} mg rms, mere electrical noise. {advice}"]
    # Differencing removes the hum that an open cable picks up.
    levels = [np.linalg.norm(np.diff(part, 2)) for part in parts]
    if max(levels) > _CUT_OUT * min(levels):
        return [f"The vibration vanishes for part of the capture. {advice}"]
    return []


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
