"""The two papers' monitors on real CWRU recordings."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import cmsdk
from cmsdk import Monitor, Signal, dsp

EXAMPLE = Path(__file__).parents[2] / "examples" / "fe_fbls_paper.py"
FAULTS = {"inner_race": 105, "ball": 118, "outer_race": 130}  # At 0 hp; add the load.


def cwru(data, number):
    return cmsdk.read(data / f"cwru/{number}.mat", channel="DE")[0]


def run_example(monkeypatch, folder):
    monkeypatch.setattr("sys.argv", [str(EXAMPLE), str(folder)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")


@pytest.fixture(scope="module")
def efb(data):
    files = {97: "healthy"} | {n + load: fault for fault, n in FAULTS.items() for load in (0, 1, 3)}
    return Monitor.preset("efb").fit([cwru(data, number) for number in files], files.values())


@pytest.mark.parametrize("gain", [1, -1e-4])
@pytest.mark.parametrize("fault", FAULTS)
def test_efb_names_faults_at_a_load_left_out_of_training(data, efb, fault, gain):
    signal = cwru(data, FAULTS[fault] + 2)
    assert efb.diagnose(signal.replace(samples=gain * signal.samples)).verdict == fault


def test_efb_passes_a_healthy_bearing_at_that_load_and_shows_its_spectra(data, efb):
    samples = np.loadtxt(data / "cwru/99-excerpt.csv", delimiter=",", skiprows=1, usecols=0)
    diagnosis = efb.diagnose(Signal(samples, fs=48_000, rpm=1750, bearing="6205"))
    assert diagnosis.verdict == "healthy"
    titles = {evidence.title for evidence in diagnosis.evidence}
    assert {"Squared envelope spectrum, 2000-5760 Hz", "Hilbert marginal spectrum"} <= titles


@pytest.mark.parametrize("unit_rms", [False, True])
def test_efb_in_the_papers_cross_validation(data, unit_rms):
    monitor, rows, labels = Monitor.preset("efb"), [], []
    for number in (97, 109, 122, 135):
        signal = cwru(data, number)
        length = 20 * round(signal.fs * 60 / signal.rpm)
        for first in range(0, len(signal) - length + 1, length):
            segment = signal.samples[first : first + length]
            segment = segment / np.sqrt(np.mean(segment**2)) if unit_rms else segment
            rows.append(monitor.features(signal.replace(samples=segment))[0])
            labels.append(number)
    model = make_pipeline(MinMaxScaler(), monitor.classifier)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0)
    assert cross_val_score(model, np.array(rows), labels, cv=folds).mean() >= 0.97


def test_fe_fbls_tells_seven_classes_from_single_segments(data):
    signals, labels = [], []
    for number in (97, 105, 209, 118, 222, 130, 234):
        signal = cwru(data, number)
        samples = dsp.resample(signal.samples, signal.fs, 12_000)
        signals += [Signal(row, fs=12_000) for row in samples[: 50 * 1024].reshape(50, 1024)]
        labels += [str(number)] * 50
    right = []
    for train, test in StratifiedShuffleSplit(6, test_size=0.2, random_state=1).split(
        labels, labels
    ):
        monitor = Monitor.preset("fe-fbls")
        monitor.fit([signals[i] for i in train], [labels[i] for i in train])
        right += [monitor.diagnose(signals[i]).verdict == labels[i] for i in test]
    assert len(monitor.features(signals[0]).names) == 28
    assert np.mean(right) >= 0.997


def test_the_example_prints_each_row_beside_the_papers(data, monkeypatch, capsys):
    run_example(monkeypatch, data)
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines() if "BLS |" in line]
    assert len(rows) == 8
    screened = [row for row in rows if row[1] == "screened"]
    assert [row[3] for row in screened] == ["100.00%"] * 2
    assert all(float(row[2].rstrip("%")) > 99 for row in screened)


def test_the_example_names_the_files_that_it_lacks(tmp_path, monkeypatch):
    (tmp_path / "97.mat").touch()
    with pytest.raises(SystemExit, match="has no 105.mat, 209.mat"):
        run_example(monkeypatch, tmp_path)
