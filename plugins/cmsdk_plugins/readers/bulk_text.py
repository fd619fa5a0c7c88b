"""The quick way through a large text file in which nothing is odd: one library call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cmsdk_plugins.readers import cells, delimited
from cmsdk_plugins.readers.grid import Grid
from cmsdk_plugins.readers.layout import typical

_WORTH_IMPORTING_BYTES = 1 << 18
_ARROW_TYPES = {"number": "float64", "text": "binary", "missing": "null"}

Blocks = list[list[Any]]


def read_all(grid: Grid, path: Path, head: Sequence[str], first: int, separator: str) -> bool:
    """Add the lines from number `first` on, which start with `head`, unless any needs a look."""
    kinds = grid.layout.kinds
    # After a text cell, a comment could not be told from a row.
    if path.stat().st_size < _WORTH_IMPORTING_BYTES or kinds[0] == "text" or len(head) < 2:
        return False
    sample = typical(head)
    rows = (delimited.split(separator, line) for line in sample)
    pairs = (pair for row in rows for pair in zip(row, kinds, strict=False))
    decimal = "," if any("," in cell for cell, kind in pairs if kind == "number") else "."
    if separator == delimited.SPACES and any(line.count(" ") >= len(kinds) for line in sample):
        blocks = _aligned(path, first, kinds) if decimal == "." else None
    else:
        blocks = _separated(path, first, kinds, separator, decimal)
    if not blocks:
        return False
    delimited.read_lines(grid, head[:1], first, separator)
    for block in blocks:
        grid.add_columns(block)
    return True


def _aligned(path: Path, skip: int, kinds: Sequence[str]) -> Blocks | None:
    try:
        table = np.loadtxt(path, comments=None, skiprows=skip, ndmin=2, encoding="utf-8")
    except (ValueError, OSError):
        return None
    return [list(table.T)] if list(kinds) == ["number"] * table.shape[1] else None


def _separated(
    path: Path, skip: int, kinds: Sequence[str], separator: str, decimal: str
) -> Blocks | None:
    import pyarrow
    from pyarrow import csv

    names = [str(position) for position in range(len(kinds))]
    types = {n: _ARROW_TYPES[kind] for n, kind in zip(names, kinds, strict=True) if kind != "stamp"}
    try:
        with pyarrow.OSFile(str(path)) as file:  # Given a name, it would unpack by the extension.
            table = csv.read_csv(
                file,
                csv.ReadOptions(skip_rows=skip, column_names=names),
                csv.ParseOptions(delimiter=separator, ignore_empty_lines=len(kinds) > 1),
                csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=decimal),
            )
    except pyarrow.ArrowInvalid:
        return None
    if not len(table) or not all(map(_is_whole, table.columns, kinds)):
        return None
    return [list(map(_values, batch.columns, kinds)) for batch in table.to_batches() if len(batch)]


def _is_whole(column: Any, kind: str) -> bool:
    """Whether a column has neither empty cells nor a footer."""
    if kind in ("text", "missing"):
        return True
    if column.type == "string":
        return cells.kind(column[-1].as_py()) == "stamp"
    return not column.null_count and (kind == "number" or str(column.type).startswith("timestamp"))


def _values(array: Any, kind: str) -> Any:
    if kind in ("text", "missing"):
        return np.broadcast_to(np.nan, len(array))
    if array.type == "string":
        return array.to_pylist()
    dtype = np.float64 if kind == "number" else f"datetime64[{array.type.unit}]"
    # to_numpy would import pandas.
    return np.frombuffer(array.buffers()[1], dtype, len(array), 8 * array.offset)
