"""The fleet report: every point of a plant's history, worst first."""

from __future__ import annotations

import functools
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from cmsdk.diagnosis import Diagnosis
from cmsdk.errors import SettingError
from cmsdk.plant.history import History
from cmsdk.plant.records import Alarm
from cmsdk.report import sparklines, style
from cmsdk.report.clock import Clock
from cmsdk.report.readings import load_readings
from cmsdk.report.standing import STATES, Standing, alarm_finding, judge_point
from cmsdk.report.templating import render
from cmsdk.report.trends import history_panels

# Points in a line, as (for all to share, least, most). The sharing keeps a large fleet's page
# small; points that need attention share apart from the rest, and so keep their detail.
_TREND_DETAIL = (2**15, 96, 2**12)
_EVIDENCE_DETAIL = (2**16, 2**9, 2**15)


def write_fleet_report(
    history_path: str | os.PathLike[str], html_path: str | os.PathLike[str]
) -> None:
    """Write one self-contained page. Safe while the plant service is running."""
    with History(history_path) as history:
        if Path(html_path).exists() and Path(html_path).samefile(history_path):
            raise SettingError(
                f"The report would overwrite the history {history_path}. Name another file."
            )
        history.query("BEGIN")  # Every query sees the same moment.
        fleet = Fleet(history)
        render(
            "fleet.html",
            html_path,
            fleet=fleet,
            name=Path(history_path).name,
            made_at=datetime.now(UTC),
            sparklines=sparklines,
            alarm_finding=alarm_finding,
        )


class Fleet:
    """What the template asks of a history. Spectra are read when asked for, and not kept."""

    def __init__(self, history: History) -> None:
        self.history = history
        readings = {point.name: load_readings(history, point.id) for point in history.points()}
        present = [one for one in readings.values() if one]
        # One logger whose clock is ahead must not make all other points overdue.
        lasts, now = [float(one.times[-1]) for one in present], datetime.now(UTC).timestamp()
        self.newest = max((last for last in lasts if last <= now), default=min(lasts, default=0.0))
        self.period = (
            min((float(one.times[0]) for one in present), default=0.0),
            max((one.end for one in present), default=0.0),
        )
        self.clock = Clock(history.timezone, self.period)
        alarms = history.alarms()
        own = _grouped((alarm.point, alarm) for alarm in alarms)
        felt = _grouped((at, one) for one in alarms if not one.cleared_at for at in one.also_at)
        standings = (
            judge_point(point, readings[point.name], own[point.name], felt[point.name], self.newest)
            for point in history.points()
        )
        self.standings = sorted(standings, key=lambda standing: standing.rank)
        self.inspections = _grouped((one.point, one) for one in history.confirmations())
        self.evidence_detail = _share(_EVIDENCE_DETAIL, len(alarms))

    @property
    def tally(self) -> list[tuple[str, style.Tone, int]]:
        counts = Counter(standing.state for standing in self.standings)
        return [(state, STATES[state], count) for state, count in counts.items()]

    @functools.cached_property
    def _in_alarm(self) -> Counter[bool]:
        return Counter(standing.tone is style.FAULT for standing in self.standings)

    def describe(self, standing: Standing) -> dict[str, Any]:
        """The point's latest diagnosis, its panels, and the detail to draw them in."""
        detail = _share(_TREND_DETAIL, self._in_alarm[standing.tone is style.FAULT])
        latest = self.history.diagnosis(standing.readings.latest) if standing.readings else None
        bearing = latest.bearing if latest else None
        panels = history_panels(self.history, standing, bearing, self.clock, detail)
        return {"latest": latest, "panels": panels, "detail": detail}

    def evidence(self, alarm: Alarm) -> Iterator[tuple[str, Diagnosis]]:
        """A heading and the diagnosis behind the alarm's first step, and behind its latest."""
        events = self.history.events(alarm.id)
        steps = [(step.measurement, step.event) for step in events if step.measurement]
        for measurement, event in dict(steps[:1] + steps[-1:]).items():
            yield f"When it was {event}", self.history.diagnosis(measurement)


def _grouped(pairs: Iterable[tuple[str, Any]]) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


def _share(allowance: Sequence[int], count: int) -> int:
    total, least, most = allowance
    return max(least, min(total // max(count, 1), most))
