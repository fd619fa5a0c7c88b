from statistics import fmean

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import cmsdk
from benchmarks import training
from cmsdk_drivers import SimulatedRig
from cmsdk_plugins import EFB, Robust

LABELS = ["healthy", "inner_race", "outer_race"]
OTHER_MACHINE = {"bearing": "ZA-2115", "rpm": 900, "fs": 25_600, "resonances": (2100, 4700)}


def simulated(fault, **settings):
    return SimulatedRig(fault, **{"seconds": 2} | settings).signal()


def trained(labels=LABELS, **settings):
    return cmsdk.Monitor.preset("robust", **settings).fit(map(simulated, LABELS), labels)


@pytest.mark.parametrize(
    "settings",
    [{}, {"classifier": EFB()}, {"classifier": LogisticRegression()}, {"seconds": 1}],
    ids=repr,
)
@pytest.mark.parametrize("labels", [LABELS, ["normal", "IR", "OR"], [2, 1, 0]], ids=repr)
def test_one_recording_a_class_carries_over_to_another_machine(labels, settings):
    monitor = trained(labels, **settings)
    for fault, label in zip(LABELS[1:], labels[1:], strict=True):
        assert monitor.diagnose(simulated(fault, seed=1, **OTHER_MACHINE)).verdict == label
    assert monitor.diagnose(simulated("healthy", seed=1, rpm=1500)).verdict == labels[0]


def test_a_fault_that_was_not_trained_is_uncertain_until_it_is_learned(tmp_path):
    monitor, ball = trained(classifier=LogisticRegression()), simulated("ball", seed=1)
    found = monitor.diagnose(ball)
    assert found.verdict == "uncertain"
    assert "it shows the lines of a ball fault (strength" in found.explanation
    monitor.save(tmp_path / "m")
    monitor = cmsdk.Monitor.load(tmp_path / "m").partial_fit([simulated("ball")], ["ball"])
    assert monitor.diagnose(ball).verdict == "ball"
    assert monitor.diagnose(simulated("inner_race", seed=1)).verdict == "inner_race"


def test_an_early_fault_is_named_though_its_spectrum_is_the_healthy_one():
    early = simulated("outer_race", severity=0.05, seconds=10, seed=1)
    found = trained().diagnose(early)
    nearest = next(one for one in found.evidence if one.title == "Nearest training recordings")
    assert (nearest.rows[0][0], found.verdict) == ("healthy", "outer_race")


def test_data_that_could_not_show_a_fault_is_not_healthy():
    monitor = trained()
    assert monitor.diagnose(simulated("healthy", seconds=0.2)).verdict != "healthy"
    assert monitor.diagnose(simulated("outer_race").replace(bearing="ZA-2115")).verdict != "healthy"


@pytest.mark.parametrize("seed", range(3))
def test_pure_noise_is_healthy_only_where_the_healthy_examples_were_noise(seed):
    def noise(seed):
        return simulated("healthy").replace(samples=np.random.default_rng(seed).normal(size=24_000))

    found = trained().diagnose(noise(seed))
    assert found.verdict == "uncertain" and "pure noise" in found.explanation
    assert trained().partial_fit([noise(9)], ["healthy"]).diagnose(noise(seed)).verdict == "healthy"


def test_stray_lines_are_excused_only_on_the_machine_that_had_them(rows):
    monitor = cmsdk.Monitor.preset("robust")
    train = [rows[name] for name in ("97", "1800_GoB_BS_BaLo_WA_00lb", "105", "130")]
    monitor.fit([row.read() for row in train], [row.label for row in train])
    assert monitor.diagnose(train[1].read()).verdict == "healthy"
    for name in ("3001", "3003", "225"):  # Faults whose lines fit no rate, or are faint.
        assert monitor.diagnose(rows[name].read()).verdict != "healthy"


def test_a_fault_on_one_axis_is_not_outvoted():
    axes = zip("xyz", ["healthy", "outer_race", "healthy"], strict=True)
    capture = cmsdk.Capture({axis: simulated(fault, seed=ord(axis)) for axis, fault in axes})
    monitor = trained()
    monitor.groups = {"pump": ["x", "y", "z"]}
    [found] = monitor.diagnose(capture)
    assert found.verdict == "outer_race" and "in 1 of 3 segments" in found.explanation


@pytest.mark.parametrize("labels", [["Normal", "IR", "OR"], [0, 1, 2], [3, 1, 2], ["0", "1", "2"]])
def test_a_sound_bearing_on_another_machine_gets_the_users_label(labels):
    found = trained(labels).diagnose(simulated("healthy", seed=1, **OTHER_MACHINE))
    assert found.verdict == labels[0] and f'the label "{labels[0]}"' in found.explanation


def test_a_label_that_is_named_for_a_fault_gets_its_lines_though_it_never_showed_them():
    signals = [simulated("healthy"), simulated("healthy", noise=0.3, resonances=700)]
    monitor = cmsdk.Monitor.preset("robust").fit(signals, ["good", "OR 0.014"])
    assert monitor.diagnose(simulated("outer_race", **OTHER_MACHINE)).verdict == "OR 0.014"


def test_real_imbalance_is_told_from_a_sound_machine_at_another_load(rows):
    kinds = {"GoB_GS_BaLo_WA": "healthy", "GoB_GS_VHIL_WA": "imbalance", "HOR_GS_BaLo_WA": "OR"}
    labels = {f"{rpm:04}_{kind}": kinds[kind] for rpm in (600, 1800) for kind in kinds}
    monitor = cmsdk.Monitor.preset("robust")
    monitor.fit([rows[f"{name}_00lb"].read() for name in labels], labels.values())
    assert {
        name: monitor.diagnose(rows[f"{name}_11lb"].read()).verdict for name in labels
    } == labels
    assert monitor.diagnose(rows["0600_GoB_GS_HImL_WA_11lb"].read()).verdict == "imbalance"


def test_screening_keeps_the_evidence_that_no_label_showed():
    monitor = trained(screening=cmsdk.Screening(), seconds=1)
    assert monitor.diagnose(simulated("ball", seed=1)).verdict == "uncertain"
    assert monitor.diagnose(simulated("outer_race", seed=1)).verdict == "outer_race"


def test_a_race_fault_is_not_named_by_its_spectrum_alone_beside_a_sound_label():
    signals = [
        simulated("healthy", noise=0.3, resonances=700),
        simulated("outer_race", severity=0.1),
    ]
    monitor = cmsdk.Monitor.preset("robust").fit(signals, ["healthy", "outer_race"])
    assert monitor.diagnose(signals[1]).verdict == "outer_race"
    assert monitor.diagnose(simulated("healthy", seed=1)).verdict != "outer_race"


def test_a_fault_is_not_named_for_want_of_a_healthy_label():
    monitor = cmsdk.Monitor.preset("robust").fit(map(simulated, LABELS[1:]), LABELS[1:])
    assert monitor.diagnose(simulated("healthy")).verdict == "uncertain"


def test_a_condition_with_no_fault_lines_is_learned_from_its_spectrum():
    def imbalanced(seed):
        signal = simulated("healthy", seed=seed)
        swing = np.sin(2 * np.pi * signal.rpm / 60 * np.arange(len(signal)) / signal.fs)
        return signal.replace(samples=signal.samples + 0.5 * swing)

    monitor = trained().partial_fit([imbalanced(0)], ["imbalance"])
    assert monitor.diagnose(imbalanced(1)).verdict == "imbalance"
    assert monitor.diagnose(simulated("healthy", seed=1)).verdict == "healthy"


@pytest.mark.parametrize("settings", [{}, {"classifier": EFB()}], ids=repr)
def test_where_labels_have_the_same_evidence_the_spectrum_decides(settings):
    def rubbing(seed):
        return simulated("healthy", seconds=1, seed=seed, noise=0.3, resonances=700)

    signals = [simulated("healthy", seconds=1, seed=seed) for seed in range(6)]
    monitor = cmsdk.Monitor.preset("robust", **settings)
    monitor.fit([*signals, *map(rubbing, range(3))], ["healthy"] * 6 + ["rub"] * 3)
    assert all(monitor.diagnose(rubbing(seed)).scores["rub"] > 0.7 for seed in range(10, 14))


def test_where_labels_have_the_same_spectrum_the_evidence_decides():
    random, names = np.random.default_rng(0), ["evidence_impacts", "signature_1", "signature_2"]

    def row(impacts):
        return cmsdk.Features(np.array([[impacts, *random.normal(size=2)]]), names)

    model = cmsdk.Monitor.preset("robust").new_model()
    model.fit([row(0.1), row(0.2), row(0.9), row(0.8)], ["healthy", "healthy", "loose", "loose"])
    assert {model.judge(row(0.85)).verdict for _ in range(10)} == {"loose"}
    assert {model.judge(row(0.15)).verdict for _ in range(10)} == {"healthy"}


def one_row(impacts, signature):
    return cmsdk.Features(np.array([[impacts, signature]]), ["evidence_impacts", "signature_1"])


def test_a_close_call_between_faults_with_no_lines_is_uncertain():
    model = cmsdk.Monitor.preset("robust").new_model()
    model.fit([one_row(0, level) for level in (0, 1, 2)], ["ball", "cage", "inner_race"])
    assert model.judge(one_row(0, 0)).verdict == "ball"
    model.fit([one_row(0, 1)] * 3, ["ball", "cage", "inner_race"])
    assert "no label is likelier than the rest" in model.judge(one_row(0, 1)).reasons[0]


def test_weak_signs_on_another_machine_leave_the_lead_with_the_sound_label():
    model = cmsdk.Monitor.preset("robust").new_model()
    model.fit([one_row(0, 0), one_row(0.45, 2)] * 20, ["healthy", "ball"] * 20)
    assert [model.judge(one_row(0.45, level)).verdict for level in (2, 15)] == ["ball", "healthy"]
    assert model.judge(one_row(0.6, 15)).verdict == "uncertain"


def test_learning_one_by_one_in_any_order_equals_learning_at_once():
    stepwise, signal = cmsdk.Monitor.preset("robust"), simulated("inner_race", seed=1)
    for label in LABELS[::-1]:
        stepwise.partial_fit([simulated(label)], [label])
    assert stepwise.diagnose(signal).scores == pytest.approx(trained().diagnose(signal).scores)


@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (1e4, 0), (-1, 9)])
def test_the_features_are_free_of_scale(gain, offset):
    monitor, signal = cmsdk.Monitor.preset("robust"), simulated("outer_race")
    changed = monitor.features(signal.replace(samples=gain * signal.samples + offset))
    assert changed.values == pytest.approx(monitor.features(signal).values, abs=0.01)


def test_the_signature_measures_a_known_spectrum():
    noise = np.random.default_rng(0).normal(size=120_001)
    shaft = np.sin(2 * np.pi * 60 * np.arange(120_000) / 12_000)
    found = Robust().extract(cmsdk.Segments(np.diff(noise) + shaft, 12_000, 1800, "6205"))
    edges = 0.001 + 0.399 * np.linspace(0, 1, 25) ** 1.5
    expected = 20 * np.log10(np.sin(np.pi * (edges[1:] + edges[:-1]) / 2))
    floors = np.concatenate([found[f"signature_floor_{band}"] for band in range(24)])
    assert floors == pytest.approx(expected - expected.mean(), abs=1)
    assert found["signature_2x"] > found["signature_1x"] + 40


def test_transfer_needs_its_features(noise):
    with pytest.raises(cmsdk.SettingError, match="needs features named"):
        cmsdk.Monitor.preset("robust", extractors=["kurtosis"]).fit([noise(1)], ["healthy"])


def test_one_weak_ball_fault_and_a_baseline_name_it_at_other_loads(rows):
    monitor = cmsdk.Monitor.preset("robust")
    monitor.fit([rows["97"].read(), rows["118"].read()], ["healthy", "ball"])
    for name in ("119", "120", "121", "99-excerpt"):
        assert monitor.diagnose(rows[name].read()).verdict == rows[name].label


@pytest.mark.slow
def test_unseen_bearings(data):
    assert fmean(training.unseen_bearings(data, splits=20).values()) >= 0.93


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [None, 1])
def test_other_rigs(rows, seconds):
    assert training.other_rigs(list(rows.values()), seconds=seconds).balanced_accuracy >= 0.85


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["inner_race", "outer_race"])
def test_an_unknown_fault(fault, rows):
    unknown, known = training.unknown_fault(rows.values(), fault)
    assert unknown >= 0.8 and known <= 0.05
