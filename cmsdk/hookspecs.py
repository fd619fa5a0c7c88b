"""The hooks through which a plugin registers things by name.

Each runs once, when cmsdk first looks for any plugin, and returns a mapping from names to objects.
An object may be given as "package.module:Name", which is imported only when it is used.
"""

from collections.abc import Mapping
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("cmsdk")
hookimpl = pluggy.HookimplMarker("cmsdk")


@hookspec
def cmsdk_sensors() -> Mapping[str, Any]:
    """Return `Sensor` classes. The name is the `kind` in a plant file and in `cmsdk acquire`."""
    raise NotImplementedError


@hookspec
def cmsdk_feature_extractors() -> Mapping[str, Any]:
    """Return `FeatureExtractor` classes. A saved monitor refers to each by its name."""
    raise NotImplementedError


@hookspec
def cmsdk_classifiers() -> Mapping[str, Any]:
    """Return classifier classes. A saved monitor refers to each by its name."""
    raise NotImplementedError


@hookspec
def cmsdk_predictors() -> Mapping[str, Any]:
    """Return stand-ins for the classifiers of the same names, which are quicker to import.

    Each takes its classifier's saved parameters and state, and need only predict and explain.
    One that fails to load, or has another `state_version` than the file, is passed over.
    `Monitor.load(learning=False)` prefers them, and so `cmsdk diagnose --model` does.
    """
    raise NotImplementedError


@hookspec
def cmsdk_readers() -> Mapping[str, Any]:
    """Return `Reader` classes, which `cmsdk.read` and every command then open files with."""
    raise NotImplementedError


@hookspec
def cmsdk_sinks() -> Mapping[str, Any]:
    """Return `Sink` classes, which deliver alarms. The name is the `kind` in a plant file."""
    raise NotImplementedError


@hookspec
def cmsdk_presets() -> Mapping[str, Any]:
    """Return functions for `Monitor.preset`.

    Each takes its own options as keywords and returns a mapping of `Monitor`'s keywords.
    """
    raise NotImplementedError


@hookspec
def cmsdk_commands() -> Mapping[str, Any]:
    """Return click commands, which become `cmsdk NAME`."""
    raise NotImplementedError
