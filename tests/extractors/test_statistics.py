import numpy as np
import pytest
from scipy import stats

from cmsdk import Segments
from cmsdk_plugins import Kurtosis, TimeFrequencyStats


def test_kurtosis_agrees_with_scipy():
    rows = np.random.default_rng(0).standard_t(5, (7, 1001)) + 4
    kurtosis = Kurtosis().extract(Segments(rows, 12_000))["kurtosis"]
    np.testing.assert_allclose(kurtosis, stats.kurtosis(rows, axis=1, fisher=False))


def test_the_twenty_statistics_agree_with_numpy_and_scipy():
    samples = np.random.default_rng(0).exponential(2, 2048) - 9
    swing = np.abs(samples - samples.mean())
    hertz = np.fft.rfftfreq(2048, 1 / 12_000)
    power = np.abs(np.fft.rfft(samples - samples.mean())) ** 2
    centroid = np.average(hertz, weights=power)
    spread = np.average((hertz - centroid) ** 2, weights=power)
    expected = {
        "maximum": samples.max(),
        "minimum": samples.min(),
        "mean": samples.mean(),
        "peak_to_peak": np.ptp(samples),
        "rectified_mean": np.abs(samples).mean(),
        "rms": np.sqrt(np.mean(samples**2)),
        "peak": np.abs(samples).max(),
        "variance": samples.var(),
        "standard_deviation": samples.std(),
        "skewness": stats.skew(samples),
        "kurtosis": stats.kurtosis(samples, fisher=False),
        "waveform_factor": samples.std() / swing.mean(),
        "crest_factor": swing.max() / samples.std(),
        "impulse_factor": swing.max() / swing.mean(),
        "margin_factor": swing.max() / np.sqrt(swing).mean() ** 2,
        "frequency_centroid": centroid,
        "mean_square_frequency": np.average(hertz**2, weights=power),
        "frequency_variance": spread,
        "rms_frequency": np.sqrt(np.average(hertz**2, weights=power)),
        "frequency_deviation": np.sqrt(spread),
    }
    features = TimeFrequencyStats().extract(Segments(samples, 12_000))
    assert list(features) == [f"stats_{name}" for name in expected]
    np.testing.assert_allclose(
        np.concatenate(list(features.values())), list(expected.values()), rtol=1e-6
    )


@pytest.mark.parametrize("length", [12_000, 49_999])
def test_a_sine_has_its_textbook_figures(length):
    sine = 3 * np.sin(2 * np.pi * 1010 * np.arange(length) / 12_000)
    features = TimeFrequencyStats().extract(Segments(sine, 12_000))
    for name, value in {
        "rms": 3 / np.sqrt(2),
        "kurtosis": 1.5,
        "crest_factor": np.sqrt(2),
        "waveform_factor": np.pi / np.sqrt(8),
        "frequency_centroid": 1010,
    }.items():
        assert features[f"stats_{name}"] == pytest.approx([value], rel=1e-3)
