import json
import math
import os
import pickle
import subprocess
import sys
import types
import zipfile

import attrs
import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import cmsdk
from cmsdk import ModelFileError, Monitor
from cmsdk.testing.rules import registered
from cmsdk_drivers import SimulatedRig
from cmsdk_plugins import EFB


@pytest.fixture
def path(tmp_path):
    return tmp_path / "pump.cmsdk"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, change(name, content))


@pytest.mark.parametrize(
    "classifier",
    [
        RandomForestClassifier(5),
        KNeighborsClassifier(),
        HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=2),
        LogisticRegression(),
        SVC(),
        make_pipeline(StandardScaler(), EFB()),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_scikit_learn_classifiers_come_back(trained, noise, path, classifier):
    monitor, signal = trained(classifier), noise(2.2)
    monitor.save(path)
    assert Monitor.load(path).diagnose(signal).scores == monitor.diagnose(signal).scores


@pytest.mark.parametrize("classifier", ["efb", "sofbis", "fbls", "bls", KNeighborsClassifier()])
def test_a_monitor_that_only_diagnoses_gives_the_same_answer(trained, noise, path, classifier):
    monitor, signal = trained(classifier), noise(2.2)
    monitor.save(path)
    quick, full = Monitor.load(path, learning=False).diagnose(signal), monitor.diagnose(signal)
    assert quick.to_dict() == full.to_dict()
    assert [table.rows for table in quick.evidence if isinstance(table, cmsdk.Table)] == [
        table.rows for table in full.evidence if isinstance(table, cmsdk.Table)
    ]
    assert type(Monitor.load(path).classifier) is type(monitor.classifier)


@pytest.mark.parametrize("preset", ["efb", "fe-fbls", "robust"])
def test_a_saved_preset_diagnoses_without_scikit_learn(path, tmp_path, preset):
    labels = ["healthy", "outer_race"]
    signals = [SimulatedRig(label).signal() for label in labels]
    Monitor.preset(preset).fit(signals, labels).save(path)
    cmsdk.write_capture(tmp_path / "a.npz", signals[1])
    code = "import sys; sys.modules['sklearn'] = None; import cmsdk.__main__ as main; main.run()"
    command = [
        sys.executable,
        "-c",
        code,
        "diagnose",
        "a.npz",
        "--model",
        path,
        "--report",
        "r.html",
    ]
    assert "outer_race (conf" in subprocess.check_output(command, cwd=tmp_path, text=True)
    quick = Monitor.load(path, learning=False)
    for learn in (quick.fit, quick.partial_fit, lambda *_: quick.save(path)):
        with pytest.raises(cmsdk.SettingError, match="learning=False"):
            learn(signals, labels)
    with pytest.raises(cmsdk.DataError, match="nan"):
        quick.classifier.predict(np.full((1, quick.classifier.n_features_in_), np.nan))


@pytest.mark.parametrize("predictor", ["nowhere.at_all:Predictor", type("Outdated", (), {})])
def test_an_unfit_predictor_is_passed_over(trained, path, predictor):
    class Mine(EFB):
        state_version = 2

    plugin = types.SimpleNamespace(
        cmsdk_classifiers=cmsdk.hookimpl(lambda: {"mine": Mine}),
        cmsdk_predictors=cmsdk.hookimpl(lambda: {"mine": predictor}),
    )
    cmsdk.register(plugin)
    try:
        trained(Mine()).save(path)
        assert type(Monitor.load(path, learning=False).classifier) is Mine
    finally:
        cmsdk.unregister(plugin)


@pytest.mark.parametrize("preset", ["physics", "efb", "fe-fbls", "robust"])
def test_presets_come_back_with_their_settings(path, preset):
    bearing = cmsdk.Bearing.from_orders(bpfo=3.585, bpfi=5.415, bsf=2.357, ftf=0.398)
    monitor = Monitor.preset(preset, rpm=1797, bearing=bearing, machine_class="group2-rigid")
    labels = ["healthy", "outer_race"]
    if monitor.needs_training:
        monitor.fit([SimulatedRig(label).signal() for label in labels], labels)
    monitor.save(path)
    signal = SimulatedRig(seed=1).signal().replace(rpm=None, bearing=None)
    record = Monitor.load(path).diagnose(signal).to_dict()
    assert record == monitor.diagnose(signal).to_dict()
    assert record["verdict"] == "outer_race"
    assert Monitor.load(path, rpm=900).rpm == 900


def test_any_damage_is_refused_or_harmless(trained, noise, path):
    monitor, signal = trained(), noise(2)
    monitor.save(path)
    whole, generator = path.read_bytes(), np.random.default_rng(0)
    for position in generator.integers(len(whole), size=100):
        flipped = whole[:position] + bytes([whole[position] ^ 0x10]) + whole[position + 1 :]
        for content in (whole[:position], flipped):
            path.write_bytes(content)
            try:
                loaded = Monitor.load(path)
            except ModelFileError as error:
                assert str(path) in str(error)
            else:
                assert loaded.diagnose(signal).scores == monitor.diagnose(signal).scores


def test_pickles_are_never_opened(trained, path, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    np.save(tmp_path / "objects.npy", np.array([Touch()]), allow_pickle=True)
    trained().save(path)
    objects = (tmp_path / "objects.npy").read_bytes()
    rewrite(path, lambda name, content: objects if name.endswith(".npy") else content)
    (tmp_path / "pickled").write_bytes(pickle.dumps(Touch()))
    for file in (path, tmp_path / "pickled"):
        with pytest.raises(ModelFileError, match="not a saved monitor"):
            Monitor.load(file)
    assert not (tmp_path / "touched").exists()


def halve(values):
    return values / 2


def test_code_is_not_saved_and_the_old_file_stays(trained, path):
    trained().save(path)
    before = path.read_bytes()
    with pytest.raises(ModelFileError, match="halve"):
        trained(make_pipeline(FunctionTransformer(halve), SVC())).save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        (b'"version": 1', b'"version": 99', ModelFileError, "version 99.*Upgrade"),
        (b'"state_version": 1', b'"state_version": 7', ModelFileError, "state version 7"),
        (b'"name": "level"', b'"name": "gone"', cmsdk.PluginError, "extractor is named 'gone'"),
    ],
)
def test_newer_files_and_missing_plugins(trained, path, old, new, error, message):
    trained().save(path)
    rewrite(path, lambda name, content: content.replace(old, new))
    with pytest.raises(error, match=message):
        Monitor.load(path)


def test_a_plugin_upgrades_its_older_state(trained, noise, path, monkeypatch):
    trained().save(path)
    monkeypatch.setattr(EFB, "state_version", EFB.state_version + 1)
    with pytest.raises(ModelFileError, match="state version"):
        Monitor.load(path)
    upgrade = classmethod(lambda cls, state, version: state | {"upgraded_from_": version})
    monkeypatch.setattr(EFB, "upgrade_state", upgrade)
    assert Monitor.load(path).classifier.upgraded_from_ == EFB.state_version - 1


def test_the_file_is_json_and_arrays(trained, path):
    trained().save(path)
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("monitor.json"))["version"] == 1
        assert {name.split(".")[1] for name in archive.namelist()} == {"json", "npy"}


def test_unregistered_extractors_and_missing_places_are_explained(level, path):
    class Private(level):
        pass

    with pytest.raises(ModelFileError, match="register"):
        Monitor(extractors=[Private()]).save(path)
    with pytest.raises(ModelFileError, match="No such file"):
        Monitor(extractors=[level()]).save(path / "deeper")
    with pytest.raises(ModelFileError, match="No such file"):
        Monitor.load(path)


def test_a_small_file_cannot_fill_the_memory(trained, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("monitor.json", " " * 10**7)
    with pytest.raises(ModelFileError, match="unpacks to 10,000,000"):
        Monitor.load(path)
    trained().save(path)
    rewrite(path, lambda name, content: content.replace(b'"1.npy"', b'"0.npy"'))
    with pytest.raises(ModelFileError, match="used twice"):
        Monitor.load(path)


def test_links_and_pipes_stay_what_they_are(level, path, tmp_path):
    monitor, link = Monitor(extractors=[level()], tach_pulses=4), tmp_path / "link"
    link.symlink_to(path)
    monitor.save(link)
    assert (link.is_symlink(), Monitor.load(path).tach_pulses) == (True, 4)
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(ModelFileError, match="not a file"):
        Monitor.load(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        monitor.save(pipe)
        assert (pipe.is_fifo(), reader.read(2)) == (True, b"PK")


def test_state_in_slots_is_saved(trained, noise, path):
    @attrs.define
    class Halfway(cmsdk.Classifier):
        limit_: float = attrs.field(default=math.inf, init=False)

        def fit(self, rows, labels):
            self.limit_ = rows.mean()

        def predict(self, rows):
            return np.where(rows[:, 0] > self.limit_, "rough", "healthy")

    with registered("classifier", Halfway):
        trained(Halfway()).save(path)
        assert Monitor.load(path).diagnose(noise(3)).verdict == "rough"
