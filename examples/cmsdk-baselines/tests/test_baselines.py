import subprocess
import sys

import numpy as np
import pytest
from cmsdk_baselines.almmo import ALMMo1
from cmsdk_baselines.sofis import SOFISPlus
from sklearn.datasets import load_wine
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import estimator_checks_generator

import cmsdk
from cmsdk.testing import check_classifier

CLASSIFIERS = {"sofis-plus": SOFISPlus, "almmo-1": ALMMo1}
each_classifier = pytest.mark.parametrize("name", CLASSIFIERS)


@each_classifier
def test_estimator_checks(name):
    for estimator, check in estimator_checks_generator(CLASSIFIERS[name]()):
        if "array_api" not in check.func.__name__:  # Skips itself unless scipy is set up for it.
            check(estimator)


@each_classifier
def test_conformance(name):
    check_classifier(CLASSIFIERS[name]())


@each_classifier
def test_found_through_the_entry_point(name):
    assert cmsdk.find_plugin("classifier", name) is CLASSIFIERS[name]


def test_registering_imports_no_numpy():
    code = "import sys, cmsdk_baselines; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@each_classifier
def test_wine_is_classified_as_well_as_published(name):
    pipeline = make_pipeline(MinMaxScaler(), CLASSIFIERS[name]())
    folds = KFold(5, shuffle=True, random_state=0)
    X, y = shuffle(*load_wine(return_X_y=True), random_state=0)
    assert cross_val_score(pipeline, X, y, cv=folds).mean() > 0.94


def recording(label, seed):
    samples = np.random.default_rng(seed).normal(size=20_000)
    if label == "knocking":
        samples[::100] += 8
    return cmsdk.Signal(samples, fs=10_000)


@each_classifier
def test_a_saved_monitor_goes_on_learning(name, tmp_path):
    labels = ["knocking", "smooth"]
    monitor = cmsdk.Monitor(extractors=["kurtosis"], classifier=name, samples=1000)
    monitor.partial_fit([recording("smooth", 0)], ["smooth"], classes=labels)
    monitor.save(tmp_path / "model.cmsdk")
    loaded = cmsdk.Monitor.load(tmp_path / "model.cmsdk")
    for one in (monitor, loaded):
        one.partial_fit([recording(label, 1) for label in labels], labels)
    for label in labels:
        scores = loaded.diagnose(recording(label, 2)).scores
        assert max(scores, key=scores.get) == label
        assert scores == pytest.approx(monitor.diagnose(recording(label, 2)).scores)


@each_classifier
def test_an_unannounced_label_is_refused(name):
    model = CLASSIFIERS[name]().partial_fit([[0], [1]], ["a", "b"])
    with pytest.raises(cmsdk.DataError, match="classes="):
        model.partial_fit([[2]], ["c"])


def test_sofis_prototypes_by_hand():
    # Squared gaps 1, 81, 100, 100, 121, 1 have the mean 67.3, so 0 and 1 merge, and 10 and 11.
    model = SOFISPlus(granularity=0).fit([[0], [1], [10], [11], [40]], [0, 0, 0, 0, 1])
    assert model.radii_ == pytest.approx([404 / 6, 0])
    assert model.prototypes_.ravel().tolist() == [0.5, 10.5, 40]
    # Class 0 has that ground already; class 1 has not.
    model.partial_fit([[2], [3]], [0, 1])
    assert model.prototypes_.ravel().tolist() == [0.5, 10.5, 40, 3]


def test_almmo_with_one_rule_is_ridge_regression():
    labels = np.array([0, 1, 1, 0, 1, 1])
    model = ALMMo1().fit(np.full((6, 2), 0.5), labels)
    inputs = np.tile([1, 0.5, 0.5], (5, 1))  # The first row only places the rule.
    ridge = np.linalg.solve(inputs.T @ inputs + np.eye(3) / 10, inputs.T @ np.eye(2)[labels[1:]])
    np.testing.assert_allclose(model.coefficients_, [ridge])
