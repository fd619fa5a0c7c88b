"""The history as tables, for spreadsheets and data frames."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

import attrs
import pandas as pd

from cmsdk.files.table_export import write_table
from cmsdk.plant.history import History
from cmsdk.plant.records import Alarm

_ROWS_AT_ONCE = 20_000
_TIME = "datetime64[us, UTC]"
_ALARM_TIMES = ("first_seen", "last_seen", "raised_at", "acknowledged_at", "cleared_at")
_COLUMNS = {
    "point": ("name", "string"),
    "time": ("time", "float64"),
    "verdict": ("verdict", "string"),
    "confidence": ("confidence", "float64"),
    "faults": (
        "(SELECT group_concat(value, ' ') FROM json_each(diagnosis, '$.faults'))",
        "string",
    ),
    "stopped": ("stopped", "bool"),
    "rpm": ("rpm", "float64"),
    "unit": ("unit", "string"),
    "rise": ("rise", "float64"),
    "source": ("json_extract(diagnosis, '$.source')", "string"),
}


def export(history: History, path: str | os.PathLike[str], *, alarms: bool = False) -> None:
    """Write every diagnosis, or every alarm, to a .csv or .parquet file. Times are in UTC."""
    with history.database:
        history.query("BEGIN")  # One view of the history, whatever the service adds meanwhile.
        write_table(_alarms(history) if alarms else _diagnoses(history), path)


def _diagnoses(history: History) -> Iterator[pd.DataFrame]:
    types = {name: kind for name, (_, kind) in _COLUMNS.items()}
    for column, prefix in (("indicators", ""), ("scores", "score_")):
        sql = f"""SELECT key, max(type = 'text') FROM measurements, json_each({column})
            GROUP BY key ORDER BY key"""
        extra = {prefix + key: "string" if text else "float64" for key, text in history.query(sql)}
        types |= {name: kind for name, kind in extra.items() if name not in types}
    cursor = history.database.execute(
        f"""SELECT {", ".join(sql for sql, _ in _COLUMNS.values())}, indicators, scores
        FROM points CROSS JOIN measurements ON point = points.id
        JOIN details ON measurement = measurements.id ORDER BY name, time, measurements.id"""
    )
    while True:
        records = [_record(*row) for row in cursor.fetchmany(_ROWS_AT_ONCE)]
        frame = pd.DataFrame(records, columns=list(types)).astype(types)
        microseconds = (frame["time"] * 1e6).round().astype("int64")
        yield frame.assign(time=pd.to_datetime(microseconds, unit="us", utc=True).astype(_TIME))
        if len(records) < _ROWS_AT_ONCE:
            return


def _record(*values: str) -> dict[str, object]:
    *plain, indicators, scores = values
    named = {f"score_{label}": score for label, score in json.loads(scores).items()}
    return json.loads(indicators) | named | dict(zip(_COLUMNS, plain, strict=True))


def _alarms(history: History) -> Iterator[pd.DataFrame]:
    records = [attrs.asdict(one) | {"also_at": ", ".join(one.also_at)} for one in history.alarms()]
    types = dict.fromkeys(attrs.fields_dict(Alarm), "string")
    types |= dict.fromkeys(_ALARM_TIMES, _TIME) | {"id": "Int64", "measurement": "Int64"}
    yield pd.DataFrame(records, columns=list(types), dtype=object).astype(types)
