"""Settings and time that stand in another struct, group or sheet than the samples."""

import nptdms
import numpy as np
import openpyxl
import pytest
import scipy.io

import cmsdk

FS = 12_800
X, Y = np.random.default_rng(0).normal(size=(2, 3000)).round(4)
TIME = np.arange(3000) / FS


def described(path):
    return {name: (one.fs, one.rpm, one.unit) for name, one in cmsdk.read(path).items()}


STRUCTS = {
    "meta": ({"x": X, "meta": {"fs": FS, "rpm": 1480}}, {"x": (FS, 1480, None)}),
    "sibling": (
        {"s": {"x_values": {"increment": 1 / FS}, "y_values": {"values": X}}},
        {"s.y_values.values": (FS, None, None)},
    ),
    "time apart": ({"clock": {"t": TIME}, "a": {"x": X}}, {"a.x": (FS, None, None)}),
    "another recording's": (
        {"a": {"x": X, "fs": FS, "rpm": 1480}, "b": {"x": Y, "fs": 1000}},
        {"a.x": (FS, 1480, None), "b.x": (1000, None, None)},
    ),
    "own rate": (
        {"x": X, "fs": FS, "tach": Y, "fs_tach": 1000},
        {"x": (FS, None, None), "tach": (1000, None, None)},
    ),
    "own time": (
        {"Sample_rate": FS, "AI_1": X, "AI_2": Y[::2], "Data1_time_AI_2": TIME[::2]},
        {"AI_1": (FS, None, None), "AI_2": (FS / 2, None, None)},
    ),
    "careless name": ({"temp": X, "fs": FS}, {"temp": (FS, None, None)}),
    "speed log": ({"x": X, "Ts": 1 / FS, "rpm": np.full(10, 1480)}, {"x": (FS, 1480, None)}),
}


@pytest.mark.parametrize("version", ["5", "7.3"])
@pytest.mark.parametrize("name", STRUCTS)
def test_matlab(tmp_path, save_v73, name, version):
    variables, expected = STRUCTS[name]
    (scipy.io.savemat if version == "5" else save_v73)(tmp_path / "rig.mat", variables)
    assert described(tmp_path / "rig.mat") == expected


def test_structs_that_disagree_give_no_rate(tmp_path):
    scipy.io.savemat(tmp_path / "rig.mat", {"x": X, "daq": {"fs": FS}, "filter": {"fs": 1000}})
    with pytest.raises(cmsdk.MissingInfoError, match="both 12800.* and 1000"):
        cmsdk.read(tmp_path / "rig.mat")


@pytest.mark.parametrize("name", ["rig.mat", "rig.npz"])
def test_lists_of_names_and_units_label_a_matrix(tmp_path, name):
    kind = object if name.endswith("mat") else str
    variables = {"data": np.c_[X, Y], "fs": FS}
    variables |= {"channels": np.array(["DE", "NDE"], kind), "units": np.array(["g", "V"], kind)}
    if name.endswith("mat"):
        scipy.io.savemat(tmp_path / name, variables)
    else:
        np.savez(tmp_path / name, **variables)
    assert described(tmp_path / name) == {"DE": (FS, None, "g"), "NDE": (FS, None, "V")}


@pytest.mark.parametrize("time", [np.arange(3000) / 1000, np.arange(3000).astype("m8[ms]")])
def test_an_archive_of_unnamed_arrays_with_a_pickle_beside_them(tmp_path, time):
    np.savez(tmp_path / "rig.npz", time, X, meta={"operator": "night shift"})
    (signal,) = cmsdk.read(tmp_path / "rig.npz").values()
    assert (signal.fs, "meta holds pickled" in signal.notes[0]) == (1000, True)


def test_tdms_with_groups_for_slow_readings_and_a_spectrum(tmp_path):
    channels = [
        ("fast", "Time (ms)", TIME * 1000, {}),
        ("fast", "Dev1/ai0 (g)", X, {}),
        ("slow", "Speed", np.full(40, 1480.0), {"unit_string": "rpm", "wf_increment": 0.1}),
        ("slow", "Oil", 40 + Y[:40], {"unit_string": "degC", "wf_increment": 0.1}),
        ("fft", "Frequency", np.arange(500.0), {}),
        ("fft", "Magnitude", abs(Y[:500]), {}),
    ]
    with nptdms.TdmsWriter(tmp_path / "rig.tdms") as writer:
        writer.write_segment([nptdms.ChannelObject(*one) for one in channels])
    assert described(tmp_path / "rig.tdms") == {"Dev1/ai0 (g)": (FS, 1480, "g")}
    assert "spectrum" in cmsdk.read(tmp_path / "rig.tdms")[0].notes[0]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_excel_with_settings_on_a_cover_and_sums_beside_the_samples(tmp_path):
    rows = [["x", None, "Sample rate", FS], [X[0], None, "RMS", 1.2], *X[1:200, None].tolist()]
    path = workbook(tmp_path / "route.xlsx", Info=[["RPM", 1480]], Data=rows)
    assert described(path) == {"x": (FS, 1480, None)}
    np.testing.assert_array_equal(cmsdk.read(path)[0].samples, X[:200])


def test_excel_that_took_decimal_points_for_thousands(tmp_path):
    rows = [[round(x * 1e4) if abs(x) >= 1 else f"{x:.4f}"] for x in X[:200]]
    with pytest.raises(cmsdk.ReadError, match="taken its decimal marks for thousands"):
        cmsdk.read(workbook(tmp_path / "route.xlsx", Data=rows), fs=FS)
