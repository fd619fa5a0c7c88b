import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot

import cmsdk
from cmsdk_drivers import SimulatedRig
from cmsdk_plugins import EFB, TimeFrequencyStats

LABELS = np.repeat(["a", "b", "c"], 40)


def table():
    noise = np.random.default_rng(1).normal(size=(5, 120))
    columns = {
        "rising": np.repeat([1, 2, 3], 40) + 0.1 * noise[0],
        "middle": np.repeat([1, 3, 1], 40) + 0.1 * noise[1],
        "steady": 5 + 0.1 * noise[2],
        "scattered": np.repeat([-0.6, 0, 0.6], 40) + noise[3],
        "constant": np.full(120, 0.1),
    }
    return cmsdk.Features(np.column_stack(list(columns.values())), list(columns))


def test_the_given_order_follows_the_equations():
    values = table().values[:, :4]
    trend = pd.DataFrame(values).ewm(alpha=0.2, adjust=False).mean().to_numpy()
    found = cmsdk.Screening(order="given", smoothing=0.2).fit(values, LABELS)
    pearson = [abs(np.corrcoef(column, np.arange(120))[0, 1]) for column in trend.T]
    assert found.correlation_ == pytest.approx(pearson)
    assert found.robustness_ == pytest.approx(np.exp(-abs((values - trend) / values)).mean(axis=0))


def test_it_keeps_what_tells_any_class_apart_and_drops_the_rest():
    found = cmsdk.Screening().fit(table(), LABELS)
    assert found.kept == ["rising", "middle"]
    assert found.transform(table()).shape == (120, 2)
    assert found.to_frame().loc["scattered", "correlation"] > 0.1  # Its robustness drops it.


@given(st.permutations(range(120)), st.permutations(["a", "b", "c"]))
def test_neither_the_order_of_rows_nor_the_names_of_labels_matter(order, names):
    first = cmsdk.Screening().fit(table(), LABELS)
    second = cmsdk.Screening().fit(table().values[order], np.repeat(names, 40)[order])
    assert second.correlation_ == pytest.approx(first.correlation_)
    assert second.robustness_ == pytest.approx(first.robustness_)


@pytest.mark.parametrize("labels", [["a"], ["a", "b"], ["a", "a", "a"]])
def test_too_little_to_go_by_keeps_every_feature(labels):
    values = 1 + np.random.default_rng(0).random((len(labels), 3))
    assert cmsdk.Screening().fit(values, labels).kept_.all()


def test_a_monitor_learns_it_once_and_saves_it(tmp_path):
    faults = ["healthy", "outer_race"]
    signals = [SimulatedRig(fault, seconds=2).signal() for fault in faults]
    monitor = cmsdk.Monitor(
        extractors=[TimeFrequencyStats()], classifier=EFB(), screening=True, samples=1024
    ).fit(signals, faults)
    kept = monitor.screening.kept
    assert monitor.classifier.n_features_in_ == len(kept) < len(monitor.features(signals[0]).names)
    monitor.partial_fit([SimulatedRig("ball", seconds=2).signal()], ["ball"]).save(tmp_path / "m")
    loaded = cmsdk.Monitor.load(tmp_path / "m")
    assert loaded.screening.kept == kept
    assert loaded.diagnose(signals[1]).verdict == "outer_race"


def test_the_plot_names_each_feature():
    figure = cmsdk.Screening().fit(table(), LABELS).plot()
    assert [one.get_text() for one in figure.axes[1].get_xticklabels()] == table().names
    pyplot.close(figure)


def test_misuse_is_explained():
    for settings in ({"smoothing": 0}, {"min_correlation": 2}, {"order": "time"}):
        with pytest.raises(cmsdk.SettingError, match=next(iter(settings))):
            cmsdk.Screening(**settings)
    with pytest.raises(cmsdk.NotFittedError):
        cmsdk.Screening().plot()
    with pytest.raises(cmsdk.DataError, match="a label for each row"):
        cmsdk.Screening().fit(table(), ["a"])
