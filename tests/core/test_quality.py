import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmsdk
from cmsdk import Signal, check_quality

FS = 12_000
TIME = np.arange(4 * FS) / FS
NOISE = np.random.default_rng(0).normal(size=len(TIME))


def tone(frequency):
    return np.sin(2 * np.pi * frequency * TIME)


def overwritten(where, value):
    samples = NOISE.copy()
    samples[where] = value
    return samples


BAD = {
    "one NaN": (overwritten(100, np.nan), "not finite"),
    "infinity": (overwritten(100, np.inf), "not finite"),
    "overflow mark": (overwritten(100, 9.9e37), "not finite"),
    "zeros": (NOISE * 0, "dead"),
    "constant": (NOISE * 0 + 2.5, "dead"),
    "50 samples": (NOISE[:50], "only 50 samples"),
    "empty": (NOISE[:0], "only 0 samples"),
    "dropout": (overwritten(slice(9000, 9600), 0), "Dropouts"),
    "regular dropouts": (overwritten(TIME % 0.1 < 0.01, 0), "Dropouts"),
    "mostly frozen": (overwritten(slice(600, None), 0.3), "Dropouts"),
    "clipped": (np.clip(NOISE, -1, 1), "Heavy clipping"),
    "clipped on one side": (np.minimum(NOISE, 1), "Heavy clipping"),
    "settling": (NOISE + 30 * np.exp(-TIME / 0.3), "Ski-slope"),
    "wander": (NOISE + np.cumsum(NOISE[::-1]) / 5, "Ski-slope"),
    "50 Hz hum": (tone(50.05) + 0.3 * tone(150.15) + NOISE / 50, "50 Hz mains"),
    "60 Hz hum": (tone(60), "60 Hz mains"),
    "last bit": (np.round(NOISE / 2), "smallest step"),
}
GOOD = {
    "noise": NOISE,
    "coarse noise": np.round(NOISE * 5),
    "hum and vibration": 3 * tone(50) + NOISE,
    "imbalance": tone(30) + NOISE / 100,
    "clean tone": tone(100.7),
    "clean strikes": (TIME % 0.02 < 0.004) * np.exp(-900 * (TIME % 0.02)) * tone(3011),
}


@pytest.mark.parametrize("name", BAD)
@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (-1e-4, 0), (1e4, 5e4)])
def test_bad_measurements_are_named_at_any_scale(name, gain, offset):
    samples, cause = BAD[name]
    [problem] = check_quality(Signal(samples * gain + offset, FS, rpm=1797)).problems
    assert cause in problem


@pytest.mark.parametrize("name", GOOD)
def test_sound_measurements_pass(name):
    assert check_quality(Signal(GOOD[name], FS, rpm=1797)).problems == ()


@given(st.integers(0, 10_000), st.integers(64, 30_000))
def test_noise_of_any_length_passes(seed, length):
    samples = np.random.default_rng(seed).normal(size=length)
    quality = check_quality(Signal(samples, FS))
    assert (quality.problems, quality.notes) == ((), ())


def test_imbalance_at_mains_speed_is_not_hum():
    samples = tone(49.9) + NOISE / 15
    assert check_quality(Signal(samples, FS, rpm=3000)).problems == ()
    assert check_quality(Signal(samples, FS, rpm=1000)).stopped


def test_light_clipping_is_a_note():
    quality = check_quality(Signal(np.clip(NOISE, -3, 3), FS))
    assert quality.problems == ()
    assert "Light clipping" in quality.notes[0]


def test_real_recordings_pass_and_those_at_the_rail_are_noted(data):
    rows = cmsdk.read_manifest(data / "recordings.csv")
    results = {row.path.name: check_quality(row.read()) for row in rows}
    assert [name for name, quality in results.items() if quality.problems] == []
    assert [name for name, quality in results.items() if quality.notes] == ["200.mat", "236.mat"]


def test_only_the_last_two_ims_records_are_stopped(data):
    stopped = [
        path.name[:3]
        for path in sorted(data.glob("ims/*.npz"))
        for signal in cmsdk.read(path, fs=20_480, rpm=2000).values()
        if check_quality(signal).stopped
    ]
    assert stopped == ["982", "982", "983", "983"]
