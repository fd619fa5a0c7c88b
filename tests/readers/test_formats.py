import pickle
import struct
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime

import h5py
import nptdms
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import soundfile

import cmsdk
import cmsdk.testing
from cmsdk_plugins.readers import storage

FS = 12_800
READERS = {
    "matlab": ["mat", "v73.mat"],
    "numpy": ["npy", "fortran.npy", "records.npy", "npz", "compressed.npz"],
    "wav": ["wav", "rf64.wav"],
    "tdms": ["tdms"],
    "uff": ["uff", "binary.uff"],
    "lvm": ["lvm"],
    "parquet": ["parquet"],
    "excel": ["xlsx"],
    "text": ["csv"],
}
KINDS = [kind for kinds in READERS.values() for kind in kinds]
ON_DISK = ["v73.mat", *READERS["numpy"], *READERS["wav"], "tdms"]


def assert_holds(capture, columns):
    assert [signal.fs for signal in capture.values()] == [FS] * len(columns)
    np.testing.assert_array_equal([signal.samples for signal in capture.values()], columns)


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_is_read_under_any_name(saved, columns, kind):
    path = saved(kind)
    assert_holds(cmsdk.read(path), columns)
    for name in (path.name.upper(), "no extension", "wrong.csv", "wrong.wav", "wrong.xls"):
        path = path.rename(path.with_name(name))
        assert_holds(cmsdk.read(path), columns)


@pytest.mark.parametrize("name", READERS)
def test_each_reader_conforms(saved, name):
    cmsdk.testing.check_reader(cmsdk.find_plugin("reader", name), saved(READERS[name][0]))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("csv", "lvm")])
@pytest.mark.parametrize("kept", [0.02, 0.4, 0.999])
def test_a_file_cut_short_is_refused_as_truncated(saved, kind, kept):
    path = saved(kind)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(cmsdk.ReadError, match="truncated"):
        cmsdk.read(path)


@pytest.mark.parametrize("kind", ON_DISK)
def test_a_long_file_is_read_window_by_window(saved, columns, kind, monkeypatch):
    monkeypatch.setattr(storage, "MAX_HELD_SAMPLES", 100)
    path = saved(kind)
    assert isinstance(cmsdk.read_contents(path).channels.popitem()[1].samples, cmsdk.StoredSamples)
    capture = cmsdk.read(path)
    assert_holds(capture, columns)
    np.testing.assert_array_equal(capture[1].window(1234, 4567).samples, columns[1, 1234:4567])


def test_a_long_file_takes_no_memory_and_is_missed_when_gone(tmp_path):
    path = tmp_path / "long.npy"
    np.lib.format.open_memmap(path, "w+", np.float32, (40_000_000,))[-3:] = [1, -2, 3]
    tracemalloc.start()
    signal = cmsdk.read(path, fs=48_000)[0]
    last = signal.window(len(signal) - 3, len(signal)).samples
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert last.tolist() == [1, -2, 3]
    assert peak < 20e6
    path.unlink()
    with pytest.raises(cmsdk.ReadError, match="leave the file in place"):
        signal.window(0, 10)


@pytest.mark.parametrize("kind", ["csv", "lvm", "mat", "uff", "parquet", "xlsx"])
def test_a_file_too_large_to_load_is_refused(saved, kind, monkeypatch):
    monkeypatch.setattr(storage, "MAX_LOADED_BYTES", 50_000)
    with pytest.raises(cmsdk.ReadError, match="loaded whole.*WAV, TDMS or NumPy"):
        cmsdk.read(saved(kind))


def test_reading_one_format_imports_no_other_library(saved):
    script = (
        "import sys, cmsdk; [cmsdk.read(path) for path in sys.argv[1:]]; "
        "print(*{'pandas', 'scipy', 'h5py', 'nptdms', 'soundfile', 'pyuff'} & set(sys.modules))"
    )
    paths = [saved("npz"), saved("csv"), saved("wav")]
    output = subprocess.check_output([sys.executable, "-c", script, *paths], text=True)
    assert output.split() == ["soundfile"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("name", ["objects.npy", "objects.npz", "pickle.npy"])
def test_nothing_is_unpickled(tmp_path, name):
    path, trap = tmp_path / name, Trap(tmp_path / "sprung")
    if name == "pickle.npy":
        path.write_bytes(pickle.dumps(trap))
    else:
        (np.save if name.endswith("npy") else np.savez)(path, np.array([trap], dtype=object))
    with pytest.raises(cmsdk.ReadError, match="pickle"):
        cmsdk.read(path, fs=FS)
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("array", "cause"),
    [(np.ones((100, 100)), "shape"), (np.ones((4, 50, 3)), "shape"), (np.ones(99) * 1j, "complex")],
)
def test_an_array_that_is_no_recording_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "array.npy", array)
    with pytest.raises(cmsdk.ReadError, match=cause):
        cmsdk.read(tmp_path / "array.npy", fs=FS)


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_matlab_structs_carry_their_own_settings(tmp_path, columns, save_v73, version):
    x, y = columns
    variables = {
        "fs": 1000,
        "fan": {"time": np.arange(len(y)) / 1000, "signals": {"values": y}},
        "pump": {"Fs": FS, "RPM": 1480, "units": "m/s^2", "gains": [1, 5, 2], "axes": columns.T},
        "spare": x[:500],
    }
    (scipy.io.savemat if version == "5" else save_v73)(tmp_path / "rig.mat", variables)
    capture = cmsdk.read(tmp_path / "rig.mat")
    assert {name: (one.fs, one.rpm, one.unit) for name, one in capture.items()} == {
        "fan.signals.values": (1000, None, None),
        "pump.axes[0]": (FS, 1480, "m/s2"),
        "pump.axes[1]": (FS, 1480, "m/s2"),
        "spare": (1000, None, None),
    }
    np.testing.assert_array_equal(capture["pump.axes[1]"].samples, y)


def test_a_spectrum_beside_a_recording_is_left_out(tmp_path, columns):
    spectrum = {"f": np.fft.rfftfreq(6001, 1 / FS), "power": np.abs(np.fft.rfft(columns[0]))}
    scipy.io.savemat(tmp_path / "both.mat", {"x": columns[0], "fs": FS, **spectrum})
    (signal,) = cmsdk.read(tmp_path / "both.mat").values()
    assert (signal.name, "spectrum" in signal.notes[0]) == ("x", True)


def test_a_matlab_object_is_named_as_the_cause(tmp_path, save_v73):
    save_v73(tmp_path / "table.mat", {"log": [1, 2, 3, 4, 5, 6]})
    with h5py.File(tmp_path / "table.mat", "r+") as file:
        file["log"].attrs["MATLAB_object_decode"] = 3
    with pytest.raises(cmsdk.ReadError, match="log is a MATLAB table.*writetable"):
        cmsdk.read(tmp_path / "table.mat")


def test_matlab_cells_struct_arrays_and_version_4(tmp_path, columns):
    records = np.array([(one, FS) for one in columns], dtype=[("x", object), ("fs", object)])
    cell = np.empty(2, object)
    cell[:] = list(columns)
    scipy.io.savemat(tmp_path / "records.mat", {"runs": records})
    scipy.io.savemat(tmp_path / "cell.mat", {"runs": cell, "fs": np.uint16(FS)})
    scipy.io.savemat(tmp_path / "old.mat", {"data": columns, "fs": float(FS)}, format="4")
    for name in ("records.mat", "cell.mat", "old.mat"):
        assert_holds(cmsdk.read(tmp_path / name), columns)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_wav_full_scale_is_one(tmp_path, subtype):
    soundfile.write(tmp_path / "sound.wav", [-1, 0.5, 0, -0.25], FS, subtype)
    signal = cmsdk.read(tmp_path / "sound.wav")[0]
    assert (signal.samples.tolist(), signal.unit) == ([-1, 0.5, 0, -0.25], None)


def test_a_broadcast_wav_gives_its_start(saved):
    path = saved("wav")
    content = path.read_bytes()
    chunk = (
        b"bext" + struct.pack("<I", 602) + (bytes(320) + b"2024-03-2510:20:30").ljust(602, b"\0")
    )
    size = struct.pack("<I", len(content) + len(chunk) - 8)
    path.write_bytes(b"RIFF" + size + b"WAVE" + chunk + content[12:])
    assert cmsdk.read(path)[0].start == datetime(2024, 3, 25, 10, 20, 30)


def test_tdms_scales_groups_and_time_channels(tmp_path, columns):
    counts = (columns[0] * 1024).astype(np.int16)
    scaled = {
        "NI_Number_Of_Scales": 1,
        "NI_Scale[0]_Scale_Type": "Linear",
        "NI_Scale[0]_Linear_Slope": 1 / 1024,
        "NI_Scale[0]_Linear_Y_Intercept": 0.0,
        "wf_increment": 1 / FS,
        "unit_string": "g",
    }
    with nptdms.TdmsWriter(tmp_path / "rig.tdms") as writer:
        writer.write_segment(
            [
                nptdms.ChannelObject("pump", "x", counts, scaled),
                nptdms.ChannelObject("rotor", "Time", np.arange(len(counts)) / FS),
                nptdms.ChannelObject("rotor", "x", columns[1]),
                nptdms.ChannelObject("log", "pressure", np.array([20.5, 20.1, 20.7])),
            ]
        )
    capture = cmsdk.read(tmp_path / "rig.tdms")
    assert_holds(capture, columns)
    assert (list(capture), capture[0].unit) == (["pump/x", "rotor/x"], "g")
    assert capture[0].notes == ("Left out, for lack of a sample rate: pressure.",)


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_uff_with_a_padded_last_line(saved, columns, ending):
    path = saved("uff")
    lines = [
        line if line.strip() == b"-1" else line.ljust(80) for line in path.read_bytes().splitlines()
    ]
    path.write_bytes(ending.join([*lines, b""]))
    assert_holds(cmsdk.read(path), columns)


@pytest.mark.parametrize("blanks", [3, 74])
def test_uff_with_padded_end_marks_loses_no_channel(saved, columns, blanks):
    path = saved("uff")
    lines = path.read_bytes().splitlines()
    path.write_bytes(b"\n".join(line + b" " * blanks * (line == b"    -1") for line in lines))
    assert_holds(cmsdk.read(path), columns)


def test_binary_uff_whose_samples_end_in_crlf(saved, columns):
    path = saved("binary.uff")
    content = path.read_bytes()
    for last in columns[:, -1]:
        content = content.replace(last.tobytes() + b"    -1", last.tobytes() + b"\r\n    -1")
    assert len(content) == path.stat().st_size + 4
    path.write_bytes(content)
    assert_holds(cmsdk.read(path), columns)


def test_uff_with_lines_lost_is_truncated(saved):
    path = saved("uff")
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:20] + lines[30:]))
    with pytest.raises(cmsdk.ReadError, match="truncated.*5,961 of the 6,001"):
        cmsdk.read(path)


def test_a_large_lvm_file_whole_and_cut(tmp_path, saved, columns):
    head, _, rows = saved("lvm").read_text().partition("Comment\n")
    path = tmp_path / "large.lvm"
    path.write_text(f"{head}Comment\n{rows * 3}")
    assert_holds(cmsdk.read(path), np.tile(columns, 3))
    path.write_text(f"{head}Comment\n{''.join(rows.splitlines(keepends=True)[:100])}")
    signal = cmsdk.read(path, rpm=1800, bearing="6205")["y"]
    assert "y is truncated: 100 of 6,001 samples" in signal.problems[0]
    assert cmsdk.diagnose(signal).verdict == "bad_data"


def test_lvm_segments_are_joined_with_a_gap_where_time_jumps(tmp_path):
    def segment(time):
        return (
            f"\t\nChannels\t1\t\nSamples\t2\t\nDate\t2024/03/25\t\nTime\t10:00:{time}\t\n"
            "Delta_X\t0,001000\t\n***End_of_Header***\t\nX_Value\tx\tComment\n\t0,5\tnote\n\t-1,5\n"
        )

    opening = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n"
    path = tmp_path / "log.lvm"
    path.write_text(opening + segment("00,000") + segment("00,002") + segment("05,000"))
    signal = cmsdk.read(path)["x"]
    assert (signal.samples.tolist(), signal.fs, signal.gaps) == ([0.5, -1.5] * 3, 1000, (4,))


def test_parquet_gives_its_time_index_settings_and_empty_cells(tmp_path, columns):
    times = pd.date_range("2024-03-25 10:00", periods=6001, freq="250us", tz="Europe/Berlin")
    frame = pd.DataFrame({"x (g)": pd.array(columns[0], "Float64"), "state": "on"}, index=times)
    frame.iloc[7, 0] = pd.NA
    frame.attrs["rpm"] = 1480
    frame.to_parquet(tmp_path / "log.parquet")
    (signal,) = cmsdk.read(tmp_path / "log.parquet").values()
    assert (signal.name, signal.fs, signal.unit, signal.rpm) == ("x", 4000, "g", 1480)
    assert signal.start == datetime(2024, 3, 25, 9, tzinfo=UTC)
    assert np.flatnonzero(np.isnan(signal.samples)).tolist() == [7]
    assert signal.notes == ("x (g) has 1 empty cell.",)


def test_excel_with_a_cover_titles_and_several_sheets(tmp_path, columns):
    book = openpyxl.Workbook()
    book.active.append(["Site", "North"])
    for name, samples in zip(("pump", "fan"), columns[:, :100], strict=True):
        sheet = book.create_sheet(name)
        for row in [[], [None, "Route 7"], [None, "Sample rate", FS], [], [None, "No", "x (g)"]]:
            sheet.append(row)
        for count, value in enumerate(samples, 1):
            sheet.append([None, count, None if count == 10 else value])
    book.save(tmp_path / "route.xlsx")
    capture = cmsdk.read(tmp_path / "route.xlsx")
    columns[:, 9] = np.nan
    assert_holds(capture, columns[:, :100])
    assert (list(capture), capture[1].unit) == (["pump/x", "fan/x"], "g")
    assert capture[1].notes == ("x (g) has 1 empty cell in row 15.",)


def test_excel_dates_are_a_time_column(tmp_path, columns):
    times = pd.date_range("2024-03-25 10:00", periods=600, freq="2ms")
    pd.DataFrame({"x": columns[0, :600]}, index=times).to_excel(tmp_path / "log.xlsx")
    (signal,) = cmsdk.read(tmp_path / "log.xlsx").values()
    assert (signal.fs, signal.start, len(signal)) == (500, datetime(2024, 3, 25, 10), 600)


def test_a_numpy_file_cut_in_its_header_is_truncated(saved):
    path = saved("npy")
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(cmsdk.ReadError, match="It is truncated"):
        cmsdk.read(path)


@pytest.mark.parametrize("size", [0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_written_to_a_pipe(saved, columns, size):
    path = saved("wav")
    head, _, rest = path.read_bytes().partition(b"data")
    path.write_bytes(head + b"data" + struct.pack("<I", size) + rest[4:])
    assert_holds(cmsdk.read(path), columns)


def test_a_wav_whose_header_counts_too_few_samples_says_so(saved):
    path = saved("wav")
    content = path.read_bytes()
    path.write_bytes(content + b"LIST\4\0\0\0INFO")
    assert not cmsdk.read(path)[0].notes
    head, _, rest = content.partition(b"data")
    path.write_bytes(head + b"data" + struct.pack("<I", 2400) + rest[4:])
    assert "Only the first 10%" in cmsdk.read(path)[0].notes[0]


def test_an_lvm_file_cut_in_a_later_packet_is_truncated(saved):
    path = saved("lvm")
    path.write_text(path.read_text() + "\t0.25")
    with pytest.raises(cmsdk.ReadError, match="truncated"):
        cmsdk.read(path)
