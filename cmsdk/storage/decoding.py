"""From JSON back to a monitor's parts. Only registered plugins and the core's steps are made."""

import contextlib
import io
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np

from cmsdk.bearing import Bearing
from cmsdk.errors import ModelFileError, PluginError
from cmsdk.registry import find_plugin
from cmsdk.storage import estimators
from cmsdk.storage.steps import STEPS


class Decoder:
    def __init__(self, read_member: Callable[[str], bytes], *, learning: bool) -> None:
        self._read_member, self._learning = read_member, learning
        self._made: dict[int, Any] = {}
        self._taken: set[str] = set()

    def _take(self, member: str) -> bytes:
        if member in self._taken:  # Else a small file could fill the memory with copies.
            raise ValueError(f"{member} is used twice")
        self._taken.add(member)
        return self._read_member(member)

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        match value["type"]:
            case "tuple":
                return tuple(self.decode(value["items"]))
            case "dict":
                return dict(self.decode(value["items"]))
            case "objects":
                return np.array(self.decode(value["items"]), dtype=object)
            case "array":
                return np.load(io.BytesIO(self._take(value["member"])), allow_pickle=False)
            case "bearing":
                return Bearing(**value["fields"])
            case "same":
                return self._made[value["id"]]
            case "estimator":
                made = estimators.load(self._take(value["member"]))
            case "step":
                made = self._make(pkgutil.resolve_name(STEPS[value["name"]]), value)
            case "classifier" if not self._learning and (predictor := _predictor(value)):
                made = self._make(predictor, value)
            case "extractor" | "classifier":
                made = self._make(_plugin(value), value)
            case unknown:
                raise ValueError(f"unknown type {unknown!r}")
        self._made[value["id"]] = made
        return made

    def _make(self, cls: Any, saved: dict[str, Any]) -> Any:
        made = cls(**self.decode(saved["parameters"]))
        state = self.decode(saved["state"])
        version, current = saved["state_version"], getattr(cls, "state_version", 1)
        mismatch = (
            f"The saved {saved['name']!r} has state version {version}, and the installed one "
            f"reads {current}. Install a version that reads it, or train again."
        )
        if version > current:
            raise ModelFileError(mismatch)
        if version < current:
            try:
                state = cls.upgrade_state(state, version)
            except NotImplementedError:
                raise ModelFileError(mismatch) from None
        for name, value in state.items():
            if not name.endswith("_") or name.startswith("__"):
                raise ValueError(f"{name!r} is not a learned attribute")
            object.__setattr__(made, name, value)
        return made


def _predictor(saved: dict[str, Any]) -> Any:
    """The classifier's stand-in, if it has one that loads and takes the saved state as it is."""
    with contextlib.suppress(PluginError):
        found = find_plugin("predictor", saved["name"])
        if getattr(found, "state_version", 1) == saved["state_version"]:
            return found
    return None


def _plugin(saved: dict[str, Any]) -> Any:
    try:
        return find_plugin(saved["type"], saved["name"])
    except PluginError as error:
        raise PluginError(f"{error} It came from {saved['from']} when it was saved.") from error
