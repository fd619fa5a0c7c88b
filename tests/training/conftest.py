import attrs
import numpy as np
import pytest

import cmsdk
from cmsdk_plugins import EFB


@attrs.frozen
class Level(cmsdk.FeatureExtractor):
    """A user's own extractor with one feature."""

    def extract(self, segments):
        return {"level": segments.samples.std(axis=1)}


@pytest.fixture
def noise():
    """Makes one second of noise at a level, different on each call."""
    random = np.random.default_rng(0)
    return lambda level, **known: cmsdk.Signal(level * random.normal(size=4000), 4000, **known)


@pytest.fixture
def by_level():
    """Makes a monitor that tells signals apart by their level."""

    def make(**settings):
        usual = {"extractors": [Level()], "classifier": EFB(), "seconds": 0.1}
        return cmsdk.Monitor(**usual | settings)

    return make


@pytest.fixture(scope="session")
def rows(data):
    """The rows of the real recordings' manifest, by file name."""
    return {row.path.stem: row for row in cmsdk.read_manifest(data / "recordings.csv")}
