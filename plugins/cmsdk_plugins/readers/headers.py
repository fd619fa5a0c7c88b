"""What stands above the samples in a table: names, units and settings."""

import itertools
import operator
import re
from collections.abc import Sequence

from cmsdk import unit_kind
from cmsdk_plugins.readers import cells
from cmsdk_plugins.readers.facts import SECONDS, stated_facts

_LONGEST_SETTING = 300
_PAIR = re.compile(
    r"([^\W\d][\w ()\[\]/.]*?)\s*[:=][\s,;]*([^;\t|=]+?)(?=,\s*[^\W\d]|\s+\w+=|[;\t|]|,*$)"
)

Row = list[str]


def counts_up(row: Row) -> bool:
    """Whether a row is 0, 1, 2 and so on, which names nothing."""
    names = row[1:] if row[:1] == [""] else row
    return len(row) > 1 and names == [str(count) for count in range(len(names))]


def header_rows(above: list[Row], kinds: Sequence[str], samples: Row) -> tuple[Row, Row]:
    """The rows of names and of units, either of which may be absent."""
    needed = [at for at, kind in enumerate(kinds) if kind in ("number", "stamp")]
    plain = [row for row in above if not cells.is_comment(row[0])]
    comments = [row for row in above if cells.is_comment(row[0])]
    for rows in (plain, comments):
        units = rows.pop() if _ends_in_units(rows) else []
        if rows and len(rows[-1]) == len(kinds) - 1 and samples[0].strip() == "1":
            rows[-1].insert(0, "")  # R leaves out the name of its column of row numbers.
        names = _uncommented(rows[-1]) if rows else []
        named = len(names) > needed[-1] and all(names[at] for at in needed if at)
        if named and not _is_remark(rows[-1]):
            return rows[-1], units
        if len(units) > needed[-1]:
            return [], units
    return [], []


def _ends_in_units(rows: list[Row]) -> bool:
    """Under a row of names, units need not all be known ones."""
    if not rows:
        return False
    known = [_is_unit(cell) for cell in _uncommented(rows[-1])]
    under_names = len(rows) > 1 and len(rows[-2]) == len(rows[-1]) and all(rows[-2][1:])
    return all(known) or (under_names and 2 * sum(known) >= len(known) and rows[-1][0] != "")


def _uncommented(row: Row) -> Row:
    if not row or not cells.is_comment(row[0]):
        return row
    first = row[0].lstrip("#%/ ")
    return [first, *row[1:]] if first else row[1:] or [""]


def _is_unit(cell: str) -> bool:
    bracketed = cell[:1] + cell[-1:] in ("()", "[]")
    known = cell.strip("-=").casefold() in (*SECONDS, "", "rpm", "hz", "pa", "°c") or unit_kind(
        cell
    )
    return bracketed or bool(known)


def _is_remark(row: Row) -> bool:
    """Whether a row is prose or a setting, although it has a cell for every column."""
    if any(cells.kind(cell) in ("number", "stamp") and len(cell) > 2 for cell in row):
        return True
    if stated_facts(settings_in([row], "\t")):
        return True
    return cells.is_comment(row[0]) and any(re.search(r"[:=]|(\S+\s+){3}", cell) for cell in row)


def column_headers(names: Row, units: Row, width: int) -> list[str]:
    """Each column's name with its unit in brackets, or nothing."""
    pairs = itertools.zip_longest(_uncommented(names), _uncommented(units), fillvalue="")
    if counts_up(names):
        return [""] * width
    headers = []
    for name, written in pairs:
        unit = written.strip("()[]-= ") if _is_unit(written) else ""
        headers.append(f"{name} ({unit})" if unit else name)
    return headers + [""] * (width - len(headers))


def settings_in(rows: list[Row], separator: str) -> dict[str, str]:
    """Pairs written as "fs = 12000", as "fs,12000", or as a row of names over a row of values."""
    rows = [list(itertools.dropwhile(operator.not_, cells.trimmed(_uncommented(r)))) for r in rows]
    settings: dict[str, str] = {}
    for row, below in itertools.pairwise([*rows, []]):
        line = separator.join(row)[:_LONGEST_SETTING]
        if spaced := re.fullmatch(r"([^\d:=]+) (\d.*)", line):
            settings[spaced[1]] = spaced[2]
        if len(row) > 1:
            settings[row[0].rstrip(":= ")] = " ".join(row[1:3])
        settings |= {key: value.strip() for key, value in _PAIR.findall(line)}
        if len(row) == len(below) > 1 and cells.kind(below[0]) == "number":
            settings |= dict(zip(row, below, strict=True))
    return settings
