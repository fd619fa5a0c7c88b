"""The record that `Diagnosis.to_dict` gives, as text and as a table row."""

import textwrap
from collections.abc import Mapping
from typing import Any


def describe(record: Mapping[str, Any]) -> str:
    """The verdict on one line, then the reasons and the main indicators."""
    where = ", ".join(part for part in (record["source"], record["channel"]) if part)
    where = "".join(one if one.isprintable() else repr(one)[1:-1] for one in where)
    verdict = " and ".join(map(str, record["faults"] or [record["verdict"]]))
    headline = f"{where}{': ' if where else ''}{verdict} (confidence {record['confidence']:.2f})"
    paragraphs = [" ".join(record["reasons"]), *record["notes"], _levels(record)]
    lines = [line for text in paragraphs for line in textwrap.wrap(text, 96)]
    return "\n  ".join([headline, *lines])


def table_row(record: Mapping[str, Any]) -> dict[str, Any]:
    """One value a column."""
    row = {key: value for key, value in record.items() if not isinstance(value, list | dict)}
    if "scores" not in record:  # An error, or a segment's features.
        return row
    row["faults"] = " ".join(map(str, record["faults"]))
    row["explanation"] = " ".join(record["reasons"] + record["notes"])
    row |= {f"score_{label}": score for label, score in record["scores"].items()}
    return row | dict(record["indicators"])


def _levels(record: Mapping[str, Any]) -> str:
    unit = f" {record['unit']}" if record["unit"] else ""
    values = {"rpm": record["rpm"], **record["indicators"]}
    wording = {
        "rpm": ("Speed ", ".0f", " rpm"),
        "rms": ("RMS ", ".3g", unit),
        "peak": ("peak ", ".3g", unit),
        "crest_factor": ("crest factor ", ".1f", ""),
        "velocity_rms": ("velocity ", ".3g", " mm/s"),
        "iso_zone": ("ISO zone ", "", ""),
    }
    return ", ".join(
        f"{before}{values[name]:{form}}{after}"
        for name, (before, form, after) in wording.items()
        if values.get(name) is not None
    )
