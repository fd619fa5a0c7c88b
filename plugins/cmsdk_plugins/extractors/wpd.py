"""Wavelet packet decomposition: how a segment's energy is shared between equal bands."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np
import pywt
from numpy import uint64

from cmsdk import DataError, FeatureExtractor, Segments, SettingError, checks
from cmsdk.dsp import kernel
from cmsdk_plugins.extractors import settings
from cmsdk_plugins.extractors.rows import map_batches, moments, segment_length

_MEASURES = ("ratio", "band_entropy", "energy", "entropy")
# The others are not orthogonal, so their bands' energies do not add up.
_FAMILIES = ("haar", "db", "sym", "coif")
_STRETCH = 256  # Coefficients of each leaf made at a time: few enough to stay in the cache.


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
        given = checks.listed(self.measures) or [self.measures]
        measures = [checks.one_of(measure, "measures", _MEASURES) for measure in given]
        if self.wavelet not in wavelets:
            raise SettingError(
                f"wavelet must be an orthogonal one from PyWavelets ({', '.join(_FAMILIES)}), "
                f"such as db5 or sym8, not {self.wavelet!r}."
            )
        settings.store(
            self,
            level=checks.whole(self.level, "level", 1, 12),
            measures=tuple(dict.fromkeys(measures)),
        )

    def extract(self, segments: Segments) -> dict[str, np.ndarray]:
        length = segment_length(segments)
        if length < 2**self.level:
            raise DataError(
                f"WPD at level {self.level} needs segments of at least {2**self.level} samples, "
                f"not {length}. Lower the level or use longer segments."
            )
        filters = _filters(self.wavelet)
        batches = map_batches(
            lambda rows: _measure(rows, filters, self.level), segments, samples_per_thread=100_000
        )
        table = np.concatenate(batches).T
        return {name: table[column] for name, column in _columns(self.measures, self.level)}


@functools.cache
def _filters(wavelet: str) -> np.ndarray:
    """The low-pass and high-pass taps, in the order in which they meet the samples."""
    return np.array(pywt.Wavelet(wavelet).filter_bank[2:])


@functools.cache
def _columns(measures: Sequence[str], level: int) -> list[tuple[str, int]]:
    """Each feature's name, and its column in the result of `_measure`."""
    bands = 2**level
    return [
        (f"wpd_{measure}{suffix}", _MEASURES.index(measure) * bands + offset)
        for measure in measures
        for offset, suffix in enumerate(
            [""] if measure == "entropy" else [f"_{band}" for band in range(bands)]
        )
    ]


@kernel
def _measure(rows: np.ndarray, filters: np.ndarray, level: int) -> np.ndarray:
    """For each row, all of `_MEASURES` side by side."""
    bands = 1 << level
    table = np.zeros((len(rows), 3 * bands + 1))
    for r in range(len(rows)):
        mean, deviation, _, _ = moments(rows[r])
        if deviation == 0:
            continue
        energies = _leaf_energies(rows[r], mean, 1 / deviation, filters, level)
        for band in range(bands):
            # Halving a high band mirrors it, so the tree holds the bands in Gray code order.
            energy = energies[band ^ (band >> 1)]
            share = min(1.0, energy / rows.shape[1])
            entropy = -share * np.log(share) if share > 0 else 0.0
            table[r, band], table[r, bands + band] = share, entropy
            table[r, 2 * bands + band] = energy * deviation**2
            table[r, 3 * bands] += entropy
    return table


@kernel
def _leaf_energies(
    row: np.ndarray, mean: float, gain: float, filters: np.ndarray, level: int
) -> np.ndarray:
    """The energies of the standardised row's leaves, as in PyWavelets' "periodization".

    The row goes through the whole tree a stretch at a time, each with the neighbours it needs.
    """
    leaves, overlap = 1 << level, filters.shape[1] - 2
    leaf_size = (row.size + leaves - 1) // leaves
    energies = np.zeros(leaves)
    room = leaves * (min(_STRETCH, leaf_size) + overlap)
    nodes, halves, phases = np.empty(room), np.empty(room), np.empty((2, room // 2))
    for first in range(0, leaf_size, _STRETCH):
        size = leaves * (min(_STRETCH, leaf_size - first) + overlap) - overlap
        start = first * leaves - (leaves - 1) * overlap // 2
        _read_ring(row, mean, gain, start, leaf_size * leaves, nodes[:size])
        for depth in range(level):
            for at in range(0, room, room >> depth):
                high = at + (room >> (depth + 1))
                _split(nodes[at : at + size], filters, phases, halves[at:], halves[high:])
            nodes, halves, size = halves, nodes, (size - overlap) // 2
        for leaf in range(leaves):
            coefficients, energy = nodes[leaf * (room >> level) :], 0.0
            for i in range(size):
                energy += coefficients[i] * coefficients[i]
            energies[leaf] += energy
    return energies


@kernel
def _read_ring(
    row: np.ndarray, mean: float, gain: float, start: int, period: int, out: np.ndarray
) -> None:
    """Read from `start` in the standardised row, padded to `period` and repeated both ways."""
    done = 0
    while done < out.size:
        source = (start + done) % period
        run = min(out.size - done, row.size - source)
        for i in range(run):
            out[uint64(done + i)] = (row[uint64(source + i)] - mean) * gain
        if run <= 0:
            out[done] = 0.0  # Zeros, unlike any other padding, add no energy.
        done += max(run, 1)


@kernel
def _split(
    node: np.ndarray, filters: np.ndarray, phases: np.ndarray, low: np.ndarray, high: np.ndarray
) -> None:
    """Filter a node into its two half-bands, wherever the filters fit inside it."""
    pairs = filters.shape[1] // 2
    # With even and odd samples apart, each tap runs over neighbouring values and vectorises.
    even, odd = phases[0], phases[1]
    for i in range(node.size // 2):
        even[i], odd[i] = node[2 * i], node[2 * i + 1]
    count = node.size // 2 - pairs + 1
    for i in range(count):
        low[i] = high[i] = 0.0
    # Two pairs of taps a pass halve the loads and stores. An odd one out meets a weight of zero.
    for pair in range(0, pairs, 2):
        later, used = min(pair + 1, pairs - 1), pair + 1 < pairs
        low_a, low_b = filters[0, 2 * pair], filters[0, 2 * pair + 1]
        high_a, high_b = filters[1, 2 * pair], filters[1, 2 * pair + 1]
        low_c, low_d = used * filters[0, 2 * later], used * filters[0, 2 * later + 1]
        high_c, high_d = used * filters[1, 2 * later], used * filters[1, 2 * later + 1]
        for i in range(count):
            a, b = even[uint64(i + pair)], odd[uint64(i + pair)]
            c, d = even[uint64(i + later)], odd[uint64(i + later)]
            low[i] += low_a * a + low_b * b + low_c * c + low_d * d
            high[i] += high_a * a + high_b * b + high_c * c + high_d * d
