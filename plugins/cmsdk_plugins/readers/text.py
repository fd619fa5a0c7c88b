"""CSV, TSV and plain text, as programs and people write them."""

import functools
import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cmsdk import FileContents, Reader, ReadError
from cmsdk_plugins.readers import bulk_text, cells, delimited, storage, variables
from cmsdk_plugins.readers.columns import merged, to_channels
from cmsdk_plugins.readers.grid import Grid
from cmsdk_plugins.readers.layout import HEAD_ROWS, LazyRows, find_layout
from cmsdk_plugins.readers.text_ending import last_row

_LONGEST_ROW = 1 << 15  # Characters. A longer line is a channel written sideways.


class TextReader(Reader):
    """Columns of numbers, with any usual separator, decimal mark, title and header."""

    def read(self, path: Path) -> FileContents:
        storage.check_size(path.stat().st_size)
        # Numbers are ASCII, so a name in another encoding need not stop the reading.
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = list(itertools.islice(file, variables.MOST_MATRIX_COLUMNS))
            if max(map(len, head), default=0) > _LONGEST_ROW:
                return _sideways(itertools.chain(head, file))
            head += itertools.islice(file, HEAD_ROWS - len(head))
            separator = delimited.find_separator(head)
            rows = LazyRows(head, functools.partial(delimited.split, separator))
            if len(rows) < max(map(len, rows[-4:]), default=0) > storage.MAX_CHANNELS:
                return _sideways(itertools.chain(head, file))
            layout = find_layout(rows, last_row(path, separator), separator)
            grid = Grid(layout)
            body, first = head[layout.first :], layout.first + 1
            if not bulk_text.read_all(grid, path, body, first, separator):
                delimited.read_lines(grid, itertools.chain(body, file), first, separator)
        columns, facts = grid.finish()
        return FileContents(to_channels(columns, merged(layout.stated, facts)))


def _sideways(lines: Iterable[str]) -> FileContents:
    """A few long rows, each a channel, as MATLAB writes a row vector."""
    filled = (line for line in lines if line.strip() and not cells.is_comment(line[:20]))
    rows = list(itertools.islice(filled, variables.MOST_MATRIX_COLUMNS + 1))
    separator = next((mark for mark in "\t;," if rows and mark in rows[0]), None)
    try:
        if not 0 < len(rows) <= variables.MOST_MATRIX_COLUMNS:
            raise ValueError("too many rows for each to be a channel")
        if separator != ",":
            rows = [row.replace(",", ".") for row in rows]
        trimmed = [row.rstrip().removesuffix(separator or "") for row in rows]
        matrix = np.loadtxt(trimmed, delimiter=separator, comments=None)
    except ValueError as error:
        raise ReadError(
            "Its lines are very long, but they are not a few rows of numbers. "
            "Put each channel in one column."
        ) from error
    return FileContents(variables.to_channels({"": matrix}))
