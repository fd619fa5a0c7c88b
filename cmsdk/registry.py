"""Finding plugins by name: from the `cmsdk` entry points, and from `register`."""

from __future__ import annotations

import functools
import pkgutil
import threading
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Any

import pluggy

import cmsdk
from cmsdk import hookspecs
from cmsdk.errors import PluginError

DISTRIBUTION = "condition-monitoring-sdk"
IN_PROCESS = "this process"

HOOKS = {
    "sensor": "cmsdk_sensors",
    "extractor": "cmsdk_feature_extractors",
    "classifier": "cmsdk_classifiers",
    "predictor": "cmsdk_predictors",
    "reader": "cmsdk_readers",
    "sink": "cmsdk_sinks",
    "preset": "cmsdk_presets",
    "command": "cmsdk_commands",
}
_BASES = {"sensor": "Sensor", "extractor": "FeatureExtractor", "reader": "Reader", "sink": "Sink"}


@dataclass(frozen=True)
class Plugin:
    """A registered name. One with an `error` is listed but never used.

    An entry point that failed as a whole has the kind "entry point".
    """

    kind: str
    name: str
    target: Any
    origin: str
    version: str = ""
    error: str | None = None

    def load(self) -> Any:
        """The registered class or function, imported if it was given as a reference."""
        try:
            loaded = _resolve(self.target) if isinstance(self.target, str) else self.target
        except (Exception, SystemExit) as error:
            raise PluginError(f"{self} fails to load: {_describe(error)}") from error
        if not callable(loaded):
            raise PluginError(f"{self} is {loaded!r}. Register the class or function itself.")
        base = _BASES.get(self.kind)
        if base and not (isinstance(loaded, type) and issubclass(loaded, getattr(cmsdk, base))):
            raise PluginError(f"{self} must be a subclass of cmsdk.{base}, but is {loaded!r}.")
        return loaded

    def __str__(self) -> str:
        return f"The {self.kind} '{self.name}' from {self.origin}"


_resolve = functools.cache(pkgutil.resolve_name)
_lock = threading.RLock()
_in_process: list[tuple[object, list[Plugin]]] = []


def everything() -> list[Plugin]:
    """Every registration, the failed ones too."""
    with _lock:
        return [*_installed(), *(entry for _, entries in _in_process for entry in entries)]


def plugins(kind: str) -> list[Plugin]:
    """The usable plugins of one kind, built-ins first."""
    return [entry for entry in everything() if entry.kind == kind and not entry.error]


def find_plugin(kind: str, name: str) -> Any:
    """The class or function registered under `name`.

    Args:
        kind: "sensor", "extractor", "classifier", "predictor", "reader", "sink", "preset" or
            "command".
        name: As `cmsdk plugins` lists it.
    """
    for entry in plugins(kind):
        if entry.name == name:
            return entry.load()
    known = ", ".join(sorted(entry.name for entry in plugins(kind))) or "none"
    broken = "".join(f" {entry} failed: {entry.error}" for entry in everything() if entry.error)
    raise PluginError(
        f"No {kind} is named {name!r}. Choose one of {known}, or install or register the plugin "
        f"that provides it.{broken}"
    )


def registration_of(cls: type, *kinds: str) -> Plugin | None:
    """The entry under which a class is registered, importing only the likely ones."""
    for entry in (entry for kind in kinds for entry in plugins(kind)):
        likely = isinstance(entry.target, str) and entry.target.endswith(f":{cls.__qualname__}")
        try:
            if entry.target is cls or (likely and entry.load() is cls):
                return entry
        except PluginError:
            continue
    return None


def register(plugin: object) -> None:
    """Add a plugin to this process: a module or an object with `hookimpl` functions.

    Registering one of the same name again, as a notebook cell does, replaces it.
    """
    entries = _entries_of(plugin, IN_PROCESS)
    with _lock:
        kept = [held for held in _in_process if _identity(held[0]) != _identity(plugin)]
        others = [*_installed(), *(entry for _, held in kept for entry in held)]
        for entry in _mark_duplicates(entries, others):
            if entry.error:
                raise PluginError(f"{entry} cannot be registered: {entry.error}")
        _in_process[:] = [*kept, (plugin, entries)]


def unregister(plugin: object) -> None:
    """Remove a plugin that `register` added."""
    with _lock:
        _in_process[:] = [held for held in _in_process if held[0] is not plugin]


def _identity(plugin: object) -> object:
    owner = type(plugin)
    if owner.__module__ in {"builtins", "types"}:  # A module or a namespace.
        return getattr(plugin, "__name__", id(plugin))
    return owner.__module__, owner.__qualname__


@functools.cache
def _installed() -> list[Plugin]:
    points = list(metadata.entry_points(group="cmsdk"))
    about = {dist: dist.metadata for dist in {point.dist for point in points} if dist}
    sources = [(about[p.dist]["Name"], about[p.dist]["Version"], p) for p in points if p.dist]
    found: list[Plugin] = []
    for origin, version, point in sorted(sources, key=lambda s: (s[0] != DISTRIBUTION, s[0])):
        try:
            found += _mark_duplicates(_entries_of(point.load(), origin, version), found)
        except (Exception, SystemExit) as error:
            found.append(
                Plugin("entry point", point.name, point.value, origin, version, _describe(error))
            )
    return found


def _entries_of(plugin: object, origin: str, version: str = "") -> list[Plugin]:
    if isinstance(plugin, type):
        raise PluginError(
            f"{plugin.__name__} is a class. Name the module, or pass the object, that has the "
            "functions marked with @cmsdk.hookimpl."
        )
    # A manager for each plugin, so that one's mistake cannot reach another.
    manager = pluggy.PluginManager("cmsdk")
    manager.add_hookspecs(hookspecs)
    hooks = ", ".join(HOOKS.values())
    try:
        manager.register(plugin)
        manager.check_pending()
    except pluggy.PluginValidationError as error:
        cause = " ".join(str(error).split())
        raise PluginError(f"{cause}. The hooks take no arguments and are: {hooks}.") from error
    if not manager.get_hookcallers(plugin):
        raise PluginError(f"{plugin!r} marks none of these with @cmsdk.hookimpl: {hooks}.")
    entries = []
    for kind, hook in HOOKS.items():
        for offered in getattr(manager.hook, hook)():
            if not hasattr(offered, "items"):
                raise PluginError(f"{hook} must return a dict of names, not {offered!r}.")
            entries += [Plugin(kind, str(n), t, origin, version) for n, t in offered.items()]
    return entries


def _mark_duplicates(entries: list[Plugin], earlier: list[Plugin]) -> list[Plugin]:
    owners = {(entry.kind, entry.name): entry.origin for entry in earlier if not entry.error}
    return [
        replace(entry, error=f"the name is already taken by {owner}.")
        if (owner := owners.get((entry.kind, entry.name)))
        else entry
        for entry in entries
    ]


def _describe(error: BaseException) -> str:
    return str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
