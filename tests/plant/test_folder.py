import os
import shutil
import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmsdk
from cmsdk.testing import check_sensor
from cmsdk_drivers import SimulatedRig
from cmsdk_plugins.folder import sensor as folder
from cmsdk_plugins.folder.time_stamps import time_in_name

TEXT_POINT = """timezone = "Europe/Berlin"
    [[point]]
    name = "pump/de"
    rpm = 1797
    bearing = "6205"
    sensor = { kind = "folder", path = "recordings", settle = 0, fs = 12000 }
"""


def text_of(seed):
    samples = SimulatedRig(seconds=1, seed=seed).signal().samples
    return "".join(f"{value:.5f}\n" for value in samples)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("532_2004.02.16.03.12.39.npz", "2004-02-16T03:12:39"),
        ("2004.02.12.10.32.39", "2004-02-12T10:32:39"),
        ("pump2_20240131_235901.wav", "2024-01-31T23:59:01"),
        ("20240131235901123.wav", "2024-01-31T23:59:01.123"),
        ("2024-01-31T10-20-30Z.csv", "2024-01-31T10:20:30Z"),
        ("2024-01-31T10:20:30+05:30.csv", "2024-01-31T10:20:30+05:30"),
        ("20240131T102030-0500.csv", "2024-01-31T10:20:30-05:00"),
        ("20240131-102030-0100.csv", "2024-01-31T10:20:30"),
        ("2024-01-31 10h20.csv", "2024-01-31T10:20"),
        ("2024/01/31/102030.csv", "2024-01-31T10:20:30"),
        ("2024-01-31_ch1.csv", "2024-01-31"),
        ("2024-01-31_7999.csv", "2024-01-31"),
        ("1700000000.wav", "2023-11-14T22:13:20Z"),
        ("01-02-2024.csv", None),
        ("20480_2000rpm.csv", None),
        ("20241399.csv", None),
    ],
)
def test_time_stamps_in_names(name, expected):
    assert time_in_name(name) == (expected and datetime.fromisoformat(expected))


@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2099, 1, 1)),
    st.sampled_from(
        ["%Y%m%d%H%M%S", "x_%Y-%m-%d_%H-%M-%S_2", "7_%Y.%m.%d.%H.%M.%S", "%Y%m%dT%H%M%S"]
    ),
)
def test_any_written_time_is_read_back(moment, layout):
    assert time_in_name(f"{moment:{layout}}.csv") == moment.replace(microsecond=0)


def test_time_comes_from_content_then_name_then_file(site):
    site.write(TEXT_POINT)
    stated = SimulatedRig(seconds=1, start="2026-01-01T00:00:00Z").capture()
    cmsdk.write_capture(site.recordings / "2020-01-01_00-00-00.npz", stated)
    (site.recordings / "2026-07-01_12-00-00.csv").write_text(text_of(1))
    (site.recordings / "plain.csv").write_text(text_of(2))
    os.utime(site.recordings / "plain.csv", (1_790_000_000, 1_790_000_000))
    site.run()
    expected = [datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 7, 1, 10, tzinfo=UTC)]
    times = [time for (time,) in site.query("SELECT time FROM measurements ORDER BY id")]
    assert times == [*(moment.timestamp() for moment in expected), 1_790_000_000]


def test_a_file_counts_only_once_it_has_stopped_changing(tmp_path, monkeypatch):
    clock = [0.0]
    sensor = folder.Folder(tmp_path, settle=600)
    with monkeypatch.context() as patch:
        patch.setattr(folder.time, "monotonic", lambda: clock[0])
        for name in ("a.csv", "b.csv.part", ".c.csv", "a.tdms_index"):
            (tmp_path / name).write_text("1\n")
        (tmp_path / "empty.csv").touch()
        seen = []
        for clock[0] in (0, 500, 1000, 1101):
            if clock[0] == 500:
                (tmp_path / "a.csv").write_text("1\n2\n")
            seen.append(list(sensor.finished()))
    assert seen == [[], [], [], ["a.csv"]]


def test_once_waits_to_see_that_fresh_files_are_complete(site):
    site.write(site.POINT.replace("settle = 0", "settle = 0.2"))
    site.record("healthy", 2)
    assert site.run() == 2


def test_no_file_counts_twice_when_touched_renamed_or_copied(site):
    site.record("healthy", 3)
    assert site.run() == 3
    first, second, third = sorted(site.recordings.iterdir())
    os.utime(first, (1e9, 1e9))
    second.rename(second.with_name("renamed.npz"))
    shutil.copy(third, third.with_name("copy.npz"))
    assert (site.run(), site.run(), len(site.verdicts())) == (0, 0, 3)


def test_a_file_whose_writer_stalled_is_replaced_and_an_overwritten_one_is_new(site):
    site.write(TEXT_POINT)
    path, text = site.recordings / "latest.csv", text_of(0)
    path.write_text(text[: text.index(".", len(text) // 2) + 3])
    site.run()
    path.write_text(text)
    site.run()
    assert site.query("SELECT length(samples) / 4 FROM waveforms") == [(12_000,)]
    path.write_text(text_of(1))
    assert (site.run(), len(site.verdicts())) == (1, 2)


def test_a_damaged_file_is_one_bad_row_until_it_is_whole(site):
    site.record("healthy", 3)
    path = site.recordings / "0001.npz"
    whole = path.read_bytes()
    path.write_bytes(whole[:5000])
    for _ in range(4):
        site.run()
    assert (sorted(site.verdicts()), site.alarms()) == (["bad_data", "healthy", "healthy"], [])
    path.write_bytes(whole)
    site.run()
    assert site.verdicts() == ["healthy"] * 3


def test_files_that_a_plant_mistake_spoiled_are_diagnosed_after_its_repair(site, cli):
    np.save(site.recordings / "a.npy", SimulatedRig(seconds=1).signal().samples)
    site.write(TEXT_POINT.replace(", fs = 12000", ""))
    result = cli("run", site.toml, "--once")
    assert result.exit_code == 1
    assert "fs" in result.stderr
    site.write(TEXT_POINT)
    assert cli("run", site.toml, "--once").exit_code == 0
    assert site.verdicts() == ["outer_race"]


def test_a_point_must_say_which_of_several_channels_it_is(site):
    site.record("healthy", channels=["x", "y"])
    with pytest.raises(cmsdk.SettingError, match="channels 'x', 'y'"):
        site.run()


def test_the_folder_is_an_ordinary_sensor_too(site):
    site.record("healthy")
    sensor = folder.Folder(site.recordings, settle=0)
    sensor.poll_seconds = 0.01
    run = cmsdk.Monitor.preset("physics", sensor=sensor).run()
    assert next(run).verdict == "healthy"
    site.record("inner_race")
    assert next(run).verdict == "inner_race"
    sensor.close()
    assert list(run) == []
    check_sensor(sensor)


@pytest.mark.skipif(sys.platform != "linux", reason="needs names in any encoding")
def test_a_name_in_another_encoding_is_no_obstacle(site):
    site.record("healthy")
    (site.recordings / "0000.npz").rename(site.recordings / os.fsdecode(b"\xd6lpumpe.npz"))
    (site.recordings / os.fsdecode(b"\xd6l.npz")).write_text("damaged")
    assert (site.run(), site.run(), sorted(site.verdicts())) == (2, 0, ["bad_data", "healthy"])


def test_a_file_that_is_overwritten_with_rubbish_again_and_again_alarms(site):
    for minutes in (0, 0.1, 15, 30):
        (site.recordings / "latest.npz").write_text("damaged")
        os.utime(site.recordings / "latest.npz", (0, 1e9 + 60 * minutes))
        site.run()
    assert site.verdicts() == ["bad_data"] * 3
    assert [alarm.verdict for alarm in site.alarms()] == ["bad_data"]


def test_a_pattern_reaches_into_subfolders_but_not_hidden_ones(tmp_path):
    root = tmp_path / "line [1]"
    for name in ("a.csv", "a.wav", "2027/01/b.csv", ".trash/c.csv"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("1\n")
    found = folder.Folder(root, pattern="**/*.csv", settle=0).finished()
    assert sorted(found) == ["2027/01/b.csv", "a.csv"]


@pytest.mark.parametrize("year", [1, 1970, 9999])
def test_a_clock_that_was_never_set_gives_way_to_the_name(site, year):
    signal = SimulatedRig(seconds=1).signal().replace(start=datetime(year, 1, 1))
    cmsdk.write_capture(site.recordings / "2026-01-01T00-00-00Z.npz", signal)
    site.run()
    named = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
    assert site.query("SELECT time, verdict FROM measurements") == [(named, "outer_race")]


def test_files_that_accompany_recordings_are_no_bad_data(site):
    site.record("healthy")
    for suffix in ("json", "xml", "PNG", "md5"):
        (site.recordings / f"0000.{suffix}").write_text("{}")
    assert (site.run(), site.alarms()) == (1, [])


def test_the_alarm_that_a_plant_mistake_raised_clears_with_its_repair(site):
    site.record("healthy", 8)
    site.write(site.POINT + 'channel = "misspelt"')
    with pytest.raises(cmsdk.SettingError):
        site.run()
    site.write(site.POINT)
    site.run()
    assert [(one.verdict, one.state) for one in site.alarms()] == [("bad_data", "cleared")]


def test_both_recordings_of_the_hour_that_the_clocks_repeat_count(site):
    site.write(TEXT_POINT)
    for seed in (0, 1):
        (site.recordings / "2026-10-25_02-30-00.csv").write_text(text_of(seed))
        assert site.run() == 1


def test_a_folder_that_looks_empty_for_a_while_is_not_read_again(site, eventually, monkeypatch):
    site.record("healthy", 2)
    site.run()
    scans, read, files = [], [], folder.Folder._files

    def unmounted_at_first(self):
        scans.append(self)
        return files(self) if len(scans) > 1 else []

    monkeypatch.setattr(folder.Folder, "poll_seconds", 0.01)
    monkeypatch.setattr(folder.Folder, "_files", unmounted_at_first)
    monkeypatch.setattr(folder.Folder, "read", lambda self, name: read.append(name))
    with site.running():
        eventually(lambda: len(scans) > 3)
    assert read == []
