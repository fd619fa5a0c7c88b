"""Where the samples start in a grid of cells, and what each column holds."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs

from cmsdk import ReadError
from cmsdk_plugins.readers import cells
from cmsdk_plugins.readers.column_kinds import refuse_interleaved
from cmsdk_plugins.readers.facts import stated_facts
from cmsdk_plugins.readers.headers import Row, column_headers, counts_up, header_rows, settings_in

HEAD_ROWS = 1000  # The samples must start within these.
TYPICAL_ROWS = 24
_NUMBERS_ONLY = re.compile(r"[-+\s.,;|(]*\d[-+\d\s.,;|()eE]*")
_POSSIBLY_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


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
    _refuse_lost_rows(rows[:first])
    _refuse_thousands(rows[first:], kinds)
    above = [[cell.strip() for cell in row] for row in rows[:first] if cells.trimmed(row)]
    names, units = header_rows(above, kinds, rows[first])
    settings = settings_in([row for row in above if row not in (names, units)], separator)
    headers = column_headers(names, units, len(kinds))
    full = [row for row in rows[first : first + 64] if len(row) == len(kinds)]
    for header, kind, column in zip(headers, kinds, zip(*full, strict=True), strict=False):
        if kind == "text":
            refuse_interleaved(header, column)
    return Layout(first, kinds, headers, names, stated_facts(settings))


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
    if len(row) != len(kinds) or cells.is_comment(row[0]) or stated_facts(settings_in([row], "\t")):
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


def _is_numbered_header(rows: Sequence[Row], kinds: Sequence[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2. Only above fractions is that surely no sample."""
    indexed = rows[0][0] == ""
    if not counts_up(rows[0]) or len(rows) < 3 or not _holds_samples(rows[1], kinds):
        return False
    firsts = [cells.number(row[0]) or 0 for row in rows[1:9] if row]
    is_time = firsts[0] > 0 and firsts == sorted(firsts)
    return indexed or (not is_time and not all(cell.strip("- ").isdecimal() for cell in rows[1]))


def _refuse_lost_rows(above: Sequence[Row]) -> None:
    """Many rows of nothing but numbers are samples in another layout, not a title."""
    numeric = [at for at, row in enumerate(above) if _NUMBERS_ONLY.fullmatch(" ".join(row))]
    if len(numeric) > TYPICAL_ROWS:
        raise ReadError(
            f"Its numbers are laid out one way from line {numeric[0] + 1} and another from line "
            f"{len(above) + 1}. Give every row the same cells."
        )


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
