"""From the named arrays, settings and structs of a MATLAB or NumPy file to channels."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cmsdk import Channel, ReadError
from cmsdk_plugins.readers.columns import Column, named_channels
from cmsdk_plugins.readers.facts import role, split_unit, stated_facts
from cmsdk_plugins.readers.groups import SHORTEST_RECORDING, Group, vibration_in
from cmsdk_plugins.readers.stamps import stamp_column
from cmsdk_plugins.readers.storage import Windows

MAX_DEPTH = 16
MOST_MATRIX_COLUMNS = 64  # With more, the rows are as likely to be segments as samples.
_NAMES = re.compile(r"(ch|chan|channel|column|signal)?_?names|channels|columns", re.IGNORECASE)


@attrs.frozen
class StoredArray:
    """An array that stays in its file. `fetch` takes an index, as an array's brackets do."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Callable[[Any], np.ndarray]

    def line(self, index: Callable[[slice], Any], length: int) -> Windows:
        """The series that `index(samples)` picks."""
        return Windows(self.path, length, lambda first, stop: self.fetch(index(slice(first, stop))))


@attrs.frozen
class Unreadable:
    """A variable that cannot be opened. `reason` follows its name in a sentence."""

    reason: str


def to_channels(variables: Mapping[str, Any]) -> dict[str, Channel]:
    """Every series, named as in `pump.drive_end` or `data[2]`, with the settings nearest to it."""
    refused: list[str] = []
    root = _group(variables, "", refused)
    columns = vibration_in(root, refused, {}, {})
    if not columns and len(root.columns) == 1 and root.columns[0].kind == "annotation":
        columns = [root.columns[0].under(root.stated)]  # Alone, "temp" is only a careless name.
    if any(len(column.values) >= SHORTEST_RECORDING for column in columns):
        columns = [one for one in columns if len(one.values) >= SHORTEST_RECORDING]
    elif refused:
        raise ReadError(f"It holds no series of samples. {' '.join(refused)}")
    return named_channels(columns, {"notes": [f"Not read: {reason}" for reason in refused]})


def _group(variables: Mapping[str, Any], prefix: str, refused: list[str]) -> Group:
    if prefix.count(".") > MAX_DEPTH:
        raise ReadError(f"Its structs are nested more than {MAX_DEPTH} deep.")
    arrays, children = {}, []
    for name, value in variables.items():
        if isinstance(value, Unreadable):
            refused.append(f"{prefix}{name or 'The array'} {value.reason}")
        elif isinstance(value, Mapping):
            children.append(_group(value, f"{prefix}{name}.", refused))
        else:
            arrays[name] = value if isinstance(value, StoredArray) else np.asarray(value)
    settings = _settings(arrays)
    columns = []
    for name, array in arrays.items():
        series = _labelled(_columns(name, array, refused), arrays)
        own = series and stated_facts(_settings_of(name, settings))
        columns += [column.under(own) for column in series] if own else series
    return Group(prefix, stated_facts(settings.items()), columns, children)


def _settings_of(series: str, settings: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Those such as `fs_tach` or `tach_fs`."""
    bare = {key: key.removeprefix(f"{series}_").removesuffix(f"_{series}") for key in settings}
    return [(short, settings[key]) for key, short in bare.items() if short != key]


def _labelled(columns: list[Column], arrays: Mapping[str, Any]) -> list[Column]:
    """A matrix's columns, with the names and units of lists that have a text for each."""
    for key, texts in arrays.items():
        if texts.dtype.kind == "U" and texts.shape == (len(columns),):
            pairs = zip(columns, map(str.strip, texts.tolist()), strict=True)
            if role(key) == "unit":
                columns = [attrs.evolve(column, unit=text or None) for column, text in pairs]
            elif _NAMES.fullmatch(key):
                columns = [attrs.evolve(column, name=text) for column, text in pairs]
    return columns


def _settings(arrays: Mapping[str, Any]) -> dict[str, Any]:
    single = {
        name: array.item()
        for name, array in arrays.items()
        if isinstance(array, np.ndarray) and array.size == 1
    }
    return {
        name: value.decode(errors="replace") if isinstance(value, bytes) else value
        for name, value in single.items()
    }


def _columns(name: str, array: Any, refused: list[str]) -> list[Column]:
    """The series in one array. Time runs along a matrix's longer side."""
    if array.shape == ():
        return []
    axes = sorted(
        (axis for axis, size in enumerate(array.shape) if size != 1), key=lambda a: -array.shape[a]
    )
    shown = name or "The array"
    if not axes or 0 in array.shape:
        return []
    if array.dtype.kind in "mM" and len(array.shape) == 1 and isinstance(array, np.ndarray):
        return [stamp_column(name, array)]
    if array.dtype.kind == "c":
        refused.append(f"{shown} is complex, like a spectrum; save the time record.")
    if array.dtype.kind not in "fiu":
        return []
    length, count = array.shape[axes[0]], array.shape[axes[1]] if len(axes) > 1 else 1
    if len(axes) > 2 or count > MOST_MATRIX_COLUMNS:
        refused.append(f"{shown} has shape {array.shape}; save each channel as one column.")
        return []

    def line(position: int) -> Any:
        def index(samples: slice) -> tuple[Any, ...]:
            chosen = dict(zip(axes, (samples, position), strict=False))
            return tuple(chosen.get(axis, 0) for axis in range(len(array.shape)))

        stored = isinstance(array, StoredArray)
        return array.line(index, length) if stored else array[index(slice(None))]

    if count == 1:
        return [Column(name, line(0), split_unit(name)[1])]
    return [Column(name and f"{name}[{position}]", line(position)) for position in range(count)]
