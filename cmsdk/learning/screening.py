"""Feature screening by correlation and robustness: eq. 4 and 5 of the FE-FBLS paper."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import numpy as np

from cmsdk.checks import number, one_of, positive
from cmsdk.errors import DataError, NotFittedError
from cmsdk.features import Features

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Sorting classes by their means makes a trend of chance differences too. Those do not count.
_SIGNIFICANCE = 0.05


@attrs.define(kw_only=True, eq=False, slots=False)
class Screening:
    """Drops features that follow no trend, or that scatter far more than the rest.

    Attributes:
        min_correlation: The least correlation between a feature's trend and the row number.
        min_robustness: The least robustness, as a fraction of the median over all features.
        smoothing: The newest row's weight in the moving average that gives the trend.
        order: "class" lines up the classes by each feature's own class means, so that neither the
            order of the rows nor the names of the labels matter. "given" takes the rows as they
            come, which suits a run to failure.
        names_: Every feature's name.
        correlation_: Eq. 4 for each feature, from 0 to 1.
        robustness_: Eq. 5 for each feature, from 0 to 1.
        kept_: Whether each feature is kept. If none would be, all are.
    """

    state_version: ClassVar[int] = 1

    min_correlation: float = 0.1
    min_robustness: float = 0.7
    smoothing: float = 0.3
    order: str = "class"

    def __attrs_post_init__(self) -> None:
        self.min_correlation = number(self.min_correlation, "min_correlation", 0, 1)
        self.min_robustness = number(self.min_robustness, "min_robustness", 0, 1)
        self.smoothing = positive(number(self.smoothing, "smoothing", 0, 1), "smoothing")
        self.order = one_of(self.order, "order", ("class", "given"))

    def fit(self, features: Features | np.ndarray, labels: Any) -> Self:
        """Score the features of training rows, given a label for each row."""
        values = np.asarray(features, dtype=float)
        if values.ndim != 2 or not 0 < len(values) == len(labels) or not np.isfinite(values).all():
            raise DataError(
                "Screening needs rows x features of finite numbers and a label for each row, not "
                f"shape {values.shape} and {len(labels)} labels."
            )
        numbered = [str(column + 1) for column in range(values.shape[1])]
        self.names_ = list(features.names) if isinstance(features, Features) else numbered
        has_trend: Any = True
        if self.order == "class":
            values, has_trend = _lined_up_by_class(values, labels)
        trend = _moving_average(values, self.smoothing)
        self.correlation_ = _correlation_with_row_number(trend) * has_trend
        self.robustness_ = _robustness(values, trend)
        kept = (self.correlation_ >= self.min_correlation) & (self.robustness_ >= self._floor)
        self.kept_ = kept | ~kept.any()
        return self

    def transform(self, features: Features | np.ndarray) -> Features:
        """The columns that were kept."""
        return Features(np.asarray(features)[:, self._fitted().kept_], self.kept)

    @property
    def kept(self) -> list[str]:
        """The names of the features that were kept."""
        return [name for name, kept in zip(self._fitted().names_, self.kept_, strict=True) if kept]

    def to_frame(self) -> pd.DataFrame:
        """A pandas table with a row for each feature."""
        import pandas as pd

        self._fitted()
        columns = {"correlation": self.correlation_, "robustness": self.robustness_}
        return pd.DataFrame(columns | {"kept": self.kept_}, pd.Index(self.names_, name="feature"))

    def plot(self) -> Figure:
        """A matplotlib figure of both scores, with their thresholds."""
        from matplotlib import pyplot

        count = len(self._fitted().names_)
        figure, panels = pyplot.subplots(2, sharex=True, figsize=(9, 6), layout="constrained")
        scores = [
            ("Correlation", self.correlation_, self.min_correlation),
            ("Robustness", self.robustness_, self._floor),
        ]
        numbers = np.arange(1, count + 1)
        for axes, (title, score, threshold) in zip(panels, scores, strict=True):
            for chosen, label, colour in (
                (self.kept_, "kept", "C0"),
                (~self.kept_, "dropped", "C3"),
            ):
                axes.vlines(numbers[chosen], 0, score[chosen], color=colour, linewidth=0.8)
                axes.plot(numbers[chosen], score[chosen], ".", color=colour, label=label)
            axes.axhline(threshold, color="black", linestyle="--", linewidth=1, label="threshold")
            axes.set(ylabel=title, ylim=(-0.02, 1.05))
        panels[0].legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
        panels[0].set_title(f"{self.kept_.sum()} of {count} features kept", loc="left")
        panels[1].set_xlabel("Feature")
        if count <= 60:
            panels[1].set_xticks(numbers, self.names_, rotation=90, parse_math=False)
        return figure

    @property
    def _floor(self) -> float:
        return self.min_robustness * float(np.median(self.robustness_))

    def _fitted(self) -> Self:
        if not hasattr(self, "kept_"):
            raise NotFittedError("The screening is not learned yet. Fit it, or its Monitor, first.")
        return self


def _lined_up_by_class(values: np.ndarray, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column with its classes in rising order, and whether their means really differ."""
    # Sorting before the seeded shuffle gives one order, whatever order the rows came in.
    rows = np.lexsort(values.T)[np.random.default_rng(0).permutation(len(values))]
    values, classes = values[rows], np.unique(labels, return_inverse=True)[1][rows]
    count = classes.max() + 1
    means = np.array([values[classes == one].mean(axis=0) for one in range(count)])[classes]
    lined_up = np.take_along_axis(values, means.argsort(axis=0, kind="stable"), axis=0)
    return lined_up, _means_differ(values, means, count)


def _means_differ(values: np.ndarray, means: np.ndarray, classes: int) -> np.ndarray:
    """The F test of a one-way analysis of variance. Single rows leave nothing to test against."""
    from scipy.special import fdtri

    between, within = means.var(axis=0), (values - means).var(axis=0)
    spare = len(values) - classes
    critical = fdtri(classes - 1, spare, 1 - _SIGNIFICANCE) * (classes - 1) / spare if spare else 0
    differ: np.ndarray = between > critical * within
    return differ


def _moving_average(values: np.ndarray, smoothing: float) -> np.ndarray:
    """Exponential, starting at the first row. Each pass doubles how far back it reaches."""
    trend, reach, weight = smoothing * (values - values[0]), 1, 1 - smoothing
    while reach < len(trend) and weight > 1e-17:
        trend[reach:] += weight * trend[:-reach]
        reach, weight = 2 * reach, weight**2
    return trend + values[0]


def _correlation_with_row_number(trend: np.ndarray) -> np.ndarray:
    numbers = np.arange(len(trend)) - (len(trend) - 1) / 2
    centred = trend - trend[0]
    centred -= centred.mean(axis=0)
    size = np.linalg.norm(numbers) * np.linalg.norm(centred, axis=0)
    correlation: np.ndarray = np.abs(numbers @ centred) / np.where(size > 0, size, 1)
    return correlation


def _robustness(values: np.ndarray, trend: np.ndarray) -> np.ndarray:
    residual = values - trend
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratio = np.where(residual == 0, 0, np.abs(residual / values))
    robustness: np.ndarray = np.exp(-ratio).mean(axis=0)
    return robustness
