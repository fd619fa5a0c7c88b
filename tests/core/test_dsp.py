import numpy as np
import pytest
import scipy.fft
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import cmsdk
from cmsdk import dsp
from cmsdk.dsp import fourier
from cmsdk.dsp.power import PowerSpectrum

FS = 12_000
TIME = np.arange(4 * FS) / FS
RAMP = 27 * TIME + 0.75 * TIME**2 + 0.4  # Revolutions, from 27 to 33 Hz.


@pytest.mark.parametrize("fs", [48_000, 48_828, 25_600, 12_800])
def test_resampling_keeps_tones_and_duration_and_does_not_alias(fs):
    def wanted(time):
        return 0.9 + np.sin(2 * np.pi * 1234.5 * time) + np.sin(2 * np.pi * 5800 * time)

    time = np.arange(2 * fs) / fs
    result = dsp.resample(wanted(time) + np.sin(2 * np.pi * 6300 * time), fs, FS)
    assert len(result) == 2 * FS
    np.testing.assert_allclose(result[500:-500], wanted(TIME[: 2 * FS])[500:-500], atol=0.01)


def test_power_spectrum_matches_scipy():
    samples = np.random.default_rng(0).normal(3, 2, size=FS * 2)
    _, density = scipy.signal.periodogram(samples, FS, window="hann")
    spectrum = PowerSpectrum.of(samples, FS)
    np.testing.assert_allclose(spectrum.power[1:-1], density[1:-1] * spectrum.step, rtol=2e-3)


@pytest.mark.parametrize(
    "shape",
    [
        lambda turn: 5.0 * (turn < 0.05),
        lambda turn: -8 - 10.0 * (turn < 0.05),
        lambda turn: 1.0 * (turn < 0.45),
    ],
)
def test_pulse_times_follow_a_ramp(shape):
    noise = np.random.default_rng(0).normal(scale=0.03, size=len(TIME))
    pulses = dsp.pulse_times(shape(RAMP % 1) + noise, FS)
    np.testing.assert_allclose(np.interp(pulses, TIME, RAMP), np.arange(1, 121), atol=0.005)


def test_missing_and_extra_pulses_are_repaired():
    samples = 5.0 * ((RAMP % 1 < 0.05) & ~np.isin(RAMP // 1, [20, 70, 71]))
    samples[np.searchsorted(RAMP, [40.5, 90.3])] = 5
    pulses = dsp.pulse_times(samples, FS)
    np.testing.assert_allclose(np.interp(pulses, TIME, RAMP), np.arange(1, 121), atol=0.01)


@pytest.mark.parametrize("scale", [0, 1])
def test_a_silent_tachometer_has_no_pulses(scale):
    samples = np.random.default_rng(0).normal(scale=scale, size=len(TIME))
    assert len(dsp.pulse_times(samples, FS)) == 0


def test_random_pulses_are_refused():
    samples = 5.0 * (np.random.default_rng(0).random(len(TIME)) < 0.002)
    with pytest.raises(cmsdk.DataError, match="irregular"):
        dsp.pulse_times(samples, FS)


def test_order_tracking_turns_a_swept_order_into_a_line():
    pulses = np.interp(np.arange(1, 121), RAMP, TIME)
    tracked, rate = dsp.order_track(np.sin(2 * np.pi * 17.3 * RAMP), FS, pulses)
    spectrum = PowerSpectrum.of(tracked, rate)
    line = spectrum.line(17.3 * 119 / (pulses[-1] - pulses[0]), 0.0005)
    assert spectrum.power[line].sum() == pytest.approx(0.5, rel=0.01)


@given(st.integers(0, 50), st.integers(1, 20))
def test_blocks_cover_every_item_once_in_order(count, min_block):
    blocks = dsp.map_blocks(lambda block: range(count)[block], count, min_block=min_block)
    assert [item for block in blocks for item in block] == list(range(count))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(), (1,), (3,), (2, 4)])
@pytest.mark.parametrize("length", [50, 10_000, 10_007, 2 * 10_007, 16_384, 56_250, 61_440])
def test_folded_transforms_match_scipy(length, shape, dtype):
    samples = np.random.default_rng(length).normal(size=(*shape, length)).astype(dtype)
    short, waves = samples[..., :-7], samples[..., 9:] + 1j * samples[..., :-9]
    before = samples.copy()
    for ours, theirs in [
        (fourier.rfft(samples), scipy.fft.rfft(samples)),
        (fourier.rfft(short, length), scipy.fft.rfft(short, length)),
        (fourier.rfft(samples, length - 10), scipy.fft.rfft(samples, length - 10)),
        (fourier.synthesise(waves, length), length * scipy.fft.ifft(waves, length)),
        (fourier.hilbert(samples), scipy.signal.hilbert(samples).imag),
    ]:
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert np.abs(ours - theirs).max() < 20 * np.finfo(dtype).eps * np.abs(theirs).max()
    assert np.array_equal(samples, before)


def test_no_rows_have_no_spectra():
    assert dsp.rfft(np.zeros((0, 9999)), 10_240).shape == (0, 5121)
