"""The quick way through a large text file in which nothing is odd: pyarrow's parser."""

from pathlib import Path
from typing import Any

import numpy as np

from cmsdk_plugins.readers import cells
from cmsdk_plugins.readers.layout import Layout

WORTH_IMPORTING_BYTES = 1 << 18


def read_blocks(
    path: Path, skip: int, layout: Layout, separator: str, decimal: str
) -> list[list[Any]] | None:
    """Blocks of columns after `skip` lines, or None if any row needs a closer look."""
    import pyarrow
    from pyarrow import csv

    kinds = layout.kinds
    if kinds[0] == "text":  # Comments could not be told from rows.
        return None
    types = {"number": "float64", "stamp": "string", "text": "binary", "missing": "null"}
    names = {str(position): types[kind] for position, kind in enumerate(kinds)}
    try:
        with pyarrow.OSFile(str(path)) as file:  # Given a name, it would unpack by the extension.
            table = csv.read_csv(
                file,
                csv.ReadOptions(skip_rows=skip, column_names=list(names)),
                csv.ParseOptions(delimiter=separator, ignore_empty_lines=len(kinds) > 1),
                csv.ConvertOptions(column_types=names, null_values=[""], decimal_point=decimal),
            )
    except pyarrow.ArrowInvalid:
        return None
    for column, kind in zip(table.columns, kinds, strict=True):
        if kind == "number" and column.null_count:
            return None
        if kind == "stamp" and not (len(column) and cells.kind(column[-1].as_py()) == kind):
            return None
    return [list(map(_values, batch.columns, kinds)) for batch in table.to_batches() if len(batch)]


def _values(array: Any, kind: str) -> Any:
    if kind == "number":  # to_numpy would import pandas.
        return np.frombuffer(array.buffers()[1], np.float64, len(array), 8 * array.offset)
    return array.to_pylist() if kind == "stamp" else np.broadcast_to(np.nan, len(array))
