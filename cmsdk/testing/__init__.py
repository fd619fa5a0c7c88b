"""Conformance checks for plugin authors. Each is one line in a pytest test.

A check returns None if the plugin conforms, and raises `ConformanceError` with every rule that it
breaks otherwise.
"""

from cmsdk.testing.classifiers import check_classifier
from cmsdk.testing.extractors import check_extractor
from cmsdk.testing.rules import ConformanceError
from cmsdk.testing.sources import check_reader, check_sensor

__all__ = [
    "ConformanceError",
    "check_classifier",
    "check_extractor",
    "check_reader",
    "check_sensor",
]
