"""From a plant file to its monitors, sensors and sinks, without starting any of them."""

from __future__ import annotations

import hashlib
import inspect
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs
import pydantic

from cmsdk.catalogue import relative_to
from cmsdk.checks import keywords_for
from cmsdk.errors import NotFittedError, SettingError
from cmsdk.monitor import Monitor
from cmsdk.plant.config import Config, PluginTable, PointTable, load_config, refusal
from cmsdk.plant.secrets import Secrets
from cmsdk.plugin_types import Sensor
from cmsdk.registry import find_plugin
from cmsdk.sink import Sink

# Keywords with one of these annotations are checked here; a plugin checks its others itself.
_PLAIN_TYPES = {"str": str, "int": int, "float": float, "bool": bool}


@attrs.define(eq=False)
class Station:
    """A point with its monitor, and the monitor that it has learned from inspections, if any."""

    table: PointTable
    monitor: Monitor
    learned: Monitor | None = None

    @property
    def name(self) -> str:
        return self.table.name


@attrs.frozen(eq=False)
class Feed:
    """A sensor, and the points that share its captures."""

    sensor: Sensor
    stations: list[Station] = attrs.field(factory=list)


@attrs.frozen(eq=False)
class Plant:
    """Everything that a plant file describes. Its paths are absolute."""

    config: Config
    folder: Path
    secrets: Secrets = attrs.field(factory=Secrets)
    feeds: dict[str, Feed] = attrs.field(factory=dict)
    sinks: dict[str, Sink] = attrs.field(factory=dict)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Plant:
        """Build it all, or list every mistake with its key."""
        path = Path(path)
        plant = cls(load_config(path), path.absolute().parent)
        mistakes: list[str] = []
        for number, point in enumerate(plant.config.point):
            feed = None
            with plant._noting(mistakes, f"point[{number}].sensor ({point.name})"):
                feed = plant._feed(point)
            with plant._noting(mistakes, f"point[{number}] ({point.name})"):
                station = Station(point, plant._monitor(point))
                if feed:
                    feed.stations.append(station)
        for number, sink in enumerate(plant.config.sink):
            with plant._noting(mistakes, f"sink[{number}]"):
                plant.sinks[_identity(sink)] = plant._build("sink", sink)
        if mistakes:
            raise refusal(path, mistakes)
        return plant

    @property
    def stations(self) -> list[Station]:
        return [station for feed in self.feeds.values() for station in feed.stations]

    @property
    def history_path(self) -> Path:
        return self.locate(self.config.history)

    def locate(self, path: str | Path) -> Path:
        """A path as the plant file means it."""
        return self.folder / Path(path).expanduser()

    @contextmanager
    def _noting(self, mistakes: list[str], key: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Plugins refuse their keywords with errors of any type.
            mistakes.append(self.secrets.hide(f"{key}: {error}"))

    def _feed(self, point: PointTable) -> Feed:
        key = f"{_identity(point.sensor)} {point.interval}"
        if key not in self.feeds:
            self.feeds[key] = Feed(self._build("sensor", point.sensor))
        return self.feeds[key]

    def _monitor(self, point: PointTable) -> Monitor:
        keywords = dict(point.model_extra or {})
        if isinstance(keywords.get("bearing"), str):
            keywords["bearing"] = relative_to(self.folder, keywords["bearing"])
        if isinstance(keywords.get("channel"), list) and "groups" not in keywords:
            keywords |= {"groups": {point.name: keywords["channel"]}}
        try:
            monitor = self._make_monitor(point, keywords)
        except Exception as error:
            raise SettingError(f"{self._culprit(point, keywords, error)}{error}") from error
        if monitor.needs_training and monitor.model_ is None:
            raise NotFittedError(
                "preset: it needs training. Run `cmsdk train`, and name the result with `model`."
            )
        if len(monitor.groups) > 1:
            raise SettingError("groups: a point is one bearing. Give each group its own [[point]].")
        for members in monitor.groups.values():
            monitor.channel = members  # The capture's other channels are not this point's.
        return monitor

    def _make_monitor(self, point: PointTable, keywords: dict[str, Any]) -> Monitor:
        if point.model:
            return Monitor.load(self.locate(point.model), learning=False, **keywords)
        return Monitor.preset(point.preset or "physics", **keywords)

    def _culprit(self, point: PointTable, keywords: dict[str, Any], error: Exception) -> str:
        """The key that causes the error on its own, ready to stand before its message."""
        trials: dict[str, dict[str, Any]] = {"model" if point.model else "preset": {}}
        for key, alone in (trials | {key: {key: one} for key, one in keywords.items()}).items():
            try:
                self._make_monitor(point, alone)
            except Exception as same:
                if str(same) == str(error):
                    return f"{key}: "
        return ""

    def _build(self, kind: str, table: PluginTable) -> Any:
        try:
            plugin = find_plugin(kind, table.kind)
        except Exception as error:
            raise SettingError(f"kind: {error}") from error
        keywords = self.secrets.fill(table.model_extra)
        keywords_for(plugin, keywords, f"The {kind} {table.kind!r}")
        signature = inspect.signature(plugin)
        for key in keywords.keys() & signature.parameters.keys():
            # In the signature, an attrs converter hides the field's own annotation.
            annotation = inspect.get_annotations(plugin).get(
                key, signature.parameters[key].annotation
            )
            keywords[key] = self._convert(key, keywords[key], annotation)
        return plugin(**keywords)

    def _convert(self, key: str, value: Any, annotation: Any) -> Any:
        written = annotation.__name__ if type(annotation) is type else str(annotation)
        try:
            if re.search(r"\bPath(Like)?\b", written) and not isinstance(value, list):
                return self.locate(pydantic.TypeAdapter(Path).validate_python(value))
            if plain := _PLAIN_TYPES.get(written.removesuffix(" | None")):
                # Text may stand for a number, since the environment gives only text. True may not.
                strict = isinstance(value, bool)
                return pydantic.TypeAdapter(plain).validate_python(value, strict=strict)
        except pydantic.ValidationError as error:
            raise SettingError(f"{key}: {error.errors()[0]['msg']}.") from None
        return value


def _identity(table: PluginTable) -> str:
    """Names a table by what it says, before any secret is filled in."""
    text = json.dumps(table.model_dump(), sort_keys=True, default=str)
    return f"{table.kind}-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
