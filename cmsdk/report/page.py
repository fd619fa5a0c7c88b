"""The report of one or many diagnoses."""

from __future__ import annotations

import os
from collections.abc import Iterable

from cmsdk.diagnosis import Diagnosis
from cmsdk.report import style
from cmsdk.report.templating import render

# Points in a line. A few diagnoses keep every sample of 10 s at 12 kHz; many share the page.
_FULL_DETAIL = 2**17
_PAGE_DETAIL = 2**19
_LEAST_DETAIL = 2**9


def diagnosis_page(
    diagnoses: Iterable[Diagnosis], path: str | os.PathLike[str] | None = None
) -> str:
    """One self-contained page, worst diagnosis first, also written to `path` if that is given."""
    ranked = worst_first(diagnoses)
    share = _PAGE_DETAIL // max(len(ranked), 1)
    detail = _FULL_DETAIL if share >= _FULL_DETAIL else max(share // 4, _LEAST_DETAIL)
    return render("diagnoses.html", path, diagnoses=ranked, detail=detail)


def worst_first(diagnoses: Iterable[Diagnosis]) -> list[Diagnosis]:
    return sorted(diagnoses, key=lambda diagnosis: -style.tone(diagnosis.verdict).urgency)
