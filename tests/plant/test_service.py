import json
import logging
import signal
import subprocess
import sys
import threading
import types
from datetime import datetime
from pathlib import Path

import pytest

import cmsdk
from cmsdk.plant import History, HistoryError
from cmsdk_drivers import MockDAQ, SimulatedRig

RIG = 'sensor = { kind = "simulated-rig", seconds = 1, fault = "healthy" }'


class Troubled(cmsdk.Sensor):
    """Hangs, fails or works, as the test sets `mood`."""

    mood = "works"
    opened = 0
    released = threading.Event()

    def __init__(self, token: str = ""):
        self.token = token

    def open(self):
        Troubled.opened += 1

    def __iter__(self):
        if self.mood == "hangs":
            self.released.wait()
        if self.mood == "fails":
            logging.getLogger("vendor").warning("no luck with %s", self.token)
            raise OSError(f"cannot log in with {self.token}")
        capture = SimulatedRig("healthy", seconds=1, channels=["x", "y"]).capture()
        yield cmsdk.Capture(capture, source=f"daq://{self.token}")


@pytest.fixture
def troubled():
    Troubled.mood, Troubled.opened, Troubled.released = "works", 0, threading.Event()
    plugin = types.SimpleNamespace(cmsdk_sensors=cmsdk.hookimpl(lambda: {"troubled": Troubled}))
    cmsdk.register(plugin)
    yield Troubled
    Troubled.released.set()
    cmsdk.unregister(plugin)


def point(name, *lines):
    return "\n".join(["[[point]]", f'name = "{name}"', *lines, ""])


def ims_point(number, folder):
    sensor = f'sensor = {{ kind = "folder", path = "{folder}", fs = 20480, unit = "mg" }}'
    lines = ['interval = "15min"', 'bearing = "ZA-2115"', "rpm = 2000", f"channel = {number - 1}"]
    return point(f"rig/bearing-{number}", *lines, sensor)


def test_the_ims_run_to_failure(site, data, cli):
    folder = (data / "ims").as_posix()
    site.write(f'timezone = "UTC"\n{ims_point(2, folder)}{ims_point(1, folder)}{site.JSONL}')
    assert cli("run", site.toml, "--once").exit_code == 0

    def time_of(record):
        [path] = (data / "ims").glob(f"{record}_*")
        return datetime.strptime(path.stem[4:] + "Z", "%Y.%m.%d.%H.%M.%S%z")

    [alarm] = map(json.loads, cli("alarms", site.db, "--json").stdout.splitlines())
    assert (alarm["point"], alarm["verdict"]) == ("rig/bearing-1", "outer_race")
    assert time_of(520) <= datetime.fromisoformat(alarm["raised_at"]) <= time_of(548)
    assert (alarm["severity"], alarm["state"]) == ("danger", "raised")
    assert 2 <= len(site.notifications()) <= 5
    assert {one["point"] for one in site.notifications()} == {"rig/bearing-1"}
    assert len(site.verdicts()) == 2 * 248


def test_backlogs_in_two_folders_are_merged_in_time_to_find_the_source(site):
    for folder, severity in (("far", 0.15), ("near", 0.8)):
        site.count = 0
        site.record("outer_race", 8, folder, severity=severity)
    sensor = 'sensor = {{ kind = "folder", path = "{}", settle = 0 }}'
    site.write("".join(point(f"m/{n}", sensor.format(n)) for n in ("far", "near")) + site.JSONL)
    site.run()
    times = site.query("SELECT time FROM measurements ORDER BY id")
    assert times == sorted(times)
    assert [(one["event"], one["point"]) for one in site.notifications()] == [("raised", "m/near")]
    assert site.alarms()[0].also_at == ["m/far"]


def test_files_are_picked_up_as_they_arrive_and_alarms_acknowledged_meanwhile(
    site, cli, eventually
):
    with site.running():
        site.record("inner_race", 3)
        eventually(site.notifications)
        assert (
            "acknowledged" in cli("alarms", site.db, "--acknowledge", 1, "--note", "on it").stdout
        )
        eventually(lambda: len(site.notifications()) == 2)
    assert site.notifications()[1]["message"].endswith("on it")
    assert cli("reset", site.db, "pump").exit_code == 0
    assert cli("alarms", site.db, "--open", "--json").stdout == ""


@pytest.mark.parametrize("mood", ["hangs", "fails"])
def test_a_dead_sensor_delays_no_other_and_has_its_own_alarm(site, troubled, eventually, mood):
    troubled.mood = mood
    dead = point("a/dead", 'sensor = { kind = "troubled" }', 'timeout = "0.2s"', "channel = 0")
    site.write(
        dead + 'interval = "20ms"\n' + point("a/alive", RIG, 'interval = "20ms"') + site.JSONL
    )
    with site.running():
        eventually(lambda: len(site.verdicts()) >= 5 and site.alarms())
        assert [(one.point, one.verdict) for one in site.alarms()] == [("a/dead", "no_data")]
        troubled.mood = "works"
        troubled.released.set()
        eventually(lambda: site.alarms()[0].state == "cleared")
    assert [one["event"] for one in site.notifications()][:2] == ["raised", "cleared"]


def test_once_gives_up_on_a_sensor_that_hangs(site, troubled):
    troubled.mood = "hangs"
    site.write(point("a", 'sensor = { kind = "troubled" }', 'timeout = "0.1s"') + point("b", RIG))
    assert site.run() == 1
    assert [(alarm.point, alarm.verdict) for alarm in site.alarms()] == [("a", "no_data")]


def test_a_missing_folder_alarms_until_it_is_back(site):
    site.recordings.rmdir()
    site.run()
    site.run()
    site.recordings.mkdir()
    site.run()
    assert [one["event"] for one in site.notifications()] == ["raised", "cleared"]


def test_a_folder_that_falls_silent_alarms(site, eventually):
    site.write(site.POINT + 'interval = "10ms"\n')
    with site.running():
        eventually(site.alarms)
    assert "No file has arrived" in site.alarms()[0].reason


def test_points_on_one_sensor_share_its_captures(site, troubled):
    sensor = 'sensor = { kind = "troubled" }'
    site.write(point("m/x", sensor, 'channel = "x"') + point("m/y", sensor, 'channel = "y"'))
    assert (site.run(), troubled.opened) == (2, 1)


def test_secrets_reach_neither_history_nor_logs(site, troubled, monkeypatch, caplog):
    monkeypatch.setenv("DAQ_TOKEN", "s3cr3t-value")
    sensor = 'sensor = { kind = "troubled", token = "${DAQ_TOKEN}" }'
    site.write(point("m/x", sensor, "channel = 0") + site.JSONL)
    site.run()
    troubled.mood = "fails"
    site.run()
    assert "cannot log in with ${DAQ_TOKEN}" in site.alarms()[0].reason
    assert "no luck with ${DAQ_TOKEN}" in caplog.text
    assert "s3cr3t" not in caplog.text
    assert not any(b"s3cr3t" in path.read_bytes() for path in site.folder.glob("*.*"))


def test_a_point_that_leaves_keeps_its_history_but_not_its_alarm(site):
    site.record("outer_race", 3)
    site.run()
    site.write(point("other", RIG))
    site.run()
    with History(site.db) as history:
        assert [point.active for point in history.points()] == [True, False]
        assert len(history.measurements("pump/drive-end")) == 3
        assert history.alarm(1).state == "cleared"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_sigterm_stops_it_cleanly_and_no_second_service_starts_meanwhile(site, eventually):
    site.write(point("m/a", RIG, 'interval = "1h"'))
    History(site.db, create=True).database.close()
    command = [sys.executable, "-m", "cmsdk", "run", site.toml]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            eventually(site.verdicts)
            with pytest.raises(HistoryError, match="no other `cmsdk run`"):
                site.run()
            service.send_signal(signal.SIGTERM)
            assert service.communicate(timeout=60)[1].endswith("Stored 1 new diagnosis.\n")
        finally:
            service.kill()
    assert service.returncode == 0
    assert not site.db.with_name("plant.db-wal").exists()


def test_the_example_plant_finds_its_fault_and_writes_its_page(site, cli):
    example = Path(__file__).parents[2] / "examples" / "plant" / "plant.toml"
    site.toml.write_text(example.read_text())
    assert cli("run", site.toml).exit_code == 0
    assert [(one.point, one.verdict) for one in site.alarms()] == [
        ("pump-1/drive-end", "outer_race")
    ]
    assert "pump-1/drive-end" in (site.folder / "fleet.html").read_text()


def test_two_points_on_a_wireless_daq_alarm_when_it_goes_away(site):
    signals = [SimulatedRig(fault, seconds=2).signal() for fault in ("inner_race", "healthy")]
    with MockDAQ(signals) as daq:
        sensor = (
            f'sensor = {{ kind = "wireless-daq", address = "{daq.address}", fs = 12000, '
            'seconds = 1, retries = 0, channels = { de = "603C01", nde = "603C01" } }'
        )
        facts = ['bearing = "6205"', "rpm = 1797", sensor]
        site.write("".join(point(f"m/{n}", f'channel = "{n}"', *facts) for n in ("de", "nde")))
        site.run()
    site.run()
    assert site.verdicts() == ["inner_race", "healthy"]
    assert [(one.point, one.verdict) for one in site.alarms()] == [
        ("m/de", "no_data"),
        ("m/nde", "no_data"),
    ]


def test_a_very_long_diagnosis_delays_no_other(site, eventually):
    may_end = threading.Event()

    class Slow(cmsdk.Classifier):
        needs_training = False

        def judge(self, features):
            may_end.wait(120)
            return cmsdk.Judgement(verdict="slow", scores={}, confidence=1, reasons=[])

    presets = {"slow": lambda: {"extractors": ["kurtosis"], "classifier": Slow()}}
    plugin = types.SimpleNamespace(cmsdk_presets=cmsdk.hookimpl(lambda: presets))
    cmsdk.register(plugin)
    try:
        site.write(point("a", RIG, 'preset = "slow"') + point("b", RIG, 'interval = "20ms"'))
        with site.running():
            eventually(lambda: site.verdicts().count("healthy") >= 5)
            may_end.set()
            eventually(lambda: "slow" in site.verdicts())
    finally:
        may_end.set()
        cmsdk.unregister(plugin)


def test_a_reset_does_not_hide_a_sensor_that_is_still_dead(site, cli):
    site.recordings.rmdir()
    site.run()
    assert cli("reset", site.db, "pump").exit_code == 0
    assert [(one.verdict, one.state) for one in site.alarms()] == [("no_data", "raised")]


def test_a_corrected_sensitivity_is_no_rise_in_level(site):
    def record(count):
        for _ in range(count):
            site.count += 1
            volts = SimulatedRig("healthy", seconds=1, seed=site.count).signal().replace(unit="V")
            cmsdk.write_capture(site.recordings / f"{site.count}.npz", volts)

    for sensitivity in (100, 100, 10):
        site.write(f"[alarms]\nbaseline_captures = 4\n{site.POINT}sensitivity = {sensitivity}")
        record(4)
        site.run()
    assert site.alarms() == []
    assert site.query("SELECT captures, retired_at IS NULL FROM baselines") == [(4, 0), (4, 1)]
