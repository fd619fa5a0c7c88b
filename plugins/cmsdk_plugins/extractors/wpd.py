"""Wavelet packet decomposition: how a segment's energy is shared between equal bands."""

from collections.abc import Sequence

import attrs
import numpy as np
import pywt

from cmsdk import DataError, FeatureExtractor, Segments, SettingError
from cmsdk.dsp import kernel
from cmsdk_plugins.extractors import settings
from cmsdk_plugins.extractors.rows import map_batches, named_columns, standardise

_MEASURES = ("ratio", "entropy", "band_entropy", "energy")
# The others are not orthogonal, so their bands' energies do not add up.
_FAMILIES = ("haar", "db", "sym", "coif")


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
        filters = np.array(pywt.Wavelet(self.wavelet).filter_bank[2:])
        # Halving a high band mirrors it, so the tree holds the bands in Gray code order.
        by_frequency = [band ^ (band >> 1) for band in range(bands)]

        def measure(rows: np.ndarray) -> np.ndarray:
            # Zeros, unlike any other padding, add no energy.
            scaled, figures = standardise(rows, length + -length % bands)
            shares = _packet_energies(scaled, filters, self.level)[:, by_frequency] / length
            terms = -shares * np.log(np.where(shares > 0, shares, 1))
            columns = {"ratio": shares, "band_entropy": terms, "entropy": terms.sum(axis=1)}
            if "energy" in self.measures:
                columns["energy"] = shares * length * figures[:, 1:2] ** 2
            return np.column_stack([columns[name] for name in self.measures])

        names = [
            f"wpd_{name}{suffix}"
            for name in self.measures
            for suffix in ([""] if name == "entropy" else [f"_{band}" for band in range(bands)])
        ]
        return named_columns(names, map_batches(measure, segments, samples_per_thread=60_000))


@kernel
def _packet_energies(rows: np.ndarray, filters: np.ndarray, level: int) -> np.ndarray:
    """Each leaf's energy in tree order, as in PyWavelets' "periodization". Overwrites `rows`."""
    length, taps = rows.shape[1], filters.shape[1]
    energies = np.zeros((len(rows), 1 << level))
    ring = np.empty(length + taps)
    phases = np.empty((2, (length + taps) // 2))
    for r in range(len(rows)):
        for depth in range(level):
            size = length >> depth
            for first in range(0, length, size):
                _split(rows[r, first : first + size], filters, ring, phases[0], phases[1])
        size = length >> level
        for leaf in range(1 << level):
            node = rows[r, leaf * size : (leaf + 1) * size]
            energy = 0.0
            for i in range(size):
                energy += node[i] * node[i]
            energies[r, leaf] = energy
    return energies


@kernel
def _split(
    node: np.ndarray, filters: np.ndarray, ring: np.ndarray, even: np.ndarray, odd: np.ndarray
) -> None:
    """Replace a node with its low half-band followed by its high one."""
    half, pairs = node.size // 2, filters.shape[1] // 2
    lead = pairs - 1
    middle = ring[lead:]
    for i in range(node.size):
        middle[i] = node[i]
    for i in range(lead):
        ring[i], middle[node.size + i] = node[(i - lead) % node.size], node[i % node.size]
    # With even and odd samples apart, each tap runs over neighbouring values and vectorises.
    for i in range(half + lead):
        even[i], odd[i] = ring[2 * i], ring[2 * i + 1]
    for band in range(2):
        result = node[band * half : (band + 1) * half]
        for i in range(half):
            result[i] = 0.0
        for pair in range(pairs):
            even_tap, odd_tap = filters[band, 2 * pair], filters[band, 2 * pair + 1]
            evens, odds = even[pair:], odd[pair:]
            for i in range(half):
                result[i] += even_tap * evens[i] + odd_tap * odds[i]
