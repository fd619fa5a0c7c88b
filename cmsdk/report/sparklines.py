"""The small pictures in the fleet's list, as SVG paths over one time axis."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from cmsdk.report.decimation import extreme_indices
from cmsdk.report.readings import Readings

WIDTH, HEIGHT = 1000, 100
_MOST_BARS = 250
_MOST_POINTS = 64
_THINNEST = 4


def verdict_paths(readings: Readings, period: tuple[float, float]) -> dict[str, str]:
    """A path of bars for each colour, the most urgent last."""
    per_second = WIDTH / (period[1] - period[0])
    paths: dict[str, str] = defaultdict(str)
    for bar in readings.bars(_MOST_BARS):
        right = max(round((bar.stop - period[0]) * per_second), _THINNEST)
        width = max(right - round((bar.start - period[0]) * per_second), _THINNEST)
        paths[bar.colour] += f"M{right} {HEIGHT}h-{width}v-{bar.height * HEIGHT:.0f}h{width}z"
    return paths


def rms_points(readings: Readings, period: tuple[float, float]) -> str:
    """The RMS trend from zero up, as the points of a polyline."""
    rms = readings.indicators.get("rms", np.empty(0))
    valid = np.flatnonzero(rms > 0)
    if not len(valid):
        return ""
    kept = valid[extreme_indices(rms[valid], _MOST_POINTS)]
    # Room for three times the usual level keeps a steady trend low and flat.
    ceiling = max(rms[kept].max(), 3 * np.median(rms[valid]))
    x = np.interp(readings.times[kept], period, (0, WIDTH))
    y = HEIGHT * (1 - rms[kept] / ceiling)
    return " ".join(map("{:.0f},{:.0f}".format, x.tolist(), y.tolist()))
