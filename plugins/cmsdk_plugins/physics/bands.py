"""The frequency bands in which to look for impacts."""

from __future__ import annotations

import attrs
import numpy as np

from cmsdk.dsp.kurtogram import band_counts, spectral_kurtosis

# A band shows a harmonic only if it is wider than that harmonic's frequency.
HARMONICS_IN_BAND = 3
# Below this order, sound bearings too vibrate at the ball-pass rate as the load changes balls.
_LOWEST_ORDER = 30
# Impacts ring a housing above this many Hz; below it, motors hum.
_LOWEST_RESONANCE = 700
# The kurtogram's levels that are finer than the fixed bands, as bands across the spectrum.
_KURTOGRAM_COUNTS = range(8, 25)
_KURTOGRAM_LEAST_BINS = 256


@attrs.frozen
class Band:
    """A range of the spectrum, in Hz."""

    low: float
    high: float
    whitened: bool

    def span(self, seconds: float) -> slice:
        """Its bins in the spectrum of a record of this length."""
        first = int(self.low * seconds)
        return slice(first, first + max(int((self.high - self.low) * seconds + 1e-6), 1))

    def __str__(self) -> str:
        return f"{'prewhitened ' * self.whitened}{self.low:.0f}-{self.high:.0f} Hz band"


def plan_bands(whitened: np.ndarray, nyquist: float, shaft: float, fastest: float) -> list[Band]:
    """The bands for impacts at up to `fastest` Hz, each one prewhitened and plain.

    One band is wide. The others overlap by half and narrow towards low frequencies, because
    structures ring at a few kHz whatever the sample rate. The kurtogram picks the last.
    """
    lowest = max(_LOWEST_ORDER * shaft, _LOWEST_RESONANCE)
    narrowest = HARMONICS_IN_BAND * fastest
    plan = [(nyquist * 7 / 8, [nyquist / 8])]
    width, starts = nyquist / 4, range(1, 7)
    while width >= narrowest and (
        lows := [n * width / 2 for n in starts if n * width >= 2 * lowest]
    ):
        plan.append((width, lows))
        width, starts = width / 2, range(1, 4)

    most = min(nyquist / narrowest, len(whitened) / _KURTOGRAM_LEAST_BINS, _KURTOGRAM_COUNTS[-1])
    candidates = [
        (kurtosis, nyquist / count, n * nyquist / count)
        for count in band_counts(int(most))
        if count in _KURTOGRAM_COUNTS
        for n, kurtosis in enumerate(spectral_kurtosis(whitened, count).tolist())
        if n * nyquist / count >= lowest
    ]
    if candidates:
        _, width, low = max(candidates)
        plan.append((width, [low]))
    # The kurtogram may pick a band that is there already.
    edges = dict.fromkeys((low, low + width) for width, lows in plan for low in lows)
    return [Band(low, high, flag) for low, high in edges for flag in (True, False)]
