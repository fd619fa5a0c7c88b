"""Everything that a Monitor learns, from the features of whole recordings to a judgement."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from cmsdk.errors import CmsdkError, DataError, PluginError, SettingError
from cmsdk.evidence import Offer
from cmsdk.features import Features
from cmsdk.learning.familiarity import Familiarity
from cmsdk.learning.labels import checked_labels, in_words
from cmsdk.learning.scaling import Scaling
from cmsdk.learning.screening import Screening
from cmsdk.plugin_types import Judgement
from cmsdk.verdicts import UNCERTAIN, is_fault


@attrs.define(kw_only=True, eq=False, slots=False)
class Model:
    """Screening, scaling, classifier and familiarity. The first two stay as first learned."""

    state_version: ClassVar[int] = 1
    # Tells whether features show a fault, if they mean the same to the model at any sample rate.
    shows_fault: ClassVar[Any] = None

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
        self._learn(recordings, labels, "fit", {})

    def partial_fit(
        self, recordings: Sequence[Features], labels: Sequence[Any], classes: Sequence[Any] | None
    ) -> None:
        """Learn from more recordings."""
        options = {} if classes is None else {"classes": np.asarray(classes)}
        self._learn(recordings, labels, "partial_fit", options)

    def judge(self, features: Features) -> Judgement:
        """One verdict for all segments of a recording."""
        measured = self._screened(features)
        scaled = Features(self.scaling_.transform(measured.values), measured.names)
        labels, shares = self._shares(scaled, measured)
        scores = shares.mean(axis=0)
        best = int(scores.argmax())
        votes = int(np.count_nonzero(shares.argmax(axis=1) == best))
        objection = self._objection(measured, labels[best], scores[best])
        # A fault that shows on one axis of three must not be outvoted.
        agreed = votes / len(features) > (1 / 2 if is_fault(labels[best]) else 2 / 3)
        verdict = labels[best] if agreed and not objection else UNCERTAIN
        subject = "The recording looks"
        if len(features) > 1:
            subject = f"{'' if agreed else 'Only '}{votes} of {len(features)} segments look"
        likeness = f"{subject} most like {in_words(labels[best])}."
        return Judgement(
            verdict=verdict,
            faults=[verdict] if is_fault(verdict) else [],
            scores=dict(zip(labels, scores.tolist(), strict=True)),
            confidence=0.0 if verdict == UNCERTAIN else float(scores[best]),
            reasons=[objection]
            if objection
            else [likeness, *self._grounds(measured, labels[best])],
            evidence=self._evidence(scaled, measured),
        )

    def _learn(
        self, recordings: Sequence[Features], labels: Sequence[Any], method: str, options: Any
    ) -> None:
        known = checked_labels(labels, getattr(self, "labels_", []))
        if not hasattr(self, "labels_"):
            self.names_ = list(recordings[0].names)
            if self.screening:
                rows = Features.stack(recordings)
                self._learn_screening(self.screening, rows, _row_labels(recordings, labels))
        self._teach([self._screened(one) for one in recordings], labels, method, options)
        self.labels_: list[Any] = known

    def _learn_screening(self, screening: Screening, features: Features, labels: Any) -> None:
        screening.fit(features, labels)

    def _teach(
        self, recordings: Sequence[Features], labels: Sequence[Any], method: str, options: Any
    ) -> None:
        """Pass screened recordings to the classifier's `method`."""
        if not hasattr(self.classifier, method):
            raise SettingError(
                f"{type(self.classifier).__name__} has no {method}. Call fit with all the data, "
                "or use a classifier that goes on learning, such as EFB."
            )
        values = Features.stack(recordings).values
        if not hasattr(self, "labels_"):
            self.scaling_ = Scaling().fit(values)
        rows, targets = self.scaling_.transform(values), _row_labels(recordings, labels)
        with self._blaming_classifier("learn from this data"):
            getattr(self.classifier, method)(rows, targets, **options)
        if self.familiarity:
            self.familiarity.learn(recordings, labels)

    def _objection(self, measured: Features, label: Any, score: float) -> str | None:
        """Why the likeliest label should not be the verdict."""
        return self.familiarity.objection(measured, label) if self.familiarity else None

    def _grounds(self, measured: Features, label: Any) -> list[str]:
        """What else can be said of why the label is likeliest."""
        return []

    def _evidence(self, scaled: Features, measured: Features) -> Sequence[Offer]:
        explain = getattr(self.classifier, "explain", None)
        return explain(scaled, measured) if explain else ()

    def _screened(self, features: Features) -> Features:
        if features.names != self.names_:
            raise PluginError(
                "The extractors give other features than in training: "
                f"{sorted(set(features.names) ^ set(self.names_))[:5]} differ. Train again."
            )
        return self.screening.transform(features) if self.screening else features

    def _shares(self, scaled: Features, measured: Features) -> tuple[list[Any], np.ndarray]:
        """The labels, and each row's probability for each of them."""
        return self._classify(scaled.values)

    def _classify(self, rows: np.ndarray) -> tuple[list[Any], np.ndarray]:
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


def _row_labels(recordings: Sequence[Features], labels: Sequence[Any]) -> np.ndarray:
    return np.repeat(labels, [len(one) for one in recordings])


def _fresh_step(given: Any, kind: type[Screening | Familiarity]) -> Any:
    """An untrained step with the given one's settings. True stands for the default settings."""
    if given is None or isinstance(given, bool):
        return kind() if given else None
    if not isinstance(given, kind):
        name = kind.__name__
        raise SettingError(f"{name.lower()} must be True, False or a {name}(), not {given!r}.")
    return attrs.evolve(given)
