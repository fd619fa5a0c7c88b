"""Knowing a CWRU file by its variables, whatever it is called and however it was saved."""

import functools
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cmsdk import Channel, FileContents
from cmsdk_plugins.cwru.records import Record, records
from cmsdk_plugins.readers.facts import stated_facts
from cmsdk_plugins.readers.storage import handed_over

_SERIES = re.compile(r"(X\d{3})_(DE|FE|BA)_time")
_BEARINGS = {"DE": "6205", "FE": "6203", "BA": None}  # The base has none: it takes the tested one.
# Files that also hold another file's series, by the prefixes found in them.
_WITH_STRAYS: dict[tuple[str, ...], str] = {
    ("X098", "X099"): "X099",
    ("X175", "X217"): "X175",
    ("X215", "X217"): "X217",
}


@functools.cache
def _by_prefix() -> dict[str, Record]:
    return {record.prefix: record for record in records().values()}


def identify(names: Iterable[str]) -> Record | None:
    """The file that has variables of these names, if it is one of CWRU's."""
    prefixes = tuple(sorted({match[1] for name in names if (match := _SERIES.fullmatch(name))}))
    own = prefixes[0] if len(prefixes) == 1 else _WITH_STRAYS.get(prefixes, "")
    return _by_prefix().get(own)


def recognise(variables: Mapping[str, Any]) -> FileContents | None:
    """The channels of a CWRU file, with the rate, speed and bearings that it does not store."""
    record = identify(variables)
    if record is None:
        return None
    series = {
        place: (name, handed_over(variables[name].reshape(-1)))
        for place in _BEARINGS
        if isinstance(variables.get(name := f"{record.prefix}_{place}_time"), np.ndarray)
    }
    if not series:
        return None
    rpm = np.asarray(variables.get(f"{record.prefix}RPM", record.nominal_rpm)).item()
    main = series.get("FE" if record.end == "fan" else "DE", (None,))[0]
    channels = {
        name: Channel(
            samples,
            rpm=rpm,
            bearing=_BEARINGS[place] or _BEARINGS["FE" if record.end == "fan" else "DE"],
            unit="g",
            **_rate(record, len(samples), variables),
        )
        for place, (name, samples) in series.items()
    }
    return FileContents(channels, label=record.label, main_channel=main)


def _rate(record: Record, length: int, variables: Mapping[str, Any]) -> dict[str, Any]:
    """The published rate, unless this copy states its own or looks resampled."""
    single = {name: np.asarray(one).item() for name, one in variables.items() if _is_number(one)}
    if fs := stated_facts(single.items()).get("fs"):
        return {"fs": fs}
    if record.samples and any(abs(length - record.samples * k) < 4 for k in (0.25, 0.5, 2, 4)):
        remark = (
            f"CWRU's file {record.number} has {record.samples:,} samples at {record.fs} Hz. "
            f"This copy has {length:,}, so it may have been resampled."
        )
        return {"notes": [remark]}
    return {"fs": record.fs}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) or getattr(value, "size", 0) == 1
