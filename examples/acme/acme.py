import attrs
import numpy as np

import cmsdk


@attrs.frozen
class Rms(cmsdk.FeatureExtractor):
    def extract(self, segments: cmsdk.Segments) -> dict[str, np.ndarray]:
        return {"rms": np.sqrt(np.mean(segments.samples**2, axis=1))}


def level_monitor() -> dict[str, object]:
    return {"extractors": ["rms", "kurtosis"], "classifier": "efb", "seconds": 0.25}


@cmsdk.hookimpl
def cmsdk_feature_extractors() -> dict[str, type]:
    return {"rms": Rms}


@cmsdk.hookimpl
def cmsdk_presets() -> dict[str, object]:
    return {"acme": level_monitor}
