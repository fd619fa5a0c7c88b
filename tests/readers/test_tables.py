import numpy as np
import pytest
import scipy.io

import cmsdk
from cmsdk import Bearing
from cmsdk.catalogue import built_in

# BPFO, BPFI, BSF and FTF, as the bearings' sources give them.
ORDERS = {
    "6205": (3.5848, 5.4152, 2.3567, 0.3983),
    "6203": (3.0531, 4.9469, 1.9938, 0.3816),
    "6203-FAG": (3.0543, 4.9457, 1.9966, 0.3818),
    "6203-IBU": (3.0706, 4.9294, 2.0357, 0.3838),
    "ER-10K": (3.0523, 4.9477, 1.9919, 0.3815),
    "ER-12K": (3.0516, 4.9484, 1.9902, 0.3814),
    "ER-16K": (3.5722, 5.4278, 2.3221, 0.3969),
    "ZA-2115": (7.0921, 8.9079, 4.1975, 0.4433),
    "UER204": (3.0831, 4.9169, 2.0666, 0.3854),
    "MFPT": (3.2450, 4.7550, 2.5546, 0.4056),
    "PRONOSTIA": (5.6113, 7.3887, 3.5888, 0.4316),
}
CATALOGUE = (
    "Name;Elements;Element diameter (mm);Pitch diameter (mm);BPFO;BPFI;BSF;FTF\n"
    "Fan A;9;7,94004;39,0398;;;;\n"
    "Pump B;;;;3,245;4,755;2,555;0,406\n"
)
MANIFEST = "path,label,fs,rpm,bearing,site\nsub/a.npy,healthy,12000,1797.5,6205,North\n"


def test_the_catalogue_gives_the_published_orders_and_their_sources():
    assert {bearing.name for bearing in built_in()} == set(ORDERS)
    for bearing in built_in():
        orders = (bearing.bpfo, bearing.bpfi, bearing.bsf, bearing.ftf)
        assert orders == pytest.approx(ORDERS[bearing.name], abs=1e-4)
        assert len(bearing.source) > 20


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (6205, "6205"),
        ("SKF 6205-2RS JEM", "6205"),
        ("6205 zz/c3", "6205"),
        ("FAG 6203-2Z", "6203-FAG"),
        ("er12k", "ER-12K"),
        (" Rexnord ZA 2115 ", "ZA-2115"),
    ],
)
def test_names_as_people_write_them(text, name):
    assert Bearing.of(text).name == name


@pytest.mark.parametrize("text", ["6206", "62052", "16205", "6205 ETN9"])
def test_another_bearing_is_never_taken_for_a_known_one(text):
    with pytest.raises(cmsdk.SettingError, match="Similar names: 620.*bpfo=.*mine.csv:NAME"):
        Bearing.of(text)


def test_own_catalogue_by_geometry_or_orders(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text(CATALOGUE)
    assert Bearing.of(f"{path}:fan-a") == Bearing.of("6205")
    assert Bearing.of(f"{path}:Pump B").bpfi == 4.755
    with pytest.raises(cmsdk.SettingError, match="2 bearings.*Fan A, Pump B"):
        Bearing.of(path)
    path.write_text(CATALOGUE.rpartition("Pump")[0])
    assert Bearing.of(path).name == "Fan A"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("39,0398", "", "line 2: A bearing needs"),
        ("4,755", "many", "line 3: bpfi is 'many'"),
        ("Pump B", "FAN A", "line 3: an earlier row"),
        ("Pitch diameter (mm)", "Pitch diameter (in)", "one unit"),
    ],
)
def test_a_bad_catalogue_is_refused(tmp_path, old, new, message):
    (tmp_path / "mine.csv").write_text(CATALOGUE.replace(old, new))
    with pytest.raises(cmsdk.SettingError, match=message):
        Bearing.of(f"{tmp_path}/mine.csv:Fan A")


@pytest.fixture
def manifest(tmp_path, columns):
    (tmp_path / "sub").mkdir()
    np.save(tmp_path / "sub" / "a.npy", columns[0])
    np.savez(tmp_path / "two.npz", x=columns[0], pulse=columns[1], fs=8000)

    def read(text):
        (tmp_path / "manifest.csv").write_bytes(text.encode())
        return cmsdk.read_manifest(tmp_path / "manifest.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        MANIFEST.replace(",", ";").replace("1797.5", "1797,5").replace("12000", "12 000"),
        MANIFEST.replace(",", "\t"),
        MANIFEST.replace(",", " , ").replace("/", "\\"),
        "\ufeff" + MANIFEST.replace("\n", "\r\n"),
        'Route 7, 2" pumps\n\n' + MANIFEST.replace("\n", "\n,,,,,\n# to do\n\n"),
        MANIFEST.replace("path,label,fs,rpm", '"Path",LABEL,fs (Hz),RPM [1/min]'),
        MANIFEST.replace("fs", "Sample rate (kHz)").replace("12000", "12.000"),
        MANIFEST.replace("site\n", "site\n,,Hz,1/min,,\n"),
        "specimen," + MANIFEST.replace("\nsub", "\n#2,sub"),
    ],
)
def test_manifest_variants_give_the_same_row(manifest, columns, text):
    (row,) = manifest(text)
    signal = row.read()
    assert (row.label, row.columns["site"], row.channel) == ("healthy", "North", None)
    assert (signal.fs, signal.rpm, str(signal.bearing)) == (12_000, 1797.5, "6205")
    np.testing.assert_array_equal(signal.samples, columns[0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("healthy", "", "line 2: the label is empty"),
        ("12000", '"12,000"', "line 2: fs is '12,000'.*Write 12000"),
        ("12000", "", "line 2: .*sample rate.*'fs' column"),
        ("1797.5", "-3", "line 2: rpm must be"),
        ("1797.5", "1797,5", "line 2: 7 cells under 6"),
        ("6205", "6299", "line 2: There is no bearing"),
        ("a.npy", "b.npy", "line 2: Cannot read .*b.npy"),
        ("North\n", '"North\nb.npy,ball\n', "line 2: a quote is never closed"),
        ("site", "rpm", "line 1: there are two columns named 'rpm'"),
        ("label", "kind", "header line that names: path, label"),
    ],
)
def test_manifest_errors_give_the_line(manifest, old, new, message):
    with pytest.raises(cmsdk.CmsdkError, match=message):
        manifest(MANIFEST.replace(old, new))[0].read()


def test_three_decimals_are_no_thousands_where_that_speed_is_impossible(manifest):
    assert manifest(MANIFEST.replace("1797.5", "600.000"))[0].rpm == 600


def test_a_row_without_a_channel(manifest, tmp_path, columns):
    ends = {"X278_DE_time": columns[0], "X278_FE_time": columns[1]}
    scipy.io.savemat(tmp_path / "fan.mat", ends)
    rows = manifest("path,label,tach\nfan.mat,a,\ntwo.npz,b,pulse\ntwo.npz,c,NA\n")
    assert rows[0].read().name == "X278_FE_time"
    capture = rows[1].read_capture()
    assert (list(capture), capture.tach, capture.label) == (["x", "pulse"], "pulse", "b")
    with pytest.raises(cmsdk.MissingInfoError, match="line 4: .*x, pulse.*'channel' column"):
        rows[2].read()


def test_a_catalogue_is_found_from_the_manifest(manifest, tmp_path):
    (tmp_path / "sub" / "mine.csv").write_text(CATALOGUE)
    assert manifest(MANIFEST.replace("6205", "sub/mine.csv:Pump B"))[0].bearing.bpfo == 3.245
