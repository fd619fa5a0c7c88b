"""Everything that a Monitor learns, from the features of whole recordings to a judgement."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from cmsdk.errors import CmsdkError, DataError, PluginError, SettingError
from cmsdk.features import Features
from cmsdk.learning.familiarity import Familiarity
from cmsdk.learning.labels import checked_labels
from cmsdk.learning.scaling import Scaling
from cmsdk.learning.screening import Screening
from cmsdk.plugin_types import Judgement
from cmsdk.verdicts import UNCERTAIN, is_fault


@attrs.define(kw_only=True, eq=False, slots=False)
class Model:
    """Screening, scaling, classifier and familiarity. The first two stay as first learned."""

    state_version: ClassVar[int] = 1

    classifier: Any
    screening: Screening | None = None
    familiarity: Familiarity | None = None

    @classmethod
    def untrained(cls, classifier: Any, screening: Any, familiarity: Any) -> Model:
        """A model on copies of the steps, so that a failed fit spoils nothing."""
        from sklearn.base import clone

        return cls(
            classifier=clone(classifier, safe=False),
            screening=_fresh_step(screening, Screening),
            familiarity=_fresh_step(familiarity, Familiarity),
        )

    def fit(self, recordings: Sequence[Features], labels: Sequence[Any]) -> None:
        """Learn from each recording's features and its label, for the first time."""
        self._learn(recordings, labels, self.classifier.fit)

    def partial_fit(
        self, recordings: Sequence[Features], labels: Sequence[Any], classes: Sequence[Any] | None
    ) -> None:
        """Learn from more recordings."""
        if not hasattr(self.classifier, "partial_fit"):
            raise SettingError(
                f"{type(self.classifier).__name__} cannot go on learning. Call fit with all the "
                "data, or use a classifier with partial_fit, such as EFB."
            )
        options = {} if classes is None else {"classes": np.asarray(classes)}
        self._learn(recordings, labels, functools.partial(self.classifier.partial_fit, **options))

    def judge(self, features: Features) -> Judgement:
        """One verdict for all segments of a recording."""
        measured = self._screened(features)
        scaled = Features(self.scaling_.transform(measured.values), measured.names)
        labels, shares = self._shares(scaled.values)
        scores = shares.mean(axis=0)
        best = int(scores.argmax())
        votes = int(np.count_nonzero(shares.argmax(axis=1) == best))
        reasons = [f"{votes} of {len(features)} segments look most like {labels[best]}."]
        objection = self.familiarity.objection(measured) if self.familiarity else None
        verdict = labels[best] if 2 * votes > len(features) and not objection else UNCERTAIN
        explain = getattr(self.classifier, "explain", None)
        return Judgement(
            verdict=verdict,
            faults=[verdict] if is_fault(verdict) else [],
            scores=dict(zip(labels, scores.tolist(), strict=True)),
            confidence=0.0 if objection else float(scores[best]),
            reasons=[objection] if objection else reasons,
            evidence=explain(scaled, measured) if explain else (),
        )

    def _learn(self, recordings: Sequence[Features], labels: Sequence[Any], teach: Any) -> None:
        first = not hasattr(self, "labels_")
        known = checked_labels(labels, [] if first else self.labels_)
        targets = np.repeat(labels, [len(one) for one in recordings])
        if first:
            self.names_ = list(recordings[0].names)
            if self.screening:
                self.screening.fit(Features.stack(recordings), targets)
        recordings = [self._screened(one) for one in recordings]
        values = Features.stack(recordings).values
        if first:
            self.scaling_ = Scaling().fit(values)
        with self._blaming_classifier("learn from this data"):
            teach(self.scaling_.transform(values), targets)
        self.labels_: list[Any] = known
        if self.familiarity:
            self.familiarity.learn(recordings, labels)

    def _screened(self, features: Features) -> Features:
        if features.names != self.names_:
            raise PluginError(
                "The extractors give other features than in training: "
                f"{sorted(set(features.names) ^ set(self.names_))[:5]} differ. Train again."
            )
        return self.screening.transform(features) if self.screening else features

    def _shares(self, rows: np.ndarray) -> tuple[list[Any], np.ndarray]:
        """The labels, and each row's probability for each of them."""
        labels = np.asarray(getattr(self.classifier, "classes_", self.labels_))
        with self._blaming_classifier("judge this recording"):
            if hasattr(self.classifier, "predict_proba"):
                shares = np.asarray(self.classifier.predict_proba(rows), dtype=float)
            else:
                shares = 1.0 * (np.reshape(self.classifier.predict(rows), (-1, 1)) == labels)
        if shares.shape != (len(rows), len(labels)) or not np.isfinite(shares).all():
            raise PluginError(
                f"The classifier {type(self.classifier).__name__} must return finite scores of "
                f"shape {(len(rows), len(labels))}, but returned shape {shares.shape} or NaN."
            )
        return labels.tolist(), shares

    @contextlib.contextmanager
    def _blaming_classifier(self, task: str) -> Iterator[None]:
        try:
            yield
        except CmsdkError:
            raise
        except ValueError as error:
            raise DataError(f"{type(self.classifier).__name__} cannot {task}: {error}") from error


def _fresh_step(given: Any, kind: type[Screening | Familiarity]) -> Any:
    """An untrained step with the given one's settings. True stands for the default settings."""
    if given is None or isinstance(given, bool):
        return kind() if given else None
    if not isinstance(given, kind):
        name = kind.__name__
        raise SettingError(f"{name.lower()} must be True, False or a {name}(), not {given!r}.")
    return attrs.evolve(given)
