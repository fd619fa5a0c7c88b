import json

import numpy as np
import pytest

import cmsdk
from cmsdk_drivers import SimulatedRig


@pytest.fixture
def recording(tmp_path, monkeypatch):
    """A bare CSV of two simulated accelerometers in volts, and a tachometer."""
    monkeypatch.chdir(tmp_path)
    capture = SimulatedRig("inner_race", seconds=2, channels=["x", "y"], tach=True).capture(0)
    columns = np.column_stack([signal.samples / 10 for signal in capture.values()])
    np.savetxt("pump.csv", columns, fmt="%.5f", delimiter=",", header="x,y,key", comments="")
    return "pump.csv"


def test_options_reach_the_monitor(cli, recording):
    options = "--fs 12000 --bearing 6205 --tach key --group pump=x,y --unit V --sensitivity 100"
    more = "--machine-class group2-rigid --ignore 50Hz --json --report out.html"
    result = cli("diagnose", recording, *options.split(), *more.split())
    record = json.loads(result.stdout)
    assert (record["channel"], record["verdict"], record["unit"]) == ("pump", "inner_race", "g")
    assert record["rpm"] == pytest.approx(1797, abs=2)
    assert record["indicators"]["iso_zone"] in "ABCD"
    assert (result.exit_code, result.stderr) == (0, "Wrote out.html.\n")


def test_text_is_what_python_prints(cli, recording):
    result = cli("diagnose", recording, "--fs", 12000, "--rpm", 1800, "--channel", "y")
    expected = cmsdk.diagnose(recording, fs=12_000, rpm=1800, channel="y")
    assert result.stdout == f"{expected}\n"
    assert result.stdout.startswith("pump.csv, y: uncertain")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--fs"),
        ("--fs 12000", "--rpm"),
        ("--fs 12000 --rpm -1", "rpm must be"),
        ("--fs 12000 --rpm 1800 --bearing 62O5", "6205"),
        ("--fs 12000 --rpm 1800 --channel z", "'x', 'y', 'key'"),
        ("--fs 12000 --rpm 1800 --preset efb", "not trained"),
        ("--model pump.csv", "not a saved monitor"),
        ("--model a --preset efb", "not both"),
        ("--fs 12000 --rpm 1800 -o out.txt", ".csv or .parquet"),
        ("--fs 12000 --rpm 1800 -o pump.csv", "input"),
        ("--fs 12000 --rpm 1800 --report pump.csv", "input"),
        ("--fs 12000 --rpm 1800 --report nowhere/out.html", "nowhere/out.html"),
    ],
)
def test_mistakes_get_a_message_and_lose_nothing(cli, recording, tmp_path, options, message):
    before = (tmp_path / recording).read_bytes()
    result = cli("diagnose", recording, *options.split())
    assert result.exit_code != 0
    assert message in result.stderr
    assert (tmp_path / recording).read_bytes() == before


def test_train_on_cwru_and_diagnose_another_load(cli, data, tmp_path):
    cwru = data / "cwru"
    files = {
        "healthy": [97],
        "inner_race": [105, 106, 108],
        "ball": [118, 119, 121],
        "outer_race": [130, 131, 133],
    }
    rows = [f"{cwru / str(number)}.mat,{label}" for label in files for number in files[label]]
    (tmp_path / "train.csv").write_text("\n".join(["path,label", *rows]))
    model = tmp_path / "pump.cmsdk"
    assert cli("train", tmp_path / "train.csv", "-o", model, "--preset", "efb").exit_code == 0

    def verdicts(*arguments):
        result = cli("diagnose", *arguments, "--model", model, "--channel", "DE", "--json")
        return [json.loads(line)["verdict"] for line in result.stdout.splitlines()]

    assert verdicts(*(cwru / f"{number}.mat" for number in (107, 120, 132))) == list(files)[1:]
    facts = ["--fs", 48_000, "--rpm", 1750, "--bearing", "6205"]
    assert verdicts(cwru / "99-excerpt.csv", *facts) == ["healthy"]
