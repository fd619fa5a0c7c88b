"""What stands above the samples in a table: names, units and settings."""

import itertools
import operator
import re
from collections.abc import Sequence

from cmsdk import unit_kind
from cmsdk_plugins.readers import cells
from cmsdk_plugins.readers.facts import RPM, SECONDS, role, split_unit, stated_facts

_LONGEST_SETTING = 300
_PAIR = re.compile(
    r"([^\W\d][\w ()\[\]/.']*?)\s*[:=][\s,;]*([^;\t|=]+?)"
    r"(?=,\s*[^\W\d]|\s+\w+=|\s\s+[^\W\d][\w ]*:|[;\t|]|,*$)"
)
_NAMES_LABEL = re.compile(r"(header|column|field)s?:?", re.IGNORECASE)

Row = list[str]


def counts_up(row: Row) -> bool:
    """Whether a row is 0, 1, 2 or 1, 2, 3 and so on, which names nothing."""
    names = row[1:] if row[:1] == [""] else row
    first = int(names[:1] == ["1"])
    return len(row) > 1 and names == [str(first + count) for count in range(len(names))]


def header_rows(above: list[Row], kinds: Sequence[str], samples: Row) -> tuple[Row, Row]:
    """The rows of names and of units, either of which may be absent."""
    needed = [at for at, kind in enumerate(kinds) if kind in ("number", "stamp")]
    width = needed[-1] + 1
    plain = [row for row in above if not cells.is_comment(row[0])]
    comments = [row for row in above if cells.is_comment(row[0])]

    def is_names(row: Row) -> bool:
        names = _uncommented(row)
        named = len(names) >= width and all(names[at] for at in needed if at)
        return named and not _is_remark(row[: width + len(row) - len(names)])

    for rows in filter(None, (plain, comments)):
        last = rows[-1]
        if len(last) == len(kinds) - 1 and samples[0].strip() == "1" and not _is_units(last, False):
            last.insert(0, "")  # R leaves out the name of its column of row numbers.
        if len(last) > len(kinds) and _NAMES_LABEL.fullmatch(_uncommented(last)[0]):
            last[:2] = last[1:2]
        # Rows with a cell for every column: names, units, gains and the like, in any order.
        block = [*itertools.takewhile(lambda row: len(_uncommented(row)) >= width, rows[::-1])]
        block = block[::-1] if width > 1 else block[:2][::-1]
        at = next((at for at in reversed(range(len(block))) if _holds_units(block, at, width)), -1)
        units = block[at] if at >= 0 else []
        # Names stand over their units, unless those have a label, as the settings around them do.
        over, under = block[: max(at, 0)][::-1][:2], block[at + 1 :][-1:]
        if not units or (under and role(units[0]) == "unit") or (under and width == 1):
            over = []
        names = next(filter(is_names, over + under), [])
        if names or units:
            return names, units
    return [], []


def _holds_units(block: list[Row], at: int, width: int) -> bool:
    row = _uncommented(block[at])[:width]
    under_names = at > 0 and all(block[at - 1][1:width]) and row[0] != ""
    # Further up, "Horizontal units,s" would pass for the units of two columns.
    in_place = at >= len(block) - 2 or (role(row[0]) == "unit" and width > 1)
    if at < len(block) - 1 and not any(map(unit_kind, row)):
        return False
    return in_place and any(row) and _is_units(row, under_names or role(row[0]) == "unit")


def _is_units(row: Row, expected: bool) -> bool:
    """Where they are expected, units need not all be known ones."""
    known = [_is_unit(cell) for cell in row]
    return all(known) or (expected and 2 * sum(known) >= len(known))


def _uncommented(row: Row) -> Row:
    if not row or not cells.is_comment(row[0]):
        return row
    first = row[0].lstrip("#%/; ")
    return [first, *row[1:]] if first else row[1:] or [""]


def _is_unit(cell: str) -> bool:
    bracketed = cell[:1] + cell[-1:] in ("()", "[]")
    known = cell.strip("-=").casefold() in (*SECONDS, *RPM, "", "hz", "pa", "°c", "rn")
    return bracketed or known or bool(unit_kind(cell))


def _is_remark(row: Row) -> bool:
    """Whether a row is prose or a setting, although it has a cell for every column."""
    if role(split_unit(row[0])[0]) == "time" and len(row) > 2 and "".join(row[1:]).isdecimal():
        return False  # Channels that go by their numbers.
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
        headers.append(f"{name} ({unit})" if unit and split_unit(name)[1] != unit else name)
    return headers + [""] * (width - len(headers))


def settings_in(rows: list[Row], separator: str) -> list[tuple[str, str]]:
    """Pairs written as "fs = 12000", as "fs,12000", or as a row of names over a row of values."""
    rows = [list(itertools.dropwhile(operator.not_, cells.trimmed(_uncommented(r)))) for r in rows]
    settings = []
    for row, below in itertools.pairwise([*rows, []]):
        line = separator.join(row)[:_LONGEST_SETTING]
        if spaced := re.fullmatch(r"([^\d:=]+) (\d.*)", line):
            settings.append((spaced[1], spaced[2]))
        if len(row) > 1:
            key, *values = row
            each_channel = len({cells.kind(one) for one in values}) == 1 and separator != " "
            values = values if each_channel else [" ".join(values[:2])]
            settings += [(key.rstrip(":= "), value) for value in values]
        settings += [(key, value.strip()) for key, value in _PAIR.findall(line)]
        if len(row) == len(below) and (len(row) > 1 or line.endswith(":")):
            pairs = zip(row, below, strict=True)
            if cells.kind(below[0]) == "number":
                settings += [(key.rstrip(":"), value) for key, value in pairs]
    return settings
