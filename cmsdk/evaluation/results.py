"""What an evaluation found, and the figures that sum it up."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

import attrs

from cmsdk.evaluation import views
from cmsdk.learning.labels import meaning
from cmsdk.verdicts import BAD_DATA, HEALTHY, UNCERTAIN, is_fault

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from cmsdk.diagnosis import Diagnosis
    from cmsdk.evaluation.recordings import Recording
    from cmsdk.plugin_types import Judgement

_OUTCOMES = ("right", "wrong", UNCERTAIN, "missed", BAD_DATA)


@attrs.frozen(kw_only=True)
class Result:
    """One tested recording, or in the random split one segment."""

    recording: str
    set: Any
    specimen: Any
    load: Any
    fold: int | None
    label: Any
    verdict: Any
    confidence: float
    reason: str
    scores: Mapping[Any, float]

    @classmethod
    def of(cls, tested: Recording, found: Judgement | Diagnosis, fold: int | None = None) -> Result:
        return cls(
            recording=tested.name,
            set=tested.set,
            specimen=tested.specimen,
            load=tested.load,
            fold=fold,
            label=tested.label,
            verdict=found.verdict,
            confidence=float(found.confidence),
            reason=" ".join(found.reasons),
            scores=dict(found.scores),
        )

    @property
    def expected(self) -> Any:
        """The label in the monitor's words: its `outer_race` for "OR", and its 3 for "3"."""
        same = [label for label in self.scores if str(label) == str(self.label)]
        meant = meaning(self.label)
        # Never one of the user's other labels: "OR007" and "OR014" are to be told apart.
        alike = [one for one in self.scores if one == meant or (meant == meaning(one) == HEALTHY)]
        return next(iter([*same, *alike]), self.label)

    @property
    def outcome(self) -> str:
        """`wrong` names a fault that is not the label, and `missed` calls a fault healthy."""
        if self.verdict in {UNCERTAIN, BAD_DATA}:
            return str(self.verdict)
        if self.verdict == self.expected:
            return "right"
        return "missed" if is_fault(self.label) and not is_fault(self.verdict) else "wrong"

    def to_dict(self) -> dict[str, Any]:
        scores = {str(label): float(score) for label, score in self.scores.items()}
        return attrs.asdict(self) | {"outcome": self.outcome, "scores": scores}


@attrs.frozen(kw_only=True, eq=False, slots=False, repr=False)
class Evaluation:
    """The result of `cmsdk.evaluate`. Print it for a summary.

    Attributes:
        results: One for each tested recording.
        split: What was held out in the end, which is "recording" if no bearing was named.
        folds: How many monitors were trained.
        notes: What the split does and does not show, and any recordings that were bad data.
    """

    results: Sequence[Result]
    split: str
    folds: int
    notes: Sequence[str]

    @property
    def balanced_accuracy(self) -> float:
        """The mean over the labels of the share that is right. `uncertain` is not right."""
        return fmean(one["recall"] for one in self.labels.values())

    @property
    def auroc(self) -> float | None:
        """The mean over the labels of the AUROC against the rest; None with a single label."""
        areas = [one["auroc"] for one in self.labels.values() if one["auroc"] is not None]
        return fmean(areas) if areas else None

    @property
    def coverage(self) -> float:
        """The share that got a label: neither `uncertain` nor `bad_data`."""
        return fmean(one.verdict not in {UNCERTAIN, BAD_DATA} for one in self.results)

    @functools.cached_property
    def labels(self) -> dict[Any, dict[str, Any]]:
        """For each label, the count of each outcome, the recall and the AUROC."""
        tallies = self._tallies("label")
        return {
            label: counts
            | {"recall": counts["right"] / counts["total"], "auroc": self._area(label)}
            for label, counts in sorted(tallies.items(), key=lambda item: str(item[0]))
        }

    @property
    def sets(self) -> dict[Any, dict[str, int]]:
        """For each set, how many are right, wrong, uncertain, missed and bad data."""
        return self._tallies("set")

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """For each label, how often each verdict was given."""
        counts = Counter((str(one.label), str(one.verdict)) for one in self.results)
        labels = [str(label) for label in self.labels]
        others = {verdict for _, verdict in counts} - {*labels} | {UNCERTAIN}
        verdicts = [*labels, *sorted(others, key=lambda v: (v == BAD_DATA, v == UNCERTAIN, v))]
        return {label: {one: counts[label, one] for one in verdicts} for label in labels}

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON values."""
        return {
            "split": self.split,
            "folds": self.folds,
            "balanced_accuracy": self.balanced_accuracy,
            "auroc": self.auroc,
            "coverage": self.coverage,
            "notes": list(self.notes),
            "sets": [{"set": name} | counts for name, counts in self.sets.items()],
            "labels": [{"label": name} | figures for name, figures in self.labels.items()],
            "confusion": self.confusion,
            "results": [result.to_dict() for result in self.results],
        }

    def to_frame(self) -> pd.DataFrame:
        """A pandas table with a row for each result."""
        import pandas as pd

        table = pd.json_normalize([result.to_dict() for result in self.results])
        return table.rename(columns=lambda name: name.replace("scores.", "score_", 1))

    def plot(self) -> Figure:
        """A matplotlib figure of the confusion matrix."""
        return views.confusion_plot(self)

    def __str__(self) -> str:
        return views.summary(self)

    def __repr__(self) -> str:
        return f"Evaluation(split={self.split!r}: {views.headline(self)})"

    def _tallies(self, key: str) -> dict[Any, dict[str, Any]]:
        tallies: dict[Any, dict[str, int]] = defaultdict(
            lambda: dict.fromkeys(["total", *_OUTCOMES], 0)
        )
        for result in self.results:
            for name in ("total", result.outcome):
                tallies[getattr(result, key)][name] += 1
        return dict(tallies)

    def _area(self, label: Any) -> float | None:
        from sklearn.metrics import roc_auc_score

        scored = [result for result in self.results if result.scores]
        truth = [result.label == label for result in scored]
        if len(set(truth)) < 2:
            return None
        answer = scored[truth.index(True)].expected
        return float(roc_auc_score(truth, [result.scores.get(answer, 0) for result in scored]))
