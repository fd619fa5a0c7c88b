"""Parquet files, through pyarrow."""

import json
from datetime import UTC
from pathlib import Path
from typing import Any

from cmsdk import FileContents, Reader, ReadError
from cmsdk_plugins.readers import storage
from cmsdk_plugins.readers.column_kinds import refuse_mixed_channels
from cmsdk_plugins.readers.columns import Column, to_channels
from cmsdk_plugins.readers.facts import stated_facts
from cmsdk_plugins.readers.stamps import STAMP, stamp_column, written_stamp_column


class ParquetReader(Reader):
    """Columns of numbers. Settings come from the file's metadata, such as pandas' `attrs`."""

    extensions = (".parquet", ".pq")
    signature = rb"PAR1"

    def read(self, path: Path) -> FileContents:
        from pyarrow import parquet

        with path.open("rb") as stream:
            stream.seek(max(0, path.stat().st_size - 4))
            if stream.read() != b"PAR1":
                raise ReadError("It is truncated: its footer is missing. Copy or save it again.")
        with parquet.ParquetFile(path) as file:
            storage.check_size(8 * file.metadata.num_rows * file.metadata.num_columns)
            table = file.read()
        pairs = zip(table.column_names, table.columns, strict=True)
        found = [_column(name, values) for name, values in pairs if len(values)]
        columns = [column for column in found if column is not None]
        return FileContents(to_channels(columns, _stated(table.schema.metadata or {})))


def _stated(metadata: dict[bytes, bytes]) -> dict[str, Any]:
    texts = {k.decode(errors="replace"): v.decode(errors="replace") for k, v in metadata.items()}
    return stated_facts((texts | json.loads(texts.get("PANDAS_ATTRS", "{}"))).items())


def _column(name: str, values: Any) -> Column | None:
    from pyarrow import types

    name = "" if name.startswith("__index_level_") else name
    kind = values.type
    if types.is_timestamp(kind) or types.is_duration(kind):
        return stamp_column(name, values.to_numpy(), UTC if getattr(kind, "tz", None) else None)
    if STAMP.fullmatch(str(values[0])):
        return written_stamp_column(name, [str(text or "") for text in values.to_pylist()])
    if not types.is_primitive(kind):
        refuse_mixed_channels(name, values[:64].to_pylist() + values[-1:].to_pylist())
    if types.is_decimal(kind):
        values = values.cast("float64")
    elif not (types.is_floating(kind) or types.is_integer(kind)):
        return None
    remark = f"{name} has {values.null_count:,} empty cell{'s' * (values.null_count > 1)}."
    return Column.headed(name, values.to_numpy(), {"notes": [remark] * (values.null_count > 0)})
