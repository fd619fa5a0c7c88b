"""What a capture showed, in a form that can be compared between the points of a machine."""

from __future__ import annotations

import json
import math
from typing import NamedTuple

import numpy as np
import scipy.fft

from cmsdk.diagnosis import Diagnosis
from cmsdk.plant.records import HIGH_LEVEL
from cmsdk.signal import Signal
from cmsdk.units import convert_unit, unit_kind
from cmsdk.verdicts import BAD_DATA, UNCERTAIN, is_fault

_SAME_FREQUENCY = 0.02
_HARMONICS = 3
_LONGEST = 1 << 17  # Samples; enough to compare two points.


class Sign(NamedTuple):
    """How strongly a condition shows, and at which frequency if it is a bearing's fault."""

    strength: float
    frequency: float | None = None

    def may_be(self, other: Sign) -> bool:
        """Whether both could come from one source. Unlike bearings or shafts rule that out."""
        if self.frequency is None or other.frequency is None:
            return True
        return math.isclose(self.frequency, other.frequency, rel_tol=_SAME_FREQUENCY)


class Sighting(NamedTuple):
    """One capture of a running machine.

    Attributes:
        signs: Each fault that it names, `high_level` and `bad_data`.
        suspected: The fault that an `uncertain` verdict leans to.
    """

    measurement: int
    time: float
    level: float | None
    signs: dict[str, Sign]
    suspected: str | None


def load(text: str) -> list[Sighting]:
    """A point's `sightings` column."""
    return [
        Sighting(measurement, time, level, {k: Sign(*v) for k, v in signs.items()}, suspected)
        for measurement, time, level, signs, suspected in json.loads(text)
    ]


def suspicion(diagnosis: Diagnosis) -> str | None:
    """The fault that outscores every other label in an `uncertain` diagnosis."""
    if diagnosis.verdict != UNCERTAIN or not diagnosis.scores:
        return None
    likeliest = max(diagnosis.scores, key=diagnosis.scores.__getitem__)
    return str(likeliest) if is_fault(likeliest) else None


def signs_of(diagnosis: Diagnosis, level: float | None) -> dict[str, Sign]:
    """Every condition that a capture shows, the verdict first."""
    if diagnosis.verdict == BAD_DATA:
        return {BAD_DATA: Sign(1.0)}
    faults = [str(fault) for fault in (diagnosis.verdict, *diagnosis.faults) if is_fault(fault)]
    signs = {fault: _fault_sign(diagnosis, fault) for fault in dict.fromkeys(faults)}
    if level is not None and level >= 1:
        signs[HIGH_LEVEL] = Sign(2**level)
    return signs


def _fault_sign(diagnosis: Diagnosis, fault: str) -> Sign:
    signal, frequency = diagnosis.signal, None
    if diagnosis.bearing and diagnosis.rpm:
        frequency = diagnosis.bearing.fault_frequencies(diagnosis.rpm).get(fault)
    if signal is None:
        return Sign(0.0, frequency)
    strength = _impact_strength(signal.window(0, _LONGEST), frequency)
    if signal.unit and unit_kind(signal.unit) == "acceleration":
        strength = convert_unit(strength, signal.unit, "g")
    return Sign(strength, frequency)


def _impact_strength(signal: Signal, frequency: float | None) -> float:
    """The size of the impacts that repeat at `frequency`, or of all vibration without one.

    Scores will not do: they are relative to the noise, which is highest at the failing bearing.
    """
    power = (np.diff(signal.samples) * signal.fs) ** 2  # The difference leaves out shaft tones.
    if frequency is None:
        return math.sqrt(power.mean())
    size = scipy.fft.next_fast_len(len(power), real=True)
    spectrum = np.abs(scipy.fft.rfft(power - power.mean(), size)) / len(power)
    lines = 0.0
    for centre in frequency * size / signal.fs * np.arange(1, _HARMONICS + 1):
        first, last = centre * (1 - _SAME_FREQUENCY), centre * (1 + _SAME_FREQUENCY)
        lines += spectrum[math.floor(first) : math.ceil(last) + 1].max(initial=0)
    return math.sqrt(lines)
