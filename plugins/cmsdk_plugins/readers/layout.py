"""Where the samples start in a grid of cells, what each column holds, and what stands above."""

import itertools
import operator
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs

from cmsdk import ReadError, unit_kind
from cmsdk_plugins.readers import cells
from cmsdk_plugins.readers.facts import SECONDS, stated_facts

HEAD_ROWS = 1000  # The samples must start within these.
TYPICAL_ROWS = 24
_LONGEST_SETTING = 300
_PAIR = re.compile(
    r"([^\W\d][\w ()\[\]/.]*?)\s*[:=][\s,;]*([^;\t|=]+?)(?=,\s*[^\W\d]|\s+\w+=|[;\t|]|,*$)"
)
_POSSIBLY_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")

Row = list[str]


@attrs.frozen
class Layout:
    """The shape of a table.

    Attributes:
        first: The position of the first row of samples.
        kinds: Each column's kind of cell, as `cells.kind` names it.
        headers: Each column's name with its unit, or nothing.
        header_row: The names as they are written.
        stated: The Channel fields that the lines above the samples state.
    """

    first: int
    kinds: Sequence[str]
    headers: Sequence[str]
    header_row: Row = attrs.field(factory=list)
    stated: dict[str, Any] = attrs.field(factory=dict)


def find_layout(rows: Sequence[Row], separator: str = "\t") -> Layout:
    """From the first rows of a table, blank ones included."""
    kinds = _column_kinds(rows)
    first = _first_samples(rows, kinds)
    _refuse_thousands(rows[first:], kinds)
    above = [[cell.strip() for cell in row] for row in rows[:first] if cells.trimmed(row)]
    names, units = _header_rows(above, kinds, rows[first])
    settings = _settings([row for row in above if row not in (names, units)], separator)
    return Layout(first, kinds, _headers(names, units, len(kinds)), names, stated_facts(settings))


def typical(rows: Sequence[Any]) -> list[Any]:
    """The last of these rows or lines that are neither blank nor comments."""
    filled = (row for row in reversed(rows) if "".join(row).strip())
    wanted = (
        row for row in filled if not cells.is_comment(row if isinstance(row, str) else row[0])
    )
    return list(itertools.islice(wanted, TYPICAL_ROWS))


def _column_kinds(rows: Sequence[Row]) -> list[str]:
    found = [[cells.kind(cell) for cell in row] for row in typical(rows)]
    found = [row for row in found if "number" in row or "stamp" in row]
    if not any("number" in row for row in found):
        raise ReadError(
            f"There are no columns of numbers in its first {HEAD_ROWS:,} lines. "
            "It may not be a recording."
        )
    widths = Counter(map(len, found))
    width = max(widths, key=lambda one: (widths[one], one))
    kinds = []
    for column in zip(*(row for row in found if len(row) == width), strict=True):
        filled = Counter(kind for kind in column if kind != "missing")
        filled["number"] *= 4  # A column of numbers with much text in it is spoilt, not labels.
        kinds.append(max(+filled, key=filled.__getitem__, default="missing"))
    return kinds


def _first_samples(rows: Sequence[Row], kinds: Sequence[str]) -> int:
    starts = (at for at, row in enumerate(rows) if _holds_samples(row, kinds))
    first = next(starts, None)
    if first is None:
        raise ReadError("Its rows have no common layout. Export it as a plain table.")
    if len(kinds) == 1:
        return _first_in_one_column(rows, first)
    if first and _is_spoilt(rows[first - 1], rows[max(first - 2, 0)], kinds):
        return first - 1
    if _is_numbered_header(rows[first:], kinds):
        return next(starts)
    # Settings can look like samples, but only a few of them, and a header follows.
    seen = [cells.trimmed(row) for row in rows[:first]]
    for last, following in itertools.pairwise([first, *itertools.islice(starts, 8)]):
        between = map(cells.trimmed, rows[last + 1 : following])
        if any(_is_names(row, kinds) and row not in seen for row in between):
            first = following
    return first


def _first_in_one_column(rows: Sequence[Row], first: int) -> int:
    """An empty cell above the header is not a missing sample."""
    for position, row in enumerate(rows[first:], first):
        kind = cells.kind(row[0]) if row else "missing"
        if kind == "number":
            break
        if kind == "text":
            first = position + 1
    return first


def _is_spoilt(row: Row, above: Row, kinds: Sequence[str]) -> bool:
    """Whether this is a first row of samples whose first cell is bad."""
    if len(row) != len(kinds) or cells.is_comment(row[0]) or stated_facts(_settings([row], "\t")):
        return False
    numbers = [cell for cell, kind in zip(row[1:], kinds[1:], strict=True) if kind == "number"]
    all_numbers = {*map(cells.kind, numbers)} == {"number"}
    return all_numbers and (_is_names(above, kinds) or bool(re.search(r"\d\W\d", row[0])))


def _holds_samples(row: Row, kinds: Sequence[str]) -> bool:
    if not row or cells.is_comment(row[0]):
        return False
    pairs = [
        (cells.kind(cell), kind)
        for cell, kind in zip(row, kinds, strict=False)
        if kind in ("number", "stamp")
    ]
    if len(row) == len(kinds) and pairs[0][0] == pairs[0][1]:
        return True  # A bad cell further on is an error, not a header.
    fitting = all(found in (wanted, "missing") for found, wanted in pairs)
    return fitting and (any(found == wanted for found, wanted in pairs) or len(kinds) == 1)


def _is_names(row: Row, kinds: Sequence[str]) -> bool:
    enough = len(set(row)) == len(row) >= max(2, kinds.count("number"))
    return enough and not cells.is_comment(row[0]) and {*map(cells.kind, row)} == {"text"}


def _counts_up(row: Row) -> bool:
    names = row[1:] if row[:1] == [""] else row
    return len(row) > 1 and names == [str(count) for count in range(len(names))]


def _is_numbered_header(rows: Sequence[Row], kinds: Sequence[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2. Only above fractions is that surely no sample."""
    indexed = rows[0][0] == ""
    if not _counts_up(rows[0]) or len(rows) < 3 or not _holds_samples(rows[1], kinds):
        return False
    firsts = [cells.number(row[0]) or 0 for row in rows[1:9] if row]
    is_time = firsts[0] > 0 and firsts == sorted(firsts)
    return indexed or (not is_time and not all(cell.strip("- ").isdecimal() for cell in rows[1]))


def _refuse_thousands(rows: Sequence[Row], kinds: Sequence[str]) -> None:
    """Among whole numbers, 1,234 may be a thousand times what it seems."""
    for position in (at for at, kind in enumerate(kinds) if kind == "number"):
        column = (row[position].strip() for row in rows if len(row) > position)
        marked, whole = [], False
        for cell in column:
            if _POSSIBLY_GROUPED.fullmatch(cell):
                marked.append(cell)
            elif cell.lstrip("-").isdecimal():
                whole = whole or abs(float(cell)) >= 100
            elif cell:
                break
        else:
            if whole and marked:
                raise ReadError(
                    f"Column {position + 1} holds whole numbers and {marked[0]}, which can be "
                    "read in two ways. Export it without thousands separators."
                )


def _header_rows(above: list[Row], kinds: Sequence[str], samples: Row) -> tuple[Row, Row]:
    """The rows of names and of units, either of which may be absent."""
    needed = [at for at, kind in enumerate(kinds) if kind in ("number", "stamp")]
    units: Row = []
    # Nearest first, but comments only if no other row will do.
    for row in sorted(above, key=lambda row: not cells.is_comment(row[0]))[::-1]:
        plain = _uncommented(row)
        if len(plain) == len(kinds) - 1 > 0 and samples[0].strip() == "1":
            row.insert(0, "")  # R leaves out the name of its column of row numbers.
            plain = row
        if len(plain) <= needed[-1]:
            continue
        labelled = len(plain) > 1 and plain[0].casefold().startswith("unit")
        if not units and all(map(_is_unit, plain[labelled:])):
            units = row
            continue
        named = all(plain[at] for at in needed if at) and not _is_remark(row)
        if named and not stated_facts(_settings([row], "\t")):
            return row, units
    return [], units


def _uncommented(row: Row) -> Row:
    if not row or not cells.is_comment(row[0]):
        return row
    first = row[0].lstrip("#%/ ")
    return [first, *row[1:]] if first else row[1:] or [""]


def _is_unit(cell: str) -> bool:
    bracketed = cell[:1] + cell[-1:] in ("()", "[]")
    known = cell.casefold() in (*SECONDS, "", "-", "rpm", "hz", "pa", "°c") or unit_kind(cell)
    return bracketed or bool(known)


def _is_remark(row: Row) -> bool:
    """Whether a row is prose or a setting, although it has a cell for every column."""
    if any(cells.kind(cell) in ("number", "stamp") and len(cell) > 2 for cell in row):
        return True
    return cells.is_comment(row[0]) and any(re.search(r"[:=]|(\S+\s+){3}", cell) for cell in row)


def _headers(names: Row, units: Row, width: int) -> list[str]:
    pairs = itertools.zip_longest(_uncommented(names), _uncommented(units), fillvalue="")
    if _counts_up(names):
        return [""] * width
    headers = []
    for name, written in pairs:
        unit = written.strip("()[]- ") if _is_unit(written) else ""
        headers.append(f"{name} ({unit})" if unit else name)
    return headers + [""] * (width - len(headers))


def _settings(rows: list[Row], separator: str) -> dict[str, str]:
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
