"""The accuracy targets on real data, and the script that prints the paper's tables."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pooch
import pytest
from click.testing import CliRunner
from scipy.io import loadmat, savemat

from cmsdk import Monitor
from cmsdk_plugins import CWRU, EFB, HHT, SES, Kurtosis

paper = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "examples" / "efb_paper.py"))


def test_four_tabular_sets(data):
    scores = [paper.cross_validated(EFB(), paper.tabular(name, data)) for name in paper.TABLE_1]
    assert np.mean(scores) >= 91


def at_unit_rms(signal):
    length = 20 * round(signal.fs * 60 / signal.rpm)
    rows = signal.samples[: len(signal) // length * length].reshape(-1, length)
    return signal.replace(samples=(rows / np.sqrt(np.mean(rows**2, axis=1, keepdims=True))).ravel())


@pytest.mark.parametrize(("prepare", "target"), [(lambda signal: signal, 97), (at_unit_rms, 90)])
@pytest.mark.parametrize("changes", [{}, {"extractors": [Kurtosis(), SES(), HHT(bands=800)]}])
def test_efb_preset_on_cwru(data, prepare, target, changes):
    signals, labels = CWRU([97, 109, 122, 135], folder=data / "cwru", download=False).labelled()
    monitor = Monitor.preset("efb", **changes)
    prepared = [prepare(signal) for signal in signals]
    recordings = list(map(monitor.training_extractor(prepared), prepared))
    assert [len(one) for one in recordings] == [7] * 4
    segments = np.vstack(recordings), np.repeat(labels, 7)
    assert paper.cross_validated(monitor.classifier, segments) >= target


@pytest.fixture
def tables(monkeypatch, tmp_path):
    """Run the script with an empty cache, failing on any attempt to download."""
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setattr(pooch, "HTTPDownloader", lambda **_: pytest.fail("tried to download"))

    def run(folder):
        result = CliRunner().invoke(paper.main, [str(folder), "--repeats", "1"])
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_rows_without_data_say_so(tables, tmp_path):
    text = tables(tmp_path)
    assert re.search(r"Wine +9\d\.\d\d \(96\.63\)", text)
    assert text.count("No data for: Cancer, Pima") == 2
    assert text.count("No data for: 0 hp, 1 hp, 2 hp, 3 hp") == 2


@pytest.mark.slow
def test_every_row_runs_when_all_files_are_there(tables, data, tmp_path):
    # Stand-ins for the three loads that the test data lacks.
    for number in paper.CWRU_FILES["0 hp"]:
        samples = loadmat(data / f"cwru/{number}.mat")[f"X{number:03}_DE_time"]
        for copy in range(number, number + 4):
            savemat(tmp_path / f"{copy}.mat", {f"X{copy:03}_DE_time": samples})
    text = tables(tmp_path)
    assert "No data for: 0 hp" not in text
    assert len(re.findall(r"\d hp +\d+\.\d\d \(", text)) == 8
