"""The squared envelope spectra of one record, over many bands, plain and prewhitened."""

from __future__ import annotations

import math

import attrs
import numpy as np
import scipy.fft

from cmsdk.dsp.envelope import (
    FADED_SHARE,
    noise_floor,
    power_of,
    prewhiten,
    squared_envelope,
    taper,
    tapered_spectrum,
)

HARMONICS = 5
POINTS_PER_BIN = 2
# A band shows a harmonic only if it is wider than that harmonic's frequency.
_HARMONICS_IN_BAND = 3
# Below this order, sound bearings too vibrate at the ball-pass rate as the load changes balls.
_LOWEST_ORDER = 30
# Impacts ring a housing above this many Hz; below it, motors hum.
_LOWEST_RESONANCE = 700
_LEAST_FLOOR_BINS = 64
# Every fault strikes at least once in this many revolutions: a turn of the cage.
_STRIKE_REVOLUTIONS = 3


@attrs.frozen
class Band:
    """A range of the spectrum, in Hz."""

    low: float
    high: float
    whitened: bool

    def __str__(self) -> str:
        return f"{'prewhitened ' * self.whitened}{self.low:.0f}-{self.high:.0f} Hz band"


@attrs.frozen(eq=False)
class Survey:
    """What one record holds, before any explanation.

    Attributes:
        seconds: The length that was used; one bin is its inverse.
        spectrum: The record's own spectrum.
        whitened: The same, prewhitened.
        bands: Where each envelope was taken.
        envelopes: Each prewhitened band's squared envelope, without the faded ends.
        levels: Each band's squared envelope spectrum, as power over the local noise floor.
        floors: That floor, scaled so that a line's points add up to its squared modulation depth.
        floor_bins: How many bins each median of the floor was taken over.
    """

    seconds: float
    spectrum: np.ndarray
    whitened: np.ndarray
    bands: list[Band]
    envelopes: dict[Band, np.ndarray]
    levels: np.ndarray
    floors: np.ndarray
    floor_bins: int

    @property
    def step(self) -> float:
        """Hz from one point of the envelope spectra to the next."""
        return 1 / (POINTS_PER_BIN * self.seconds)

    def line_power(self, frequencies: np.ndarray) -> np.ndarray:
        """The squared modulation depth of sharp lines at these frequencies, a row for each band."""
        points = np.rint(frequencies / self.step).astype(np.intp)
        return POINTS_PER_BIN * self.levels[:, points] * self.floors[:, points]

    @property
    def is_whitened(self) -> np.ndarray:
        return np.array([band.whitened for band in self.bands])


def take_survey(samples: np.ndarray, fs: float, shaft: float, top_order: float) -> Survey:
    """Survey a record for impacts at up to `top_order` times the shaft's rate in Hz."""
    spectrum, length = tapered_spectrum(samples)
    seconds = length / fs
    fastest = top_order * shaft
    whitened = prewhiten(spectrum, max(_LEAST_FLOOR_BINS, round(2 * shaft * seconds)))
    # Room for the last harmonic, at a speed and slip that are both at their limits.
    bins = max(min(math.ceil(1.1 * HARMONICS * fastest * seconds), len(spectrum)), 8)
    bands = plan_bands(fs / 2, shaft, fastest)
    envelopes = {}
    power = np.empty((len(bands), POINTS_PER_BIN * bins), np.float32)
    for row, band in enumerate(bands):
        source = whitened if band.whitened else spectrum
        part = source[int(band.low * seconds) : int(band.high * seconds) + 1]
        steps = scipy.fft.next_fast_len(max(len(part), bins) + bins, real=True)
        faded = int(FADED_SHARE * steps)
        envelope = squared_envelope(part, steps)[faded : steps - faded]
        if band.whitened:
            envelopes[band] = envelope
        steady = _without_knocks(envelope, shaft * seconds)
        power[row] = _modulation_power(steady, steps, power.shape[1])
    floor_bins = min(max(_LEAST_FLOOR_BINS, round(shaft * seconds)), bins)
    floors = noise_floor(power, POINTS_PER_BIN * floor_bins) + np.float32(1e-12)
    power /= floors
    return Survey(seconds, spectrum, whitened, bands, envelopes, power, floors, floor_bins)


def plan_bands(nyquist: float, shaft: float, fastest: float) -> list[Band]:
    """One wide band, then half-overlapping ones that narrow towards low frequencies.

    Structures ring at a few kHz whatever the sample rate, so the bands go on halving for as
    long as they can hold the first harmonics of `fastest`.
    """
    edges = [(nyquist / 8, nyquist)]
    lowest = max(_LOWEST_ORDER * shaft, _LOWEST_RESONANCE)
    width, starts = nyquist / 4, range(1, 7)
    while width >= _HARMONICS_IN_BAND * fastest:
        lows = (start * width / 2 for start in starts)
        edges += [(low, low + width) for low in lows if low >= lowest]
        width, starts = width / 2, range(1, 4)
    return [Band(low, high, whitened) for whitened in (True, False) for low, high in edges]


def _without_knocks(envelope: np.ndarray, revolutions: float) -> np.ndarray:
    """Cut stray knocks down to the size of what recurs, so that they bury no line."""
    count = min(max(int(revolutions / _STRIKE_REVOLUTIONS), 1), len(envelope))
    size = len(envelope) // count
    highest = np.sort(envelope[: count * size].reshape(count, size).max(axis=1))
    return np.minimum(envelope, 2 * highest[count // 2])


def _modulation_power(envelope: np.ndarray, steps: int, points: int) -> np.ndarray:
    window = taper(len(envelope), 0.08)
    mean = float(envelope.mean()) or 1.0
    swing = (envelope - mean) * window
    swing *= 2 / mean / math.sqrt(POINTS_PER_BIN * steps * float(window @ window))
    return power_of(scipy.fft.rfft(swing, POINTS_PER_BIN * steps)[:points])
