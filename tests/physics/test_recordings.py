"""Public recordings, against their publishers' labels."""

import pytest

import cmsdk
from benchmarks import physics
from benchmarks.harness import Bench


def cwru(data, number, end, bearing):
    signal = cmsdk.read(data / "cwru" / f"{number}.mat", fs=12_000)[f"X{number}_{end}_time"]
    return cmsdk.diagnose(signal.replace(bearing=bearing))


def test_a_wrong_stored_speed_is_corrected(data):
    diagnosis = cwru(data, 279, "FE", "6203")
    assert diagnosis.faults == ["inner_race"]
    assert diagnosis.rpm == pytest.approx(1774, abs=2)
    assert "1732 rpm given" in diagnosis.explanation


def test_an_intermittent_ball_fault_outweighs_weak_inner_race_lines(data):
    assert cwru(data, 223, "DE", "6205").faults == ["ball"]


def test_weak_lines_of_other_faults_are_uncertain(data):
    assert cwru(data, 225, "DE", "6205").verdict == "uncertain"


def test_shallow_race_lines_among_a_balls_loose_impacts_name_no_race(data):
    assert cwru(data, 293, "FE", "6203").verdict == "uncertain"


def test_a_harmonic_shared_with_the_shaft_is_marked_but_not_counted(data):
    spectrum = cwru(data, 105, "DE", "6205").evidence[0]
    assert next(mark for mark in spectrum.marks if mark.label == "5xBPFI").found
    assert "4 count as evidence. Not counted: 1" in spectrum.caption


def test_hum_near_the_outer_race_rate_is_no_fault_even_past_the_quality_check(data):
    monitor = cmsdk.Monitor.preset("physics", rpm=2000, bearing="ZA-2115")
    for signal in cmsdk.read(next((data / "ims").glob("983_*")), fs=20_480).values():
        assert not monitor.classifier.judge(monitor.features(signal)).faults


@pytest.mark.slow
@pytest.mark.parametrize("measurement", ["accuracy on real recordings", "Y1 records"])
def test_the_published_accuracy_holds(data, capsys, measurement):
    bench = Bench(only=measurement)
    physics.run(bench)
    assert " right, " in capsys.readouterr().out
    assert bench.missed == []
