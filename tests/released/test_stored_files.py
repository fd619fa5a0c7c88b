"""Files as each format version wrote them, from the simulated rig. They must always open."""

import gzip
from pathlib import Path

import pytest

from cmsdk import Monitor
from cmsdk.plant import History
from cmsdk_drivers import SimulatedRig

HERE = Path(__file__).parent


@pytest.mark.parametrize("path", sorted(HERE.glob("*.cmsdk")), ids=lambda path: path.stem)
def test_a_saved_monitor_diagnoses_and_goes_on_learning(path):
    monitor = Monitor.load(path)
    for label in ("healthy", "outer_race"):
        assert monitor.diagnose(SimulatedRig(label, seconds=2, seed=1).signal()).verdict == label
    monitor.partial_fit([SimulatedRig("inner_race").signal()], ["inner_race"])
    assert monitor.diagnose(SimulatedRig("inner_race", seed=1).signal()).verdict == "inner_race"


@pytest.mark.parametrize("path", sorted(HERE.glob("*.db.gz")), ids=lambda path: path.stem)
def test_a_history_opens_whole(path, tmp_path):
    (tmp_path / "plant.db").write_bytes(gzip.decompress(path.read_bytes()))
    with History(tmp_path / "plant.db") as history:
        [alarm] = history.alarms()
        verdicts = [one.verdict for one in history.measurements(alarm.point)]
        behind = history.diagnosis(alarm.measurement)
    assert (alarm.point, verdicts) == ("pump/drive-end", ["inner_race"] * 3)
    assert (len(behind.signal), behind.evidence[0].supports) == (7200, "inner_race")
