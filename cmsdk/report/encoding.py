"""Charts as compact JSON values for the pages' script."""

from __future__ import annotations

import base64
import math
import zlib
from typing import Any

import attrs
import numpy as np

from cmsdk.report.charts import Chart, Image, Line
from cmsdk.report.decimation import extreme_indices, slot_starts
from cmsdk.report.style import HEAT

_CELLS_PER_POINT = 64  # An image's cells are single bytes, and most compress away.


def encode_chart(chart: Chart, detail: int) -> dict[str, Any]:
    """The chart with at most `detail` points in a line, and an image of matching size."""
    origin = chart.x.span[0] if chart.x.span else 0.0
    return {
        "x": attrs.asdict(chart.x) | {"title": chart.x.title},
        "y": attrs.asdict(chart.y) | {"title": chart.y.title},
        "view": chart.view,
        "lines": [_encode_line(line, origin, detail) for line in chart.lines],
        "markers": [attrs.asdict(marker) for marker in chart.markers],
        "levels": [attrs.asdict(level) for level in chart.levels],
        "bars": [attrs.astuple(bar) for bar in chart.bars],
        "image": chart.image and _encode_image(chart.image, origin, detail),
        "shaftRate": chart.shaft_rate,
        "clock": chart.clock,
    }


def _encode_line(line: Line, origin: float, detail: int) -> dict[str, Any]:
    kept = extreme_indices(line.y, detail)
    return {
        "x": _encode_positions(line.x[kept], origin),
        "y": _pack_floats(line.y[kept]),
        "colour": line.colour,
        "name": line.name,
    }


def _encode_positions(x: np.ndarray, origin: float) -> dict[str, Any]:
    """Equal steps as three numbers; others counted from `origin`, which float32 can carry."""
    step = float(x[-1] - x[0]) / max(len(x) - 1, 1)
    if np.abs(x - (x[0] + step * np.arange(len(x)))).max() <= step * 1e-3:
        return {"origin": float(x[0]), "step": step, "count": len(x)}
    return {"origin": origin, "offsets": _pack_floats(x - origin)}


def _encode_image(image: Image, origin: float, detail: int) -> dict[str, Any]:
    firsts = slot_starts(image.starts, math.ceil(detail * _CELLS_PER_POINT / len(image.values)))
    values = np.fmax.reduceat(image.values, firsts, axis=1)
    bend = np.log if image.logarithmic else np.asarray
    low, high = bend(image.span)
    shades = 1 + np.rint(254 * (bend(values.clip(*image.span)) - low) / (high - low or 1))
    return {
        "shades": _pack(np.nan_to_num(shades).astype(np.uint8)),  # 0 is a blank cell.
        "starts": _encode_positions(image.starts[firsts], origin),
        "stops": _encode_positions(np.maximum.reduceat(image.stops, firsts), origin),
        "span": image.span,
        "logarithmic": image.logarithmic,
        "label": image.label,
        "rowLabels": image.row_labels,
        "palette": HEAT,
    }


def _pack_floats(values: np.ndarray) -> str:
    with np.errstate(over="ignore"):  # The script leaves a gap for infinity.
        return _pack(values.astype("<f4"))


def _pack(array: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(array.tobytes(), level=1)).decode()
