"""LabVIEW measurement files: text, in one segment or in several with a header each."""

import contextlib
import io
import itertools
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cmsdk import Channel, FileContents, Reader, ReadError
from cmsdk_plugins.readers import bulk_text, cells, delimited, storage
from cmsdk_plugins.readers.columns import Column, merged, named_channels, separate
from cmsdk_plugins.readers.facts import split_unit
from cmsdk_plugins.readers.grid import Grid
from cmsdk_plugins.readers.layout import HEAD_ROWS, Layout
from cmsdk_plugins.readers.rates import rate_from_step
from cmsdk_plugins.readers.text_ending import last_row

_SPECIAL_BLOCK = re.compile(r"\*\*\*Start_Special\*\*\*.*?\*\*\*End_Special\*\*\*.*?\n", re.DOTALL)


class LvmReader(Reader):
    """LabVIEW's .lvm files, with no time column, one, or one for each channel."""

    extensions = (".lvm",)
    signature = rb"(\xef\xbb\xbf)?LabVIEW Measurement"

    def read(self, path: Path) -> FileContents:
        storage.check_size(path.stat().st_size)
        with path.open(encoding="cp1252", errors="replace") as file:  # As LabVIEW writes it.
            text = "".join(itertools.islice(file, HEAD_ROWS))
            separator = "," if re.search(r"\nSeparator.Comma", text) else "\t"
            first = next(_segments(text, separator))
            last_row(path, separator)
            grid = Grid(first.layout)
            if bulk_text.read_all(grid, path, first.rows, first.line, separator):
                return FileContents(first.channels(grid))
            text += file.read()
        parts = []
        for segment in _segments(text, separator):
            grid = Grid(segment.layout)
            delimited.read_lines(grid, segment.rows, segment.line, separator)
            parts.append(segment.channels(grid))
        names = dict.fromkeys(itertools.chain.from_iterable(parts))
        return FileContents(
            {name: _joined([one[name] for one in parts if name in one]) for name in names}
        )


@attrs.frozen
class _Segment:
    """A header's fields and column names, and the rows under it, which start at `line`."""

    header: dict[str, list[str]]
    names: list[str]
    layout: Layout
    rows: list[str]
    line: int

    @classmethod
    def of(cls, lines: list[str], line: int, separator: str) -> "_Segment":
        start = next((at + 1 for at, one in enumerate(lines) if one.startswith("X_Value")), 0)
        if not 0 < start < len(lines):
            raise ReadError("It is truncated: no samples follow a segment's header. Copy it again.")
        rows = (delimited.split(separator, one) for one in lines[: start + 1])
        *above, names, first_row = ([cell.strip() for cell in row] for row in rows)
        names = [name for name in cells.trimmed(names) if name != "Comment"]
        timed = bool(first_row and first_row[0])
        kinds = ["number" if timed else "missing", *["number"] * (len(names) - 1)]
        kinds += ["text"] * (len(first_row) > len(names))
        layout = Layout(0, kinds, ["", *names[1:], "Comment"])
        return cls(
            {row[0]: row[1:] for row in above if row}, names, layout, lines[start:], line + start
        )

    def channels(self, grid: Grid) -> dict[str, Channel]:
        """From a grid that has taken the rows."""
        columns, facts = grid.finish()
        found, time = [], []
        for at, column in enumerate(columns, start=len(self.names) - len(columns)):
            if self.names[at] == "X_Value":
                time = [Column("X_Value", column.values, "s")]
            else:
                fields = {key: row[at - 1] for key, row in self.header.items() if len(row) >= at}
                found.append(_channel(self.names[at], column, time, fields))
        return named_channels(found, facts)


def _segments(text: str, separator: str) -> Iterator[_Segment]:
    text = _SPECIAL_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text)
    starts = [found.start() + 1 for found in re.finditer(f"\nChannels{separator}", text)]
    if not starts:
        raise ReadError("It is truncated: no channels follow its header. Copy it again.")
    line = text.count("\n", 0, starts[0]) + 1
    for first, stop in itertools.pairwise([*starts, len(text)]):
        lines = io.StringIO(text[first:stop]).readlines()
        yield _Segment.of(lines, line, separator)
        line += len(lines)


def _channel(name: str, column: Column, time: list[Column], fields: dict[str, str]) -> Column:
    if fields.get("X_Dimension", "Time").casefold() not in ("time", ""):
        raise ReadError(
            f"{name} runs over {fields['X_Dimension']}, like a spectrum. Export the time record."
        )
    values, facts = column.values, dict(column.facts)
    promised = int(cells.number(fields.get("Samples", "")) or 0)
    if 0 < promised < len(values) and np.isnan(values[promised:]).all():  # A shorter channel.
        values = values[:promised]
        facts = facts if np.isnan(values).any() else {}
    if len(values) < promised:
        remark = f"{name} is truncated: {len(values):,} of {promised:,} samples are there."
        facts = merged(facts, {"problems": [f"{remark} Copy the file again."]})
    stated = rate_from_step(cells.number(fields.get("Delta_X", "")) or 0)
    if time and len(values) > 1:  # Delta_X is 1 where LabVIEW was not told it, so stamps win.
        stamps = attrs.evolve(time[0], values=time[0].values[: len(values)])
        timed = separate([stamps], {})[1]
        agree = stated and abs(timed.get("fs", 0) / stated["fs"] - 1) < 1e-3
        stated = merged(timed, stated) if agree else timed
    unit = fields.get("Y_Unit_Label") or split_unit(name)[1]
    return Column(name, values, unit, merged(facts, stated, {"start": _start(fields)}))


def _start(fields: dict[str, str]) -> datetime | None:
    with contextlib.suppress(ValueError, KeyError, OverflowError):
        start = datetime.fromisoformat(f"{fields['Date'].replace('/', '-')}T{fields['Time']}")
        return start + timedelta(seconds=cells.number(fields.get("X0", "")) or 0)
    return None


def _joined(segments: list[Channel]) -> Channel:
    """One channel. A segment that does not start where the last one ended follows a gap."""
    first = segments[0]
    if len(segments) == 1:
        return first
    facts: dict[str, Any] = {"gaps": list(first.gaps)}
    count, breaks = 0, 0
    for earlier, later in itertools.pairwise(segments):
        if first.fs and later.fs and abs(later.fs / first.fs - 1) > first.fs_tolerance:
            raise ReadError(
                f"Its segments have different rates, {first.fs:g} and {later.fs:g} Hz. "
                "Save each to a file of its own."
            )
        count += len(earlier.samples)
        if not _follows_on(earlier, later):
            facts["gaps"].append(count)
            breaks += 1
        facts["gaps"] += [count + gap for gap in later.gaps]
    remark = f"Time jumps between {breaks + 1:,} of its segments; each jump is taken as a gap."
    for key in ("notes", "problems"):
        facts[key] = list(dict.fromkeys(text for one in segments for text in getattr(one, key)))
    facts["notes"] += [remark] * (breaks > 0)
    return attrs.evolve(first, samples=np.concatenate([one.samples for one in segments]), **facts)


def _follows_on(earlier: Channel, later: Channel) -> bool:
    if not (isinstance(earlier.start, datetime) and isinstance(later.start, datetime)):
        return False
    elapsed = (later.start - earlier.start).total_seconds()
    return abs(elapsed * (earlier.fs or 0) - len(earlier.samples)) < 0.9
