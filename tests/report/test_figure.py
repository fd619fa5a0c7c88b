import base64
import gc
import re
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib import pyplot
from matplotlib.text import Text

from cmsdk import Diagnoses, Diagnosis, Signal
from cmsdk.evidence import Mark, Spectrum
from cmsdk.report.decimation import extreme_indices


def texts(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


def test_figure_shows_the_verdict_the_marks_and_a_true_spectrum(make_diagnosis):
    figure = make_diagnosis().plot()
    for expected in ("Outer race fault (confidence 93%)", "Reason pump.", "BPFO", "0.625"):
        assert expected in texts(figure)
    envelope, _, _, spectrum, *_ = figure.axes
    assert [[107.5, 50]] in [line.get_xydata().tolist() for line in envelope.lines]
    frequencies, levels = spectrum.lines[0].get_data()
    assert (frequencies[levels.argmax()], levels.max()) == pytest.approx((1000, 2))


def test_dollar_signs_are_not_taken_for_mathematics(make_diagnosis, markup):
    figure = make_diagnosis(markup, verdict=markup).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert markup in texts(figure)


def test_a_figure_is_freed_unless_it_is_shown(monkeypatch):
    diagnosis = Diagnosis(verdict="healthy", signal=Signal([1, 2, 3], 10))
    before = pyplot.get_fignums()
    forgotten = weakref.ref(diagnosis.plot())
    gc.collect()
    assert forgotten() is None
    assert pyplot.get_fignums() == before

    shown, figure = [], diagnosis.plot()
    monkeypatch.setattr(pyplot, "show", lambda: shown.append(pyplot.gcf()))
    figure.show()
    pyplot.close(figure)
    assert shown == [figure]


def test_a_notebook_gets_text_and_a_picture_but_no_script(make_diagnosis, markup):
    html = make_diagnosis(markup)._repr_html_()
    assert "Outer race fault" in html
    assert "<script" not in html
    assert html.count("<img") == 1
    assert base64.b64decode(re.search('base64,([^"]+)', html)[1]).startswith(b"\x89PNG")


def test_a_notebook_lists_the_worst_of_many(markup):
    many = Diagnoses([Diagnosis(verdict="healthy")] * 99 + [Diagnosis(verdict=markup)])
    html = many._repr_html_()
    assert html.index("onerror") < html.index("Healthy")
    assert "<img" not in html
    assert "50 of 100" in html


@given(arrays(float, st.integers(1, 400)), st.integers(4, 60))
def test_decimation_keeps_the_limit_the_ends_and_the_extremes(values, limit):
    kept = extreme_indices(values, limit)
    assert len(kept) <= limit
    assert (np.diff(kept) > 0).all()
    assert (kept[0], kept[-1]) == (0, len(values) - 1)
    finite, finite_kept = (one[np.isfinite(one)] for one in (values, values[kept]))
    if len(finite):
        assert (finite_kept.min(), finite_kept.max()) == (finite.min(), finite.max())


@pytest.mark.parametrize("length", [5, 40])
def test_a_long_legend_stays_clear_of_the_text_and_within_the_figure(length):
    marks = [Mark(10.0 * n, "x", f"{n} {'n' * length}") for n in range(1, 15)]
    spectrum = Spectrum(
        title="Envelope",
        caption="word " * 80,
        frequencies=range(200),
        levels=[1] * 200,
        level_label="Level",
        marks=marks,
    )
    figure = Diagnosis(verdict="uncertain", offers=[spectrum]).plot()
    figure.draw_without_rendering()
    legend = figure.axes[0].get_legend().get_window_extent()
    assert legend.x0 >= 0
    assert not any(legend.overlaps(text.get_window_extent()) for text in figure.texts)
