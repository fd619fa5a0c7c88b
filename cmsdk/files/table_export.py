"""Writing a table of results as CSV or Parquet."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from cmsdk.atomic import atomic_write
from cmsdk.errors import SettingError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def table_format(path: str | os.PathLike[str]) -> str:
    """Which of csv and parquet it is, by its extension. Ask before long work, to fail early."""
    suffix = Path(path).suffix.casefold()
    if suffix not in {".csv", ".parquet"}:
        raise SettingError(f"A table's name must end in .csv or .parquet, not {os.fspath(path)}.")
    return suffix[1:]


def write_table(parts: Iterable[pd.DataFrame], path: str | os.PathLike[str]) -> None:
    """Replace the file atomically with the rows of one or more tables of the same columns."""
    write = _write_parquet if table_format(path) == "parquet" else _write_csv
    with atomic_write(path) as file:
        write(parts, file)


def _write_csv(parts: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    for number, part in enumerate(parts):
        texts = part.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
        safe = part.assign(**{name: texts[name].map(_spreadsheet_text) for name in texts})
        safe.rename(columns=_spreadsheet_text).to_csv(
            file, header=number == 0, index=False, date_format="%Y-%m-%dT%H:%M:%S.%fZ"
        )


def _spreadsheet_text(value: Any) -> Any:
    """Text with an apostrophe before it, if a spreadsheet would run it as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _write_parquet(parts: Iterable[pd.DataFrame], file: BinaryIO) -> None:
    import pyarrow.parquet

    tables = (pyarrow.Table.from_pandas(_unmixed(part), preserve_index=False) for part in parts)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _unmixed(table: pd.DataFrame) -> pd.DataFrame:
    """Numeric labels beside "uncertain" make a column that Parquet has no type for."""
    objects = table.columns[table.dtypes == "object"]
    mixed = [name for name in objects if table[name].dropna().map(type).nunique() > 1]
    return table.astype(dict.fromkeys(mixed, "string"))
