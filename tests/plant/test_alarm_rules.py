import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cmsdk
from cmsdk.plant import baselines, events

RAISED = "raised outer_race m/a warning"


def test_a_fault_must_persist_and_is_raised_once(desk):
    for _ in range(4):
        desk.feed("outer_race", 2)
        desk.feed("healthy", 3)
    assert desk.told() == []
    for verdict in ("outer_race", "healthy", "outer_race", "healthy", "outer_race"):
        desk.feed(verdict)
    assert desk.told() == [RAISED]
    desk.feed("outer_race", 20)
    [alarm] = desk.history.alarms()
    assert desk.told() == [RAISED]
    assert (alarm.raised_at - alarm.first_seen).total_seconds() == 4 * 900


def test_suspicions_support_a_fault_but_never_carry_it(desk):
    leaning = {"scores": {"outer_race": 0.49, "healthy": 0.4}}
    desk.feed("uncertain", 10, **leaning)
    desk.feed("outer_race")
    assert desk.told() == []
    desk.feed("outer_race")
    assert desk.told() == [RAISED]


def test_clearing_takes_an_unbroken_run_of_captures_that_could_have_shown_it(desk):
    desk.feed("outer_race", 3)
    desk.feed("healthy", 5)
    desk.feed("outer_race")
    desk.feed("healthy", 5)
    desk.feed("uncertain", 10)
    desk.feed("bad_data", 2)
    assert desk.told() == [RAISED]
    desk.feed("healthy")
    assert desk.told() == [RAISED, "cleared outer_race m/a warning"]


def test_old_recordings_that_arrive_late_do_not_clear(desk):
    desk.feed("outer_race", 3)
    desk.time -= 100 * 900
    desk.feed("healthy", 10)
    assert desk.told() == [RAISED]


def test_the_level_escalates_a_fault_and_holds_it_when_the_lines_fade(desk):
    desk.feed("healthy", 20)
    desk.feed("outer_race", 3)
    events.acknowledge(desk.history, 1)
    events.acknowledge(desk.history, 1)
    assert desk.history.alarm(1).state == "acknowledged"
    for rms in (2.1, 1.2, 2.1, 4.5):
        desk.feed("outer_race", 5, rms=rms)
    desk.feed("healthy", 20, rms=9)
    assert desk.told() == [
        RAISED,
        "acknowledged outer_race m/a warning",
        "escalated outer_race m/a alert",
        "escalated outer_race m/a danger",
    ]
    assert desk.history.alarm(1).state == "raised"


def test_a_level_alarm_has_hysteresis(desk):
    desk.feed("healthy", 20)
    desk.feed("healthy", 10, rms=1.9)
    assert desk.told() == []
    for _ in range(3):
        desk.feed("healthy", 3, rms=2.1)
        desk.feed("healthy", 10, rms=1.7)
    assert desk.told() == ["raised high_level m/a warning"]
    desk.feed("healthy", 6, rms=1.4)
    assert desk.history.alarm(1).state == "cleared"


def test_a_level_alarm_becomes_the_fault_that_explains_it(desk):
    desk.feed("healthy", 20)
    desk.feed("uncertain", 3, rms=2.5)
    desk.feed("inner_race", 3, rms=2.5)
    assert desk.told() == ["raised high_level m/a warning", "escalated inner_race m/a alert"]


def test_an_iso_zone_alarms_without_a_baseline(desk):
    desk.feed("healthy", 3, indicators={"rms": 1.0, "iso_zone": "D"})
    assert desk.told() == ["raised high_level m/a alert"]


def test_each_speed_range_has_its_own_baseline(desk):
    desk.feed("healthy", 20, rpm=900)
    for rpm in (1800, 1830, 1770, 1810):
        desk.feed("healthy", 6, rpm=rpm, rms=5)
    assert desk.told() == []
    learned = [(one.rpm, one.captures, one.levels["rms"]) for one in desk.history.baselines("m/a")]
    assert learned == [
        (900, 20, {"usual": 1, "limit": 2}),
        (1800, 20, pytest.approx({"usual": 5, "limit": 10})),
    ]
    desk.feed("healthy", 3, rpm=910, rms=5)
    assert desk.told() == ["raised high_level m/a alert"]


def test_a_change_of_unit_is_no_change_of_level(desk):
    desk.feed("healthy", 20)
    desk.feed("healthy", 5, rms=1000, unit="mg")
    assert desk.told() == []


def test_a_level_that_scatters_gets_a_wider_limit(desk):
    for _ in range(10):
        for rms in (0.7, 1.0, 1.4):
            desk.feed("healthy", rms=rms)
    desk.feed("healthy", 5, rms=2.2)
    assert desk.told() == []


@pytest.mark.parametrize("rest", [{"stopped": True, "rms": 50}, {"rms": 0.01}])
def test_a_stopped_machine_neither_alarms_nor_clears_nor_trains(desk, rest):
    desk.feed("healthy", 12)
    desk.feed("healthy", 10, **rest)
    desk.feed("outer_race", 3)
    desk.feed("healthy", 10, **rest)
    desk.feed("bad_data", 10, stopped=True)
    assert desk.told() == [RAISED]
    assert [one.captures for one in desk.history.baselines("m/a")] == [12]


def test_a_silent_sensor_on_a_running_machine_is_not_a_stopped_machine(desk):
    silent = {"verdict": "bad_data", "stopped": True}
    desk.together(6, silent, silent | {"point": "m/b"})
    assert desk.told() == []
    desk.together(4, silent, {"verdict": "healthy", "point": "m/b"})
    assert desk.told() == ["raised bad_data m/a warning"]


@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(["healthy", "uncertain", "ball", "bad_data"]), max_size=30))
def test_no_fault_enters_a_baseline_and_no_alarm_is_open_twice(desk, verdicts):
    baselines.reset(desk.history, "m")
    for verdict in verdicts:
        desk.feed(verdict)
        still_open = [alarm.verdict for alarm in desk.history.alarms() if not alarm.cleared_at]
        assert len(still_open) == len(set(still_open))
    members = "SELECT verdict FROM baseline_members JOIN measurements ON id = measurement"
    assert {row[0] for row in desk.history.query(members)} <= {"healthy", "uncertain"}


def test_a_reset_clears_and_learns_the_new_normal(desk):
    desk.feed("healthy", 20)
    desk.feed("healthy", 3, rms=3)
    assert baselines.reset(desk.history, "m") == ["m/a", "m/b"]
    desk.feed("healthy", 30, rms=3)
    assert [told.split()[0] for told in desk.told()] == ["raised", "cleared"]
    assert desk.history.baselines("m/a")[0].levels["rms"]["usual"] == pytest.approx(3)
    with pytest.raises(cmsdk.SettingError, match="no point 'x'.*m/a"):
        baselines.reset(desk.history, "x")


@pytest.mark.parametrize("order", [1, -1])
def test_one_alarm_names_the_source_whichever_point_comes_first(desk, order):
    weak = {"verdict": "outer_race", "point": "m/a", "impacts": 300, "unit": "mg"}
    strong = {"verdict": "outer_race", "point": "m/b", "impacts": 1}
    desk.together(8, *[weak, strong][::order])
    assert desk.told() == ["raised outer_race m/b warning"]
    assert desk.history.alarm(1).also_at == ["m/a"]


def test_an_alarm_moves_to_a_point_that_proves_to_be_the_source(desk):
    desk.feed("outer_race", 3)
    desk.together(
        6, {"verdict": "outer_race"}, {"verdict": "outer_race", "point": "m/b", "impacts": 4}
    )
    assert desk.told() == [RAISED, "moved outer_race m/b warning"]
    assert desk.history.alarm(1).also_at == ["m/a"]


@pytest.mark.parametrize(
    "other", [{"point": "n/a"}, {"point": "m/b", "bearing": "6203"}, {"point": "m/b", "rpm": 900}]
)
def test_faults_that_cannot_share_a_source_each_alarm(desk, other):
    desk.together(4, {"verdict": "outer_race", "impacts": 5}, {"verdict": "outer_race", **other})
    assert [alarm.point for alarm in desk.history.alarms()] == ["m/a", other["point"]]


def test_a_neighbour_that_is_only_shaken_is_not_blamed_but_a_louder_one_is(desk):
    neighbour = {"verdict": "healthy", "point": "m/b"}
    desk.together(20, {"verdict": "healthy"}, neighbour)
    desk.together(6, neighbour | {"rms": 2.2}, {"verdict": "outer_race", "rms": 3})
    assert [alarm.point for alarm in desk.history.alarms()] == ["m/a"]
    desk.together(3, neighbour | {"rms": 7}, {"verdict": "outer_race", "rms": 3})
    assert [alarm.point for alarm in desk.history.alarms()] == ["m/a", "m/b"]


def test_only_recent_waveforms_expire(desk):
    desk.feed("healthy", 30)
    desk.feed("outer_race", 20)
    held = [
        one.id for one in desk.history.measurements("m/a") if desk.history.diagnosis(one.id).signal
    ]
    assert held == [*range(1, 21), 31, 32, 33, *range(46, 51)]


def test_a_plugins_broken_evidence_or_nan_does_not_cost_the_alarm(desk):
    desk.feed("outer_race", 3, offers=[lambda: 1 / 0], indicators={"rms": 1.0, "odd": float("nan")})
    assert desk.told() == [RAISED]
    assert desk.history.measurements("m/a")[0].indicators == {"rms": 1.0}


def test_a_fault_that_was_there_from_the_start_still_escalates(desk):
    for rms in (1, 1.8, 2.1, 4.5):
        desk.feed("outer_race", 5, rms=rms)
    assert desk.told() == [
        RAISED,
        "escalated outer_race m/a alert",
        "escalated outer_race m/a danger",
    ]
    assert "4.5 times that at the alarm's onset" in desk.history.alarm(1).reason
    assert desk.history.baselines("m/a") == []
    desk.feed("healthy", 6, rms=0.05)
    assert desk.history.alarm(1).state == "cleared"


def test_a_higher_speed_alone_does_not_escalate_a_fault_without_a_baseline(desk):
    desk.feed("outer_race", 5, rpm=900)
    desk.feed("outer_race", 9, rpm=1800, rms=5)
    assert desk.told() == [RAISED]


@pytest.mark.parametrize("order", [1, -1])
def test_a_change_of_speed_does_not_put_the_blame_on_a_neighbour(desk, order):
    for rpm in (1800, 1500, 1650, 1200, 1750, 1400, 1400, 1800):
        weak = {"verdict": "outer_race", "point": "m/b", "impacts": 0.3, "rpm": rpm}
        desk.together(1, *[weak, {"verdict": "outer_race", "rpm": rpm}][::order])
    assert desk.told() == [RAISED]
    assert desk.history.alarm(1).also_at == ["m/b"]
