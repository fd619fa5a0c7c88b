"""The FE-FBLS paper's 20 statistics of the waveform and its spectrum."""

import attrs
import numpy as np
from scipy import fft

from cmsdk import FeatureExtractor, Segments
from cmsdk.dsp import kernel, rfft
from cmsdk_plugins.extractors.rows import map_batches, ratio, standardise


@attrs.frozen
class TimeFrequencyStats(FeatureExtractor):
    """Fifteen statistics of the waveform and five of its power spectrum, in the paper's order.

    - In the samples' unit, as recorded: `maximum`, `minimum`, `mean`, `peak_to_peak`,
      `rectified_mean`, `rms`, `peak`, `variance` and `standard_deviation`.
    - Free of scale and offset: `skewness`, `kurtosis`, `waveform_factor`, `crest_factor`,
      `impulse_factor` and `margin_factor`.
    - In Hz or Hz squared, also free of both: `frequency_centroid`, `mean_square_frequency`,
      `frequency_variance`, `rms_frequency` and `frequency_deviation`.

    Each name starts with `stats_`. The last eleven are 0 for a constant segment.
    """

    def extract(self, segments: Segments) -> dict[str, np.ndarray]:
        batches = map_batches(_summarise, segments, samples_per_thread=100_000)
        columns = np.concatenate(batches).T
        mean, deviation, skewness, kurtosis = columns[:4]
        maximum, minimum, rectified, scaled_rectified, scaled_root = columns[4:9]
        centroid, frequency_variance = columns[9] * segments.fs, columns[10] * segments.fs**2
        mean_square_frequency = frequency_variance + centroid**2
        crest = ratio(np.maximum(maximum - mean, mean - minimum), deviation)
        features = {
            "maximum": maximum,
            "minimum": minimum,
            "mean": mean,
            "peak_to_peak": maximum - minimum,
            "rectified_mean": rectified,
            "rms": np.hypot(mean, deviation),
            "peak": np.maximum(maximum, -minimum),
            "variance": deviation**2,
            "standard_deviation": deviation,
            "skewness": skewness,
            "kurtosis": kurtosis,
            "waveform_factor": ratio(np.ones_like(mean), scaled_rectified),
            "crest_factor": crest,
            "impulse_factor": ratio(crest, scaled_rectified),
            "margin_factor": ratio(crest, scaled_root**2),
            "frequency_centroid": centroid,
            "mean_square_frequency": mean_square_frequency,
            "frequency_variance": frequency_variance,
            "rms_frequency": np.sqrt(mean_square_frequency),
            "frequency_deviation": np.sqrt(frequency_variance),
        }
        return {f"stats_{name}": values for name, values in features.items()}


def _summarise(rows: np.ndarray) -> np.ndarray:
    padded = fft.next_fast_len(rows.shape[1], real=True)
    scaled = np.empty((len(rows), padded), np.float32)
    moments = standardise(rows, scaled)
    extremes = rows.max(axis=1, keepdims=True), rows.min(axis=1, keepdims=True)
    spectral = _spectral_moments(rfft(scaled), padded)
    return np.concatenate([moments, *extremes, _amplitudes(rows, scaled), spectral], axis=1)


@kernel
def _amplitudes(rows: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """The mean magnitude; then the scaled row's mean magnitude and mean root."""
    length = rows.shape[1]
    figures = np.empty((len(rows), 3))
    for r in range(len(rows)):
        rectified = scaled_rectified = scaled_root = 0.0
        for i in range(length):
            rectified += abs(rows[r, i])
            scaled_rectified += abs(scaled[r, i])
            scaled_root += np.sqrt(abs(scaled[r, i]))
        figures[r, 0] = rectified / length
        figures[r, 1], figures[r, 2] = scaled_rectified / length, scaled_root / length
    return figures


@kernel
def _spectral_moments(spectra: np.ndarray, length: int) -> np.ndarray:
    """The mean and variance of frequency, in cycles a sample, weighted by power."""
    figures = np.zeros((len(spectra), 2))
    for r in range(len(spectra)):
        total = first = second = 0.0
        for k in range(spectra.shape[1]):
            power = np.float64(spectra[r, k].real ** 2 + spectra[r, k].imag ** 2)
            total += power
            first += power * k
            second += power * k * k
        if total > 0:
            figures[r, 0] = first / total / length
            figures[r, 1] = max(0.0, second / total - (first / total) ** 2) / length**2
    return figures
