"""From a monitor's parts to JSON. Every JSON object has a "type" that says what it stands for."""

import inspect
import io
from typing import Any

import attrs
import numpy as np

from cmsdk.bearing import Bearing
from cmsdk.errors import ModelFileError
from cmsdk.plugin_types import FeatureExtractor
from cmsdk.registry import registration_of
from cmsdk.storage import estimators
from cmsdk.storage.steps import STEPS


class Encoder:
    """Collects in `members` the arrays and estimators that the JSON refers to."""

    def __init__(self) -> None:
        self.members: dict[str, bytes] = {}
        self._seen: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return self.encode(value.item())
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.encode(item) for item in value]
            case tuple():
                return {"type": "tuple", "items": self.encode(list(value))}
            case dict():
                return {"type": "dict", "items": self.encode([list(p) for p in value.items()])}
            case np.ndarray() if value.dtype == object:
                return {"type": "objects", "items": self.encode(value.tolist())}
            case np.ndarray():
                buffer = io.BytesIO()
                np.save(buffer, value, allow_pickle=False)
                return {"type": "array", "member": self._add(buffer.getvalue(), "npy")}
            case Bearing():
                return {"type": "bearing", "fields": attrs.asdict(value)}
        if id(value) in self._seen:
            return {"type": "same", "id": self._seen[id(value)]}
        number = self._seen[id(value)] = len(self._seen)
        return self._encode_object(value) | {"id": number}

    def _encode_object(self, value: Any) -> dict[str, Any]:
        cls = type(value)
        reference = f"{cls.__module__}:{cls.__qualname__}"
        step = next((name for name, target in STEPS.items() if target == reference), None)
        if step:
            return {"type": "step", "name": step} | self._describe(value)
        entry = registration_of(cls, "extractor", "classifier")
        # A plain scikit-learn estimator keeps private attributes too, which only skops saves.
        if entry and (hasattr(cls, "state_version") or not hasattr(cls, "get_params")):
            plugin = {"type": entry.kind, "name": entry.name, "from": entry.origin}
            return plugin | self._describe(value)
        if hasattr(value, "get_params") and not isinstance(value, type | FeatureExtractor):
            return {"type": "estimator", "member": self._add(estimators.dump(value), "skops")}
        raise ModelFileError(
            f"{cls.__qualname__} cannot be saved. A saved monitor holds JSON values, arrays and "
            "plugins by name: register an extractor or classifier with cmsdk.register or an "
            "entry point."
        )

    def _describe(self, value: Any) -> dict[str, Any]:
        names = inspect.signature(type(value)).parameters
        if lacking := [name for name in names if not hasattr(value, name)]:
            raise ModelFileError(
                f"{type(value).__name__} cannot be saved: it must keep each parameter as an "
                f"attribute of the same name, and lacks {', '.join(lacking)}."
            )
        slots = [name for cls in type(value).__mro__ for name in vars(cls).get("__slots__", ())]
        learned = {
            name: getattr(value, name)
            for name in [*getattr(value, "__dict__", ()), *slots]
            if name.endswith("_") and not name.startswith("__") and hasattr(value, name)
        }
        return {
            "parameters": self.encode({name: getattr(value, name) for name in names}),
            "state_version": getattr(value, "state_version", 1),
            "state": self.encode(learned),
        }

    def _add(self, data: bytes, suffix: str) -> str:
        name = f"{len(self.members)}.{suffix}"
        self.members[name] = data
        return name
