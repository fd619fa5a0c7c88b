import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.svm import SVC

import cmsdk
from cmsdk_plugins import EFB, FBLS


@pytest.mark.parametrize("classifier", [EFB(), FBLS(), SVC(), RandomForestClassifier(10)], ids=repr)
def test_any_classifier_names_what_is_like_its_training_and_nothing_else(
    classifier, by_level, noise
):
    monitor = by_level(classifier=classifier).fit([noise(1), noise(3)], ["quiet", "loud"])
    verdicts = [monitor.diagnose(noise(level)).verdict for level in (0.05, 0.85, 1.15, 3.5, 30)]
    assert verdicts == ["uncertain", "quiet", "quiet", "loud", "uncertain"]


def test_the_reason_names_the_feature_and_both_values(by_level, noise):
    found = by_level().fit([noise(1), noise(3)], ["quiet", "loud"]).diagnose(noise(30))
    assert "level differs most: " in found.explanation and ", against 3." in found.explanation
    assert (found.confidence, found.faults) == (0, [])
    assert found.scores["loud"] > found.scores["quiet"]


@pytest.mark.parametrize("familiarity", [False, cmsdk.Familiarity(tolerance=10)])
def test_the_check_can_be_loosened(familiarity, by_level, noise):
    monitor = by_level(familiarity=familiarity).fit([noise(1), noise(3)], ["quiet", "loud"])
    assert monitor.diagnose(noise(30)).verdict == "loud"


def test_one_row_a_class_is_enough(by_level, noise):
    monitor = by_level(seconds=None).fit([noise(1), noise(3)], [0, 1])
    assert [monitor.diagnose(noise(x)).verdict for x in (1.1, 2.7, 300)] == [0, 1, "uncertain"]


def test_a_third_of_segments_with_a_fault_is_not_healthy(by_level, noise):
    monitor = by_level().fit([noise(1), noise(3)], ["healthy", "loud"])
    samples = np.concatenate([noise(level).samples for level in (1, 1, 3)])
    found = monitor.diagnose(cmsdk.Signal(samples, 4000))
    assert found.verdict == "uncertain"
    assert found.reasons == ["Only 20 of 30 segments look most like a healthy bearing."]


def test_a_label_that_spans_unlike_bearings_does_not_cover_the_gap_between(by_level, noise):
    monitor = by_level().fit([noise(1), noise(3), noise(3000)], ["quiet", "loud", "loud"])
    assert [monitor.diagnose(noise(x)).verdict for x in (3.3, 100)] == ["loud", "uncertain"]


def test_the_answer_must_be_like_its_own_examples(by_level, noise):
    monitor = by_level(classifier=DummyClassifier(strategy="constant", constant="healthy"))
    monitor.fit([noise(1), noise(3)], ["healthy", "loud"])
    assert [monitor.diagnose(noise(x)).verdict for x in (1, 3)] == ["healthy", "uncertain"]


def test_a_label_that_was_announced_but_never_shown_is_not_given(by_level, noise):
    class LastClass(SGDClassifier):
        def predict(self, rows):
            return np.repeat(self.classes_[-1], len(rows))

    monitor = by_level(classifier=LastClass())
    monitor.partial_fit([noise(1), noise(3)], ["a", "b"], classes=["a", "b", "c"])
    assert '"c", which has no training data' in monitor.diagnose(noise(1)).explanation


def test_a_baseline_alone_notices_change(by_level, noise):
    monitor = by_level().fit([noise(1)], ["healthy"])
    assert [monitor.diagnose(noise(x)).verdict for x in (1.1, 2)] == ["healthy", "uncertain"]


def test_many_useless_features_reject_nothing(by_level, noise):
    class Samples(cmsdk.FeatureExtractor):
        def extract(self, segments):
            return {str(index): column for index, column in enumerate(segments.samples.T)}

    monitor = by_level(extractors=[*by_level().extractors, Samples()])
    monitor.fit([noise(1), noise(1.5)], ["quiet", "loud"])
    assert "unlike" not in monitor.diagnose(noise(1.5)).explanation
    assert "unlike" in monitor.diagnose(noise(5)).explanation


def test_what_is_learned_later_becomes_familiar(by_level, noise):
    monitor = by_level().partial_fit([noise(1)], ["quiet"])
    assert monitor.diagnose(noise(30)).verdict == "uncertain"
    monitor.partial_fit([noise(30)], ["very loud"])
    assert [monitor.diagnose(noise(x)).verdict for x in (1, 30)] == ["quiet", "very loud"]


def test_memory_is_bounded_and_keeps_a_rare_recording(by_level, noise):
    monitor = by_level(seconds=0.04).fit([noise(1), noise(3), noise(100)], ["quiet", *["loud"] * 2])
    for _ in range(3):
        monitor.partial_fit([noise(x) for x in [1, 3] * 40], ["quiet", "loud"] * 40)
    assert len(monitor.model_.familiarity.examples_.rows_) <= 2048
    assert monitor.diagnose(noise(100)).verdict == "loud"


@pytest.mark.parametrize(
    "labels",
    [
        ["a", 1],
        [0.5, 1.5],
        ["a", None],
        ["a", ""],
        ["a", "uncertain"],
        [np.nan, 1],
        ["Ball", "ball"],
    ],
)
def test_bad_labels_are_refused(labels, by_level, noise):
    with pytest.raises(cmsdk.DataError, match="label"):
        by_level().fit([noise(1), noise(3)], labels)


def test_a_refused_lesson_costs_nothing_learned(by_level, noise):
    monitor = by_level(classifier=SGDClassifier(random_state=0))
    monitor.partial_fit([noise(1), noise(3)], ["quiet", "loud"], classes=["quiet", "loud"])
    with pytest.raises(cmsdk.DataError):
        monitor.partial_fit([noise(30)], [7])
    assert [monitor.diagnose(noise(x)).verdict for x in (1, 30)] == ["quiet", "uncertain"]


def test_a_classifiers_complaint_is_one_of_our_errors(by_level, noise):
    with pytest.raises(cmsdk.DataError, match="LogisticRegression cannot learn"):
        by_level(classifier=LogisticRegression()).fit([noise(1)], ["quiet"])


def test_a_wrong_step_is_refused(by_level, noise):
    with pytest.raises(cmsdk.SettingError, match="familiarity must be True, False or"):
        by_level(familiarity="off").fit([noise(1)], ["quiet"])


@pytest.mark.parametrize("preset", ["efb", "fe-fbls", "robust"])
@pytest.mark.parametrize("training", ["105 106 108 118 119 121 130 131 133", "105 118 130"])
def test_another_load_is_familiar(preset, training, rows):
    train = [rows[name] for name in ["97", *training.split()]]
    monitor = cmsdk.Monitor.preset(preset)
    monitor.fit([row.read() for row in train], [row.label for row in train])
    for name in ("107", "120", "132", "99-excerpt"):
        assert monitor.diagnose(rows[name].read()).verdict == rows[name].label


@pytest.mark.parametrize("preset", ["efb", "fe-fbls", "robust"])
def test_an_untrained_fault_a_tone_or_noise_is_uncertain(preset, rows):
    train = [rows[name] for name in ("97", "105", "106", "118", "119")]
    monitor = cmsdk.Monitor.preset(preset)
    monitor.fit([row.read() for row in train], [row.label for row in train])
    outer = rows["132"].read()
    tone = np.sin(0.4 * np.arange(60_000)) + np.random.default_rng(0).normal(0, 0.01, 60_000)
    assert monitor.diagnose(outer).verdict == "uncertain"
    assert monitor.diagnose(outer.replace(samples=tone)).verdict == "uncertain"
    white = np.random.default_rng(0).normal(0, 0.07, 60_000)  # As loud as the healthy bearing.
    assert monitor.diagnose(outer.replace(samples=white)).verdict == "uncertain"
