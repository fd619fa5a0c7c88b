"""From the named arrays, settings and structs of a MATLAB or NumPy file to channels."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cmsdk import Channel, ReadError
from cmsdk_plugins.readers.columns import Column, SpectrumError, merged, named_channels, separate
from cmsdk_plugins.readers.facts import stated_facts
from cmsdk_plugins.readers.stamps import stamp_column
from cmsdk_plugins.readers.storage import Windows

_SHORTEST_BESIDE_LONGER = 32  # A shorter array beside a recording is a list of settings.
MAX_DEPTH = 16
MOST_MATRIX_COLUMNS = 64  # With more, the rows are as likely to be segments as samples.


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
    columns = _walk(variables, "", {}, {}, refused)
    if any(len(column.values) >= _SHORTEST_BESIDE_LONGER for column in columns):
        columns = [one for one in columns if len(one.values) >= _SHORTEST_BESIDE_LONGER]
    elif refused:
        raise ReadError(f"It holds no series of samples. {' '.join(refused)}")
    return named_channels(columns, {"notes": [f"Not read: {reason}" for reason in refused]})


def _walk(
    variables: Mapping[str, Any],
    prefix: str,
    inherited: Mapping[str, Any],
    by_length: Mapping[int, Mapping[str, Any]],
    refused: list[str],
) -> list[Column]:
    """The vibration in a struct. A time vector serves series of its length, here and below."""
    if prefix.count(".") > MAX_DEPTH:
        raise ReadError(f"Its structs are nested more than {MAX_DEPTH} deep.")
    structs = {name: value for name, value in variables.items() if isinstance(value, Mapping)}
    closed = {name: value for name, value in variables.items() if isinstance(value, Unreadable)}
    refused += [f"{prefix}{name} {value.reason}" for name, value in closed.items()]
    arrays = {
        name: value if isinstance(value, StoredArray) else np.asarray(value)
        for name, value in variables.items()
        if name not in structs and name not in closed
    }
    own = stated_facts(_settings(arrays))
    tables = defaultdict(list)
    order: list[Column] = []
    for name, array in arrays.items():
        for column in _columns(name, array, refused):
            tables[len(column.values)].append(column)
            order.append(column)
    by_length = {length: merged(facts, own) for length, facts in by_length.items()}
    stated, kept = merged(inherited, own), []
    for length, table in tables.items():
        try:
            vibration, by_length[length] = separate(table, by_length.get(length, stated))
            kept += vibration
        except SpectrumError as error:
            refused.append(str(error))
    found = [
        attrs.evolve(one, name=prefix + one.name, facts=by_length[len(one.values)])
        for one in order
        if one in kept
    ]
    for name, struct in structs.items():
        found += _walk(struct, f"{prefix}{name}.", stated, by_length, refused)
    return found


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
    axes = sorted(
        (axis for axis, size in enumerate(array.shape) if size != 1), key=lambda a: -array.shape[a]
    )
    shown = name or "The array"
    if not axes or 0 in array.shape:
        return []
    if array.dtype.kind == "M" and len(array.shape) == 1 and isinstance(array, np.ndarray):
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
        return [attrs.evolve(Column.headed(name, line(0)), name=name)]
    return [Column(name and f"{name}[{position}]", line(position)) for position in range(count)]
