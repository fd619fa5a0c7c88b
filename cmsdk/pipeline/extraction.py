"""Running feature extractors, and holding them to their contract."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cmsdk.errors import CmsdkError, PluginError
from cmsdk.features import Features, Segments
from cmsdk.plugin_types import Examination, FeatureExtractor


def run_extractors(
    extractors: Sequence[FeatureExtractor], segments: Segments, *, evidence: bool
) -> tuple[Features, list[Examination]]:
    """All features side by side. A name that is already taken gets a number added."""
    names: dict[str, None] = {}
    blocks, examinations = [], []
    for extractor in extractors:
        culprit = f"The extractor {type(extractor).__name__}"
        try:
            found = (
                extractor.examine(segments)
                if evidence
                else Examination(extractor.extract(segments))
            )
        except CmsdkError:
            raise
        except Exception as error:
            raise PluginError(f"{culprit} failed: {type(error).__name__}: {error}") from error
        blocks.append(_checked(found.features, len(segments), culprit))
        examinations.append(found)
        for name in found.features:
            unique, number = name, 1
            while unique in names:
                number += 1
                unique = f"{name}_{number}"
            names[unique] = None
    return Features(np.ascontiguousarray(np.concatenate(blocks).T), list(names)), examinations


def _checked(features: Any, count: int, culprit: str) -> np.ndarray:
    """The values as features x segments."""
    if not (
        isinstance(features, Mapping) and features and set(map(type, features)) <= {str, np.str_}
    ):
        raise PluginError(
            f"{culprit} must return a dict of feature names to arrays, not {features!r:.80}."
        )
    try:
        block = np.array(list(features.values()))
    except ValueError:
        block = np.empty(0)
    if block.shape != (len(features), count):
        name = next(name for name, values in features.items() if np.shape(values) != (count,))
        raise PluginError(
            f"{culprit} returned shape {np.shape(features[name])} for {name!r}. It must return "
            f"one value a segment: shape ({count},)."
        )
    if block.dtype.kind not in "biuf":
        raise PluginError(f"{culprit} must return real numbers, not {block.dtype.name}.")
    finite = np.isfinite(block).all(axis=1)
    if not finite.all():
        name = list(features)[int(finite.argmin())]
        raise PluginError(f"{culprit} returned NaN or infinity for {name!r}; it must be finite.")
    return block.astype(np.float64, copy=False)
