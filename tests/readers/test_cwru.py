import csv
import functools
import http.server
import shutil
import threading

import numpy as np
import pytest
import scipy.io

import cmsdk
import cmsdk.testing
from cmsdk_plugins import CWRU


def save(path, *prefixes, length=500, **others):
    """A simulated file with CWRU's variable names. Each series holds its prefix's number."""
    series = {
        f"X{prefix:03}_{end}_time": prefix + np.resize([0.0, 1.0], (length, 1))
        for prefix in prefixes
        for end in ("DE", "FE")
    }
    path.parent.mkdir(exist_ok=True)
    scipy.io.savemat(path, series | others)
    return path


@pytest.fixture
def server(tmp_path):
    """A loopback server of tmp_path/site. Gives CWRU's keywords for it, and the requests."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    (tmp_path / "site").mkdir()
    handler = functools.partial(Handler, directory=tmp_path / "site")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield {"url": f"http://127.0.0.1:{site.server_port}", "cache": tmp_path / "cache"}, requests
        site.shutdown()


def test_the_table_agrees_with_the_published_one(data):
    with (data / "cwru" / "catalogue.csv").open() as file:
        keys = (
            "file",
            "fs",
            "fault_end",
            "label",
            "diameter_in",
            "clock",
            "load_hp",
            "nominal_rpm",
        )
        published = [[row[key] for key in keys] for row in csv.DictReader(file)]
    ours = [
        [
            r.number,
            r.fs,
            r.end or "",
            r.label,
            r.diameter or "",
            r.clock or "",
            r.load,
            r.nominal_rpm,
        ]
        for r in CWRU().records
    ]
    assert [list(map(str, row)) for row in ours] == published


@pytest.mark.parametrize(
    ("choice", "numbers"),
    [
        ({"files": [217, 97]}, [217, 97]),
        ({"files": "105"}, [105]),
        ({"fault": "healthy"}, [97, 98, 99, 100]),
        ({"fault": "ball", "size": 0.028}, [3005, 3006, 3007, 3008]),
        ({"fault": "inner_race", "size": 0.021, "fs": 48_000}, [213, 214, 215, 217]),
        ({"fault": ["healthy", "ball"], "size": 0.007, "load": 0, "end": "fan"}, [97, 282]),
        ({"size": 0.007, "load": 2, "clock": 6}, [132, 137, 296]),
    ],
)
def test_choosing_files(choice, numbers):
    assert [record.number for record in CWRU(**choice).records] == numbers


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"files": 216}, "no files=216"),
        ({"fault": "inner"}, "ball, healthy, inner_race, outer_race"),
        ({"fault": "outer_race", "size": 0.028}, "No CWRU file matches"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(choice, message):
    with pytest.raises(cmsdk.SettingError, match=message):
        CWRU(**choice)


@pytest.mark.parametrize(
    ("prefixes", "own", "fs", "rpm", "label"),
    [
        ((97,), 97, 48_000, 1797, "healthy"),
        ((98, 99), 99, 48_000, 1750, "healthy"),
        ((173,), 173, 48_000, 1797, "inner_race"),
        ((175, 217), 175, 48_000, 1772, "inner_race"),
        ((215, 217), 217, 48_000, 1730, "inner_race"),
        ((56,), 56, 12_000, 1797, "inner_race"),
        ((51,), 51, 12_000, 1730, "ball"),
    ],
)
def test_odd_files_give_the_right_array_at_the_right_rate(tmp_path, prefixes, own, fs, rpm, label):
    capture = cmsdk.read(save(tmp_path / "renamed.mat", *prefixes))
    assert (len(capture), capture.label) == (2, label)
    assert (capture["DE"].samples[0], capture["DE"].fs, capture["DE"].rpm) == (own, fs, rpm)
    assert (str(capture["DE"].bearing), str(capture["FE"].bearing)) == ("6205", "6203")


def test_the_healthy_files_cannot_be_read_at_12_khz_unless_resampled(tmp_path):
    with pytest.raises(cmsdk.SettingError, match="48000 Hz.*12000 Hz"):
        cmsdk.read(save(tmp_path / "97.mat", 97), fs=12_000)
    with pytest.raises(cmsdk.MissingInfoError, match="resampled"):
        cmsdk.read(save(tmp_path / "97.mat", 97, length=60_985))
    assert cmsdk.read(save(tmp_path / "97.mat", 97, fs=12_000))[0].fs == 12_000


def test_real_files_are_found_by_content(data, tmp_path):
    (tmp_path / "mine").mkdir()
    for number, name in ((174, "105.mat"), (3001, "b.MAT"), (279, "mine/c.mat"), (97, "d.mat")):
        shutil.copy(data / "cwru" / f"{number}.mat", tmp_path / name)
    sensor = CWRU([97, 174, 279, 3001], folder=tmp_path, download=False, cache=tmp_path / "none")
    signals, labels = sensor.labelled()
    assert labels == ["healthy", "inner_race", "inner_race", "inner_race"]
    assert [(one.name, one.fs, one.rpm, str(one.bearing)) for one in signals] == [
        ("X097_DE_time", 48_000, 1796, "6205"),
        ("X173_DE_time", 48_000, 1796, "6205"),
        ("X279_FE_time", 12_000, 1732, "6203"),
        ("X056_DE_time", 12_000, 1797, "6205"),
    ]
    original = scipy.io.loadmat(data / "cwru" / "174.mat")["X173_DE_time"]
    np.testing.assert_array_equal(signals[1].samples, original[:, 0])


def test_only_what_is_lacking_is_downloaded_and_only_once(server, tmp_path):
    where, requests = server
    save(tmp_path / "site" / "99.mat", 98, 99)
    save(tmp_path / "own" / "99.mat", 105)
    sensor = CWRU([105, 99], folder=tmp_path / "own", channel="all", **where)
    for _ in range(2):
        assert [capture["FE"].samples[0] for capture in sensor] == [105, 99]
    assert requests == ["/99.mat"]
    cmsdk.testing.check_sensor(sensor)


def test_a_download_shows_a_progress_bar_on_a_terminal(server, tmp_path, capsys, monkeypatch):
    save(tmp_path / "site" / "105.mat", 105)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    list(CWRU(105, **server[0]))
    assert "100%" in capsys.readouterr().err


def test_a_damaged_cached_file_is_downloaded_again(server, tmp_path):
    content = save(tmp_path / "site" / "105.mat", 105).read_bytes()
    save(tmp_path / "cache" / "105.mat").write_bytes(content[:-100])
    assert len(next(iter(CWRU(105, **server[0])))[0]) == 500


@pytest.mark.parametrize("served", ["nothing", "a web page", "another file", "half"])
def test_a_bad_download_is_refused_and_not_kept(server, tmp_path, served):
    path = save(tmp_path / "site" / "105.mat", 106 if served == "another file" else 105)
    if served == "nothing":
        path.unlink()
    elif served != "another file":
        path.write_bytes(path.read_bytes()[:6000] if served == "half" else b"<html>Moved</html>")
    with pytest.raises(cmsdk.SensorError, match="105.mat.*folder="):
        list(CWRU(105, **server[0]))
    assert list((tmp_path / "cache").iterdir()) == []


def test_no_request_is_made_when_downloads_are_off(server):
    where, requests = server
    with pytest.raises(cmsdk.SensorError, match="file 105"):
        list(CWRU(105, download=False, **where))
    assert requests == []
