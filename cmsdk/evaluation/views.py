"""An evaluation as text and as a figure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cmsdk.evaluation.results import Evaluation

_SPLITS = {"none": "No split", "chronological": "Chronological split", "random": "Random split"}


def headline(evaluation: Evaluation) -> str:
    return (
        f"balanced accuracy {evaluation.balanced_accuracy:.1%}, "
        f"AUROC {_cell(evaluation.auroc)}, coverage {evaluation.coverage:.1%}"
    )


def summary(evaluation: Evaluation) -> str:
    sets = evaluation.sets
    tables = [_table("label", evaluation.labels), _table("label \\ verdict", evaluation.confusion)]
    if [*sets] != [None]:
        tables.insert(0, _table("set", sets))
    opening = "\n".join([f"{_title(evaluation)}: {headline(evaluation)}.", *evaluation.notes])
    return "\n\n".join([opening, *tables])


def confusion_plot(evaluation: Evaluation) -> Figure:
    """Counts in the cells, shaded by their share of the row."""
    import numpy as np
    from matplotlib import pyplot

    confusion = evaluation.confusion
    verdicts = list(next(iter(confusion.values())))
    counts = np.array([list(row.values()) for row in confusion.values()])
    shares = counts / counts.sum(axis=1, keepdims=True)
    size = (max(6, 2 + 0.6 * len(verdicts)), max(4, 2 + 0.5 * len(confusion)))
    figure, axes = pyplot.subplots(figsize=size, layout="constrained")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else "black" if count else "lightgrey"
        axes.text(column, row, str(count), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(verdicts)), verdicts, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(range(len(confusion)), list(confusion), parse_math=False)
    axes.set(xlabel="Verdict", ylabel="Label")
    axes.set_title(f"{_title(evaluation)}\n{headline(evaluation)}", fontsize="medium")
    return figure


def _title(evaluation: Evaluation) -> str:
    folds = f", {evaluation.folds} folds" if evaluation.folds > 1 else ""
    return _SPLITS.get(evaluation.split, f"Split by {evaluation.split}") + folds


def _table(corner: str, rows: Mapping[Any, Mapping[str, Any]]) -> str:
    lines = [[corner, *next(iter(rows.values()))]]
    lines += [[_cell(name), *map(_cell, row.values())] for name, row in rows.items()]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
    )


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
