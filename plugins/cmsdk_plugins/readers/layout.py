"""Where the samples start in a grid of cells, and what each column holds."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import attrs

from cmsdk import ReadError
from cmsdk_plugins.readers import cells, doubtful_numbers
from cmsdk_plugins.readers.column_kinds import refuse_mixed_channels
from cmsdk_plugins.readers.columns import merged
from cmsdk_plugins.readers.facts import stated_facts
from cmsdk_plugins.readers.headers import Row, column_headers, counts_up, header_rows, settings_in

HEAD_ROWS = 1000  # The samples must start within these.
TYPICAL_ROWS = 24
_LOOKED_AT = 64
SIDE_NOTE_ROWS = 40  # Beside the samples, settings and sums stand within these.
_WITH_UNIT = re.compile(r"[-+]?\d+([.,]\d+)?\s*[^\W\d]\S*")
_AFTER_A_WORD = re.compile(r"[^:=]*\s-?\d+[.,]\d{4,}")
_NUMBERS_ONLY = re.compile(r"[-+\s.,;|(]*\d[-+\d\s.,;|()eE]*")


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


class LazyRows(Sequence[Row]):
    """Lines that are split into cells when they are looked at, as few of a head's are."""

    def __init__(self, lines: Sequence[Any], split: Callable[[Any], Row]) -> None:
        self._lines, self._split = lines, split

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, index: Any) -> Any:
        lines = self._lines[index]
        return LazyRows(lines, self._split) if isinstance(index, slice) else self._split(lines)

    def __iter__(self) -> Iterator[Row]:
        return map(self._split, self._lines)


def find_layout(rows: Sequence[Row], last: Row, separator: str = "\t") -> Layout:
    """From the first rows of a table, blank ones included, and its last row."""
    kinds = _column_kinds(rows)
    first = _first_samples(rows, kinds)
    _refuse_lost_rows(rows[:first])
    if first and _is_spoilt(rows[first - 1], rows[max(first - 2, 0)], kinds):
        first -= 1
    top = list(rows[first : first + _LOOKED_AT])
    above = [[cell.strip() for cell in row] for row in rows[:first] if cells.trimmed(row)]
    names, units = header_rows(above, kinds, top[0])
    settings = settings_in([row for row in above if row not in (names, units)], separator)
    beside = _beside([names, units, *top[:SIDE_NOTE_ROWS]], kinds)
    headers = column_headers(names, units, len(kinds))
    layout = Layout(first, kinds, headers, names)
    _check_numbers(layout, top, rows[first:])
    notes = _check_texts(layout, [*top, last])
    if not above and top[0] == ["0"] and len(top) > 1 and all("." in "".join(r) for r in top[1:]):
        notes.append("The 0 in the first row is read as a sample. pandas writes it as a name.")
    stated = stated_facts(settings + settings_in(beside, separator))
    return attrs.evolve(layout, stated=merged(stated, {"notes": notes}))


def _check_numbers(layout: Layout, top: list[Row], rows: Sequence[Row]) -> None:
    headed = layout.header_row and not layout.header_row[0].endswith(":")
    for at in (at for at, kind in enumerate(layout.kinds) if kind == "number"):
        column = [row[at].strip() for row in top if len(row) > at]
        doubtful_numbers.refuse_lost_points(column, at)
        doubtful_numbers.refuse_thousands((row[at].strip() for row in rows if len(row) > at), at)
        if at == 0 and not headed:
            doubtful_numbers.refuse_bare_settings(column, layout.first + 1)


def _check_texts(layout: Layout, rows: list[Row]) -> list[str]:
    """The remarks on columns of text that hold measurements, such as "0.25 g"."""
    notes = []
    for at in (at for at, kind in enumerate(layout.kinds) if kind == "text"):
        column = [row[at].strip() for row in rows if len(row) > at]
        refuse_mixed_channels(layout.headers[at], column)
        if 2 * len(set(filter(_WITH_UNIT.fullmatch, column))) > len(column):
            notes.append(f"Column {at + 1} is not read: {column[0]!r} is not a plain number.")
    return notes


def _beside(rows: Sequence[Row], kinds: Sequence[str]) -> list[Row]:
    """What stands in columns that are otherwise empty, as oscilloscopes write their settings."""
    if "missing" not in kinds and max(map(len, rows)) <= len(kinds):
        return []
    paired = (itertools.zip_longest(row, kinds, fillvalue="") for row in rows)
    spare = ([cell.strip() for cell, kind in row if kind in ("missing", "")] for row in paired)
    return [row for row in spare if any(row)]


def typical(rows: Sequence[Any]) -> list[Any]:
    """The last of these rows or lines that are neither blank nor comments."""
    wanted = filter(_has_content, reversed(rows))
    return list(itertools.islice(wanted, TYPICAL_ROWS))


def _has_content(row: Row | str) -> bool:
    first, text = (row, row) if isinstance(row, str) else ("".join(row[:1]), "".join(row))
    return bool(text.strip()) and not cells.is_comment(first)


def _column_kinds(rows: Sequence[Row]) -> list[str]:
    every = (list(map(cells.kind, row)) for row in typical(rows))
    found = [row for row in every if "number" in row or "stamp" in row]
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
    if len(kinds) > 1 and _is_numbered_header(rows[first:], kinds):
        return next(starts)
    # Settings can look like samples, but only a few of them, and a header follows.
    seen = [cells.trimmed(row) for row in rows[:first]]
    for last, following in itertools.pairwise([first, *itertools.islice(starts, 8)]):
        between = map(cells.trimmed, rows[last + 1 : following])
        labelled = following > last + 1 and _is_label(rows[last - 1]) and _is_label(rows[last + 1])
        if labelled or any(_is_names(row, kinds) and row not in seen for row in between):
            first = following
    if len(kinds) == 1:
        return _first_in_one_column(rows, first)
    return first


def _is_label(row: Row) -> bool:
    return "".join(row).rstrip().endswith(":")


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
    """Whether this is a row of samples whose first cell is bad."""
    if len(row) != len(kinds) or cells.is_comment(row[0]) or stated_facts(settings_in([row], "\t")):
        return False
    first, *others = (cell for cell, kind in zip(row, kinds, strict=True) if kind != "missing")
    if len(kinds) == 1 and _AFTER_A_WORD.fullmatch(first):
        return True
    if cells.is_spoilt(first) and all(map(cells.is_spoilt, others)):
        return True
    numbers = [cell for cell, kind in zip(row[1:], kinds[1:], strict=True) if kind == "number"]
    all_numbers = {*map(cells.kind, numbers)} == {"number"}
    looks_bad = cells.is_spoilt(first) or re.search(r"\d\W\d", first)
    return all_numbers and (_is_names(above, kinds) or bool(looks_bad))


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
