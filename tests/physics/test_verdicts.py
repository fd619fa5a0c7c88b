"""Simulated signals whose answer is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmsdk
from benchmarks.machines import random_machine, with_inverter
from cmsdk_plugins import FaultLines, PhysicsRules


@pytest.mark.parametrize("fault", cmsdk.FAULTS)
@pytest.mark.parametrize("bearing", ["6205", "6203", "ZA-2115"])
def test_each_fault_is_named_alone_under_slip_and_noise(machine, defect, fault, bearing):
    extra = 0.7 * defect(fault, bearing, slip=0.008, jitter=0.01)
    diagnosis = cmsdk.diagnose(machine(extra, bearing=bearing))
    assert diagnosis.faults == [fault]
    assert max(diagnosis.scores, key=diagnosis.scores.get) == fault
    assert diagnosis.confidence > 0.5


@pytest.mark.parametrize("fault", cmsdk.FAULTS)
@pytest.mark.parametrize("bearing", ["6205", "6203"])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_textbook_strikes_with_no_shaft_tone_and_no_slip(defect, fault, bearing, noise):
    samples = defect(fault, bearing, rpm=1797, seconds=1)
    samples += noise * np.random.default_rng(0).standard_normal(len(samples))
    diagnosis = cmsdk.diagnose(samples, fs=20_000, rpm=1797, bearing=bearing)
    assert diagnosis.faults == [fault]
    if noise:  # With none, aliases of the strikes stand out everywhere and can pass for a shaft.
        assert diagnosis.rpm == pytest.approx(1797, rel=0.002)


def test_two_faults_are_listed_strongest_first(machine, defect):
    extra = defect("outer_race", jitter=0.005) + 0.9 * defect("inner_race", jitter=0.005, seed=2)
    diagnosis = cmsdk.diagnose(machine(extra))
    assert diagnosis.faults == ["outer_race", "inner_race"]
    assert len(diagnosis.reasons) == 2


def test_a_ball_that_strikes_only_in_runs_is_found_by_the_spacing(machine, defect):
    random = np.random.default_rng(3)
    steady = defect("ball", seconds=6)
    extra = np.zeros_like(steady)
    for start in range(2000, len(steady) - 2000, 9000):
        source = random.integers(len(steady) - 1200)
        extra[start : start + 1200] = 2 * steady[source : source + 1200]
    diagnosis = cmsdk.diagnose(machine(extra, seconds=6))
    assert diagnosis.verdict == "ball"
    assert "runs" in diagnosis.reasons[0]
    assert diagnosis.evidence[0].title.startswith("Spacing of impacts")


def test_stray_knocks_do_not_bury_a_fault(machine, defect):
    extra = 0.5 * defect("outer_race", jitter=0.005)
    extra[[5000, 17_777, 31_234]] += 80
    assert cmsdk.diagnose(machine(extra)).verdict == "outer_race"


@pytest.mark.parametrize("error", [-0.047, -0.02, 0.03, 0.05])
def test_a_nominal_speed_is_refined_and_reported(machine, defect, error):
    signal = machine(defect("inner_race", "6203", jitter=0.005), bearing="6203")
    diagnosis = cmsdk.diagnose(signal.replace(rpm=1500 * (1 + error)))
    assert diagnosis.verdict == "inner_race"
    assert diagnosis.rpm == pytest.approx(1500, abs=1.5)
    assert "rpm given" in diagnosis.explanation


def test_noise_is_healthy_and_leaves_the_speed_alone():
    for seed in range(20):
        samples = np.random.default_rng(seed).standard_normal(24_000)
        diagnosis = cmsdk.diagnose(samples, fs=12_000, rpm=1797, bearing="6205")
        assert (diagnosis.verdict, diagnosis.rpm) == ("healthy", 1797)


@pytest.mark.parametrize("order", [1, 3, 4, 5])
@pytest.mark.parametrize("given_rpm", [1500, 1475])
def test_strikes_at_a_whole_order_are_no_fault_on_an_eight_ball_bearing(
    machine, strikes, order, given_rpm
):
    diagnosis = cmsdk.diagnose(machine(strikes(order), bearing="6203").replace(rpm=given_rpm))
    assert diagnosis.verdict == ("healthy" if order == 1 else "uncertain")


@pytest.mark.parametrize("mains", [49.92, 50, 50.08])
def test_rectifier_pulses_at_a_fault_rate_are_no_fault(machine, strikes, mains):
    pulses = strikes(2, rpm=60 * mains, seconds=6)
    diagnosis = cmsdk.diagnose(machine(pulses, rpm=60 * 100 / 3.56, seconds=6))
    assert diagnosis.verdict == "uncertain"
    assert "mains" in diagnosis.explanation


def test_an_inverters_tones_are_seldom_a_fault_and_hide_none(machine, defect):
    sound = machine(bearing="6203")
    faulty = machine(defect("inner_race", "6203", jitter=0.005), bearing="6203")
    assert sum(bool(cmsdk.diagnose(with_inverter(sound, seed)).faults) for seed in range(60)) <= 2
    for seed in range(10):
        assert cmsdk.diagnose(with_inverter(faulty, seed)).verdict == "inner_race"


def test_an_inverters_tones_away_from_the_fault_rates_raise_no_doubt(machine):
    angle = 2 * np.pi * np.arange(40_000) / 20_000
    tones = sum(2 * np.sin((4000 + side * 51.3) * angle + side**2) for side in range(-5, 6, 2))
    assert cmsdk.diagnose(machine(tones)).verdict == "healthy"


def test_an_inner_race_whose_rate_is_a_whole_order_is_not_healthy(machine, strikes):
    angle = 2 * np.pi * 25 * np.arange(40_000) / 20_000
    in_load_zone = strikes(9) * np.maximum(np.cos(angle), 0)
    assert cmsdk.diagnose(machine(3 * in_load_zone, bearing="ZA-2115")).verdict == "uncertain"


@pytest.mark.parametrize("rpm", [1168, 1316, 1424, 2653])
def test_the_aliases_of_a_clean_square_wave_are_no_fault(rpm):
    square = np.sign(np.cos(2 * np.pi * rpm / 60 * np.arange(80_000) / 20_000))
    square += 0.001 * np.random.default_rng(0).standard_normal(len(square))
    assert cmsdk.diagnose(square, fs=20_000, rpm=rpm, bearing="6205").faults == []


@pytest.mark.parametrize(("order", "entry"), [(7, "7x"), (4.28, "4.28x"), (4.28, "107 Hz")])
def test_a_declared_line_is_ignored_and_hides_no_other_fault(
    machine, strikes, defect, order, entry
):
    known = strikes(order)
    assert cmsdk.diagnose(machine(known)).verdict == "uncertain"
    assert cmsdk.diagnose(machine(known), ignore=[entry]).verdict == "healthy"
    faulty = machine(known + defect("inner_race", jitter=0.005))
    assert cmsdk.diagnose(faulty, ignore=entry).faults == ["inner_race"]


def test_ignoring_a_faults_own_rate_is_pointed_out(machine, strikes):
    diagnosis = cmsdk.diagnose(machine(strikes(3.6)), ignore=["90Hz"])
    assert not diagnosis.faults
    assert "outer race's rate and could hide" in diagnosis.explanation


@pytest.mark.parametrize("entry", ["50", 50, "x", "-3x", "0Hz", "nanx", "5 kHz"])
def test_a_bad_ignore_entry_is_refused(entry):
    with pytest.raises(cmsdk.SettingError, match="such as '50Hz'"):
        FaultLines(ignore=[entry])


@pytest.mark.parametrize("rate", [0, 1, -0.1, float("nan"), "often"])
def test_a_bad_false_alarm_rate_is_refused(rate):
    with pytest.raises(cmsdk.SettingError, match="between 0 and 1"):
        PhysicsRules(false_alarm_rate=rate)


def test_a_stricter_false_alarm_rate_gives_uncertain_not_healthy(machine, defect):
    signal = machine(0.3 * defect("outer_race", jitter=0.005))
    assert cmsdk.diagnose(signal).verdict == "outer_race"
    assert cmsdk.diagnose(signal, false_alarm_rate=1e-200).verdict == "uncertain"


def test_without_a_bearing_the_unexplained_order_is_given(machine, defect):
    diagnosis = cmsdk.diagnose(machine(defect("outer_race"), bearing=None))
    assert diagnosis.verdict == "uncertain"
    assert "at 3.58" in diagnosis.explanation
    table = next(item for item in diagnosis.evidence if isinstance(item, cmsdk.Table))
    orders = [row[0] for row in table.rows]
    assert orders[0] == pytest.approx(3.585, abs=0.005)
    assert not np.isclose(orders, 2 * 3.585, atol=0.02).any()


@pytest.mark.parametrize(
    ("settings", "reason"), [({"seconds": 0.2}, "revolutions"), ({"fs": 800}, "sample rate")]
)
def test_data_that_could_not_show_a_fault_is_not_healthy(machine, settings, reason):
    diagnosis = cmsdk.diagnose(machine(**settings))
    assert diagnosis.verdict == "uncertain"
    assert reason in diagnosis.reasons[0]


def test_impacts_at_no_steady_rate_are_uncertain(machine):
    extra = np.zeros(40_000)
    extra[np.random.default_rng(0).integers(40_000, size=60)] = 30
    diagnosis = cmsdk.diagnose(machine(extra))
    assert diagnosis.verdict == "uncertain"
    assert "no steady rate" in diagnosis.reasons[0]


def test_grouped_channels_name_a_fault_that_one_of_them_shows(machine, defect):
    rows = [machine().samples, machine(defect("ball", jitter=0.005), seed=2).samples]
    found = FaultLines().extract(cmsdk.Segments(rows, 20_000, 1500, "6205"))
    values, names = np.column_stack(list(found.values())), list(found)
    assert PhysicsRules().judge(cmsdk.Features(values[:1], names)).verdict == "healthy"
    assert PhysicsRules().judge(cmsdk.Features(values, names)).faults == ["ball"]


def test_the_evidence_is_the_spectrum_behind_the_verdict(machine, defect):
    diagnosis = cmsdk.diagnose(machine(defect("inner_race")))
    spectrum = diagnosis.evidence[0]
    assert spectrum is diagnosis.envelope_spectrum
    assert spectrum.supports == "inner_race"
    assert spectrum.band[0] < 3100 < spectrum.band[1]
    marks = {mark.label: mark for mark in spectrum.marks}
    for label, order in {"BPFI": 5.4152, "2xBPFI": 10.8304, "BPFI-1x": 4.4152, "1x": 1}.items():
        assert marks[label].frequency == pytest.approx(25 * order, abs=0.3)
        level = np.interp(marks[label].frequency, spectrum.frequencies, spectrum.levels)
        assert level > spectrum.threshold
    assert marks["BPFI-1x"].kind == "sideband"
    assert any(isinstance(item, cmsdk.Heatmap) for item in diagnosis.evidence)


def test_a_healthy_verdict_shows_where_it_looked(machine):
    marks = cmsdk.diagnose(machine()).envelope_spectrum.marks
    assert {mark.family for mark in marks if not mark.found} == set(cmsdk.FAULTS)


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1e4, 0), (-1, 0), (1, 1e3), (1e-25, 0)])
def test_features_are_free_of_scale_offset_and_sign(machine, defect, scale, offset):
    samples = machine(defect("outer_race", jitter=0.01)).samples
    rows = cmsdk.Segments([samples, scale * samples + offset], 20_000, 1500, "6205")
    for name, (plain, changed) in FaultLines().extract(rows).items():
        assert changed == pytest.approx(plain, rel=1e-3, abs=1e-3), name


@given(
    length=st.sampled_from([1, 2, 7, 50, 1024, 4999]),
    fs=st.sampled_from([1000, 12_000, 1e6]),
    rpm=st.sampled_from([0.5, 60, 1800, 25_000]),
    bearing=st.sampled_from(["6205", None]),
    kind=st.integers(0, 3),
)
@pytest.mark.filterwarnings("error")
def test_features_are_finite_on_anything(length, fs, rpm, bearing, kind):
    steps = np.arange(length)
    noise = np.random.default_rng(0).standard_normal(length)
    samples = [noise, 0 * noise, 1e200 * np.sin(steps), 1e-200 * (steps == length // 2)][kind]
    found = FaultLines(["50Hz"]).examine(cmsdk.Segments(samples, fs, rpm, bearing))
    assert np.isfinite(list(found.features.values())).all()
    assert all((offer() if callable(offer) else offer).title for offer in found.evidence)


def test_a_sample_rate_in_kilohertz_is_refused(machine):
    with pytest.raises(cmsdk.SettingError, match="not kHz"):
        FaultLines().extract(cmsdk.Segments(machine().samples, 20, 1500, "6205"))


def test_varied_sound_machines_get_no_fault():
    verdicts = [cmsdk.diagnose(random_machine(seed, longest=3)).verdict for seed in range(80)]
    assert not any(map(cmsdk.is_fault, verdicts))
    assert verdicts.count("healthy") >= 72


def test_a_weak_fault_is_never_said_to_be_at_none_of_the_bearings_rates(machine, defect):
    doubts = [
        diagnosis.reasons[0]
        for strength in np.linspace(0.1, 0.25, 31)
        if (diagnosis := cmsdk.diagnose(machine(strength * defect("outer_race")))).verdict
        == "uncertain"
    ]
    assert doubts
    assert all("outer race's rate" in reason for reason in doubts)
