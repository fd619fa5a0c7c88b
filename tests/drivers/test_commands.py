import json
import re
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

import cmsdk
from cmsdk_drivers import ICP, SimulatedRig


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def served(*arguments):
    command = [sys.executable, "-m", "cmsdk", "mock-daq", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()
    assert server.returncode == 0


def test_from_the_mock_through_a_file_to_a_verdict(cli):
    with served("--fault", "inner_race", "--rpm", "1500", "--full-speed") as address:
        assert address.startswith("127.0.0.1:")
        settings = [f"address={address}", "channels.drive-end=603C01", "tach=true", "seconds=2"]
        assert cli("acquire", "wireless-daq", *settings, "-o", "pump.npz").exit_code == 0
    signal = cmsdk.read("pump.npz")["drive-end"]
    assert (signal.fs, signal.unit, round(signal.rpm)) == (20_480, "g", 1500)
    assert signal.start.tzinfo
    result = cli("diagnose", "pump.npz", "--bearing", "6205", "--json")
    assert json.loads(result.stdout)["verdict"] == "inner_race"


def test_the_mock_command_replays_a_file_with_faults(connect, ramp, indices):
    cmsdk.write_capture("ramp.npz", ramp)
    with served("ramp.npz", "--ideal", "--inject", "lost,after=2") as address:
        (capture,) = connect(address, channels={"a": ICP(100, settling=0)}, captures=1, stream=True)
    assert capture[0].gaps[0] == 200
    assert list(indices(capture[0])[199:201]) == [199, 300]


@pytest.mark.parametrize(
    "arguments",
    [["--inject", "rust"], ["--inject", "lost,odds=1"], ["--tach", "0"], ["absent.wav"]],
)
def test_the_mock_command_refuses_bad_arguments(cli, arguments):
    result = cli("mock-daq", "--port", "0", *arguments)
    assert (result.exit_code > 0, result.stdout) == (True, "")


def test_a_port_in_use_is_a_clear_error(cli, mock_daq, ramp):
    result = cli("mock-daq", "--port", mock_daq(ramp).address.split(":")[1])
    assert "cannot listen" in result.stderr


def test_acquire_saves_what_the_sensor_gave(cli):
    cli("acquire", "simulated-rig", "fault=ball", "rpm=[900, 1100]", "seconds=1", "-o", "a.npz")
    saved, expected = cmsdk.read("a.npz"), SimulatedRig("ball", rpm=(900, 1100), seconds=1).signal()
    assert np.array_equal(saved[0].samples, expected.samples)
    assert (saved.label, saved[0].rpm, saved[0].bearing) == ("ball", 1000, expected.bearing)


def test_a_saved_sensor_fault_stays_bad_data(cli, mock_daq):
    daq = mock_daq(SimulatedRig(seconds=1))
    daq.inject("short")
    settings = [f"address={daq.address}", "channels=100", "fs=12000", "seconds=1"]
    result = cli(
        "acquire", "wireless-daq", *settings, "--rpm", 1797, "--bearing", 6205, "-o", "a.npz"
    )
    assert "shorted" in result.stderr
    assert [(one.verdict, one.rpm) for one in cmsdk.diagnose("a.npz")] == [("bad_data", 1797)]


def test_acquire_keeps_an_earlier_recording(cli, tmp_path):
    (tmp_path / "a.npz").write_text("mine")
    assert "--force" in cli("acquire", "simulated-rig", "-o", "a.npz").stderr
    assert (tmp_path / "a.npz").read_text() == "mine"
    cli("acquire", "simulated-rig", "-o", "a.npz", "--force")
    assert cmsdk.read("a.npz")[0].duration == 5


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["thermometer"], "wireless-daq"),
        (["simulated-rig", "fualt=ball"], "fualt.*fault"),
        (["simulated-rig", "ball"], "NAME=VALUE"),
        (["simulated-rig", "fs=1", "fs.a.b=2"], "NAME=VALUE"),
        (["simulated-rig", "fs=fast"], "fs must be"),
        (["simulated-rig", "--bearing", "none"], "none"),
        (["wireless-daq", "address=127.0.0.1:1"], "channels.*stream"),
    ],
)
def test_acquire_explains_bad_settings(cli, tmp_path, arguments, words):
    result = cli("acquire", *arguments, "-o", "a.npz")
    assert result.exit_code > 0
    assert re.search(words, result.stderr)
    assert not list(tmp_path.iterdir())


def test_the_demo_is_right_and_overwrites_nothing(cli, tmp_path):
    (tmp_path / "cmsdk-demo.html").write_text("mine")
    result = cli("demo")
    verdicts = re.findall(r"^Simulated, .*: (\w+) \(", result.stdout, re.MULTILINE)
    assert verdicts == ["healthy", "outer_race", "inner_race", "ball", "bad_data"]
    assert (tmp_path / "cmsdk-demo.html").read_text() == "mine"
    assert "Simulated" in (tmp_path / "cmsdk-demo-2.html").read_text(encoding="utf-8")


def test_users_get_the_fixtures_and_can_point_them_at_a_device(tmp_path, mock_daq, ramp):
    address = mock_daq(ramp).address
    (tmp_path / "test_mine.py").write_text(
        "def test_it(mock_daq, daq_address):\n"
        f"    assert daq_address == {address!r} != mock_daq().address"
    )
    subprocess.run([sys.executable, "-m", "pytest", "-q", f"--daq={address}"], check=True)
