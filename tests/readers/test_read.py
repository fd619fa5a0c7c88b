import json
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

import cmsdk
from cmsdk import Bearing, Capture, Signal

FIELDS = ("fs", "rpm", "bearing", "unit", "start", "name", "gaps", "problems", "notes")


@pytest.fixture
def capture(columns):
    full = Signal(
        columns[0],
        fs=12_000.25,
        rpm=1797,
        bearing=Bearing.from_orders(bpfo=3.1, bpfi=4.9, bsf=2, ftf=0.38, name="mine", source="me"),
        unit="g",
        start=datetime(2024, 3, 25, 10, 0, 0, 5, tzinfo=timezone(timedelta(hours=2))),
        gaps=[10, 200],
        problems="Open circuit.",
        notes="Überlast.",
    )
    signals = {"pump/drive end": full, "time": Signal(np.arange(50), fs=100), "pulse": full}
    return Capture(signals, tach="pulse", label="worn")


@pytest.fixture
def path(tmp_path, capture):
    cmsdk.write_capture(tmp_path / "capture.npz", capture)
    return tmp_path / "capture.npz"


def test_a_saved_capture_comes_back_whole(path, capture):
    again = cmsdk.read(path)
    assert (list(again), again.tach, again.label) == (list(capture), "pulse", "worn")
    for name, signal in capture.items():
        assert all(getattr(again[name], key) == getattr(signal, key) for key in FIELDS)
        np.testing.assert_array_equal(again[name].samples, signal.samples)
    assert (again[0].bearing.name, again[0].bearing.source) == ("mine", "me")
    with np.load(path) as arrays:
        np.testing.assert_array_equal(arrays["channel_0"], capture[0].samples)


def test_a_failed_save_leaves_the_old_file(path):
    class Failing(cmsdk.StoredSamples):
        def __len__(self):
            return 10

        def read(self, first, stop):
            raise cmsdk.ReadError("gone")

    before = path.read_bytes()
    with pytest.raises(cmsdk.ReadError):
        cmsdk.write_capture(path, Signal(Failing(), fs=1))
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_given_values_replace_the_files_with_a_note_if_they_differ(path):
    signal = cmsdk.read(path, rpm=1500, bearing="6205", unit="m/s^2")[0]
    assert (signal.rpm, str(signal.bearing), signal.unit) == (1500, "6205", "m/s2")
    assert signal.notes[1:] == (
        "The rpm given, 1500, replaces the file's 1797.",
        "The bearing given, 6205, replaces the file's mine.",
        "The unit given, m/s2, replaces the file's g.",
    )
    close = cmsdk.read(path, channel=0, fs=12_000, rpm=1796, unit="G")[0]
    assert (close.fs, close.rpm, close.notes) == (12_000, 1796, ("Überlast.",))


def test_a_rate_that_contradicts_the_file_is_refused(saved):
    with pytest.raises(cmsdk.SettingError, match="12800 Hz.*48000 Hz.*fs=.*--fs"):
        cmsdk.read(saved("wav"), fs=48_000)


@pytest.mark.parametrize("channel", ["pump/drive end", "PUMP/Drive End", "drive", 0, "0", [0]])
def test_a_channel_is_chosen_by_name_word_or_position(path, channel):
    assert list(cmsdk.read(path, channel=channel)) == ["pump/drive end", "pulse"]


@pytest.mark.parametrize("channel", ["dri", "", 3, -1])
def test_an_unknown_channel_lists_the_known(path, channel):
    with pytest.raises(cmsdk.DataError, match="'time', 'pulse', or a position from 0 to 2"):
        cmsdk.read(path, channel=channel)


def test_what_is_not_a_recording_is_refused(tmp_path):
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    for name, cause in (("picture.png", "no format"), ("gone.wav", "No such"), ("", "not a file")):
        with pytest.raises(cmsdk.ReadError, match=cause):
            cmsdk.read(tmp_path / name)


def test_a_plugins_reader_is_used_beside_a_broken_one(tmp_path, saved):
    class Acme(cmsdk.Reader):
        extensions = (".acme",)

        def read(self, path):
            return cmsdk.FileContents({"x": cmsdk.Channel(np.fromfile(path, np.int8))})

    class Plugin:
        @cmsdk.hookimpl
        def cmsdk_readers(self):
            return {"broken": "no_such_module:Reader", "acme": Acme}

    (tmp_path / "a.ACME").write_bytes(b"\x01\xff\x00")
    cmsdk.register(plugin := Plugin())
    try:
        assert cmsdk.read(tmp_path / "a.ACME", fs=100)["x"].samples.tolist() == [1, -1, 0]
        assert len(cmsdk.read(saved("wav"))) == 2
    finally:
        cmsdk.unregister(plugin)


def test_info_shows_what_was_understood(cli, saved):
    result = cli("info", saved("csv"), "--unit", "g")
    assert "x 6,001 12800 Hz 0.4688 s g - - good" in " ".join(result.stdout.split())


def test_info_works_without_a_rate_and_goes_on_after_an_error(cli, tmp_path):
    np.save(tmp_path / "dead.npy", np.zeros(500))
    result = cli("info", tmp_path / "gone.wav", tmp_path / "dead.npy")
    assert (result.exit_code, "gone.wav" in result.stderr) == (1, True)
    assert "500" in result.stdout
    assert "--fs" in result.stdout
    record = json.loads(cli("info", tmp_path / "dead.npy", "--fs", 1000, "--json").stdout)
    assert (record["duration"], record["quality"]) == (0.5, "bad")
    assert "dead" in record["problems"][0]
