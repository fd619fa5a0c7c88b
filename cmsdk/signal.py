"""One channel of vibration, and the channels that were recorded together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

import attrs
import numpy as np

from cmsdk.bearing import Bearing, BearingLike
from cmsdk.channel_names import match_channel
from cmsdk.checks import moment, positive
from cmsdk.errors import DataError, MissingInfoError
from cmsdk.samples import StoredSamples, as_samples
from cmsdk.units import standard_unit


def as_rpm(value: Any) -> float | None:
    return None if value is None else positive(value, "rpm", or_zero=True)


def as_bearing(value: BearingLike | None) -> Bearing | None:
    return None if value is None else Bearing.of(value)


def _as_rate(value: Any) -> float:
    if value is None:
        raise MissingInfoError("The sample rate is unknown. Give fs= in Hz.")
    return positive(value, "fs")


def _as_time(value: Any) -> datetime | None:
    return None if value is None else moment(value, "start")


def _as_name(value: Any) -> str | None:
    return None if value is None else str(value)


def _as_sentences(value: Iterable[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _as_gaps(value: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted({int(index) for index in value}))


@attrs.frozen(eq=False, repr=False)
class Signal:
    """One channel. Only the samples and `fs` are required.

    Attributes:
        fs: Sample rate in Hz.
        rpm: Shaft speed; 0 for a machine at rest.
        bearing: Given as anything that `Bearing.of` takes.
        unit: Such as "g", "m/s2", "mm/s" or "V".
        start: Time of the first sample.
        name: The channel's name.
        gaps: Indices of the samples that do not follow on from the one before.
            No segment spans a gap.
        problems: Faults of the measurement that its source knows of. Any makes it `bad_data`.
        notes: Remarks from the source, which a diagnosis repeats.
    """

    _samples: np.ndarray | StoredSamples = attrs.field(converter=as_samples)
    fs: float = attrs.field(default=None, converter=_as_rate)
    rpm: float | None = attrs.field(default=None, converter=as_rpm, kw_only=True)
    bearing: Bearing | None = attrs.field(default=None, converter=as_bearing, kw_only=True)
    unit: str | None = attrs.field(default=None, converter=standard_unit, kw_only=True)
    start: datetime | None = attrs.field(default=None, converter=_as_time, kw_only=True)
    name: str | None = attrs.field(default=None, converter=_as_name, kw_only=True)
    gaps: tuple[int, ...] = attrs.field(default=(), converter=_as_gaps, kw_only=True)
    problems: tuple[str, ...] = attrs.field(default=(), converter=_as_sentences, kw_only=True)
    notes: tuple[str, ...] = attrs.field(default=(), converter=_as_sentences, kw_only=True)

    def __len__(self) -> int:
        return len(self._samples)

    def __repr__(self) -> str:
        known = {key: getattr(self, key) for key in ("name", "rpm", "bearing", "unit")}
        details = "".join(f", {key}={value}" for key, value in known.items() if value is not None)
        return f"Signal({len(self)} samples, fs={self.fs:g}{details})"

    @property
    def samples(self) -> np.ndarray:
        """All samples, as a read-only float64 array. Walk a very long file with `window`."""
        if isinstance(self._samples, StoredSamples):
            return self.window(0, len(self)).samples
        return self._samples

    @property
    def duration(self) -> float:
        """Length in seconds."""
        return len(self) / self.fs

    def replace(self, **changes: Any) -> Signal:
        """A copy with other values for some of the constructor's arguments."""
        return attrs.evolve(self, **changes) if changes else self

    def window(self, first: int, stop: int) -> Signal:
        """Samples `first` to `stop - 1`, in memory. Of a long file, only those are read."""
        first, stop, _ = slice(first, stop).indices(len(self))
        stored = self._samples
        if stop - first == len(stored) and not isinstance(stored, StoredSamples):
            return self
        return self.replace(
            samples=stored.read(first, stop)
            if isinstance(stored, StoredSamples)
            else stored[first:stop],
            start=self.start and self.start + timedelta(seconds=first / self.fs),
            gaps=[gap - first for gap in self.gaps if first < gap < stop],
        )


class Capture(Mapping[str, Signal]):
    """Simultaneous signals by channel name, in file or device order. `capture[0]` works too.

    Attributes:
        tach: The channel that carries one pulse a revolution, if any.
        source: The file or device that it came from.
        label: The known condition, where a data set or a simulation states it.
    """

    def __init__(
        self,
        signals: Mapping[str, Signal],
        *,
        tach: str | int | None = None,
        source: str | None = None,
        label: str | None = None,
    ) -> None:
        members = list(signals.values()) if isinstance(signals, Mapping) else []
        if not members or not all(isinstance(member, Signal) for member in members):
            raise DataError("A Capture needs a mapping of channel names to one or more Signals.")
        self._signals = {
            name: one if one.name == name else one.replace(name=name)
            for name, one in zip(map(str, signals), members, strict=True)
        }
        self.source = source
        self.label = label
        self.tach = None if tach is None else self.channel_name(tach)

    def channel_name(self, channel: str | int) -> str:
        """The name meant by a name in any letter case, or by a position counted from 0."""
        return match_channel(self._signals, channel, self.source)

    def __getitem__(self, channel: str | int) -> Signal:
        return self._signals[self.channel_name(channel)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._signals)

    def __len__(self) -> int:
        return len(self._signals)

    def __repr__(self) -> str:
        return f"Capture({', '.join(map(repr, self.values()))})"
