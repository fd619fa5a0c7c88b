import numpy as np
import PyEMD
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import loadmat

from cmsdk import DataError, SettingError
from cmsdk_plugins import emd


def noise(length, seed=0):
    return np.random.default_rng(seed).standard_normal(length)


def correlations(ours, theirs, count):
    return [np.corrcoef(ours[k], theirs[k])[0, 1] for k in range(count)]


@pytest.mark.parametrize("number", ["097", "105", "135"])
def test_matches_pyemd_on_real_recordings(data, number):
    samples = loadmat(data / f"cwru/{int(number)}.mat")[f"X{number}_DE_time"][:32_000, 0]
    ours = emd(samples, max_imfs=8, sifts=10)
    assert ours.shape == (8, 32_000)
    assert min(correlations(ours, PyEMD.EMD(FIXE=10).emd(samples, max_imf=3), 3)) > 0.999


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("flat_tops", [False, True])
def test_sifts_as_pyemd_does_right_to_the_ends(seed, flat_tops):
    samples = np.convolve(noise(400, seed), np.hanning(9), "valid")
    if flat_tops:
        samples[5:-5] = np.round(samples[5:-5])
    sifts = 1 if flat_tops else 10  # Later sifts would turn on how ties are rounded.
    theirs = PyEMD.EMD(FIXE=sifts).emd(samples, max_imf=1)[:1]
    np.testing.assert_allclose(emd(samples, max_imfs=1, sifts=sifts), theirs, atol=1e-9)


def test_separates_two_tones_from_a_trend():
    time = np.arange(12_000) / 12_000
    fast, slow = np.sin(2 * np.pi * 410 * time), 2 * np.sin(2 * np.pi * 37 * time)
    imfs = emd(fast + slow + 3 * time)
    np.testing.assert_allclose(
        imfs[:2, 1000:-1000], [fast[1000:-1000], slow[1000:-1000]], atol=0.04
    )


def test_enough_modes_leave_only_a_trend():
    samples = noise(5000)
    residue = samples - emd(samples, max_imfs=30).sum(axis=0)
    assert np.count_nonzero(np.diff(np.sign(np.diff(residue)))) < 4


def test_long_noise_gives_modes_that_cross_zero_between_extrema():
    imfs = emd(noise(120_000))
    crossings = np.count_nonzero(np.diff(np.sign(imfs)), axis=1)
    extrema = np.count_nonzero(np.diff(np.sign(np.diff(imfs))), axis=1)
    assert len(imfs) == 8
    assert (crossings > 0.97 * extrema).all()
    np.testing.assert_allclose(crossings[:-1] / crossings[1:], 2.1, atol=0.3)


@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (1e4, 0), (-1, 0), (1, 50), (1e-150, 0)])
def test_follows_the_scale_and_ignores_the_offset(gain, offset):
    samples = noise(4000)
    np.testing.assert_allclose(emd(gain * samples + offset) / gain, emd(samples), atol=1e-8)


@pytest.mark.parametrize(
    "samples", [np.zeros(99), np.full(99, 0.1), np.repeat([0, 1], 60_000), np.arange(50), [1.0]]
)
def test_what_does_not_oscillate_has_no_modes(samples):
    assert emd(samples).shape == (0, len(samples))


@pytest.mark.parametrize("silent", [np.s_[2400:], np.s_[:5000], np.s_[2000:6000]], ids=str)
@pytest.mark.parametrize("sifts", [None, 10])
def test_modes_stay_bounded_across_a_silent_stretch(silent, sifts):
    samples = noise(8192)
    samples[silent] = 0
    imfs = emd(samples, sifts=sifts)
    assert imfs.var(axis=1).sum() < 10 * samples.var()
    np.testing.assert_allclose(emd(-3 * samples, sifts=sifts)[:3], -3 * imfs[:3], atol=1e-3)


def test_a_square_wave_is_one_mode():
    square = np.tile(np.repeat([1.0, -1.0], 60), 1000)
    np.testing.assert_allclose(emd(square + 0.3), [square], atol=1e-9)


@given(arrays(np.float64, st.integers(1, 300), elements=st.integers(-3, 3) | st.floats(-1e6, 1e6)))
def test_any_samples_give_finite_modes(samples):
    imfs = emd(samples)
    assert imfs.shape[1] == samples.size
    assert np.isfinite(imfs).all()


def test_takes_columns_integers_and_strides_and_changes_none():
    counts = (1000 * noise(70_000)).astype(np.int16)
    samples = counts.astype(float)
    expected = emd(samples)
    for given_as in (counts, counts[:, None], counts.astype("f4"), np.repeat(samples, 2)[::2]):
        np.testing.assert_array_equal(emd(given_as), expected)
    np.testing.assert_array_equal(samples, counts)


@pytest.mark.parametrize("samples", [[], [1, np.nan, 2], [1, np.inf], np.ones((3, 9)), ["a"]])
def test_refuses_unusable_samples(samples):
    with pytest.raises(DataError):
        emd(samples)


@pytest.mark.parametrize("setting", [{"max_imfs": 0}, {"max_imfs": 10**9}, {"sifts": 0}])
def test_refuses_bad_settings(setting):
    with pytest.raises(SettingError, match=next(iter(setting))):
        emd(noise(100), **setting)
