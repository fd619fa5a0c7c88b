"""The contract of a feature extractor."""

import warnings
from typing import Any

import attrs
import numpy as np

from cmsdk.errors import CmsdkError, PluginError
from cmsdk.evidence import Evidence
from cmsdk.features import Features, Segments
from cmsdk.monitor import Monitor
from cmsdk.pipeline.extraction import run_extractors
from cmsdk.plugin_types import FeatureExtractor
from cmsdk.testing import rules
from cmsdk.testing.rules import require, require_close, simulated

_FACTS = ("rpm", "bearing", "unit")


def check_extractor(extractor: FeatureExtractor) -> None:
    """Check an extractor, such as `Rms()`, on simulated signals."""
    extractor = extractor() if isinstance(extractor, type) else extractor
    rules.enforce(_RULES, extractor)


def _segments(fs: float = 12_000, seconds: float = 1) -> Segments:
    signals = [simulated(seed, strikes=seed, fs=fs, seconds=seconds) for seed in range(3)]
    facts = {fact: getattr(signals[0], fact) for fact in _FACTS}
    return Segments(np.array([signal.samples for signal in signals]), fs, **facts)


def _features(extractor: FeatureExtractor, segments: Segments) -> Features:
    return run_extractors([extractor], segments, evidence=False)[0]


def _is_repeatable(extractor: FeatureExtractor) -> None:
    """It gives one finite value a segment for each feature, and the same each time."""
    first, second = (_features(extractor, _segments()) for _ in range(2))
    require_close(second, first, "A second call gave other values.")


def _keeps_segments_apart(extractor: FeatureExtractor) -> None:
    """A segment's features do not depend on the other segments in the call."""
    segments = _segments()
    alone = [_features(extractor, attrs.evolve(segments, samples=row)) for row in segments.samples]
    together = _features(extractor, segments)
    require_close(Features.stack(alone), together, "One by one, the segments gave other values.")


def _keeps_its_names(extractor: FeatureExtractor) -> None:
    """Its feature names do not depend on the samples, their number or the speed."""
    usual = _features(extractor, _segments())
    others = _segments(seconds=1.337), attrs.evolve(_segments(), rpm=1500)
    for segments in others:
        require(_features(extractor, segments).names == usual.names, "The names changed.")


def _declares_its_needs(extractor: FeatureExtractor) -> None:
    """It works without any of rpm, bearing and unit that `needs` does not list."""
    require(set(extractor.needs) <= set(_FACTS), f"needs may hold only {_FACTS}.")
    lacking: dict[str, Any] = {fact: None for fact in _FACTS if fact not in extractor.needs}
    _features(extractor, attrs.evolve(_segments(), **lacking))


def _survives_odd_input(extractor: FeatureExtractor) -> None:
    """On constant, short or slowly sampled segments it stays finite or raises a CmsdkError."""
    usual = _segments()
    odd = [np.zeros((2, 12_000)), usual.samples[:, :50], usual.samples * 1e-9]
    cases = [*(attrs.evolve(usual, samples=samples) for samples in odd), _segments(fs=2000)]
    for segments in cases:
        with warnings.catch_warnings(action="ignore"):
            try:
                _features(extractor, segments)
            except PluginError:
                raise
            except CmsdkError:
                continue


def _examines_alike(extractor: FeatureExtractor) -> None:
    """`examine` gives the features of `extract`, and Evidence."""
    features, [examination] = run_extractors([extractor], _segments(), evidence=True)
    require_close(features, _features(extractor, _segments()), "The features differ.")
    for offer in examination.evidence:
        item = offer() if callable(offer) else offer
        require(isinstance(item, Evidence), f"{item!r} is not Evidence.")


def _survives_saving(extractor: FeatureExtractor) -> None:
    """A saved and loaded monitor gives the same features."""
    monitor = Monitor(extractors=[extractor], seconds=1)
    with rules.registered("extractor", type(extractor)):
        loaded = rules.saved_and_loaded(monitor)
    signal = simulated(0, strikes=1, seconds=2)
    require_close(loaded.features(signal), monitor.features(signal), "The features differ.")


_RULES = (
    _is_repeatable,
    _keeps_segments_apart,
    _keeps_its_names,
    _declares_its_needs,
    _survives_odd_input,
    _examines_alike,
    _survives_saving,
)
