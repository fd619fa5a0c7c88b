"""The Hilbert-Huang transform: the marginal spectrum of a segment's spikiest modes."""

import attrs
import numpy as np
from scipy import fft

from cmsdk import Examination, FeatureExtractor, Segments, Spectrum, checks
from cmsdk.dsp import hilbert, kernel
from cmsdk_plugins.extractors import settings
from cmsdk_plugins.extractors.rows import map_batches, moments, named_columns, standardise
from cmsdk_plugins.extractors.sifting import MOST_IMFS, MOST_SIFTS, decompose

_METHODS = ("numba", "emd", "eemd", "ceemdan")
_MOST_STEPS = 100_000
# Modes with less of the variance are left-overs of sifting, spiky only at their ends.
_FAINTEST_MODE = 1e-4


@attrs.frozen(kw_only=True)
class HHT(FeatureExtractor):
    """The Hilbert marginal spectrum of the IMFs with the highest kurtosis.

    The features are free of scale and offset, and the same however many IMFs a segment has:

    - `hht_kurtosis`, `hht_energy`, `hht_frequency_hz`: the chosen IMFs' mean kurtosis, share of
      the segment's variance, and mean instantaneous frequency, weighted by energy.
    - `hht_peak_hz`: where the marginal spectrum is highest.
    - `hht_0-50_hz` and so on: the marginal spectrum summed in equal bands, over the segment's RMS.
    - `hht_imf_1` to `hht_imf_8`: every IMF's share of the variance, fastest first; 0 if absent.

    Attributes:
        imfs: How many IMFs to choose; at most `max_imfs`.
        band: The range of the marginal spectrum, in Hz.
        resolution: Its step, in Hz.
        bands: How many features it is summed into; at most one a step.
        max_imfs: How many IMFs to choose from.
        sifts: A fixed count of sifts for each IMF, instead of the stopping rule.
        method: "numba" for `emd`, or PyEMD's "emd", "eemd" or "ceemdan".
        trials: The size of the ensemble in "eemd" and "ceemdan".
        seed: Seeds their noise, afresh for each segment.
    """

    imfs: int = 3
    band: tuple[float, float] = (0.0, 400.0)
    resolution: float = 0.5
    bands: int = 8
    max_imfs: int = 8
    sifts: int | None = None
    method: str = "numba"
    trials: int = 100
    seed: int = 0

    def __attrs_post_init__(self) -> None:
        low, high = settings.frequency_band(self.band, "band")
        width = high - low
        settings.store(
            self,
            band=(low, high),
            resolution=checks.number(self.resolution, "resolution", width / _MOST_STEPS, width),
            max_imfs=checks.whole(self.max_imfs, "max_imfs", 1, MOST_IMFS),
            method=checks.one_of(self.method, "method", _METHODS),
            trials=checks.whole(self.trials, "trials", 1, 10_000),
            seed=checks.whole(self.seed, "seed", 0, 2**32 - 1),
        )
        settings.store(
            self,
            imfs=min(checks.whole(self.imfs, "imfs", 1, MOST_IMFS), self.max_imfs),
            bands=min(checks.whole(self.bands, "bands", 1, _MOST_STEPS), self._steps),
        )
        if self.sifts is not None:
            settings.store(self, sifts=checks.whole(self.sifts, "sifts", 1, MOST_SIFTS))

    def extract(self, segments: Segments) -> dict[str, np.ndarray]:
        return self._measure(segments)[0]

    def examine(self, segments: Segments) -> Examination:
        features, marginal = self._measure(segments)
        spectrum = Spectrum(
            title="Hilbert marginal spectrum",
            caption=f"Amplitude by instantaneous frequency in the {self.imfs} modes of highest "
            "kurtosis, averaged over the segments.",
            frequencies=self._frequency(np.arange(self._steps + 1)),
            levels=marginal,
            level_label="Amplitude / signal RMS",
        )
        return Examination(features, evidence=[spectrum])

    @property
    def _steps(self) -> int:
        return round((self.band[1] - self.band[0]) / self.resolution)

    def _frequency(self, step: np.ndarray) -> np.ndarray:
        return self.band[0] + self.resolution * step

    def _measure(self, segments: Segments) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The features, and the mean marginal spectrum."""
        edges = np.arange(self.bands + 1) * self._steps // self.bands
        radians_per_hz = 2 * np.pi / segments.fs
        lowest, step = self.band[0] * radians_per_hz, self.resolution * radians_per_hz

        def measure(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            length = rows.shape[1]
            padded = fft.next_fast_len(length, real=True)
            scaled = np.empty(rows.shape)
            standardise(rows, scaled)
            modes = np.zeros((len(rows), self.imfs, padded), np.float32)
            figures, shares = np.empty((len(rows), 2)), np.zeros((len(rows), self.max_imfs))
            for r, row in enumerate(scaled):
                figures[r] = _choose_spikiest(self._decompose(row), modes[r], shares[r])
            marginals = np.zeros((len(rows), self._steps + 1))
            turn = _add_marginals(modes, hilbert(modes), length, lowest, step, marginals)
            peak = self._frequency(marginals.argmax(axis=1))
            sums = np.add.reduceat(marginals, edges[:-1], axis=1)
            table = np.column_stack([figures, turn / radians_per_hz, peak, sums, shares])
            return table, marginals.sum(axis=0)

        tables, totals = zip(*map_batches(measure, segments, samples_per_thread=8000), strict=True)
        hertz = self._frequency(edges).tolist()
        names = ["hht_kurtosis", "hht_energy", "hht_frequency_hz", "hht_peak_hz"]
        names += [f"hht_{hertz[i]:.12g}-{hertz[i + 1]:.12g}_hz" for i in range(self.bands)]
        names += [f"hht_imf_{number + 1}" for number in range(self.max_imfs)]
        return named_columns(names, tables), np.sum(totals, axis=0) / len(segments)

    def _decompose(self, row: np.ndarray) -> np.ndarray:
        """The IMFs of a standardised row, without the residue."""
        if self.method == "numba" or not row.any():
            return decompose(row, self.max_imfs, self.sifts)
        import PyEMD

        sifter = PyEMD.EMD(FIXE=self.sifts or 0)
        if self.method == "emd":
            sifter.emd(row, max_imf=self.max_imfs)
            return sifter.get_imfs_and_residue()[0]
        # PyEMD's own process pool gives every worker the same noise.
        kind = PyEMD.EEMD if self.method == "eemd" else PyEMD.CEEMDAN
        ensemble = kind(self.trials, ext_EMD=sifter, parallel=False, separate_trends=True)
        ensemble.noise_seed(self.seed)
        return ensemble(row, max_imf=self.max_imfs)[:-1]


@kernel
def _choose_spikiest(
    imfs: np.ndarray, chosen: np.ndarray, energies: np.ndarray
) -> tuple[float, float]:
    """Copy the IMFs of highest kurtosis to `chosen`, and return their mean kurtosis and energy.

    `energies` is filled with every IMF's variance.
    """
    kurtoses = np.zeros(len(imfs))
    for k in range(min(len(imfs), len(energies))):
        _, deviation, _, kurtosis = moments(imfs[k])
        energies[k] = deviation**2
        kurtoses[k] = kurtosis if energies[k] >= _FAINTEST_MODE else 0.0
    kurtosis = energy = 0.0
    for place in range(min(len(chosen), len(imfs))):
        best = 0
        for k in range(len(imfs)):
            best = k if kurtoses[k] > kurtoses[best] else best
        if kurtoses[best] == 0:
            break
        for i in range(imfs.shape[1]):
            chosen[place, i] = imfs[best, i]
        kurtosis += (kurtoses[best] - kurtosis) / (place + 1)
        energy += energies[best]
        kurtoses[best] = 0
    return kurtosis, energy


@kernel
def _add_marginals(
    modes: np.ndarray,
    quadratures: np.ndarray,
    length: int,
    lowest: float,
    step: float,
    marginals: np.ndarray,
) -> np.ndarray:
    """Fill each segment's marginal spectrum and return its mean frequency, in radians a sample."""
    mean_turns = np.zeros(len(modes))
    turns, amplitudes = np.empty(length - 1), np.empty(length - 1)
    last = marginals.shape[1] - 1
    for r in range(len(modes)):
        energy = weighted = 0.0
        for m in range(modes.shape[1]):
            real, imaginary = modes[r, m], quadratures[r, m]
            for i in range(length - 1):
                x, y = np.float64(real[i]), np.float64(imaginary[i])
                cosine = real[i + 1] * x + imaginary[i + 1] * y
                sine = imaginary[i + 1] * x - real[i + 1] * y
                power = x * x + y * y
                turns[i], amplitudes[i] = _angle(sine, cosine), np.sqrt(power)
                energy += power
                weighted += power * turns[i]
            for i in range(length - 1):
                place = (turns[i] - lowest) / step + 0.5
                if 0 <= place < last + 1:
                    marginals[r, int(place)] += amplitudes[i] / (length - 1)
        if energy > 0:
            mean_turns[r] = weighted / energy
    return mean_turns


@kernel
def _angle(sine: float, cosine: float) -> float:
    """`atan2` to 1e-9, in arithmetic that vectorises: several times as fast as the C library's."""
    near, far = min(abs(sine), abs(cosine)), max(abs(sine), abs(cosine))
    # Measured from the axis or the diagonal, the tangent is small and its series short.
    diagonal = near > 0.4142 * far
    tangent = (near - far if diagonal else near) / (near + far if diagonal else far + 1e-300)
    series = 0.0
    for power in range(19, 0, -2):
        series = 1 / power - tangent * tangent * series
    angle = tangent * series + (np.pi / 4 if diagonal else 0.0)
    angle = np.pi / 2 - angle if abs(sine) > abs(cosine) else angle
    angle = np.pi - angle if cosine < 0 else angle
    return -angle if sine < 0 else angle
