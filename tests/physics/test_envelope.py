import numpy as np
import pytest
from scipy import signal as scipy_signal
from scipy import stats

from cmsdk import dsp
from cmsdk.dsp.kurtogram import band_counts
from cmsdk_plugins.physics import chance
from cmsdk_plugins.physics.lines import find_lines
from cmsdk_plugins.physics.survey import take_survey

FS = 12_000
TIME = np.arange(4 * FS) / FS


def noise(seed=0):
    return np.random.default_rng(seed).standard_normal(len(TIME))


def test_squared_envelope_is_that_of_the_analytic_signal():
    spectrum = np.fft.rfft(noise())
    band = np.zeros_like(spectrum)
    band[8000:12_000] = spectrum[8000:12_000]
    expected = np.abs(scipy_signal.hilbert(np.fft.irfft(band)))[::6] ** 2
    found = dsp.squared_envelope(spectrum[8000:12_000], 8000)
    np.testing.assert_allclose(found / found.mean(), expected / expected.mean(), atol=1e-9)


def test_noise_floor_follows_a_slope_and_ignores_lines():
    truth = np.geomspace(1, 100, 20_000)
    power = truth * np.random.default_rng(0).exponential(size=len(truth))
    power[::100] *= 1e6
    ratio = dsp.noise_floor(power, 500) / truth
    assert ratio.mean() == pytest.approx(1, abs=0.05)
    assert 0.7 < ratio.min() < ratio.max() < 1.3


def test_prewhitening_removes_tones_and_colour_but_keeps_an_impact_in_place():
    drive = noise()
    drive[30_000] += 40
    samples = scipy_signal.lfilter([1], [1, -0.9], drive) + 100 * np.sin(2 * np.pi * 1000 * TIME)
    spectrum, _ = dsp.tapered_spectrum(samples)
    white = dsp.prewhiten(spectrum, dsp.noise_floor(np.abs(spectrum) ** 2, 200))
    power = np.abs(white) ** 2
    assert power[3990:4010].max() < 11
    assert power[:12_000].mean() == pytest.approx(power[12_000:].mean(), rel=0.1)
    assert np.abs(np.fft.irfft(white)).argmax() == 30_000


def test_kurtogram_finds_the_ringing_band(strikes):
    assert band_counts(12) == [1, 2, 3, 4, 6, 8, 12]
    quiet, _ = dsp.tapered_spectrum(noise())
    assert np.abs(dsp.spectral_kurtosis(quiet, 8)).max() < 0.15
    tone, _ = dsp.tapered_spectrum(np.sin(2 * np.pi * 1000 * TIME))
    assert dsp.spectral_kurtosis(tone, 4)[0] == pytest.approx(-1, abs=0.02)
    struck, _ = dsp.tapered_spectrum(noise() + strikes(1, fs=FS, seconds=4))
    assert dsp.spectral_kurtosis(struck, 5).argmax() == 3100 // 1200


def test_survey_measures_a_modulations_rate_and_depth():
    samples = noise() * np.sqrt(1 + 0.5 * np.cos(2 * np.pi * 87.25 * TIME))
    survey = take_survey(samples, FS, 25, 5)
    line = find_lines(survey.levels[0], survey.step).tallest(1)
    assert line.frequencies[0] == pytest.approx(87.25, abs=0.02)
    # Both sidebands must fit in the band, which costs a little depth at its edges.
    assert survey.line_power(line.frequencies)[1, 0] ** 0.5 == pytest.approx(0.48, abs=0.04)


def test_significance_never_overstates_the_chance():
    sums = chance.without_tallest(np.random.default_rng(0).exponential(size=(400_000, 5)))
    for level in (5, 8, 11):
        stated = 10 ** -chance.significance(level, 5, trials=1)
        assert stated / 30 < np.mean(sums > level) <= stated
    assert chance.significance(30, 5, 1) - chance.significance(30, 5, 1000) == pytest.approx(3)
    hump = chance.hump_surprise(np.array(2.0), np.array(20), floor_bins=10**9)
    assert stats.gamma.sf(40, 20) < np.exp(-hump) < 30 * stats.gamma.sf(40, 20)
