"""Everything that a Monitor learns, from the features of whole recordings to a judgement."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from cmsdk.errors import DataError, PluginError, SettingError
from cmsdk.features import Features
from cmsdk.learning.scaling import Scaling
from cmsdk.plugin_types import Judgement
from cmsdk.verdicts import BAD_DATA, UNCERTAIN, is_fault


@attrs.define(kw_only=True, eq=False, slots=False)
class Model:
    """Screening, scaling and the classifier. Screening and scaling stay as first learned."""

    state_version: ClassVar[int] = 1

    classifier: Any
    screening: Any = None
    familiarity: Any = None

    @classmethod
    def untrained(cls, classifier: Any, screening: Any, familiarity: Any) -> Model:
        """A model on copies of the steps, so that a failed fit spoils nothing."""
        from sklearn.base import clone

        return cls(classifier=clone(classifier, safe=False), screening=copy.deepcopy(screening))

    def fit(self, recordings: Sequence[Features], labels: Sequence[Any]) -> None:
        features, targets = _rows(recordings, labels)
        self._learn_inputs(features, targets)
        self.classifier.fit(self._scaled(features).values, targets)

    def partial_fit(
        self, recordings: Sequence[Features], labels: Sequence[Any], classes: Sequence[Any] | None
    ) -> None:
        if not hasattr(self.classifier, "partial_fit"):
            raise SettingError(
                f"{type(self.classifier).__name__} cannot go on learning. Call fit with all the "
                "data, or use a classifier with partial_fit, such as EFB."
            )
        features, targets = _rows(recordings, labels)
        if not hasattr(self, "names_"):
            self._learn_inputs(features, targets)
        options = {} if classes is None else {"classes": np.asarray(classes)}
        self.classifier.partial_fit(self._scaled(features).values, targets, **options)

    def judge(self, features: Features) -> Judgement:
        scaled = self._scaled(features)
        labels = np.asarray(self.classifier.classes_).tolist()
        if hasattr(self.classifier, "predict_proba"):
            shares = np.asarray(self.classifier.predict_proba(scaled.values))
        else:
            shares = self.classifier.predict(scaled.values)[:, None] == self.classifier.classes_
        if shares.shape != (len(features), len(labels)) or not np.isfinite(shares).all():
            raise PluginError(
                f"The classifier {type(self.classifier).__name__} must return finite scores of "
                f"shape {(len(features), len(labels))}, but returned shape {shares.shape} or NaN."
            )
        scores = shares.mean(axis=0)
        best = int(scores.argmax())
        votes = int(np.count_nonzero(shares.argmax(axis=1) == best))
        agreed = 2 * votes > len(features)
        verdict = labels[best] if agreed else UNCERTAIN
        explain = getattr(self.classifier, "explain", None)
        return Judgement(
            verdict=verdict,
            faults=[verdict] if is_fault(verdict) else [],
            scores=dict(zip(labels, scores.tolist(), strict=True)),
            confidence=float(scores[best]),
            reasons=[f"{votes} of {len(features)} segments look most like {labels[best]}."],
            evidence=explain(
                scaled, self.screening.transform(features) if self.screening else features
            )
            if explain
            else (),
        )

    def _learn_inputs(self, features: Features, targets: np.ndarray) -> None:
        self.names_ = list(features.names)
        if self.screening:
            features = self.screening.fit(features, targets).transform(features)
        self.scaling_ = Scaling().fit(features.values)

    def _scaled(self, features: Features) -> Features:
        if features.names != self.names_:
            raise PluginError(
                "The extractors give other features than in training: "
                f"{sorted(set(features.names) ^ set(self.names_))[:5]} differ. Train again."
            )
        features = self.screening.transform(features) if self.screening else features
        return Features(self.scaling_.transform(features.values), features.names)


def _rows(recordings: Sequence[Features], labels: Sequence[Any]) -> tuple[Features, np.ndarray]:
    if reserved := {UNCERTAIN, BAD_DATA} & set(labels):
        raise DataError(f"{reserved.pop()!r} is a verdict of the monitor's own. Rename the label.")
    counts = [len(features) for features in recordings]
    return Features.stack(recordings), np.repeat(np.asarray(labels), counts)
