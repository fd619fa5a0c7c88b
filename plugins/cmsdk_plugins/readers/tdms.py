"""NI's TDMS files, through npTDMS."""

import functools
import struct
import threading
import weakref
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cmsdk import FileContents, Reader, ReadError
from cmsdk_plugins.readers import storage
from cmsdk_plugins.readers.columns import Column, merged, named_channels
from cmsdk_plugins.readers.facts import SECONDS, split_unit, stated_facts
from cmsdk_plugins.readers.groups import Group, vibration_in
from cmsdk_plugins.readers.rates import rate_from_step
from cmsdk_plugins.readers.stamps import stamp_column

_LEAD_IN = 28
_BIG_ENDIAN = 1 << 6
_NEVER_CLOSED = 2**64 - 1
_GROUP_END = "\0"  # Names often hold slashes, as "Dev1/ai0" does.


class TdmsReader(Reader):
    """TDMS files, scaled as they say. A channel's name has its group's in front if need be."""

    extensions = (".tdms",)
    signature = rb"TDSm"

    def read(self, path: Path) -> FileContents:
        from nptdms import TdmsFile

        _check_segments(path)
        # Handed a path, npTDMS would trust an index file beside it, which may be stale.
        if path.stat().st_size <= 4 * storage.MAX_HELD_SAMPLES:
            with path.open("rb") as stream:
                file, source = TdmsFile.read(stream), None
        else:
            source = _OpenFile(path)
            file = TdmsFile.open(source.stream)
        groups = [_group(group, source) for group in file.groups()]
        refused: list[str] = []
        found = vibration_in(Group("", _stated(file.properties), [], groups), refused, {}, {})
        if refused and not found:
            raise ReadError(refused[0])
        notes = [f"Not read: {reason}" for reason in refused]
        return FileContents(named_channels(_shortest_names(found), {"notes": notes}))


class _OpenFile:
    """A long file, open for as long as one of its channels is in use."""

    def __init__(self, path: Path) -> None:
        self.path, self.stream, self._lock = path, path.open("rb"), threading.Lock()
        weakref.finalize(self, self.stream.close)

    def fetch(self, channel: Any, first: int, stop: int) -> np.ndarray:
        with self._lock:
            return channel.read_data(first, stop - first)


def _check_segments(path: Path) -> None:
    """Refuse a file whose last segment is not all there."""
    size, end = path.stat().st_size, 0
    with path.open("rb", buffering=0) as file:
        while end < size:
            file.seek(end)
            lead_in = file.read(_LEAD_IN).ljust(_LEAD_IN, b"\0")
            if not lead_in.startswith(b"TDSm"[: size - end]):
                raise ReadError(f"It is damaged: no TDMS segment starts at byte {end:,}.")
            (length,) = struct.unpack_from(">Q" if lead_in[4] & _BIG_ENDIAN else "<Q", lead_in, 12)
            if length == _NEVER_CLOSED:
                raise ReadError(
                    "It is truncated: the program that wrote it has not closed it. "
                    "Wait for that, or repair it with LabVIEW's TDMS Defragment."
                )
            end += _LEAD_IN + length
    storage.check_complete(size, end)


def _group(group: Any, source: _OpenFile | None) -> Group:
    columns = []
    for channel in group.channels():
        if len(channel) and channel.dtype.kind == "M":
            storage.check_size(16 * len(channel))
            columns.append(stamp_column(channel.name, channel[:], UTC))
        elif len(channel) and channel.dtype.kind in "fiu":
            unit = channel.properties.get("unit_string") or split_unit(channel.name)[1]
            facts = merged(_stated(channel.properties), _waveform(channel))
            columns.append(Column(channel.name, _samples(channel, source), unit, facts))
    return Group(group.name + _GROUP_END, _stated(group.properties), columns)


def _shortest_names(columns: list[Column]) -> list[Column]:
    names = [column.name.partition(_GROUP_END)[::2] for column in columns]
    counts = Counter(name for _, name in names)
    return [
        attrs.evolve(column, name=f"{group}/{name}" if counts[name] > 1 else name)
        for column, (group, name) in zip(columns, names, strict=True)
    ]


def _samples(channel: Any, source: _OpenFile | None) -> Any:
    if source is None:
        return channel[:]
    return storage.Windows(source.path, len(channel), functools.partial(source.fetch, channel))


def _stated(properties: dict[str, Any]) -> dict[str, Any]:
    # NI's condition-monitoring systems store the speed in rpm.
    return stated_facts(
        ("rpm" if key == "NI_CM_Speed" else key, value) for key, value in properties.items()
    )


def _waveform(channel: Any) -> dict[str, Any]:
    properties = channel.properties
    axis_unit = str(properties.get("wf_xunit_string") or "s").casefold()
    if axis_unit == "hz" or str(properties.get("wf_xname")).casefold() == "frequency":
        return {"problems": [f"{channel.name} is a spectrum, not a time record."]}
    step = float(properties.get("wf_increment", 0))
    facts = {}
    if step != 1 and axis_unit in SECONDS:  # It is 1 where LabVIEW was not told it.
        facts = rate_from_step(step * SECONDS[axis_unit])
    start = properties.get("wf_start_time")
    if isinstance(start, np.datetime64) and start > np.datetime64("1970"):  # Else it is relative.
        moment: datetime = start.astype("datetime64[us]").item().replace(tzinfo=UTC)
        facts["start"] = moment + timedelta(seconds=float(properties.get("wf_start_offset", 0)))
    return facts
