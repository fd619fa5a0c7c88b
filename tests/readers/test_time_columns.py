from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmsdk

RATES = [1000, 2560, 8000, 10_000, 10_240, 12_000, 20_480, 25_600, 44_100, 48_000, 51_200]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("time") / "stamped.npz"

    def read(stamps, name="time", **given):
        np.savez(path, **{name: stamps}, x=np.random.default_rng(0).normal(size=len(stamps)))
        capture = cmsdk.read(path, **given)
        assert list(capture) == ["x"]
        return capture["x"]

    return read


@pytest.mark.parametrize("fs", RATES)
@pytest.mark.parametrize("decimals", [3, 4, 5, 6, 15])
def test_rounded_stamps_give_the_true_rate_and_no_remark(read, fs, decimals):
    signal = read(np.round(np.arange(2 * fs) / fs, decimals))
    assert (signal.fs, signal.gaps, signal.notes, signal.problems) == (fs, (), (), ())


@pytest.mark.parametrize("fs", RATES)
@pytest.mark.parametrize("rounding", ["six digits", "float32", "whole seconds"])
def test_stamps_that_lose_precision_give_the_true_rate(read, fs, rounding):
    exact = np.arange(int(10.5 * fs)) / fs
    if rounding == "six digits":
        scale = 10 ** (5 - np.floor(np.log10(np.maximum(exact, 1e-9))))
        stamps = np.rint(exact * scale) / scale
    else:
        stamps = (exact + 500).astype(np.float32) if rounding == "float32" else np.floor(exact)
    signal = read(stamps)
    assert (signal.fs, signal.gaps, signal.notes, signal.problems) == (fs, (), (), ())


@given(fs=st.floats(300, 200_000), decimals=st.integers(4, 9), length=st.integers(5000, 30_000))
def test_any_rate_is_found_within_a_part_in_a_thousand(read, fs, decimals, length):
    signal = read(np.round(np.arange(length) / fs, decimals))
    assert signal.fs == pytest.approx(fs, rel=1e-3)
    assert not signal.problems


@given(
    fs=st.sampled_from(RATES),
    at=st.integers(1, 4000),
    lost=st.sampled_from([1, 2, 50, 100_000]),
    decimals=st.integers(6, 9),
)
def test_a_gap_is_found_and_leaves_the_rate_alone(read, fs, at, lost, decimals):
    counts = np.arange(5000)
    counts[at:] += lost
    signal = read(np.round(counts / fs, decimals))
    assert (signal.fs, signal.gaps, signal.problems) == (fs, (at,), ())
    assert signal.notes == (f"The recording has a gap before sample {at:,}, where time jumps.",)


def test_a_gap_is_found_under_coarse_stamps(read):
    stamps = np.round(np.delete(np.arange(50_000), range(20_000, 25_000)) / 25_600, 3)
    signal = read(stamps)
    assert signal.fs == 25_600
    assert signal.gaps[0] == 20_000
    assert signal.gaps[-1] <= 20_026  # Until the stamp changes again, the time is not known.


def test_a_gap_is_found_deep_in_a_long_file(read):
    counts = np.arange(5_000_000)
    counts[4_500_000:] += 10
    signal = read(counts / 48_000)
    assert (signal.fs, signal.gaps) == (48_000, (4_500_000,))


def test_jitter_is_noted_but_is_no_gap(read):
    jitter = np.random.default_rng(1).uniform(-0.4, 0.4, 20_000)
    signal = read((np.arange(20_000) + jitter) / 12_000)
    assert (signal.fs, signal.gaps, signal.problems) == (12_000, (), ())
    assert "uneven" in signal.notes[0]


@pytest.mark.parametrize("kind", ["two rates", "a fifth lost", "shuffled"])
def test_badly_uneven_time_is_a_problem(read, kind):
    rng = np.random.default_rng(2)
    stamps = {
        "two rates": np.cumsum(np.repeat([1e-4, 1.2e-4], 1000)),
        "a fifth lost": np.flatnonzero(rng.random(2000) > 0.2) / 1e4,
        "shuffled": rng.permutation(2000) / 1e4,
    }[kind]
    assert read(stamps, fs=1e4 if kind == "shuffled" else None).problems


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_unix_stamps_give_the_start(read, per_second):
    stamps = 1_700_000_000 * per_second + np.arange(3000) * per_second / 1000
    signal = read(stamps if per_second == 1 else stamps.astype(np.int64))
    assert signal.fs == 1000
    assert signal.start == datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)


def test_the_unit_of_time_comes_from_the_name(read):
    assert read(np.arange(1000) * 0.05, "time_ms").fs == 20_000
    assert read(np.arange(1000) * 50, "Time (µs)").fs == 20_000


def test_the_unit_of_time_is_not_guessed(read):
    with pytest.raises(cmsdk.MissingInfoError, match="unit of time is unknown"):
        read(np.arange(1000) * 50)
    with pytest.raises(cmsdk.MissingInfoError, match="unit of time is unknown"):
        read(45_000 + np.arange(1000) / 1000 / 86_400)  # Excel's days.
    assert "As seconds they give 20 Hz" in read(np.arange(1000) * 0.05).notes[0]
    assert read(np.arange(1000) * 0.05, fs=20_000).fs == 20_000
    with pytest.raises(cmsdk.SettingError, match="20 Hz.*5000 Hz"):
        read(np.arange(1000) * 0.05, fs=5000)
