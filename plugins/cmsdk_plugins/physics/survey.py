"""The squared envelope spectra of one record, over many bands, plain and prewhitened."""

from __future__ import annotations

import math
from collections.abc import Iterator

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
from cmsdk.dsp.fourier import rfft
from cmsdk_plugins.physics.bands import Band, plan_bands

HARMONICS = 5
POINTS_PER_BIN = 2
_BATCH = 4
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

    bands = plan_bands(whitened, fs / 2, shaft, fastest)
    spans = {band: band.span(seconds) for band in bands}
    floor_bins = min(max(_LEAST_FLOOR_BINS, round(revolutions)), bins)
    envelopes: dict[Band, np.ndarray] = {}
    levels, floors = np.empty((2, len(bands), POINTS_PER_BIN * bins), np.float32)
    for rows in _batches([span.stop - span.start for span in spans.values()]):
        batch = bands[rows]
        parts = np.array([(whitened if one.whitened else spectrum)[spans[one]] for one in batch])
        steps = scipy.fft.next_fast_len(max(parts.shape[1], bins) + bins, real=True)
        faded = int(FADED_SHARE * steps)
        squared = squared_envelope(parts, steps)[:, faded : steps - faded]
        envelopes |= {band: row for band, row in zip(batch, squared, strict=True) if band.whitened}
        spectra = _modulation_spectra(_without_knocks(squared, revolutions), steps)
        power = power_of(spectra[:, : levels.shape[1]])
        np.add(noise_floor(power, POINTS_PER_BIN * floor_bins), 1e-12, out=floors[rows])
        np.divide(power, floors[rows], out=levels[rows])
    tonal_shares = [
        0.0 if band.whitened else 1 - noise[span].sum() / (vibration[span].sum() or 1)
        for band, span in spans.items()
    ]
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


def _batches(sizes: list[int]) -> Iterator[slice]:
    """Runs of bands of one size. Four are transformed as fast as one, and still fit the cache."""
    first = 0
    for row in range(1, len(sizes) + 1):
        if row == len(sizes) or sizes[row] != sizes[first] or row - first == _BATCH:
            yield slice(first, row)
            first = row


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
    return rfft(envelopes, POINTS_PER_BIN * steps)
