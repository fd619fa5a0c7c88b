"""What the history gives back. Times are in UTC."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

import attrs

from cmsdk.plant.database import as_time

if TYPE_CHECKING:
    import numpy as np

SEVERITIES = ("warning", "alert", "danger")
HIGH_LEVEL = "high_level"
NO_DATA = "no_data"

_TIME_COLUMNS = ("time", "since", "until", "_seen", "_at")  # How their names end.
_JSON_COLUMNS = frozenset({"settings", "scores", "indicators", "also_at", "levels", "examples"})


class _Record:
    @classmethod
    def from_row(cls, row: sqlite3.Row) -> Self:
        return cls(**{name: _decode(name, row[name]) for name in attrs.fields_dict(cls)})  # type: ignore[arg-type]

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in attrs.asdict(self).items()  # type: ignore[arg-type]
        }


def _decode(column: str, value: Any) -> Any:
    if column in _JSON_COLUMNS:
        return json.loads(value)
    return as_time(value) if value is not None and column.endswith(_TIME_COLUMNS) else value


@attrs.frozen
class Point(_Record):
    """A measuring point. It stays in the history, no longer `active`, if it leaves the plant."""

    id: int
    name: str
    machine: str
    active: bool = attrs.field(converter=bool)
    settings: Mapping[str, Any]


@attrs.frozen
class Measurement(_Record):
    """One diagnosis in brief. `rise` is the largest ratio of an indicator to its baseline."""

    id: int
    time: datetime
    verdict: str
    confidence: float
    stopped: bool = attrs.field(converter=bool)
    rpm: float | None
    unit: str | None
    rise: float | None
    scores: Mapping[str, float]
    indicators: Mapping[str, float | str]


@attrs.frozen
class Baseline(_Record):
    """What is usual near `rpm`. `levels` maps an indicator to its `usual` value and its `limit`."""

    id: int
    rpm: float | None
    unit: str | None
    captures: int
    levels: Mapping[str, Mapping[str, float]]


@attrs.frozen
class Alarm(_Record):
    """One condition of one machine, from when it was raised until it clears.

    Attributes:
        point: Where it comes from. `also_at` lists the other points that show it.
        kind: "fault" (diagnosed), "level" (above the baseline) or "sensor".
        verdict: The fault; `high_level`; or for a sensor `bad_data` or `no_data`.
        severity: One of `SEVERITIES`.
        state: "raised", "acknowledged" or "cleared".
        first_seen: The first of the captures that raised it.
        measurement: The latest capture whose evidence is kept for it, for `History.diagnosis`.
    """

    id: int
    point: str
    machine: str
    kind: str
    verdict: str
    severity: str
    state: str
    reason: str
    also_at: list[str]
    first_seen: datetime
    last_seen: datetime
    raised_at: datetime
    acknowledged_at: datetime | None
    cleared_at: datetime | None
    measurement: int | None


@attrs.frozen
class Event:
    """A step in an alarm's life: "raised", "escalated", "moved", "acknowledged" or "cleared"."""

    alarm: int
    event: str
    time: datetime
    severity: str
    message: str
    measurement: int | None


@attrs.frozen
class Confirmation(_Record):
    """What an inspection found, and how many captures were kept as examples of it."""

    id: int
    point: str
    alarm: int | None
    label: str
    since: datetime
    until: datetime
    note: str
    captures: int
    made_at: datetime
    withdrawn_at: datetime | None


@attrs.frozen
class LearnedModel(_Record):
    """A model that a point learned, and the number of captures of each label behind it."""

    id: int
    point: str
    made_at: datetime
    examples: Mapping[str, int]
    in_effect: bool = attrs.field(converter=bool)


@attrs.frozen(eq=False)
class Waterfall:
    """A point's envelope spectra, one a row, oldest first.

    Attributes:
        times: Seconds since 1970.
        tops: Each row runs in equal steps from 0 to this frequency in Hz.
        levels: The highest level in each step.
    """

    times: np.ndarray
    tops: np.ndarray
    levels: np.ndarray
