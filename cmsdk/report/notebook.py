"""Diagnoses in a notebook cell: plain HTML and a picture, which need no script to run."""

from __future__ import annotations

import base64
from collections.abc import Sequence

from cmsdk.diagnosis import Diagnosis
from cmsdk.report.figure import plot_panels
from cmsdk.report.page import worst_first
from cmsdk.report.panels import diagnosis_panels
from cmsdk.report.templating import render

_MOST_ROWS = 50


def notebook_view(diagnoses: Sequence[Diagnosis]) -> str:
    """One diagnosis with the evidence behind its verdict, or a table of several."""
    if len(diagnoses) != 1:
        shown = worst_first(diagnoses)[:_MOST_ROWS]
        return render("notebook_list.html", diagnoses=shown, total=len(diagnoses))
    panel = next(iter(diagnosis_panels(diagnoses[0])), None)
    picture = None
    if panel and panel.chart:
        picture = base64.b64encode(plot_panels([panel])._repr_png_()).decode()
    return render("notebook.html", diagnosis=diagnoses[0], panel=panel, picture=picture)
