"""Splitting lines of text into cells, and reading the rows of samples at numpy's speed."""

import csv
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cmsdk import ReadError
from cmsdk_plugins.readers import cells
from cmsdk_plugins.readers.grid import Grid
from cmsdk_plugins.readers.layout import Layout, typical

SPACES = " "
_ONE_COLUMN = ";"  # Any separator that the lines lack would do.
_WORD = re.compile(r'"([^"]*)"|([^\s(\[]\S*\s[(\[][^()\[\]]*[)\]]|\S+)')  # "x (g)" is one.
_MORE_THAN_NUMBERS = re.compile(r"[^-+\d\s.,eE]")
_DTYPES = {"number": "f8", "stamp": "O", "text": "U1", "missing": "U1"}
_BLOCK = 1 << 14


def split(separator: str, line: str) -> list[str]:
    """The cells of one line, whatever quotes it leaves open. A blank line has none."""
    if not line.strip():
        return []
    if separator == SPACES:
        return _words(line)
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.rstrip("\n").split(separator)


def _words(line: str) -> list[str]:
    if not _MORE_THAN_NUMBERS.search(line):
        return line.split()
    words = [quoted or word for quoted, word in _WORD.findall(line)]
    names = re.split(r"\s{2,}", line.strip().lstrip("#% "))
    spaced_names = 1 < len(names) < len(words) - 1 and all(cells.number(w) is None for w in words)
    return names if spaced_names else words


def find_separator(lines: Sequence[str]) -> str:
    """The separator under which most of the digits fall into numbers and time stamps."""
    sample = typical(lines)
    common = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample) >= len(sample)]
    best = SPACES
    if common:
        best = max([*common, SPACES], key=lambda mark: _digits_understood(sample, mark))
    every = (split(best, line) for line in sample)
    rows = [row for row in every if any(cells.number(one) is not None for one in row)]
    widths = sorted(map(len, rows)) or [1]
    width = widths[len(widths) // 2]
    if best == "," and width > 1 and _has_decimal_commas(lines, rows, width):
        return _ONE_COLUMN
    return _ONE_COLUMN if width == 1 else best


def _digits_understood(lines: Sequence[str], separator: str) -> int:
    found = (cell for line in lines[:: 1 + len(lines) // 10] for cell in split(separator, line))
    understood = "".join(cell for cell in found if cells.kind(cell) in ("number", "stamp"))
    return sum(map(understood.count, "0123456789"))


def _has_decimal_commas(lines: Sequence[str], rows: list[list[str]], width: int) -> bool:
    """Whether "0,25" is one number. Raises ReadError where that cannot be told."""
    if not all(re.fullmatch(r"\s*[-+]?\d+(,-?\d+([eE][-+]?\d+)?)*\s*", ",".join(r)) for r in rows):
        return False
    numbers = "".join(line for line in lines if re.match(r"\s*[-+]?\d+(,|$)", line))
    fractions = re.search(r"(?<![^,\s])-0,\d|^\s*-?\d,0\d\d", numbers, re.MULTILINE)
    if width > 2 and fractions and width % 2 == 0:
        raise ReadError(
            "Commas seem to be both its separator and its decimal mark. "
            "Export it with semicolons or with decimal points."
        )
    if width > 2 or ",-" in numbers:
        return False
    firsts = [int(row[0]) for row in rows]
    if len(rows) > 2 and all(later > earlier for later, earlier in itertools.pairwise(firsts)):
        return False
    # A tenth of all fractions start with 0, and no whole number does.
    if fractions or (re.search(r",0\d", numbers) and not re.search(r"^0\d", numbers, re.MULTILINE)):
        return True
    above = itertools.takewhile(lambda line: cells.number(line) is None, lines)
    if header := typical(list(above)):
        return len(split(",", header[0])) == 1
    if (
        numbers.count(",") >= 200
        and not re.search(r",0\d", numbers)
        and re.search(r",\d\d", numbers)
    ):
        return False
    raise ReadError(
        f"A line such as {','.join(rows[0]).strip()!r} can be one number with a decimal comma, "
        "or two numbers. Add a header line that names each column."
    )


def read_lines(grid: Grid, lines: Iterable[str], first: int, separator: str) -> None:
    """Add lines, the first of which has the number `first`. numpy takes the regular blocks."""
    remaining = iter(lines)
    size = 1  # The first row often has extra cells, and gives the date.
    while block := list(itertools.islice(remaining, size)):
        regular = size > 1 and not grid.is_pending
        if regular and (columns := _regular_columns(block, grid.layout, separator)):
            grid.add_columns(columns)
        else:
            grid.add_rows(enumerate((split(separator, line) for line in block), first))
        first, size = first + len(block), _BLOCK


def _regular_columns(lines: list[str], layout: Layout, separator: str) -> list[Any] | None:
    """The columns, if every line has just the cells that it should."""
    if separator != "," and "," in "".join(lines[:8]):
        lines = [line.replace(",", ".") for line in lines]
    if not lines[0].strip():
        return None
    dtype = np.dtype([(str(at), _DTYPES[kind]) for at, kind in enumerate(layout.kinds)])
    try:
        delimiter = None if separator == SPACES else separator
        table = np.loadtxt(lines, dtype, None, delimiter, quotechar='"', ndmin=1)
    except ValueError:
        return None
    columns = [table[name] for name in dtype.names or ()]
    if len(table) != len(lines) or (layout.kinds[0] == "text" and "#" in columns[0]):
        return None
    for position, kind in enumerate(layout.kinds):
        if kind == "stamp" and cells.kind(columns[position][-1]) != kind:  # A footer.
            return None
        if kind == "missing":
            if np.any(columns[position] != ""):
                return None
            columns[position] = np.broadcast_to(np.nan, len(table))
    return columns
