"""The squared envelope spectrum, read at the shaft and fault frequencies."""

from collections.abc import Iterator
from typing import ClassVar

import attrs
import numpy as np
from scipy import fft

from cmsdk import (
    DataError,
    Examination,
    FeatureExtractor,
    Mark,
    MissingInfoError,
    Segments,
    Spectrum,
    checks,
)
from cmsdk.dsp import kernel, rfft, squared_envelope, taper
from cmsdk_plugins.extractors import settings
from cmsdk_plugins.extractors.rows import map_batches, named_columns, segment_length, standardise

_Lines = dict[tuple[str, int], float]  # (family, harmonic) -> Hz

_SYMBOLS = {"shaft": "", "inner_race": "BPFI", "outer_race": "BPFO", "ball": "BSF", "cage": "FTF"}
_PAPER_BAND = (2000.0, 8000.0)
_USABLE = 0.48  # Of the sample rate. Above this lies the anti-aliasing filter's slope.
_EMPTY_BAND = 1e-12  # A band this far below the mean power holds only rounding error.
_STANDS_OUT = 4  # Times the median level around a line.


@attrs.frozen(kw_only=True)
class SES(FeatureExtractor):
    """Amplitudes of the squared envelope at the shaft and fault frequencies and their harmonics.

    They are named `ses_shaft_1`, `ses_inner_race_1` and so on. Each is divided by the squared
    envelope's mean, so it is free of scale and offset: near 0 for a steady signal, and up to 2
    for sharp, regular impacts. `ses_band_energy` is the band's share of the segment's variance.

    Attributes:
        band: The band to take the envelope from, in Hz; 2-8 kHz by default. See `band_at`.
        harmonics: How many multiples of each frequency to read, counting the first.
        slip: How far a line may lie from its nominal frequency, as a fraction of it.
    """

    needs: ClassVar[tuple[str, ...]] = ("rpm", "bearing")

    band: tuple[float, float] | None = None
    harmonics: int = 3
    slip: float = 0.02

    def __attrs_post_init__(self) -> None:
        settings.store(
            self,
            band=None if self.band is None else settings.frequency_band(self.band, "band"),
            harmonics=checks.whole(self.harmonics, "harmonics", 1, 100),
            slip=checks.number(self.slip, "slip", 0, 0.2),
        )

    def band_at(self, fs: float) -> tuple[float, float]:
        """The band in use at a sample rate, in Hz.

        It ends at 0.48 `fs` at most. The default band also starts lower, if that would leave it
        less than an octave.
        """
        low, high = self.band or _PAPER_BAND
        high = min(high, _USABLE * fs)
        if self.band is None:
            return min(low, high / 2), high
        if low >= high:
            raise DataError(
                f"The SES band starts at {low:g} Hz, but a rate of {fs:g} Hz holds nothing usable "
                f"above {high:g} Hz. Lower the band, or leave it out for one that fits."
            )
        return low, high

    def extract(self, segments: Segments) -> dict[str, np.ndarray]:
        return self._measure(segments)[0]

    def examine(self, segments: Segments) -> Examination:
        features, spacing, levels = self._measure(segments)
        low, high = self.band_at(segments.fs)
        spectrum = Spectrum(
            title=f"Squared envelope spectrum, {low:.0f}-{high:.0f} Hz",
            caption="The mean over the segments. The classifier sees the level at each mark.",
            frequencies=spacing * np.arange(levels.size),
            levels=levels,
            level_label="Amplitude / mean",
            kind="envelope",
            band=(low, high),
            marks=list(self._marks(self._lines(segments), spacing, levels)),
        )
        return Examination(features, evidence=[spectrum])

    def _marks(self, lines: _Lines, spacing: float, levels: np.ndarray) -> Iterator[Mark]:
        """A mark on each line's peak if it stands out, and at its nominal frequency if not.

        A fault's harmonic counts only with its first, or other faults' lines would pass for it.
        """
        families_found = {"shaft"}
        searched = self._searched_bins(lines, spacing, levels.size).tolist()
        for (family, harmonic), (first, last) in zip(lines, searched, strict=True):
            if first < levels.size:
                peak = first + int(levels[first : last + 1].argmax())
                floor = np.median(levels[first // 2 : 2 * last + 8])
                summit = levels[max(peak - 1, 0) : peak + 2].max()  # Not a neighbour's flank.
                found = bool(summit == levels[peak] > _STANDS_OUT * floor)
                found &= harmonic == 1 or family in families_found
                if found:
                    families_found.add(family)
                frequency = peak * spacing if found else lines[family, harmonic]
                multiple = 2 * harmonic if family == "ball" else harmonic
                yield Mark(frequency, f"{multiple}x{_SYMBOLS[family]}", family, found=found)

    def _lines(self, segments: Segments) -> _Lines:
        """The nominal frequency of each family's harmonics."""
        if segments.rpm is None or segments.bearing is None:
            lacking = "rpm" if segments.rpm is None else "bearing"
            raise MissingInfoError(
                f"SES needs the shaft speed and the bearing to place its lines. Pass {lacking}=."
            )
        families = {"shaft": segments.rpm / 60} | segments.bearing.fault_frequencies(segments.rpm)
        return {
            (family, harmonic): harmonic * frequency
            for family, frequency in families.items()
            for harmonic in range(1, self.harmonics + 1)
        }

    def _searched_bins(self, lines: _Lines, spacing: float, bins: int) -> np.ndarray:
        """The first and last bin of each line, or `bins` where that is off the spectrum."""
        edges = np.multiply.outer(list(lines.values()), (1 - self.slip, 1 + self.slip))
        return np.minimum(edges / spacing + 0.5, bins).astype(np.int64)

    def _measure(self, segments: Segments) -> tuple[dict[str, np.ndarray], float, np.ndarray]:
        """The features, and the mean spectrum's step in Hz and levels."""
        lines = self._lines(segments)
        length = segment_length(segments)
        padded = fft.next_fast_len(length, real=True)
        resolution = segments.fs / padded
        low, high = self.band_at(segments.fs)
        band = slice(round(low / resolution), round(high / resolution) + 1)
        # The envelope is made from the band alone, at a rate that keeps aliases off the lines.
        width = band.stop - band.start
        reach = min(width, int(1.25 * max(lines.values()) / resolution) + 4)
        points = fft.next_fast_len(width + reach, real=True)
        # Padding leaves a tail of the envelope empty, and the window stops short of it.
        window = taper(-(-points * length // padded), 0.5)
        # Transforming twice the length halves the step, so a line between bins loses under 4%.
        spacing = resolution / 2
        searched = self._searched_bins(lines, spacing, 2 * reach)

        def measure(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            scaled = np.empty((len(rows), padded), np.float32)
            standardise(rows, scaled)
            envelopes = squared_envelope(rfft(scaled)[:, band], points)
            swings, means = _swings(envelopes, window, _EMPTY_BAND * length)
            levels = np.abs(rfft(swings)[:, : 2 * reach])
            share = means * (2 * width / padded**2)
            return np.column_stack([_highest(levels, searched), share]), levels.sum(axis=0)

        batches = map_batches(measure, segments, samples_per_thread=60_000)
        tables, totals = zip(*batches, strict=True)
        names = [f"ses_{family}_{harmonic}" for family, harmonic in lines] + ["ses_band_energy"]
        return named_columns(names, tables), spacing, np.sum(totals, axis=0) / len(segments)


@kernel
def _swings(
    envelopes: np.ndarray, window: np.ndarray, faintest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each envelope's windowed swing about its mean, and that mean.

    The swing is padded to twice its length, and scaled so that its transform reads in amplitude
    over mean. It is zero where the mean is below `faintest`.
    """
    swings = np.zeros((len(envelopes), 2 * envelopes.shape[1]), np.float32)
    means = np.zeros(len(envelopes))
    for r in range(len(envelopes)):
        total = windowed = weight = 0.0
        for i in range(window.size):
            total += envelopes[r, i]
            windowed += envelopes[r, i] * window[i]
            weight += window[i]
        means[r] = total / window.size
        if windowed > faintest * weight:
            for i in range(window.size):
                swings[r, i] = (envelopes[r, i] - windowed / weight) * window[i] * (2 / windowed)
    return swings, means


@kernel
def _highest(levels: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Each row's highest level from the first bin of each window to its last; 0 past the end."""
    highest = np.zeros((len(levels), len(windows)))
    for r in range(len(levels)):
        for w in range(len(windows)):
            for k in range(windows[w, 0], min(windows[w, 1] + 1, levels.shape[1])):
                highest[r, w] = max(highest[r, w], levels[r, k])
    return highest
