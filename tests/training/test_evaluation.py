import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from matplotlib import pyplot
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier

import cmsdk
from cmsdk.evaluation.recordings import Recording
from cmsdk.evaluation.splits import Splitter
from cmsdk_drivers import SimulatedRig


@pytest.fixture
def memoriser(by_level):
    return by_level(classifier=KNeighborsClassifier(1), familiarity=False)


@pytest.fixture
def alternating(noise):
    """Bearings whose level tells which bearing it is, and whose neighbours have the other label."""
    bearings = [bearing for bearing in range(6) for _ in range(2)]
    return {
        "recordings": [noise(2**bearing) for bearing in bearings],
        "labels": ["ab"[bearing % 2] for bearing in bearings],
        "specimens": bearings,
        "loads": [0, 1] * 6,
    }


@pytest.mark.parametrize(
    ("split", "accuracy"), [("bearing", 0), ("load", 1), ("chronological", 1), ("random", 1)]
)
def test_only_the_default_split_sees_through_a_memoriser(split, accuracy, memoriser, alternating):
    chosen = {} if split == "bearing" else {"split": split}
    found = cmsdk.evaluate(monitor=memoriser, folds=6, **alternating, **chosen)
    assert (found.split, found.balanced_accuracy) == (split, accuracy)
    assert ("both sides" in str(found)) == (split != "bearing")
    assert memoriser.model_ is None


def test_with_no_bearing_named_it_splits_by_recording_and_says_so(memoriser, alternating):
    found = cmsdk.evaluate(monitor=memoriser, **alternating | {"specimens": None})
    assert found.split == "recording" and "No specimen" in str(found)


def test_a_specimen_is_one_however_it_is_typed(memoriser, alternating):
    names = [name for i in range(6) for name in (f"Pump {i}", f"pump  {i}")]
    found = cmsdk.evaluate(monitor=memoriser, folds=12, **alternating | {"specimens": names})
    assert found.folds == 6


def test_empty_cells_of_a_table_name_no_bearing(memoriser, alternating):
    columns = {"specimens": np.full(12, np.nan), "loads": np.arange(12)}
    found = cmsdk.evaluate(monitor=memoriser, **alternating | columns)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["split"] == "recording"


def test_a_copy_stays_with_its_original(memoriser, alternating):
    signals = [alternating["recordings"][index // 2 * 2] for index in range(12)]
    found = cmsdk.evaluate(
        signals, memoriser, labels=alternating["labels"], specimens=range(12), folds=12
    )
    assert (found.folds, found.balanced_accuracy) == (6, 0)
    assert "Copies" in str(found)


def test_channels_of_a_file_stay_together(memoriser, alternating, tmp_path):
    lines = ["path,channel,fs,label"]
    for bearing in range(6):
        x, y = (one.samples for one in alternating["recordings"][2 * bearing : 2 * bearing + 2])
        np.savez(tmp_path / f"{bearing}.npz", x=x, y=y)
        label = "ab"[bearing % 2]
        lines += [
            f"{bearing}.npz,x,4000,{label}",
            f"../{tmp_path.name}/{bearing}.npz,y,4000,{label}",
        ]
    (tmp_path / "m.csv").write_text("\n".join(lines))
    found = cmsdk.evaluate(tmp_path / "m.csv", memoriser, folds=12)
    assert (found.folds, found.balanced_accuracy) == (6, 0)


def test_a_label_with_one_bearing_is_named_with_the_options(memoriser, alternating):
    alternating["labels"][:2] = ["rare", "rare"]
    with pytest.raises(
        cmsdk.DataError, match=r"one bearing has the label 'rare'.*--train-only.*load"
    ):
        cmsdk.evaluate(monitor=memoriser, **alternating)
    found = cmsdk.evaluate(monitor=memoriser, train_only="rare", **alternating)
    assert list(found.labels) == ["a", "b"] and "not tested: rare" in str(found)


def splitter(recordings, length, **settings):
    usual = {"train_only": set(), "folds": 3, "gap": 0.1, "seed": 0}
    return Splitter(recordings=recordings, lengths=[length] * len(recordings), **usual | settings)


def recording(number, label, specimen=None, start=None):
    signal = cmsdk.Signal([0, number + 1], 1, start=start)
    return Recording(data=signal, label=label, name=str(number), specimen=specimen)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 5)), min_size=6), st.integers(2, 7)
)
def test_each_recording_is_tested_once_on_a_new_bearing_with_a_known_label(pairs, folds):
    assume(all(len({s for one, s in pairs if one == label}) > 1 for label, _ in pairs))
    plan = splitter([recording(i, *pair) for i, pair in enumerate(pairs)], 2, folds=folds)
    tested = []
    for fold in plan.plan("bearing").folds:
        train, test = ([pairs[index] for index, _ in side] for side in (fold.train, fold.test))
        assert not {specimen for _, specimen in train} & {specimen for _, specimen in test}
        assert {label for label, _ in test} <= {label for label, _ in train}
        tested += [index for index, _ in fold.test]
    assert sorted(tested) == list(range(len(pairs)))


def test_the_chronological_split_goes_by_time_and_leaves_a_gap():
    days = [3, 0, 4, 1, 2]
    recordings = [recording(day, "a", start=datetime(2024, 1, 1) + timedelta(day)) for day in days]
    (fold,) = splitter(recordings, 2, gap=0.2).plan("chronological").folds
    train, test = (
        sorted(2 * days[index] + row for index, rows in side for row in rows)
        for side in (fold.train, fold.test)
    )
    assert (train, test) == ([0, 1, 2, 3, 4], [7, 8, 9])


@pytest.mark.parametrize("split", ["chronological", "random"])
def test_a_single_segment_cannot_be_split(split, by_level, noise):
    with pytest.raises(cmsdk.DataError, match="too few segments of 'a', 'b'"):
        cmsdk.evaluate([noise(1), noise(3)], by_level(seconds=None), labels=["a", "b"], split=split)


def test_features_are_computed_once(by_level, alternating):
    calls = []

    class Counted(cmsdk.FeatureExtractor):
        def extract(self, segments):
            calls.append(segments)
            return {"level": segments.samples.std(axis=1)}

    assert cmsdk.evaluate(monitor=by_level(extractors=[Counted()]), **alternating).folds == 5
    assert len(calls) == 12


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_the_figures_agree_with_scikit_learn(by_level, noise):
    levels = {"a": [1, 1.1, 1.2, 1.5, 1.3], "b": [1.25, 1.6, 1.7], "c": [3, 3.2, 3.1, 900]}
    labels = [label for label, each in levels.items() for _ in each]
    signals = [noise(level) for each in levels.values() for level in each]
    found = cmsdk.evaluate(signals, by_level(), labels=labels)
    table = found.to_frame()
    scores = table[["score_a", "score_b", "score_c"]]
    assert found.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(table.label, table.verdict)
    )
    assert found.auroc == pytest.approx(
        metrics.roc_auc_score(table.label, scores, multi_class="ovr")
    )
    assert 1 > found.coverage == (table.verdict != "uncertain").mean()
    counts = metrics.confusion_matrix(table.label, table.verdict)[:3]
    assert [list(row.values()) for row in found.confusion.values()] == counts.tolist()
    figure = found.plot()
    assert [int(text.get_text()) for text in figure.axes[0].texts] == counts.ravel().tolist()
    pyplot.close(figure)
    assert json.loads(json.dumps(found.to_dict()))["coverage"] == found.coverage


def test_a_bad_recording_is_reported_and_the_rest_go_on(memoriser, alternating):
    alternating["recordings"][4] = cmsdk.Signal(np.zeros(4000), 4000)
    found = cmsdk.evaluate(monitor=memoriser, split="load", **alternating)
    assert found.labels["a"]["bad_data"] == 1 and found.coverage == 11 / 12
    assert "Signal 5 is bad data" in str(found)


def test_no_training_counts_each_outcome_for_each_set():
    cases = [
        ("outer_race", "outer_race", "one"),
        ("healthy", "normal", "one"),
        ("outer_race", "inner_race", "two"),
        ("healthy", "ball", "two"),
        ("outer_race", "OR", "two"),
        ("outer_race", "rub", "two"),
    ]
    faults, labels, sets = zip(*cases, strict=True)
    signals = [SimulatedRig(fault, seconds=2).signal() for fault in faults]
    found = cmsdk.evaluate(signals, "physics", labels=labels, sets=sets)
    outcomes = [one.outcome for one in found.results]
    assert outcomes == ["right", "right", "wrong", "missed", "right", "wrong"]
    assert (found.sets["one"]["right"], found.sets["two"]["wrong"]) == (2, 2)
    assert "knows no label rub" in str(found)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"split": "bearings"}, "split must be one of"),
        ({"folds": 1}, "folds must be"),
        ({"gap": 0.9}, "gap must be"),
        ({"labels": None}, "needs a label"),
        ({"loads": [1]}, "12 signals and 1 loads"),
        ({"recordings": []}, "Give a manifest"),
        ({"split": "set"}, "Signal 1 has none"),
        ({"split": "none"}, "not trained"),
        ({"train_only": ["z"]}, "train_only must name"),
        ({"monitor": ["a", "b"]}, "labels by keyword"),
        ({"monitor": "robust"}, "Signal 1: Robust needs the shaft speed"),
    ],
)
def test_misuse_is_explained(change, message, memoriser, alternating):
    with pytest.raises(cmsdk.CmsdkError, match=message):
        cmsdk.evaluate(**{"monitor": memoriser} | alternating | change)
