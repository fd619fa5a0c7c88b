"""Numbers that parse, but may not be the samples that they seem. `position` is the column's."""

import itertools
import re
from collections.abc import Iterable, Sequence

from cmsdk import ReadError
from cmsdk_plugins.readers import cells

_POSSIBLY_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_BELOW_ONE = re.compile(r"-?0[.,]\d{3,}")
_THOUSANDS = re.compile(r"-?[1-9](\d{3,}|\d{0,2}([.,]\d{3})+)")
_MOST_BARE_SETTINGS = 4


def refuse_thousands(column: Iterable[str], position: int) -> None:
    """Among whole numbers, 1,234 may be a thousand times what it seems."""
    marked, whole = "", False
    for cell in filter(None, column):
        if _POSSIBLY_GROUPED.fullmatch(cell):
            marked = marked or cell
        elif cell.lstrip("-").isdecimal():
            whole = whole or abs(float(cell)) >= 100
        else:
            return
    if whole and marked:
        raise ReadError(
            f"Column {position + 1} holds whole numbers and {marked}, which can be "
            "read in two ways. Export it without thousands separators."
        )


def refuse_lost_points(column: Sequence[str], position: int) -> None:
    """A spreadsheet set to the other decimal mark leaves 0.1234 alone, and makes 1.2345 12345."""
    large = list(filter(_THOUSANDS.fullmatch, column))
    surely_large = [cell for cell in large if not _POSSIBLY_GROUPED.fullmatch(cell)]
    if not surely_large:
        return
    small = [cell for cell in column if _BELOW_ONE.fullmatch(cell)]
    if len(small) > 2 and len(small) + len(large) > 0.9 * len(column):
        raise ReadError(
            f"Column {position + 1} holds both {small[0]} and {surely_large[0]}, and nothing "
            "between. A spreadsheet has taken its decimal marks for thousands separators. "
            "Use the original file."
        )


def refuse_bare_settings(column: Sequence[str], first_line: int) -> None:
    """A rate, a count or pandas' column name 0 above the samples would pass for an impact."""
    whole = list(itertools.takewhile(str.isdecimal, column))
    if not 0 < len(whole) <= _MOST_BARE_SETTINGS:
        return
    rest = [value for value in map(cells.number, column[len(whole) :]) if value is not None]
    if len(rest) < 16 or all(value.is_integer() for value in rest):
        return
    low, high = min(rest), max(rest)
    for line, cell in enumerate(whole, first_line):
        if abs(float(cell) - low) > 10 * (high - low) > 0:
            raise ReadError(
                f"Line {line} holds {cell}, far from the samples below it, so it may be a setting "
                "or a name. Remove it. If it is a sample, put a header line above it."
            )
