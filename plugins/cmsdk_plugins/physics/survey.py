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
from cmsdk_plugins.physics.bands import Band, plan_bands

HARMONICS = 5
POINTS_PER_BIN = 2
_LEAST_FLOOR_BINS = 64
# Every fault strikes at least once in this many revolutions: a turn of the cage.
_STRIKE_REVOLUTIONS = 3


@attrs.frozen(eq=False)
class Survey:
    """What one record holds, before any explanation.

    Attributes:
        seconds: The length that was used; one bin is its inverse.
        spectrum: The record's own spectrum.
        whitened: The same, prewhitened.
        bands: Where each envelope was taken.
        tonal_shares: The share of each band's power that is in tones.
        envelopes: Each prewhitened band's squared envelope, without the faded ends.
        levels: Each band's squared envelope spectrum, as power over the local noise floor.
        floors: That floor, scaled so that a line's points add up to its squared modulation depth.
        floor_bins: How many bins each median of the floor was taken over.
    """

    seconds: float
    spectrum: np.ndarray
    whitened: np.ndarray
    bands: list[Band]
    tonal_shares: np.ndarray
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


def take_survey(samples: np.ndarray, fs: float, shaft: float, top_order: float) -> Survey:
    """Survey a record for impacts at up to `top_order` times the shaft's rate in Hz."""
    spectrum, length = tapered_spectrum(samples)
    seconds = length / fs
    revolutions, fastest = shaft * seconds, top_order * shaft
    vibration = power_of(spectrum)
    noise = noise_floor(vibration, max(_LEAST_FLOOR_BINS, round(2 * revolutions)))
    whitened = prewhiten(spectrum, noise)
    # Room for the last harmonic, at a speed and slip that are both at their limits.
    bins = max(math.ceil(min(1.1 * HARMONICS * fastest * seconds, len(spectrum))), 8)

    bands: list[Band] = []
    envelopes: dict[Band, np.ndarray] = {}
    tonal_shares, powers = [], []
    for width, lows in plan_bands(whitened, fs / 2, shaft, fastest):
        # Bands of one width are transformed together, which is several times faster.
        size = max(int(width * seconds), 1)
        spans = [slice(start, start + size) for start in (int(low * seconds) for low in lows)]
        steps = scipy.fft.next_fast_len(max(size, bins) + bins, real=True)
        faded = int(FADED_SHARE * steps)
        parts = np.array([source[span] for source in (whitened, spectrum) for span in spans])
        group = squared_envelope(parts, steps)[:, faded : steps - faded]
        white, plain = ([Band(low, low + width, flag) for low in lows] for flag in (True, False))
        bands += white + plain
        envelopes.update(zip(white, group, strict=False))
        tonal_shares += [0.0] * len(white)
        tonal_shares += [1 - noise[span].sum() / (vibration[span].sum() or 1) for span in spans]
        spectra = _modulation_spectra(_without_knocks(group, revolutions), steps)
        powers.append(power_of(spectra[:, : POINTS_PER_BIN * bins]))

    levels = np.concatenate(powers)
    floor_bins = min(max(_LEAST_FLOOR_BINS, round(revolutions)), bins)
    floors = noise_floor(levels, POINTS_PER_BIN * floor_bins) + np.float32(1e-12)
    levels /= floors
    return Survey(
        seconds=seconds,
        spectrum=spectrum,
        whitened=whitened,
        bands=bands,
        tonal_shares=np.array(tonal_shares),
        envelopes=envelopes,
        levels=levels,
        floors=floors,
        floor_bins=floor_bins,
    )


def _without_knocks(envelopes: np.ndarray, revolutions: float) -> np.ndarray:
    """Cut stray knocks down to the size of what recurs, so that they bury no line."""
    rows, length = envelopes.shape
    count = min(max(int(revolutions / _STRIKE_REVOLUTIONS), 1), length)
    blocks = envelopes[:, : length - length % count].reshape(rows, count, -1)
    return np.minimum(envelopes, 2 * np.sort(blocks.max(axis=2))[:, count // 2, None])


def _modulation_spectra(envelopes: np.ndarray, steps: int) -> np.ndarray:
    """The spectra of envelopes, scaled as `Survey.floors` is. It overwrites its input."""
    window = taper(envelopes.shape[1], 0.08)
    means = envelopes.mean(axis=1, keepdims=True) + np.float32(1e-30)
    envelopes /= means
    envelopes -= 1
    envelopes *= window * (2 / math.sqrt(POINTS_PER_BIN * steps * np.square(window).sum()))
    return scipy.fft.rfft(envelopes, POINTS_PER_BIN * steps)
