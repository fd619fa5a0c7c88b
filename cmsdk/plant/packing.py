"""How a diagnosis, its waveform and its evidence are laid out in the history's columns."""

import io
import json
import math
import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from cmsdk.bearing import Bearing
from cmsdk.diagnosis import Diagnosis, WindowVerdict
from cmsdk.evidence import Evidence, Heatmap, Mark, Spectrum, Table
from cmsdk.plant.database import as_time
from cmsdk.plant.records import Waterfall
from cmsdk.signal import Signal

ENVELOPE_BINS = 256
_ENVELOPE_HARMONICS = 4.2  # Of the inner-race frequency, the highest of a bearing's.
_EVIDENCE_TYPES = {kind.__name__: kind for kind in (Spectrum, Heatmap, Table)}

to_json = json.JSONEncoder(separators=(",", ":"), default=lambda value: value.tolist()).encode


def pack_figures(figures: Mapping[Any, Any]) -> str:
    """Scores or indicators. JSON has no NaN, so a plugin's is left out."""
    return to_json(
        {
            str(key): one
            for key, one in figures.items()
            if isinstance(one, str) or math.isfinite(one)
        }
    )


def pack_details(diagnosis: Diagnosis) -> str:
    """All of a diagnosis that the `measurements` table has no column for."""
    bearing = diagnosis.bearing
    return to_json(
        {
            "source": diagnosis.source,
            "channel": diagnosis.channel,
            "faults": [str(fault) for fault in diagnosis.faults],
            "reasons": diagnosis.reasons,
            "notes": diagnosis.notes,
            "bearing": bearing
            and [bearing.name, bearing.bpfo, bearing.bpfi, bearing.bsf, bearing.ftf],
            "windows": [attrs.astuple(window) for window in diagnosis.windows],
        }
    )


def unpack_diagnosis(row: sqlite3.Row, evidence: Sequence[sqlite3.Row]) -> Diagnosis:
    """From a row that joins `measurements`, `details` and, if it is still there, `waveforms`."""
    details = json.loads(row["diagnosis"])
    details["windows"] = [WindowVerdict(*window) for window in details["windows"]]
    if details["bearing"]:
        name, bpfo, bpfi, bsf, ftf = details["bearing"]
        details["bearing"] = Bearing(name=name, bpfo=bpfo, bpfi=bpfi, bsf=bsf, ftf=ftf)
    signal = None
    if row["samples"] is not None:
        signal = Signal(
            np.frombuffer(row["samples"], "<f4"),
            rpm=row["rpm"],
            bearing=details["bearing"],
            unit=row["unit"],
            start=as_time(row["time"]),
            name=details["channel"],
            **json.loads(row["signal"]),
        )
    return Diagnosis(
        verdict=row["verdict"],
        confidence=row["confidence"],
        scores=json.loads(row["scores"]),
        indicators=json.loads(row["indicators"]),
        time=as_time(row["time"]),
        rpm=row["rpm"],
        stopped=bool(row["stopped"]),
        signal=signal,
        offers=[_unpack_evidence(item) for item in evidence],
        **details,
    )


def pack_waveform(signal: Signal) -> tuple[str, memoryview]:
    with np.errstate(over="ignore"):
        samples = signal.samples.astype("<f4")
    return to_json(
        {"fs": signal.fs, "gaps": signal.gaps, "problems": signal.problems}
    ), samples.data


def pack_envelope(diagnosis: Diagnosis) -> tuple[float, float, bytes] | tuple[None, None, None]:
    """The first envelope spectrum at a fixed size: its top frequency, its peak and its shape."""
    spectrum = diagnosis.envelope_spectrum
    if spectrum is None or len(spectrum.frequencies) < 2:
        return None, None, None
    top = float(spectrum.frequencies[-1])
    if diagnosis.bearing and diagnosis.rpm:
        top = min(top, _ENVELOPE_HARMONICS * diagnosis.bearing.bpfi * diagnosis.rpm / 60)
    edges = spectrum.frequencies.searchsorted(np.arange(ENVELOPE_BINS + 1) * (top / ENVELOPE_BINS))
    edges = np.minimum(edges, len(spectrum.frequencies) - 1)
    # The highest in each step, since a mean would flatten the lines that matter.
    levels = np.maximum.reduceat(spectrum.levels[: edges[-1] + 1], edges[:-1])
    peak = float(np.abs(levels).max()) or 1.0
    return top, peak, (levels / peak).astype("<f2").tobytes()


def unpack_waterfall(rows: Sequence[sqlite3.Row]) -> Waterfall:
    """From rows of time, top, peak and shape."""
    times, tops, peaks = np.array([row[:3] for row in rows], dtype=float).reshape(-1, 3).T
    shapes = np.frombuffer(b"".join(row[3] for row in rows), "<f2").reshape(-1, ENVELOPE_BINS)
    return Waterfall(times, tops, shapes * peaks.astype(np.float32)[:, None])


def pack_evidence(evidence: Sequence[Evidence]) -> list[tuple[str, str, bytes]]:
    """Kind, fields and arrays of each item of a kind that reports can draw."""
    return [
        (name, *_split_fields(item, kind))
        for item in evidence
        for name, kind in _EVIDENCE_TYPES.items()
        if isinstance(item, kind)
    ]


def _split_fields(item: Evidence, kind: type) -> tuple[str, bytes]:
    names = attrs.fields_dict(kind)
    fields = {name: value for name, value in attrs.asdict(item).items() if name in names}
    arrays = {
        name: fields.pop(name) for name in ("frequencies", "levels", "values") if name in names
    }
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    return to_json(fields), archive.getvalue()


def _unpack_evidence(row: sqlite3.Row) -> Evidence:
    fields: dict[str, Any] = json.loads(row["fields"]) | dict(np.load(io.BytesIO(row["arrays"])))
    if "marks" in fields:
        fields["marks"] = [Mark(**mark) for mark in fields["marks"]]
    for pair in fields.keys() & {"band", "frequency_range"}:
        fields[pair] = fields[pair] and tuple(fields[pair])
    return _EVIDENCE_TYPES[row["kind"]](**fields)
