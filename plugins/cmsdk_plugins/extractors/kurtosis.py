"""Kurtosis: how spiky a segment is."""

import attrs
import numpy as np

from cmsdk import FeatureExtractor, Segments
from cmsdk.dsp import kernel
from cmsdk_plugins.extractors.rows import map_batches, moments


@attrs.frozen
class Kurtosis(FeatureExtractor):
    """The fourth moment over the squared variance: 3 for Gaussian noise, more with impacts.

    It is free of scale and offset. A constant segment gives 0.
    """

    def extract(self, segments: Segments) -> dict[str, np.ndarray]:
        batches = map_batches(_kurtosis, segments, samples_per_thread=1_000_000)
        return {"kurtosis": np.concatenate(batches)}


@kernel
def _kurtosis(rows: np.ndarray) -> np.ndarray:
    values = np.empty(len(rows))
    for r in range(len(rows)):
        values[r] = moments(rows[r])[3]
    return values
