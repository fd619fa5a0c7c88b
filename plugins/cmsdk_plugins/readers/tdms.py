"""NI's TDMS files, through npTDMS."""

import functools
import struct
import threading
import weakref
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cmsdk import FileContents, Reader, ReadError
from cmsdk_plugins.readers import storage
from cmsdk_plugins.readers.columns import Column, merged, named_channels, separate
from cmsdk_plugins.readers.facts import SECONDS, stated_facts
from cmsdk_plugins.readers.rates import rate_from_step
from cmsdk_plugins.readers.stamps import stamp_column

_LEAD_IN = 28
_BIG_ENDIAN = 1 << 6
_NEVER_CLOSED = 2**64 - 1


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
        found = [(group, one) for group in file.groups() for one in _columns(file, group, source)]
        counts = Counter(column.name for _, column in found)
        columns = [
            attrs.evolve(one, name=f"{group.name}/{one.name}") if counts[one.name] > 1 else one
            for group, one in found
        ]
        return FileContents(named_channels(columns, {}))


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


def _columns(file: Any, group: Any, source: _OpenFile | None) -> list[Column]:
    """A group's vibration channels. Those that are not waveforms may share a time channel."""
    shared = merged(_stated(file.properties), _stated(group.properties))
    tables, order = defaultdict(list), []
    for channel in group.channels():
        if len(channel) == 0 or channel.dtype.kind not in "fiuM":
            continue
        if channel.dtype.kind == "M":
            storage.check_size(16 * len(channel))
            column = stamp_column(channel.name, channel[:], UTC)
        else:
            unit = channel.properties.get("unit_string") or None
            facts = merged(_stated(channel.properties), _waveform(channel))
            column = Column(channel.name, _samples(channel, source), unit, facts)
        tables[len(channel)].append(column)
        order.append(column)
    kept: dict[Column, Column] = {}
    for table in tables.values():
        vibration, facts = separate(table, shared)
        kept |= {one: attrs.evolve(one, facts=merged(facts, one.facts)) for one in vibration}
    return [kept[column] for column in order if column in kept]


def _samples(channel: Any, source: _OpenFile | None) -> Any:
    if source is None:
        return channel[:]
    return storage.Windows(source.path, len(channel), functools.partial(source.fetch, channel))


def _stated(properties: dict[str, Any]) -> dict[str, Any]:
    # NI's condition-monitoring systems store the speed in rpm.
    renamed = {"rpm" if key == "NI_CM_Speed" else key: value for key, value in properties.items()}
    return stated_facts(renamed)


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
