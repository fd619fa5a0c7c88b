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
    "low mains": (tone(49.5) + 0.5 * tone(148.5) + 0.4 * tone(247.5) + NOISE / 30, "50 Hz mains"),
    "brief hum": ((tone(50) + NOISE / 30)[:4800], "50 Hz mains"),
    "hum on sensor noise": (3 * tone(50) + NOISE, "50 Hz mains"),
    "lost packets": (overwritten(TIME % 0.0093 < 0.0015, 0), "Dropouts"),
    "half silent": (overwritten(TIME > 2, 0), "Dropouts"),
    "saturated sensor": (np.tanh(3 * NOISE) + NOISE[::-1] / 300, "Heavy clipping"),
    "clipped, with spikes": (np.append(np.clip(NOISE, -1, 1), [9, -9]), "Heavy clipping"),
    "error mark": (overwritten(0, -9999), "error marks"),
    "stuck bit": (1.0 * (NOISE > 2.5), "smallest step"),
    "last bit": (np.round(NOISE / 2), "smallest step"),
}
GOOD = {
    "noise": NOISE,
    "coarse noise": np.round(NOISE * 5),
    "hum and a turning shaft": 30 * tone(50) + 0.5 * tone(29.95) + NOISE,
    "hum and a resonance": 9 * tone(50) + np.convolve(NOISE, tone(3000)[:9], "same"),
    "flat-topped tones": tone(30) + 0.15 * tone(90) + NOISE / 300,
    "sweep": tone(20 + 5 * TIME) + NOISE / 300,
    "even noise": np.random.default_rng(0).random(len(TIME)),
    "one-sided knocks": (TIME % 0.01 < 0.001) + NOISE / 200,
    "quiet start in coarse steps": np.round(NOISE * np.where(TIME < 0.4, 0.4, 20)),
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


def diagnose(samples):
    return cmsdk.diagnose(samples, fs=FS, rpm=1797, bearing="6205")


@pytest.mark.parametrize("silence", [(120, 0), (0, 6000), (3000, 3000)])
def test_silence_at_the_ends_is_left_out(silence):
    padded, plain = diagnose(np.pad(NOISE + 9, silence)), diagnose(NOISE + 9)
    assert (padded.verdict, padded.indicators) == ("healthy", plain.indicators)
    assert f"{sum(silence) / FS:g} s of silence" in padded.explanation


def test_one_brief_dropout_is_a_note():
    diagnosis = diagnose(overwritten(slice(9000, 9040), 0))
    assert diagnosis.verdict == "healthy"
    assert "brief dropout" in diagnosis.explanation


@pytest.mark.parametrize("seed", range(20))
def test_coarse_steps_are_not_clipping(seed):
    samples = np.round(2 * np.random.default_rng(seed).normal(size=len(TIME)))
    assert check_quality(Signal(samples, FS)).notes == ()


def test_a_drivers_word_that_there_is_only_noise_means_stopped():
    assert check_quality(Signal(NOISE, FS, problems=cmsdk.NO_VIBRATION)).stopped
    assert not check_quality(Signal(NOISE, FS, problems="The cable is open.")).stopped


def test_a_rate_in_kilohertz_is_not_blamed_on_the_sensor():
    with pytest.raises(cmsdk.SettingError, match="kHz"):
        cmsdk.diagnose(NOISE, fs=12, rpm=1797, bearing="6205")


def test_misalignment_on_a_two_pole_motor_is_not_hum():
    samples = tone(49.6) + 2 * tone(99.2) + NOISE / 20
    assert check_quality(Signal(samples, FS, rpm=2976)).problems == ()
