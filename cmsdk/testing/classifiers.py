"""The contract of a classifier inside a Monitor."""

import contextlib
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from cmsdk.diagnosis import Diagnosis
from cmsdk.evidence import Evidence
from cmsdk.features import Segments
from cmsdk.monitor import Monitor
from cmsdk.plugin_types import FeatureExtractor
from cmsdk.testing import rules
from cmsdk.testing.rules import require, require_close, simulated

_STRIKES = {"healthy": 0.0, "outer_race": 2.0}


def check_classifier(classifier: Any, *, extractors: Sequence[FeatureExtractor] = ()) -> None:
    """Check a classifier, such as `EFB()`, in a Monitor on simulated signals.

    Fixed rules need the `extractors` whose features they read. For the rest of scikit-learn's
    contract, run its own `check_estimator`.
    """
    classifier = classifier() if isinstance(classifier, type) else classifier
    with contextlib.ExitStack() as stack:
        extractors = extractors or [_Levels()]
        for extractor in extractors:
            stack.enter_context(rules.registered("extractor", type(extractor)))
        stack.enter_context(rules.registered("classifier", type(classifier)))
        rules.enforce(_RULES, classifier, extractors)


@attrs.frozen
class _Levels(FeatureExtractor):
    def extract(self, segments: Segments) -> dict[str, np.ndarray]:
        samples = segments.samples
        return {
            "rms": samples.std(axis=1),
            "peak": np.abs(samples).max(axis=1),
            "constant": np.ones(len(samples)),
        }


def _ready(classifier: Any, extractors: Any) -> Monitor:
    monitor = Monitor(extractors=extractors, classifier=classifier, familiarity=False)
    if not monitor.needs_training:
        return monitor
    monitor.seconds = 0.2
    return monitor.fit([simulated(0, strikes=size) for size in _STRIKES.values()], [*_STRIKES])


def _diagnoses(monitor: Monitor) -> list[Diagnosis]:
    return [monitor.diagnose(simulated(1, strikes=size)) for size in (*_STRIKES.values(), 0.9)]


def _scores(monitor: Monitor) -> list[list[float]]:
    return [list(diagnosis.scores.values()) for diagnosis in _diagnoses(monitor)]


def _tells_a_plain_fault(classifier: Any, extractors: Any) -> None:
    """It tells a plain outer-race fault from a healthy bearing."""
    diagnoses = _diagnoses(_ready(classifier, extractors))
    verdicts = [diagnosis.verdict for diagnosis in diagnoses[:2]]
    require(verdicts == list(_STRIKES), f"Expected {list(_STRIKES)}, but got {verdicts}.")
    for diagnosis in diagnoses:
        require(0 <= diagnosis.confidence <= 1 + 1e-9, "The confidence must lie from 0 to 1.")
        require(all(isinstance(e, Evidence) for e in diagnosis.evidence), "Offer only Evidence.")


def _predicts_purely(classifier: Any, extractors: Any) -> None:
    """Predicting does not change it."""
    monitor = _ready(classifier, extractors)
    require_close(_scores(monitor), _scores(monitor), "A second round gave other scores.")


def _is_seeded(classifier: Any, extractors: Any) -> None:
    """Training twice on the same data gives the same scores."""
    first, second = (_scores(_ready(classifier, extractors)) for _ in range(2))
    require_close(second, first, "The scores differ. Give it a fixed seed by default.")


def _survives_saving(classifier: Any, extractors: Any) -> None:
    """A saved and loaded monitor gives the same scores, and goes on learning alike."""
    monitor = _ready(classifier, extractors)
    loaded = rules.saved_and_loaded(monitor)
    require_close(_scores(loaded), _scores(monitor), "The scores differ after loading.")
    if hasattr(classifier, "partial_fit"):
        for one in (monitor, loaded):
            one.partial_fit([simulated(2, strikes=1.5)], ["outer_race"])
        require_close(_scores(loaded), _scores(monitor), "The scores differ after partial_fit.")


_RULES = (_tells_a_plain_fault, _predicts_purely, _is_seeded, _survives_saving)
