import attrs
import numpy as np
import pytest

import cmsdk


@attrs.frozen
class Level(cmsdk.FeatureExtractor):
    power: float = 2

    def extract(self, segments):
        magnitude = np.abs(segments.samples) ** self.power
        return {"level": magnitude.mean(axis=1) ** (1 / self.power)}


class LevelPlugin:
    @cmsdk.hookimpl
    def cmsdk_feature_extractors(self):
        return {"level": Level}


@pytest.fixture
def level():
    """An extractor class, registered as "level" for the test."""
    plugin = LevelPlugin()
    cmsdk.register(plugin)
    yield Level
    cmsdk.unregister(plugin)


@pytest.fixture
def noise():
    """Make a Signal of white noise."""
    generator = np.random.default_rng(0)

    def make(scale=1.0, *, fs=12_000, seconds=2.0, **facts):
        return cmsdk.Signal(generator.normal(scale=scale, size=round(fs * seconds)), fs, **facts)

    return make


@pytest.fixture
def trained(level, noise):
    """Make a monitor that calls noise of level 1 healthy, and of level 3 rough."""

    def make(classifier="efb", unit=None, **settings):
        settings = {"seconds": 0.1, "familiarity": False} | settings
        monitor = cmsdk.Monitor(extractors=[level()], classifier=classifier, **settings)
        return monitor.fit([noise(1, unit=unit), noise(3, unit=unit)], ["healthy", "rough"])

    return make
