import attrs
import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

import cmsdk
from cmsdk import registry, testing
from cmsdk_drivers import ICP, MockDAQ, SimulatedRig, WirelessDAQ
from cmsdk_plugins import CWRU, FaultLines


def names(kind):
    return [entry.name for entry in registry.plugins(kind)]


@pytest.mark.parametrize("name", names("extractor"))
def test_installed_extractors_conform(name):
    testing.check_extractor(cmsdk.find_plugin("extractor", name)())


@pytest.mark.parametrize("name", names("classifier"))
def test_installed_classifiers_conform(name):
    classifier = cmsdk.find_plugin("classifier", name)()
    fixed = not getattr(classifier, "needs_training", True)
    testing.check_classifier(classifier, extractors=[FaultLines()] if fixed else ())


def test_a_plain_scikit_learn_classifier_conforms():
    testing.check_classifier(GaussianNB())


def test_built_in_sensors_conform(data):
    testing.check_sensor(SimulatedRig(seconds=0.5, captures=2))
    testing.check_sensor(CWRU([105, 106], folder=data / "cwru"))
    with MockDAQ([SimulatedRig().signal()]) as daq:
        channels = {"x": ICP.model("603C01")}
        testing.check_sensor(WirelessDAQ(daq.address, fs=12_000, seconds=0.2, channels=channels))


@pytest.mark.parametrize(
    "extract",
    [
        pytest.param(lambda s: {"a": s.samples.std()}, id="one finite value a segment"),
        pytest.param(lambda s: {"a": np.random.random(len(s))}, id="the same each time"),
        pytest.param(lambda s: {"a": s.samples[:, 0] - s.samples.max()}, id="other segments"),
        pytest.param(lambda s: {f"{s.rpm}": s.samples[:, 0]}, id="feature names"),
        pytest.param(lambda s: {"a": s.samples[:, 0] * s.rpm}, id="works without"),
        pytest.param(lambda s: {"a": 1 / s.samples.std(axis=1)}, id="stays finite"),
    ],
)
def test_broken_extractors_fail(extract, request):
    class Broken(cmsdk.FeatureExtractor):
        def extract(self, segments):
            return extract(segments)

    with pytest.raises(testing.ConformanceError, match=request.node.callspec.id):
        testing.check_extractor(Broken())


def test_an_extractor_that_cannot_be_saved_fails():
    @attrs.frozen
    class Applies(cmsdk.FeatureExtractor):
        function: object

        def extract(self, segments):
            return {"a": self.function(segments.samples, axis=1)}

    with pytest.raises(testing.ConformanceError, match=r"1 of 7 rules:\n- A saved"):
        testing.check_extractor(Applies(lambda x, axis: x.std(axis=axis)))


class Forgetful(ClassifierMixin, BaseEstimator, cmsdk.Classifier):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.middle = X[:, 0].mean()
        return self

    def predict(self, X):
        return self.classes_[(X[:, 0] > self.middle).astype(int)]


@pytest.mark.parametrize(
    ("classifier", "rule"),
    [
        (DummyClassifier(), "tells a plain"),
        (DummyClassifier(strategy="stratified"), "Training twice|Predicting"),
        (Forgetful(), "1 of 4 rules:\n- A saved"),
    ],
)
def test_broken_classifiers_fail(classifier, rule):
    with pytest.raises(testing.ConformanceError, match=rule):
        testing.check_classifier(classifier)


def test_broken_sensors_fail():
    class YieldsArrays(cmsdk.Sensor):
        def __iter__(self):
            yield np.zeros(100)

    class OpensOnce(SimulatedRig):
        used = False

        def open(self):
            if self.used:
                raise OSError("busy")
            self.used = True

    with pytest.raises(testing.ConformanceError, match="not a Capture"):
        testing.check_sensor(YieldsArrays())
    with pytest.raises(testing.ConformanceError, match="opened again"):
        testing.check_sensor(OpensOnce(seconds=0.1))


def test_a_reader_that_pads_a_cut_file_fails(tmp_path):
    class Honest(cmsdk.Reader):
        extensions = (".raw",)
        count = None

        def read(self, path):
            samples = np.fromfile(path, np.int16)
            padded = np.pad(samples, (0, (self.count or len(samples)) - len(samples)))
            return cmsdk.FileContents({"x": cmsdk.Channel(padded)})

    class Padding(Honest):
        count = 300

    np.arange(300, dtype=np.int16).tofile(tmp_path / "a.raw")
    testing.check_reader(Honest, tmp_path / "a.raw", fs=100)
    with pytest.raises(testing.ConformanceError, match="does not hold"):
        testing.check_reader(Padding, tmp_path / "a.raw", fs=100)
