from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmsdk
from cmsdk import Bearing, Capture, Signal

SAMPLES = np.random.default_rng(0).integers(-30_000, 30_000, 70_000).astype(np.int16)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x,
        lambda x: x[:, None],
        lambda x: x[None, :],
        lambda x: x.astype(np.float32),
        lambda x: x.astype(">f8"),
        lambda x: np.repeat(x.astype(float), 2)[::2],
        lambda x: np.frombuffer(x.astype(float).tobytes()),
        lambda x: x.tolist(),
        pd.Series,
        lambda x: pd.Series(x, dtype="Int64"),
        pd.DataFrame,
    ],
)
def test_every_form_of_samples_gives_the_same_signal(form):
    samples = Signal(form(SAMPLES), fs=1000).samples
    assert samples.dtype == np.float64
    assert samples.flags.c_contiguous
    np.testing.assert_array_equal(samples, SAMPLES)


def test_signal_and_caller_do_not_share_changes():
    mine = np.ones(10)
    signal = Signal(mine, fs=10)
    mine[0] = 5
    assert signal.samples[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        signal.samples[1] = 2


@pytest.mark.parametrize(
    "samples", [np.ma.masked_equal([1, 2, 3], 2), pd.Series([1, None, 3], dtype="Float64")]
)
def test_missing_samples_stay_missing(samples):
    np.testing.assert_array_equal(Signal(samples, fs=1).samples, [1, np.nan, 3])


def test_uint16_speed_does_not_overflow():
    signal = Signal(SAMPLES, fs=np.uint16(48_000), rpm=np.array([[1797]], dtype=np.uint16))
    assert signal.rpm * 60 * signal.fs == 1797 * 60 * 48_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samples": np.zeros((5, 2))}, "one channel"),
        ({"samples": 3.0}, "one channel"),
        ({"samples": ["a"]}, "real numbers"),
        ({"samples": [1j]}, "real numbers"),
        ({"fs": None}, "sample rate is unknown"),
        ({"fs": 0}, "fs must be"),
        ({"rpm": float("nan")}, "rpm must be"),
        ({"rpm": -5}, "rpm must be"),
        ({"start": "yesterday"}, "ISO 8601"),
        ({"bearing": "62055"}, "6205"),
    ],
)
def test_bad_signal_arguments(arguments, message):
    with pytest.raises(cmsdk.CmsdkError, match=message):
        Signal(**{"samples": [1.0], "fs": 1} | arguments)


def test_window_moves_start_and_gaps():
    start = datetime(2020, 1, 1, tzinfo=UTC)
    window = Signal(np.arange(100), fs=10, start=start, gaps=[10, 30, 90]).window(20, 50)
    assert (window.samples[0], len(window), window.gaps) == (20, 30, (10,))
    assert window.start == start + timedelta(seconds=2)


def test_capture_finds_channels_by_name_and_position():
    capture = Capture({"DE": Signal([1], 1), "FE": Signal([2], 1)}, tach=1)
    assert capture["fe"] is capture[1] is capture["1"]
    assert (list(capture), capture.tach, "BA" in capture) == (["DE", "FE"], "FE", False)
    with pytest.raises(cmsdk.DataError, match="'DE', 'FE'"):
        capture["BA"]


@pytest.mark.parametrize(
    "bearing",
    [
        "6205",
        6205,
        "elements=9, element_diameter=0.3126, pitch_diameter=1.537",
        {"BPFO": 3.5848, "BPFI": 5.4152, "BSF": 2.35675, "FTF": 0.3983},
    ],
)
def test_bearing_matches_the_published_cwru_orders(bearing):
    published = {"inner_race": 5.4152, "outer_race": 3.5848, "ball": 4.7135, "cage": 0.39828}
    assert Bearing.of(bearing).fault_orders == pytest.approx(published, rel=1e-4)


@given(st.integers(3, 40), st.floats(0.05, 0.99), st.floats(0, 90))
def test_race_orders_add_up_to_the_element_count(elements, fill, angle):
    bearing = Bearing.from_geometry(
        elements=elements,
        element_diameter=fill * np.sin(np.pi / elements),
        pitch_diameter=1,
        contact_angle=angle,
    )
    assert bearing.bpfo + bearing.bpfi == pytest.approx(elements)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bpfo=107,bpfi=162,bsf=70,ftf=12", "not Hz"),
        ("elements=9,element_diameter=7.9,pitch_diameter=1.537", "one unit"),
        ("bpfo=3", "needs either"),
        ("bpfo=x,bpfi=5,bsf=2,ftf=0.4", "bpfo must be"),
    ],
)
def test_impossible_bearings(text, message):
    with pytest.raises(cmsdk.SettingError, match=message):
        Bearing.of(text)


@pytest.mark.parametrize("spelling", ["m/s2", "m/s^2", "m/s²", "M/SEC^2", "m/s**2", " m/s/s "])
def test_units(spelling):
    assert cmsdk.convert_unit(1000, "mg", spelling) == pytest.approx(9.80665)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"old")
    with pytest.raises(ZeroDivisionError), cmsdk.atomic_write(path) as file:
        file.write(b"new")
        raise ZeroDivisionError
    assert [(one.name, one.read_bytes()) for one in tmp_path.iterdir()] == [("file", b"old")]


def test_bearings_as_people_write_them():
    plain = cmsdk.Bearing.from_orders(bpfo=3.5, bpfi=5.5, bsf=2.3, ftf=0.4)
    for text in ("bpfo=3.5 bpfi=5.5 bsf=2.3 ftf=0.4", "BPFO = 3.5; bpfi=5.5, bsf=2.3, ftf=0.4,"):
        assert cmsdk.Bearing.of(text) == plain
    assert cmsdk.Bearing.of(6205.0) == cmsdk.Bearing.of("6205")
    with pytest.raises(cmsdk.SettingError, match="up to 300"):
        cmsdk.Bearing.from_orders(bpfo=3.5, bpfi=5.5, bsf=1e6, ftf=0.4)


@pytest.mark.parametrize(
    ("written", "unit"), [("[g]", "g"), ("m·s⁻²", "m/s2"), ("µm/s", "um/s"), ("inch/sec", "in/s")]
)
def test_units_as_files_write_them(written, unit):
    assert cmsdk.Signal([0], 1, unit=written).unit == unit
