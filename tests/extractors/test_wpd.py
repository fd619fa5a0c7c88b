import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cmsdk import DataError, Segments
from cmsdk_plugins import WPD


def measure(samples, what, **settings):
    features = WPD(measures=[what], **settings).extract(Segments(samples, 12_000))
    return np.concatenate(list(features.values()))


@pytest.mark.parametrize("band", range(8))
def test_a_tone_falls_in_its_band_in_order_of_frequency(band):
    tone = np.sin(2 * np.pi * (375 + 750 * band) * np.arange(2048) / 12_000)
    assert measure(tone, "ratio").argmax() == band


@pytest.mark.parametrize("wavelet", ["db5", "haar", "sym8", "coif3"])
@pytest.mark.parametrize(("level", "length"), [(1, 10), (3, 8), (3, 2048), (5, 992), (3, 5000)])
def test_agrees_with_pywavelets(wavelet, level, length):
    samples = np.random.default_rng(0).standard_normal(length)
    tree = pywt.WaveletPacket(samples - samples.mean(), wavelet, "periodization", level)
    expected = [np.sum(node.data**2) for node in tree.get_level(level, "freq")]
    energies = measure(samples, "energy", wavelet=wavelet, level=level)
    np.testing.assert_allclose(energies, expected, atol=1e-9)


@given(length=st.integers(16, 3000), level=st.integers(1, 4))
def test_band_energies_add_up_at_any_length(length, level):
    samples = np.random.default_rng(length).normal(5, 3, length)
    assert measure(samples, "energy", level=level).sum() == pytest.approx(length * samples.var())
    assert measure(samples, "ratio", level=level).sum() == pytest.approx(1)


def test_entropy_is_shannons_of_the_ratios():
    samples = np.random.default_rng(0).standard_normal(1024).cumsum()
    ratios = measure(samples, "ratio")
    assert measure(samples, "entropy") == pytest.approx([stats.entropy(ratios)])
    assert measure(samples, "band_entropy") == pytest.approx(-ratios * np.log(ratios))


def test_gives_ratios_and_entropy_by_default():
    names = list(WPD().extract(Segments(np.ones(64), 12_000)))
    assert names == [f"wpd_ratio_{band}" for band in range(8)] + ["wpd_entropy"]


def test_refuses_more_bands_than_samples():
    with pytest.raises(DataError, match="at least 64 samples, not 50"):
        measure(np.ones(50), "ratio", level=6)
