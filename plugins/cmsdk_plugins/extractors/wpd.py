"""Wavelet packet decomposition: how a segment's energy is shared between equal bands."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np
import pywt
from numpy import uint64

from cmsdk import DataError, FeatureExtractor, Segments, SettingError
from cmsdk.dsp import kernel
from cmsdk_plugins.extractors import settings
from cmsdk_plugins.extractors.rows import map_batches, named_columns, standardise

_MEASURES = ("ratio", "entropy", "band_entropy", "energy")
# The others are not orthogonal, so their bands' energies do not add up.
_FAMILIES = ("haar", "db", "sym", "coif")
_STRETCH = 512  # Coefficients filtered at a time: few enough for the fastest cache.


@attrs.frozen
class WPD(FeatureExtractor):
    """Wavelet packet energies about the segment's mean, in `2 ** level` bands.

    Bands are numbered from 0 in order of frequency, each `fs / 2 ** (level + 1)` wide.

    Attributes:
        wavelet: An orthogonal wavelet, by its name in PyWavelets.
        level: How many times the bands are halved.
        measures: Which features to give. All but "energy" are free of scale.

            - "ratio": each band's share p of the energy, as `wpd_ratio_0` and so on.
            - "band_entropy": each band's -p ln p. These are the FE-FBLS paper's eight features.
            - "entropy": their sum, as `wpd_entropy`.
            - "energy": each band's sum of squares. They add up to the segment's.
    """

    wavelet: str = "db5"
    level: int = 3
    measures: Sequence[str] = attrs.field(default=("ratio", "entropy"), kw_only=True)

    def __attrs_post_init__(self) -> None:
        wavelets = [name for family in _FAMILIES for name in pywt.wavelist(family)]
        several = isinstance(self.measures, list | tuple) and self.measures
        measures = [settings.one_of(m, "measures", _MEASURES) for m in several or [self.measures]]
        if self.wavelet not in wavelets:
            raise SettingError(
                f"wavelet must be an orthogonal one from PyWavelets ({', '.join(_FAMILIES)}), "
                f"such as db5 or sym8, not {self.wavelet!r}."
            )
        settings.store(
            self,
            level=settings.whole(self.level, "level", 1, 12),
            measures=tuple(dict.fromkeys(measures)),
        )

    def extract(self, segments: Segments) -> dict[str, np.ndarray]:
        bands, length = 2**self.level, segments.samples.shape[1]
        if length < bands:
            raise DataError(
                f"WPD at level {self.level} needs segments of at least {bands} samples, not "
                f"{length}. Lower the level or use longer segments."
            )
        filters = _filters(self.wavelet)

        def measure(rows: np.ndarray) -> np.ndarray:
            # Zeros, unlike any other padding, add no energy.
            scaled = np.empty((len(rows), length + -length % bands))
            deviations = standardise(rows, scaled)[:, 1:2]
            shares, terms = _shares(scaled, filters, self.level)
            columns = {"ratio": shares, "band_entropy": terms, "entropy": terms.sum(axis=1)}
            if "energy" in self.measures:
                columns["energy"] = shares * length * deviations**2
            return np.column_stack([columns[name] for name in self.measures])

        names = [
            f"wpd_{name}{suffix}"
            for name in self.measures
            for suffix in ([""] if name == "entropy" else [f"_{band}" for band in range(bands)])
        ]
        return named_columns(names, map_batches(measure, segments, samples_per_thread=60_000))


@functools.cache
def _filters(wavelet: str) -> np.ndarray:
    """The low-pass and high-pass taps, in the order in which they meet the samples."""
    return np.array(pywt.Wavelet(wavelet).filter_bank[2:])


@kernel
def _shares(rows: np.ndarray, filters: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray]:
    """Each band's share p of the energy, and -p ln p. Overwrites `rows`."""
    length, bands = rows.shape[1], 1 << level
    shares, terms = np.zeros((len(rows), bands)), np.zeros((len(rows), bands))
    spare, phases = np.empty(length), np.empty((2, _STRETCH + filters.shape[1]))
    for r in range(len(rows)):
        nodes, halves = rows[r], spare
        for depth in range(level):
            size = length >> depth
            for first in range(0, length, size):
                _split(nodes[first : first + size], halves[first : first + size], filters, phases)
            nodes, halves = halves, nodes
        size, total = length >> level, 0.0
        for band in range(bands):
            # Halving a high band mirrors it, so the tree holds the bands in Gray code order.
            leaf, energy = nodes[(band ^ (band >> 1)) * size :], 0.0
            for i in range(size):
                energy += leaf[i] * leaf[i]
            shares[r, band] = energy
            total += energy
        for band in range(bands):
            if shares[r, band] > 0:
                shares[r, band] /= total
                terms[r, band] = -shares[r, band] * np.log(shares[r, band])
    return shares, terms


@kernel
def _split(node: np.ndarray, halves: np.ndarray, filters: np.ndarray, phases: np.ndarray) -> None:
    """Fill `halves` with the node's low band, then its high one: PyWavelets' "periodization"."""
    half, lead = node.size // 2, filters.shape[1] // 2 - 1
    even, odd = phases[0], phases[1]
    for first in range(0, half, _STRETCH):
        count = min(_STRETCH, half - first)
        # With even and odd samples apart, each tap runs over neighbouring values and vectorises.
        done = 0
        while done < count + lead:
            source = (2 * (first + done) - lead) % node.size
            run = min(count + lead - done, (node.size - source) // 2)
            for i in range(run):
                even[uint64(done + i)] = node[uint64(source + 2 * i)]
                odd[uint64(done + i)] = node[uint64(source + 2 * i + 1)]
            if run == 0:  # This pair straddles the end.
                even[done], odd[done] = node[-1], node[0]
            done += max(run, 1)
        low, high = halves[first:], halves[half + first :]
        for i in range(count):
            low[i] = high[i] = 0.0
        for pair in range(lead + 1):
            low_even, low_odd = filters[0, 2 * pair], filters[0, 2 * pair + 1]
            high_even, high_odd = filters[1, 2 * pair], filters[1, 2 * pair + 1]
            for i in range(count):
                one, other = even[uint64(i + pair)], odd[uint64(i + pair)]
                low[i] += low_even * one + low_odd * other
                high[i] += high_even * one + high_odd * other
