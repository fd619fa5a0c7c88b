import numpy as np
import pytest
import scipy.signal

import cmsdk
from cmsdk import Capture, Signal

FS = 12_000
TIME = np.arange(4 * FS) / FS
TURNS = 27 * TIME + 0.75 * TIME**2 + 0.4  # From 1,620 to 1,980 rpm.
NOISE = np.random.default_rng(0).normal(size=len(TIME))
PULSES = 5.0 * (TURNS % 1 < 0.05)


def outer_race(turns):
    strikes = np.diff(np.floor(3.5848 * turns), prepend=0) > 0
    ringing = np.exp(-900 * TIME[:100]) * np.sin(2 * np.pi * 3000 * TIME[:100])
    noise = np.random.default_rng(1).normal(scale=0.1, size=len(turns))
    return np.convolve(strikes, ringing)[: len(turns)] + noise


def diagnose(pulses, turns=TURNS, tach_fs=FS, **settings):
    capture = Capture({"x": Signal(outer_race(turns), FS), "key": Signal(pulses, tach_fs)})
    return cmsdk.diagnose(capture, tach="key", bearing="6205", **settings)[0]


def coupled(pulses):
    return scipy.signal.sosfilt(scipy.signal.butter(1, 100, "hp", fs=FS, output="sos"), pulses)


TACHOMETERS = {
    "AC-coupled": (coupled(PULSES) + NOISE / 50, {}),
    "noisy": (PULSES + NOISE / 2, {}),
    "one sample wide": (np.diff(np.floor(TURNS), prepend=0) + NOISE / 100, {}),
    "spikes": (PULSES + 40 * (NOISE > 3.6), {}),
    "chatter": (np.sin(2 * np.pi * TURNS) + NOISE / 30 > 0, {}),
    "a burst": (PULSES + 40 * (abs(TIME - 1) < 0.0005), {}),
    "slowly sampled": ((TURNS % 1 < 0.2)[::12], {"tach_fs": 1000}),
    "four pulses a turn": (4 * TURNS % 1 < 0.3, {"tach_pulses": 4}),
}


@pytest.mark.parametrize("name", TACHOMETERS)
def test_real_tachometers_give_the_speed(name):
    pulses, settings = TACHOMETERS[name]
    diagnosis = diagnose(pulses, **settings)
    assert (diagnosis.verdict, diagnosis.rpm) == ("outer_race", pytest.approx(1800, rel=0.003))


def test_overall_levels_are_those_before_order_tracking():
    assert diagnose(PULSES).indicators["rms"] == pytest.approx(outer_race(TURNS).std())


def test_twice_the_stated_speed_is_pointed_out():
    assert "tach_pulses" in diagnose(2 * TURNS % 1 < 0.3, rpm=1800).explanation


def test_hum_on_an_open_input_is_no_speed():
    hum = np.sin(2 * np.pi * 50 * TIME) + NOISE / 30
    assert "no pulses" in diagnose(hum).explanation
    assert diagnose(hum, 50 * TIME, rpm=2980).verdict == "outer_race"
    assert diagnose(hum > 0, 50 * TIME).verdict == "outer_race"


def test_only_the_part_with_pulses_is_judged():
    diagnosis = diagnose(PULSES * (TIME < 2))
    assert (diagnosis.verdict, diagnosis.rpm) == ("outer_race", pytest.approx(1710, rel=0.003))
    assert diagnosis.signal.duration == pytest.approx(2, abs=0.08)
    assert "irregular" in diagnose(PULSES * (abs(TIME - 2) > 1)).explanation


def test_a_slow_shaft_gets_long_windows():
    turns = np.arange(50 * FS) / FS * 20 / 60
    diagnosis = diagnose(turns % 1 < 0.05, turns)
    assert (diagnosis.verdict, diagnosis.windows) == ("outer_race", ())
