import numpy as np
import pytest
from scipy import signal, stats

from cmsdk import Segments
from cmsdk_plugins import HHT, emd

FS = 12_000


def tone(hertz, length=FS):
    return np.sin(2 * np.pi * hertz * np.arange(length) / FS)


@pytest.mark.parametrize(("hertz", "length"), [(100, FS), (100, 8011), (237.5, 9000)])
def test_a_sine_has_its_frequency_and_marginal_peak(hertz, length):
    examined = HHT().examine(Segments(tone(hertz, length), FS))
    (marginal,) = examined.evidence
    assert examined.features["hht_frequency_hz"] == pytest.approx([hertz], abs=0.25)
    assert examined.features["hht_peak_hz"] == [hertz]
    assert marginal.frequencies[marginal.levels.argmax()] == hertz
    assert marginal.levels.sum() == pytest.approx(np.sqrt(2), rel=0.01)
    np.testing.assert_array_equal(marginal.frequencies, np.arange(801) / 2)


def test_agrees_with_scipy_on_the_three_spikiest_modes():
    samples = np.random.default_rng(0).standard_t(5, 8000)
    imfs = emd(samples) / samples.std()
    kurtoses = stats.kurtosis(imfs, axis=1, fisher=False)
    spikiest = np.argsort(kurtoses)[-3:]
    analytic = signal.hilbert(imfs[spikiest])
    hertz = np.diff(np.unwrap(np.angle(analytic))) * FS / (2 * np.pi)
    amplitude = np.abs(analytic[:, :-1])
    marginal = np.histogram(hertz, np.arange(802) / 2 - 0.25, weights=amplitude)[0] / 7999

    examined = HHT().examine(Segments(samples, FS))
    features = {name: values[0] for name, values in examined.features.items()}
    np.testing.assert_allclose(examined.evidence[0].levels, marginal, atol=2e-4)
    assert features["hht_kurtosis"] == pytest.approx(kurtoses[spikiest].mean())
    assert features["hht_energy"] == pytest.approx(imfs[spikiest].var(axis=1).sum())
    assert features["hht_frequency_hz"] == pytest.approx(np.average(hertz, weights=amplitude**2))
    assert [features[f"hht_imf_{k}"] for k in range(1, 9)] == pytest.approx(imfs.var(axis=1))
    assert features["hht_50-100_hz"] == pytest.approx(marginal[100:200].sum())


def test_features_are_the_same_whatever_the_count_of_modes():
    rows = [np.arange(2400.0), tone(100, 2400), np.random.default_rng(0).standard_normal(2400)]
    assert [len(emd(row)) for row in rows] == [0, 1, 7]
    assert len({tuple(HHT().extract(Segments(row, FS))) for row in rows}) == 1


def test_the_whole_marginal_spectrum_can_be_the_features():
    features = HHT(band=(50, 150), resolution=2, bands=50).extract(Segments(tone(100), FS))
    bands = {name: values[0] for name, values in features.items() if "-" in name}
    assert len(bands) == 50
    assert max(bands, key=bands.get) == "hht_100-102_hz"


@pytest.mark.parametrize("method", ["emd", "eemd", "ceemdan"])
def test_pyemd_methods_find_the_tone_and_ignore_scale(method):
    rows = [tone(120, 1200), 1e-4 * tone(120, 1200) + 1, np.ones(1200)]
    extractor = HHT(method=method, trials=4, imfs=6, max_imfs=6, sifts=5, resolution=10)
    features = extractor.extract(Segments(rows, FS))
    assert features.keys() == HHT(max_imfs=6).extract(Segments(rows, FS)).keys()
    assert features["hht_peak_hz"] == pytest.approx([120, 120, 0], abs=10)
    assert features["hht_energy"][0] == pytest.approx(features["hht_energy"][1], rel=1e-3)


@pytest.mark.parametrize("method", ["eemd", "ceemdan"])
def test_ensembles_are_seeded(method):
    segments = Segments(np.random.default_rng(0).standard_normal(300), FS)
    first, again, other = (
        HHT(method=method, trials=2, seed=seed).extract(segments)["hht_kurtosis"]
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_one_lowered_setting_takes_the_others_down_with_it():
    assert HHT(max_imfs=2) == HHT(max_imfs=2, imfs=2)
    features = HHT(resolution=100).extract(Segments(tone(100), FS))
    assert [name for name in features if "-" in name][1::2] == ["hht_100-200_hz", "hht_300-400_hz"]
