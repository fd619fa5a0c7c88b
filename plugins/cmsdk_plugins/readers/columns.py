"""From columns of one length to channels: which are vibration, and what the others tell."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from cmsdk import Channel, ReadError, StoredSamples
from cmsdk_plugins.readers.column_kinds import GLANCE, column_kind, swings
from cmsdk_plugins.readers.facts import role, split_unit, stated_facts
from cmsdk_plugins.readers.storage import MAX_CHANNELS, handed_over, part
from cmsdk_plugins.readers.time_columns import counter_facts, past_midnight, stamp_facts


class SpectrumError(ReadError):
    """A table runs over frequency, not time."""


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

    @functools.cached_property
    def kind(self) -> str:
        return column_kind(self.name, self.unit, self.values)

    def under(self, facts: Mapping[str, Any], prefix: str = "") -> "Column":
        """With the Channel fields of its table or group, where it has none of its own."""
        return Column(prefix + self.name, self.values, self.unit, merged(facts, self.facts))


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
    columns = _join_clock(columns)
    # In "time, x, time, y", each time column serves the channels that follow it.
    named = [role(column.name) == "time" for column in columns]
    starts = [at for at in range(2, len(columns) - 1) if named[at] and not named[at - 1]]
    found = []
    for first, stop in itertools.pairwise(
        [0, *(starts if named[:1] == [True] else []), len(named)]
    ):
        vibration, facts = separate(columns[first:stop], stated)
        found += [one.under(facts) for one in vibration]
    if not found:
        names = ", ".join(column.name or "an unnamed column" for column in columns) or "text"
        raise ReadError(f"It holds no series of samples, only {names}.")
    return named_channels(found, {})


def separate(
    columns: Sequence[Column], stated: Mapping[str, Any]
) -> tuple[list[Column], dict[str, Any]]:
    """The columns that are vibration, and the Channel fields that hold for them."""
    if len(columns) > MAX_CHANNELS:
        raise ReadError(
            f"It has {len(columns):,} columns, and at most {MAX_CHANNELS} can be channels. "
            "Put each channel's samples in one column."
        )
    by_kind = defaultdict(list)
    for column in columns:
        by_kind[column.kind].append(column)
    if not by_kind["vibration"] and not any(role(column.name) for column in columns):
        return list(columns), dict(stated)  # With nothing beside it, a ramp is not a time axis.
    if by_kind["frequency"]:
        name = by_kind["frequency"][0].name or "frequency"
        raise SpectrumError(f"What runs over {name} is a spectrum. Export the time record.")
    facts = merged(stated, *map(setting_facts, by_kind["setting"]))
    if by_kind["time"]:
        facts = _with_time(facts, by_kind["time"])
    elif by_kind["counter"]:
        counter = by_kind["counter"][0]
        facts = merged(facts, counter_facts(counter.name, counter.values))
    return by_kind["vibration"], facts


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


def _join_clock(columns: Sequence[Column]) -> Sequence[Column]:
    """Make one time column of hour, minute, second and microsecond or millisecond columns."""
    if len(columns) < 5:
        return columns
    fields = [one.values for one in columns[:4]]
    for values, limit in zip(fields, (24, 60, 61, 1e6 + 1), strict=True):
        head = values[:GLANCE]
        if not np.all((head >= 0) & (head < limit) & ((head == np.rint(head)) | (limit > 61))):
            return columns
    hours, minutes, seconds, fraction = (values.astype(np.float64) for values in fields)
    times = (hours * 60 + minutes) * 60 + seconds
    times += fraction * (1e-6 if fraction.max() > 1000 else 1e-3)
    if np.ptp(times) == 0 or swings(np.diff(times)):
        return columns
    return [Column("time", past_midnight(times), "s"), *columns[4:]]


def setting_facts(column: Column) -> dict[str, Any]:
    """What a column of speeds or rates states."""
    values = part(column.values, 0, 1 << 22)
    values = values[np.isfinite(values)]
    if len(values) == 0:
        return {}
    low, middle, high = (float(one) for one in np.quantile(values, [0.01, 0.5, 0.99]))
    if middle == 0 and high > low:
        return {"notes": [f"The column {column.name} is not used: it is 0 in most rows."]}
    name = column.name if role(column.name) else "rpm"
    facts = stated_facts([(f"{name} ({column.unit or ''})", abs(middle))])
    if not facts:
        return {"notes": [f"The column {column.name} is not used, for lack of a known unit."]}
    if high - low > 0.02 * abs(middle):
        remark = f"{column.name} varies from {low:g} to {high:g}; its median is used."
        return merged(facts, {"notes": [remark]})
    return facts


def _with_time(stated: dict[str, Any], columns: Sequence[Column]) -> dict[str, Any]:
    """Add what the finest time column shows. Any of them may give the start."""
    shown = [merged(stamp_facts(one.name, one.unit, one.values), one.facts) for one in columns]
    timed = min(shown, key=lambda facts: facts.get("fs_tolerance", math.inf))
    timed = merged(*({"start": facts.get("start")} for facts in shown), timed)
    if not all(_agree(facts, timed) for facts in shown):
        names = " and ".join(column.name or "an unnamed column" for column in columns)
        return merged(stated, {"notes": [f"The stamps in {names} give different rates."]})
    if not _agree(stated, timed):
        raise ReadError(
            f"It states a rate of {stated['fs']:g} Hz, but its time stamps give "
            f"{timed['fs']:g} Hz. Remove the one that is wrong."
        )
    if "fs" in stated and ("fs_tolerance" not in stated or timed.get("fs_alternatives")):
        timed = {key: value for key, value in timed.items() if not key.startswith("fs")}
    return merged(stated, timed)


def _agree(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    if "fs" not in first or "fs" not in second:
        return True
    tolerance = max(facts.get("fs_tolerance", 0) for facts in (first, second))
    rates = ((facts["fs"], *facts.get("fs_alternatives", ())) for facts in (first, second))
    return any(math.isclose(*pair, rel_tol=tolerance) for pair in itertools.product(*rates))
