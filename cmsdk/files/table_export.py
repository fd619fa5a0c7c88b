"""Writing a table of results as CSV or Parquet."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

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


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Replace the file atomically."""
    as_parquet = table_format(path) == "parquet"
    with atomic_write(path) as file:
        if as_parquet:
            # Numeric labels beside "uncertain" make a column that Parquet has no type for.
            mixed = [
                name
                for name in table.columns[table.dtypes == "object"]
                if table[name].dropna().map(type).nunique() > 1
            ]
            table.astype(dict.fromkeys(mixed, "string")).to_parquet(file, index=False)
        else:
            texts = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
            safe = table.assign(**{name: texts[name].map(spreadsheet_text) for name in texts})
            safe.rename(columns=spreadsheet_text).to_csv(file, index=False)


def spreadsheet_text(value: Any) -> Any:
    """Text with an apostrophe before it, if a spreadsheet would run it as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
