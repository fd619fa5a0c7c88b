"""Series of any lengths in nested groups, as MATLAB, NumPy and TDMS files hold them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from cmsdk_plugins.readers.columns import Column, SpectrumError, merged, separate, setting_facts
from cmsdk_plugins.readers.facts import agreed
from cmsdk_plugins.readers.time_columns import stamp_facts

SHORTEST_RECORDING = 32  # A shorter array beside a recording is a list of settings.

Facts = Mapping[str, Any]


@attrs.frozen(eq=False)
class Group:
    """A struct or a TDMS group. Its series' names get `prefix` in front."""

    prefix: str
    stated: Facts
    columns: Sequence[Column]
    children: Sequence["Group"] = ()

    def walk(self) -> Iterator["Group"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def has_recording(self) -> bool:
        return any(_holds_recording(group.columns) for group in self.walk())


def vibration_in(
    group: Group, refused: list[str], inherited: Facts, by_length: Mapping[int, Facts]
) -> list[Column]:
    """The vibration in and below a group, with the settings nearest to it.

    A time vector serves the series of its length. A group without a recording, such as `meta`,
    speaks for the one that holds it. The reason for leaving a spectrum out is added to `refused`.
    """
    helpers = [one for one in group.children if not one.has_recording()]
    helpers = helpers if helpers and group.has_recording() else []
    lent = [below for one in helpers for below in one.walk()]
    tables = defaultdict(list)
    for column in group.columns:
        tables[len(column.values)].append(column)
    for column in (one for below in lent for one in below.columns if one.kind != "vibration"):
        tables[len(column.values)].append(column)
    logged = (one for table in tables.values() if not _holds_recording(table) for one in table)
    statements = [one.stated for one in lent]
    statements += [setting_facts(one) for one in logged if one.kind == "setting"]
    own = merged(agreed(statements), group.stated) if statements else group.stated
    stated = merged(inherited, own)
    by_length = {length: merged(facts, own) for length, facts in by_length.items()}
    kept = set()
    several_lengths = len(tables) > 1 and sum(map(_holds_recording, tables.values())) > 1
    for length, table in tables.items():
        facts: Facts = by_length.get(length, stated)
        if several_lengths:
            facts = _rate_yields(facts, table)
        try:
            vibration, by_length[length] = separate(table, facts)
            kept.update(vibration)
        except SpectrumError as error:
            refused.append(str(error))
    found = [
        one.under(by_length[len(one.values)], group.prefix) for one in group.columns if one in kept
    ]
    for child in group.children:
        if child not in helpers or any(one.kind == "vibration" for one in child.columns):
            found += vibration_in(child, refused, stated, by_length)
    return found


def _holds_recording(columns: Sequence[Column]) -> bool:
    return any(len(one.values) >= SHORTEST_RECORDING and one.kind == "vibration" for one in columns)


def _rate_yields(facts: Facts, table: Sequence[Column]) -> Facts:
    """Among series of several lengths, a stated rate need not be that of one with its own time."""
    time = next((one for one in table if one.kind == "time"), None)
    timed = stamp_facts(time.name, time.unit, time.values) if time else {}
    if "fs" not in timed or timed.get("fs_alternatives"):
        return facts
    return {key: value for key, value in facts.items() if not key.startswith("fs")}
