import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cmsdk.plant import History, HistoryError, recorder

resource = pytest.importorskip("resource", reason="needs POSIX")

OUTCOME = (
    "SELECT time, verdict, rise FROM measurements ORDER BY id",
    "SELECT verdict, severity, first_seen, raised_at, cleared_at FROM alarms ORDER BY id",
    "SELECT captures, levels FROM baselines",
)


def record_episodes(site, episodes, folder="recordings"):
    for _ in range(episodes):
        site.record("outer_race", 4, folder, fs=8000)
        site.record("healthy", 7, folder, fs=8000)


def assert_same_as_an_undisturbed_run(site, episodes):
    assert site.query("PRAGMA integrity_check") == [("ok",)]
    outcome, notifications = [site.query(sql) for sql in OUTCOME], site.notifications()
    ids = site.query("SELECT json_extract(notification, '$.id') FROM events ORDER BY id")
    assert [(one["id"],) for one in notifications] == ids
    assert [one["event"] for one in notifications] == ["raised", "cleared"] * episodes
    for path in site.folder.glob("plant.db*"):
        path.unlink()
    assert site.run() == 11 * episodes
    assert outcome == [site.query(sql) for sql in OUTCOME]


@pytest.mark.parametrize("kills", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_sigkill_at_random_moments_loses_nothing_and_counts_nothing_twice(site, kills):
    episodes = kills * 3 // 10
    record_episodes(site, episodes, "staged")
    killer = Path(__file__).with_name("killer.py")
    subprocess.run([sys.executable, killer, site.folder, str(kills)], check=True, timeout=600)
    assert_same_as_an_undisturbed_run(site, episodes)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_the_service_waits_out_a_disk_that_takes_no_more(site, eventually):
    record_episodes(site, 1)
    History(site.db, create=True).database.close()
    record_episodes(site, 2, "staged")
    command = [sys.executable, "-m", "cmsdk", "run", site.toml]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            eventually(lambda: (len(site.verdicts()), len(site.notifications())) == (11, 2))
            # The kernel now fails the service's writes part-way, as on a full disk.
            room = site.db.with_name("plant.db-wal").stat().st_size + 20_000
            usual = resource.getrlimit(resource.RLIMIT_FSIZE)
            resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (room, usual[1]))
            for path in sorted((site.folder / "staged").iterdir()):
                shutil.move(path, site.recordings)
            assert any("cannot be written" in line for line in service.stderr)
            assert (len(site.verdicts()), len(site.alarms())) == (11, 1)
            resource.prlimit(service.pid, resource.RLIMIT_FSIZE, usual)
            eventually(lambda: len(site.notifications()) == 6)
            eventually(lambda: len(site.verdicts()) == 33)
            service.terminate()
            assert service.wait(60) == 0
        finally:
            service.kill()
    assert_same_as_an_undisturbed_run(site, 3)


def test_once_reports_a_full_disk_and_resumes_afterwards(site, cli, monkeypatch):
    record_episodes(site, 2)
    enrol = recorder.Recorder.enrol

    def enrol_on_a_small_disk(self):
        self._history.query("PRAGMA max_page_count = 70")
        enrol(self)

    with monkeypatch.context() as patch:
        patch.setattr(recorder.Recorder, "enrol", enrol_on_a_small_disk)
        result = cli("run", site.toml, "--once")
    assert result.exit_code == 1
    assert "disk is full" in result.stderr
    site.run()
    assert_same_as_an_undisturbed_run(site, 2)


def test_sinks_hear_of_a_long_pause_and_of_its_end(site, monkeypatch, eventually):
    def no_room(self, batch):
        raise HistoryError("The disk is full.")

    monkeypatch.setattr("cmsdk.plant.service._LONG_PAUSE", 0.1)
    store = recorder.Recorder.store
    monkeypatch.setattr(recorder.Recorder, "store", no_room)
    site.record("healthy")
    with site.running():
        eventually(site.notifications)
        monkeypatch.setattr(recorder.Recorder, "store", store)
        eventually(site.verdicts)
    assert [one["event"] for one in site.notifications()] == ["paused", "resumed"]
    assert "disk is full" in site.notifications()[0]["message"]


def test_a_damaged_history_is_reported_as_such(site, cli):
    site.record("outer_race", 3)
    site.run()
    whole = site.db.read_bytes()
    [(page,)] = site.query("SELECT rootpage FROM sqlite_master WHERE name = 'points'")
    site.db.write_bytes(whole[: (page - 1) * 8192] + b"\xff" * 8192 + whole[page * 8192 :])
    for command in (["alarms", site.db], ["report", site.db], ["run", site.toml, "--once"]):
        assert "The history is damaged" in cli(*command).stderr
