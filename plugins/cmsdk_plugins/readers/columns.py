"""From columns of one length to channels: which are vibration, and what the others tell."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import attrs
import numpy as np

from cmsdk import Channel, ReadError, StoredSamples
from cmsdk_plugins.readers.facts import SECONDS, role, split_unit, stated_facts
from cmsdk_plugins.readers.storage import MAX_CHANNELS, handed_over, part
from cmsdk_plugins.readers.timing import gap_notes, time_facts

_GLANCE = 2048  # Samples that show what kind of column this is.
_LONG_LOOK = 1 << 18
_FASTEST_RATE = 1e8
_UNIX_TIMES = (9e8, 2.6e9)  # From 1998 to 2052.


@attrs.frozen(eq=False)
class Column:
    """A series of numbers. `name` is empty if the file gives none."""

    name: str
    values: Any
    unit: str | None = None
    facts: Mapping[str, Any] = attrs.field(factory=dict)

    @classmethod
    def headed(cls, header: str, values: Any, facts: Mapping[str, Any] | None = None) -> "Column":
        """From a header that may hold the unit too."""
        name, unit = split_unit(header.strip())
        return cls(name, values, unit, facts or {})


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Channel fields in which later layers win, but remarks and gaps add up."""
    facts: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if key in ("notes", "problems", "gaps"):
                facts[key] = (*facts.get(key, ()), *value)
            elif value is not None:
                facts[key] = value
    return facts


def to_channels(columns: Sequence[Column], stated: Mapping[str, Any]) -> dict[str, Channel]:
    """The vibration channels of a table. `stated` holds Channel fields for all of them."""
    return named_channels(*separate(columns, stated))


def separate(
    columns: Sequence[Column], stated: Mapping[str, Any]
) -> tuple[list[Column], dict[str, Any]]:
    """The columns that are vibration, and the Channel fields that hold for them."""
    if len(columns) > MAX_CHANNELS:
        raise ReadError(
            f"It has {len(columns):,} columns, and at most {MAX_CHANNELS} can be channels. "
            "Put each channel's samples in one column."
        )
    columns = _join_clock(columns)
    kinds: list[str] = []
    for column in columns:
        kinds.append(_kind(column, first=set(kinds) <= {"counter"}))
    if "vibration" not in kinds and not any(role(column.name) for column in columns):
        return list(columns), dict(stated)  # With nothing beside it, a ramp is not a time axis.
    facts = dict(stated)
    for column, kind in zip(columns, kinds, strict=True):
        if kind == "frequency":
            raise ReadError(f"It holds a spectrum over {column.name}. Export the time record.")
        if kind == "setting":
            facts = merged(facts, _setting(column))
    if "time" in kinds:
        facts = _with_time(facts, columns[kinds.index("time")])
    elif "counter" in kinds:
        facts = merged(facts, _counted(columns[kinds.index("counter")]))
    return [one for one, kind in zip(columns, kinds, strict=True) if kind == "vibration"], facts


def named_channels(columns: Sequence[Column], facts: Mapping[str, Any]) -> dict[str, Channel]:
    """Channels under names that differ. One without a name goes by its position."""
    channels: dict[str, Channel] = {}
    for position, column in enumerate(columns):
        name = column.name or str(position)
        while name in channels:
            name = f"{name} ({position})"
        values = column.values
        samples = values if isinstance(values, StoredSamples) else handed_over(values)
        channels[name] = Channel(samples, **merged(facts, column.facts, {"unit": column.unit}))
    return channels


def _kind(column: Column, *, first: bool) -> str:
    named, unit = role(column.name), (column.unit or "").casefold()
    if named in ("fs", "rpm", "step") or unit == "rpm":
        return "setting"
    if named == "annotation":
        return named
    steps = _steps(column, _GLANCE)
    if not named and not _swings(steps):  # The start of a slow wave rises too.
        steps = _steps(column, _LONG_LOOK)
    timed = named == "time" or unit in SECONDS or column.name.casefold() in SECONDS
    if _swings(steps):  # "T" may be a tangential axis; "time" never is.
        return "time" if named == "time" and len(column.name) > 2 else "vibration"
    if timed or named in ("counter", "frequency"):
        return "time" if timed else str(named)
    if first and not column.name and len(steps) and part(column.values, 0, 1) > _UNIX_TIMES[0]:
        return "time"
    if not _steady(steps):
        return "vibration"
    could_be_time = first and column.name.casefold() in ("", "x")
    return "time" if could_be_time and np.any(steps[steps > 0] != 1) else "counter"


def _steps(column: Column, count: int) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.diff(part(column.values, 0, count).astype(np.float64, copy=False))


def _swings(steps: np.ndarray) -> bool:
    return bool(np.count_nonzero(steps < 0) > 0.1 * np.count_nonzero(steps > 0))


def _steady(steps: np.ndarray) -> bool:
    """Whether a rising column rises like a clock, rather than like a slow wave."""
    rising = np.sort(steps[steps > 0][:_GLANCE])
    if len(rising) < 2:
        return False
    low, high = rising[len(rising) // 10], rising[-1 - len(rising) // 10]
    return bool(high < 1.01 * low if len(steps) < 16 else high < 4 * low)


def _join_clock(columns: Sequence[Column]) -> Sequence[Column]:
    """Make one time column of hour, minute, second and microsecond or millisecond columns."""
    if len(columns) < 5 or any(isinstance(one.values, StoredSamples) for one in columns):
        return columns
    fields = [one.values for one in columns[:4]]
    for values, limit in zip(fields, (24, 60, 61, 1e6 + 1), strict=True):
        head = values[:_GLANCE]
        if not np.all((head >= 0) & (head < limit) & ((head % 1 == 0) | (limit > 61))):
            return columns
    hours, minutes, seconds, fraction = (values.astype(np.float64) for values in fields)
    times = (hours * 60 + minutes) * 60 + seconds
    times += fraction * (1e-6 if fraction.max() > 1000 else 1e-3)
    if np.ptp(times) == 0 or _swings(np.diff(times)):
        return columns
    return [Column("time", past_midnight(times), "s"), *columns[4:]]


def past_midnight(times: np.ndarray) -> np.ndarray:
    """Seconds of the day that go on counting into the next."""
    return times + 86_400 * np.cumsum(np.diff(times, prepend=times[0]) < -43_200)


def _setting(column: Column) -> dict[str, Any]:
    """What a column of speeds or rates states."""
    values = part(column.values, 0, 1 << 22)
    values = values[np.isfinite(values)]
    if len(values) == 0:
        return {}
    low, middle, high = (float(one) for one in np.quantile(values, [0.01, 0.5, 0.99]))
    name = column.name if role(column.name) else "rpm"
    facts = stated_facts({f"{name} ({column.unit or ''})": abs(middle)})
    if not facts:
        return {"notes": [f"The column {column.name} is not used, for lack of a known unit."]}
    if high - low > 0.02 * abs(middle):
        remark = f"{column.name} varies from {low:g} to {high:g}; its median is used."
        return merged(facts, {"notes": [remark]})
    return facts


def _counted(column: Column) -> dict[str, Any]:
    """The samples that a counter shows to be missing. Starting again from a low count is none."""
    if isinstance(column.values, StoredSamples):
        return {}
    steps = np.diff(column.values.astype(np.float64))
    if np.count_nonzero(steps == 1) < 0.9 * len(steps):
        return {}
    gaps = (np.flatnonzero(steps > 1) + 1).tolist()
    return {"gaps": gaps, "notes": gap_notes(gaps, column.name or "the counter")}


def _with_time(stated: dict[str, Any], column: Column) -> dict[str, Any]:
    timed = merged(_timed(column), column.facts)
    if "fs" in stated and "fs" in timed:
        tolerance = max(timed["fs_tolerance"], stated.get("fs_tolerance", 0))
        rates = (timed["fs"], *timed.get("fs_alternatives", ()))
        if not any(math.isclose(stated["fs"], rate, rel_tol=tolerance) for rate in rates):
            raise ReadError(
                f"It states a rate of {stated['fs']:g} Hz, but its time stamps give "
                f"{timed['fs']:g} Hz. Remove the one that is wrong."
            )
        if "fs_tolerance" not in stated or timed.get("fs_alternatives"):  # Stated exactly.
            timed = {key: value for key, value in timed.items() if not key.startswith("fs")}
    return merged(stated, timed)


def _timed(column: Column) -> dict[str, Any]:
    name = column.name or "the first column"
    head = part(column.values, 0, _GLANCE).astype(np.float64)
    unit = (column.unit or column.name).casefold()
    seconds, start = SECONDS.get(unit), None
    for size in [seconds] if seconds else (1, 1e-3, 1e-6, 1e-9):
        if _UNIX_TIMES[0] < head[0] * size < _UNIX_TIMES[1] and (seconds or _is_unix(head, size)):
            seconds, start = size, datetime.fromtimestamp(head[0] * size, UTC)
    facts = merged(time_facts(column.values, seconds or 1.0, name), {"start": start})
    if "fs" not in facts and _swings(np.diff(head)):
        return {"problems": [f"The stamps in {name} are out of order. Sort the rows by time."]}
    if seconds or "fs" not in facts:
        return facts
    if column.unit or not 1 < facts["fs"] < _FASTEST_RATE:
        remark = f"The unit of {name} is unknown; a header such as 'time (ms)' states it."
        return {"gaps": facts["gaps"], "notes": [*gap_notes(facts["gaps"], name), remark]}
    if facts["fs"] < 200:  # As milliseconds, the same stamps would be a usual rate.
        remark = f"The stamps in {name} have no unit. As seconds they give {facts['fs']:g} Hz."
        return merged(facts, {"fs_alternatives": [facts["fs"] * 1e3], "notes": [remark]})
    return facts


def _is_unix(stamps: np.ndarray, size: float) -> bool:
    """A microsecond counter can be as large as a Unix time, but would step by minutes."""
    return bool(np.nanmedian(np.diff(stamps)) * size <= 1) if len(stamps) > 1 else False
