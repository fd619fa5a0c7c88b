"""Opening a recording: choose the reader, then add what the user knows to what the file states."""

from __future__ import annotations

import math
import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs

from cmsdk import registry
from cmsdk.bearing import Bearing, BearingLike
from cmsdk.channel_names import listed_channels, match_channel
from cmsdk.checks import positive, shown
from cmsdk.errors import CmsdkError, MissingInfoError, PluginError, ReadError, SettingError
from cmsdk.reader import Channel, FileContents, Reader
from cmsdk.signal import Capture, Signal, as_bearing, as_rpm
from cmsdk.units import standard_unit

_HEAD_BYTES = 512
_SAME_WITHIN = 0.01  # Speeds and fault orders this close are not worth a remark.
_SHARED = [field.name for field in attrs.fields(Channel) if not field.name.startswith("fs")]


def read(
    path: str | os.PathLike[str],
    *,
    fs: float | None = None,
    rpm: float | None = None,
    bearing: BearingLike | None = None,
    unit: str | None = None,
    channel: str | int | Sequence[str | int] | None = None,
    tach: str | int | None = None,
) -> Capture:
    """Open a recording in any format that has a reader.

    Args:
        path: The file. Its content decides the format, then its extension.
        fs: Sample rate in Hz, for a file that states none. It may not contradict the file.
        rpm: Shaft speed. Like `bearing` and `unit`, it replaces what the file states.
        bearing: Anything that `Bearing.of` takes.
        unit: The unit that the samples are in. Nothing is converted.
        channel: The channel or channels to keep, by name or position. All by default.
        tach: The channel that carries one pulse a revolution. It is kept too.
    """
    contents = read_contents(path)
    return to_capture(
        contents, path, fs=fs, rpm=rpm, bearing=bearing, unit=unit, channel=channel, tach=tach
    )


def read_contents(path: str | os.PathLike[str]) -> FileContents:
    """What a file itself states, even if that lacks a sample rate."""
    file = Path(path).expanduser()
    name, reader = choose_reader(file)
    try:
        contents = reader().read(file)
    except ReadError as error:
        raise ReadError(f"{path}: {error}") from error
    except CmsdkError:
        raise
    except Exception as error:  # Format libraries raise anything at all on a damaged file.
        raise ReadError(
            f"{path}: The {name} reader cannot open it ({type(error).__name__}: {error}). "
            "The file may be damaged or truncated: copy or export it again."
        ) from error
    if not isinstance(contents, FileContents) or not all(
        isinstance(one, Channel) for one in contents.channels.values()
    ):
        raise PluginError(f"The {name} reader must return cmsdk.FileContents of cmsdk.Channels.")
    if not contents.channels:
        raise ReadError(f"{path}: It holds no series of samples.")
    return contents


def choose_reader(path: Path) -> tuple[str, type[Reader]]:
    """The reader that suits a file best, and its name. Text is what no other reader claims."""
    head, file_name = _head(path), path.name.lower()
    readers, broken = {}, []
    for plugin in registry.plugins("reader"):
        try:
            readers[plugin.name] = plugin.load()
        except PluginError as error:
            broken.append(f" {error}")
    claims = {name: _claim(reader, file_name, head) for name, reader in readers.items()}
    best = max(claims, key=claims.__getitem__, default=None)
    if best is not None and any(claims[best]):
        return best, readers[best]
    if b"\0" in head or "text" not in readers:
        raise ReadError(
            f"{path} is in no format that cmsdk knows: {', '.join(sorted(readers))}. "
            f"If it is text, save it as UTF-8.{''.join(broken)}"
        )
    return "text", readers["text"]


def _head(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ReadError(f"{path} is not a file. Name the recordings themselves.")
        with path.open("rb", buffering=0) as file:
            head = file.read(_HEAD_BYTES)
    except OSError as error:
        raise ReadError(f"Cannot read {path}: {error.strerror}.") from error
    if not head:
        raise ReadError(f"{path} is empty.")
    return head


def _claim(reader: type[Reader], name: str, head: bytes) -> tuple[bool, bool, bool]:
    """How well a reader suits a file. A later item counts only where the earlier ones tie."""
    named = name.endswith(tuple(map(str.lower, reader.extensions)))
    if reader.signature is None:
        return named, False, False
    signed = re.match(reader.signature, head, re.DOTALL) is not None
    return named and signed, signed, named and b"\0" in head


def to_capture(
    contents: FileContents,
    path: str | os.PathLike[str],
    *,
    fs: float | None = None,
    rpm: float | None = None,
    bearing: BearingLike | None = None,
    unit: str | None = None,
    channel: str | int | Sequence[str | int] | None = None,
    tach: str | int | None = None,
) -> Capture:
    """The second half of `read`."""
    source, channels = os.fspath(path), contents.channels
    fs = None if fs is None else positive(fs, "fs")
    tach = contents.tach if tach is None else match_channel(channels, tach, source)
    given = {"rpm": as_rpm(rpm), "bearing": as_bearing(bearing), "unit": standard_unit(unit)}
    names = _chosen(contents, channel, source)
    notes = []
    timed = [name for name in names if channels[name].fs is not None]
    if fs is None and not listed_channels(channel) and 0 < len(timed) < len(names):
        untimed = ", ".join(name for name in names if name not in timed)
        notes.append(f"Left out, for lack of a sample rate: {untimed}.")
        names = timed
    if tach is not None and tach not in names:
        names.append(tach)
    signals = {name: _signal(name, channels[name], source, fs, given, notes) for name in names}
    return Capture(signals, tach=tach, source=source, label=contents.label)


def _chosen(contents: FileContents, channel: Any, source: str) -> list[str]:
    names = [match_channel(contents.channels, one, source) for one in listed_channels(channel)]
    return names or list(contents.channels)


def _signal(
    name: str,
    channel: Channel,
    source: str,
    fs: float | None,
    given: dict[str, Any],
    notes: list[str],
) -> Signal:
    rate = _rate(channel, fs, source)
    try:
        stated = Signal(fs=rate, name=name, **{key: getattr(channel, key) for key in _SHARED})
    except CmsdkError as error:
        raise ReadError(f"{source}: {error}") from error
    changes = {key: value for key, value in given.items() if value is not None}
    notes = notes + [
        f"The {key} given, {shown(value)}, replaces the file's {shown(getattr(stated, key))}."
        for key, value in changes.items()
        if _differ(getattr(stated, key), value)
    ]
    return stated.replace(notes=[*stated.notes, *notes], **changes) if changes or notes else stated


def _rate(channel: Channel, fs: float | None, source: str) -> float:
    if fs is None:
        if channel.fs is None:
            raise MissingInfoError(
                f"{source} does not state its sample rate. Give it in Hz with fs= (--fs on the "
                f"command line). {' '.join([*channel.problems, *channel.notes])}".strip()
            )
        return channel.fs
    if channel.fs is not None and not any(
        math.isclose(fs, rate, rel_tol=channel.fs_tolerance)
        for rate in (channel.fs, *channel.fs_alternatives)
    ):
        raise SettingError(
            f"{source} was sampled at {channel.fs:g} Hz, but the rate given is {fs:g} Hz. "
            "Leave out fs= (--fs on the command line)."
        )
    return fs


def _differ(stated: Any, given: Any) -> bool:
    if isinstance(stated, Bearing):
        return any(map(_differ, stated.fault_orders.values(), given.fault_orders.values()))
    if isinstance(stated, float):
        return not math.isclose(stated, given, rel_tol=_SAME_WITHIN)
    return stated is not None and stated != given
