import json
from datetime import UTC, datetime, timedelta

import pytest

import cmsdk
from cmsdk.plant import History, feedback
from cmsdk_drivers import SimulatedRig

POINT = "pump/drive-end"
# A rattle at no rate of this bearing's, which fixed rules cannot name.
RATTLE = {"bpfo": 6.37, "bpfi": 8.63, "bsf": 3.3, "ftf": 0.425}


def add(site, signal):
    """Add a recording an hour after the last, and return its time."""
    start = datetime(2026, 4, 1, tzinfo=UTC) + timedelta(hours=site.count)
    cmsdk.write_capture(site.recordings / f"{site.count:04}.npz", signal.replace(start=start))
    site.count += 1
    return start.isoformat()


def simulate(site, fault, count, known_bearing="6205", **rig):
    rigs = (SimulatedRig(fault, seconds=1, seed=site.count + n, **rig) for n in range(count))
    return [add(site, one.signal().replace(bearing=known_bearing)) for one in list(rigs)]


def confirm(cli, site, label, times):
    result = cli(
        "confirm", site.db, label, "--point", POINT, "--since", times[0], "--until", times[-1]
    )
    assert result.exit_code == 0, result.output
    return result


def models(site):
    with History(site.db) as history:
        return [(dict(model.examples), model.in_effect) for model in history.models()]


def test_one_confirmation_names_a_cwru_ball_fault_at_the_other_loads(site, data, cli):
    def record(name, channel, fs, rpm):
        path = data / "cwru" / name
        return cmsdk.read(path, fs=fs, rpm=rpm, bearing="6205", unit="g")[channel]

    healthy = [
        record("97.mat", "X097_DE_time", 48_000, 1796),
        record("99-excerpt.csv", "DE", 48_000, 1750),
    ]
    speeds = {118: 1796, 119: 1772, 120: 1748, 121: 1722}
    balls = [record(f"{n}.mat", f"X{n}_DE_time", 12_000, rpm) for n, rpm in speeds.items()]
    missed = next(ball for ball in balls if cmsdk.diagnose(ball).verdict == "uncertain")
    add(site, healthy[0])
    when = add(site, missed)
    site.run()
    confirm(cli, site, "ball", [when])
    for signal in (*(ball for ball in balls if ball is not missed), *healthy):
        add(site, signal)
    site.run()
    assert site.verdicts() == ["healthy", "uncertain", *["ball"] * 3, "healthy", "healthy"]
    assert [alarm.verdict for alarm in site.alarms()] == ["ball"]


def test_a_new_fault_type_is_learned_beside_the_old_and_can_be_withdrawn(site, cli):
    simulate(site, "healthy", 6)
    rattling = simulate(site, "outer_race", 3, bearing=RATTLE)
    pitted = simulate(site, "outer_race", 3)
    site.run()
    assert "3 loose_cover" in confirm(cli, site, "Loose cover", rattling).stderr
    confirm(cli, site, "pitting", pitted)

    def probe():
        simulate(site, "outer_race", 1, bearing=RATTLE)
        simulate(site, "outer_race", 1)
        simulate(site, "healthy", 1)
        site.run()
        with History(site.db) as history:
            return [history.diagnosis(site.count - back).faults for back in (2, 1, 0)]

    assert probe() == [["loose_cover"], ["outer_race", "pitting"], []]
    assert "withdrawn" in cli("confirm", site.db, "--withdraw", 1).stdout
    assert probe() == [[], ["outer_race", "pitting"], []]
    assert [in_effect for _, in_effect in models(site)].count(True) == 1
    with History(site.db) as history:
        assert set(feedback.load_model(history, 1).classifier.classes_) == {
            "healthy",
            "loose_cover",
        }
    assert "No confirmation 1 is in force" in cli("confirm", site.db, "--withdraw", 1).stderr


def test_a_model_takes_effect_only_with_healthy_and_faulty_examples(site, cli):
    simulate(site, "outer_race", 4)
    site.run()
    result = cli("confirm", site.db, "outer race", "--alarm", 1, "--json")
    assert json.loads(result.stdout)["captures"] == 4
    assert "no learned model" in result.stderr
    assert models(site) == []
    cli("reset", site.db, POINT)
    simulate(site, "healthy", 3)
    site.run()
    assert models(site)[-1] == ({"outer_race": 4, "healthy": 3}, True)


def test_a_model_that_calls_a_fault_healthy_does_not_silence_it(site, cli):
    wrongly_healthy, rattling = (
        simulate(site, "inner_race", 3),
        simulate(site, "outer_race", 3, bearing=RATTLE),
    )
    site.run()
    confirm(cli, site, "ok", wrongly_healthy)
    confirm(cli, site, "rattle", rattling)
    simulate(site, "inner_race", 1)
    site.run()
    assert models(site) == [({"healthy": 3, "rattle": 3}, True)]
    assert site.verdicts()[-1] == "inner_race"


def test_a_model_that_misnames_a_diagnosed_fault_raises_no_second_alarm(site, cli):
    simulate(site, "healthy", 4)
    misnamed = simulate(site, "outer_race", 3)
    site.run()
    confirm(cli, site, "ball", misnamed)
    simulate(site, "outer_race", 3)
    site.run()
    assert [alarm.verdict for alarm in site.alarms()] == ["outer_race"]
    with History(site.db) as history:
        assert "confirmed as ball" in history.diagnosis(site.count).notes[-1]


def test_a_running_service_learns_and_confirmed_waveforms_stay_for_good(site, cli, eventually):
    site.write(f"keep_recent = 5\n[alarms]\nbaseline_captures = 3\n{site.POINT}")
    simulate(site, "healthy", 3)
    rattling = simulate(site, "outer_race", 2, bearing=RATTLE)
    with site.running():
        eventually(lambda: len(site.verdicts()) == 5)
        confirm(cli, site, "rattle", rattling)

        def is_named():
            simulate(site, "outer_race", 1, bearing=RATTLE)
            eventually(lambda: len(site.verdicts()) == site.count)
            return site.verdicts()[-1] == "rattle"

        eventually(is_named)
    simulate(site, "healthy", 8)
    site.run()
    assert site.query("SELECT count(*) FROM waveforms WHERE measurement IN (4, 5)") == [(2,)]


def test_withdrawing_a_mistaken_confirmation_restores_the_baseline(site, cli):
    sound = simulate(site, "healthy", 4)
    site.run()
    learned = site.query("SELECT captures, levels FROM baselines")
    confirm(cli, site, "ball", sound)
    assert site.query("SELECT captures FROM baselines") == [(0,)]
    cli("confirm", site.db, "--withdraw", 1)
    assert site.query("SELECT captures, levels FROM baselines") == learned


def test_a_point_without_a_bearing_learns_too_and_a_missed_fault_leaves_its_baseline(site, cli):
    sound, faulty = (simulate(site, fault, 4, None) for fault in ("healthy", "outer_race"))
    site.run()
    assert site.query("SELECT captures FROM baselines") == [(8,)]
    confirm(cli, site, "outer_race", faulty)
    assert site.query("SELECT captures FROM baselines") == [(4,)]
    assert models(site) == []
    confirm(cli, site, "healthy", sound)
    simulate(site, "outer_race", 1, None)
    simulate(site, "healthy", 1, None)
    site.run()
    assert site.verdicts()[-2:] == ["outer_race", "uncertain"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ball"], "Give FINDING --alarm ID"),
        (["ball", "--alarm", 7], "no alarm 7"),
        (["ball", "--point", POINT], "needs --since"),
        (["ball", "--point", POINT, "--since", "yesterday"], "write it as"),
        (["ball", "--point", "pump", "--since", "2026-01-01"], POINT),
        (["ball", "--point", POINT, "--since", "2020-01-01", "--until", "2020-02-01"], "no usable"),
        (["ball", "--point", POINT, "--since", "2026-01-01", "--until", "9999-12-31"], "years"),
        (["ball", "--point", POINT, "--since", "0001-01-01"], "years"),
        (["uncertain", "--point", POINT, "--since", "2026-01-01"], "not something"),
    ],
)
def test_a_mistaken_confirmation_is_refused(site, cli, arguments, message):
    simulate(site, "healthy", 1)
    site.run()
    result = cli("confirm", site.db, *arguments)
    assert result.exit_code != 0
    assert message in result.stderr
    assert cli("confirm", site.db, "--list").stdout == ""
