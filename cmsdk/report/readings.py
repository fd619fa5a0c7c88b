"""One point's history as columns."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from cmsdk.plant.history import History
from cmsdk.report import style
from cmsdk.report.charts import Bar
from cmsdk.report.decimation import slot_starts
from cmsdk.report.panels import verdict_bars
from cmsdk.verdicts import BAD_DATA

TRENDED = ("rms", "velocity_rms", "kurtosis", "level_1x")
_OUTAGE = 5  # Usual intervals without a reading, after which charts show a gap.
_LONE_READING = 600.0  # Seconds that a point's only reading is drawn across.

# `History.measurements` would build an object for each row, which takes several times as long.
_COLUMNS = """SELECT id, time, verdict, stopped, rpm, unit, scores, indicators
    FROM measurements WHERE point = ? ORDER BY time, id"""


@attrs.frozen(eq=False, kw_only=True)
class Readings:
    """Oldest first. A verdict is `style.STOPPED` for a machine at rest; NaN is a missing value.

    Attributes:
        times: Seconds since 1970.
        interval: The usual time between two readings.
        unit: That of the latest reading. Levels in other units are left out of `indicators`.
        latest: The measurement that says most of the present: the last one of a running machine.
    """

    times: np.ndarray
    interval: float
    verdicts: Sequence[Any]
    rpm: np.ndarray
    unit: str | None
    scores: Mapping[str, np.ndarray]
    indicators: Mapping[str, np.ndarray]
    latest: int

    @property
    def end(self) -> float:
        return float(self.times[-1] + self.interval)

    @property
    def overdue_at(self) -> float:
        return float(self.times[-1] + _OUTAGE * self.interval)

    @property
    def stops(self) -> np.ndarray:
        """Until when each reading stands: the next one, unless that is long in coming."""
        following = np.append(self.times[1:], np.inf)
        soon = following - self.times <= _OUTAGE * self.interval
        return np.where(soon, following, self.times + self.interval)

    def bars(self, limit: int) -> list[Bar]:
        """The most urgent verdict in each of at most `limit` stretches of time."""
        ranked = sorted(dict.fromkeys(self.verdicts), key=lambda one: style.tone(one).urgency)
        rank = {verdict: place for place, verdict in enumerate(ranked)}
        firsts = slot_starts(self.times, limit)
        worst = np.maximum.reduceat([rank[verdict] for verdict in self.verdicts], firsts)
        starts, stops = self.times[firsts], np.maximum.reduceat(self.stops, firsts)
        verdicts = [ranked[place] for place in worst]
        return verdict_bars(zip(starts.tolist(), stops.tolist(), verdicts, strict=True))


def load_readings(history: History, point: int) -> Readings | None:
    """None if the point has none yet."""
    rows = history.query(_COLUMNS, point)
    if not rows:
        return None
    ids, times, verdicts, stopped, rpm, units, scores, indicators = zip(*rows, strict=True)
    steps = np.diff(np.unique(times))
    usable = np.array(verdicts) != BAD_DATA
    unit = units[max(np.flatnonzero(usable), default=-1)]
    same_unit = np.array([one == unit for one in units])
    return Readings(
        times=np.array(times),
        interval=float(np.median(steps)) if len(steps) else _LONE_READING,
        verdicts=[
            style.STOPPED if rest else one for one, rest in zip(verdicts, stopped, strict=True)
        ],
        rpm=np.array(rpm, dtype=float),
        unit=unit,
        scores=_json_columns(scores, usable),
        indicators=_json_columns(indicators, usable & same_unit, TRENDED),
        latest=ids[max(np.flatnonzero(np.logical_not(stopped)), default=-1)],
    )


def _json_columns(
    texts: Sequence[str], usable: np.ndarray, names: Sequence[str] | None = None
) -> dict[str, np.ndarray]:
    records = json.loads(f"[{','.join(texts)}]")
    columns = {
        name: np.where(usable, np.array([record.get(name) for record in records], float), np.nan)
        for name in names or sorted(set().union(*records))
    }
    return {name: column for name, column in columns.items() if np.isfinite(column).any()}
