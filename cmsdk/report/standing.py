"""How each point of a fleet stands now, and which come first."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import attrs

from cmsdk.plant.records import HIGH_LEVEL, NO_DATA, SEVERITIES, Alarm, Point
from cmsdk.report import style
from cmsdk.report.readings import Readings

# Worst first.
STATES = {
    **{severity.capitalize(): style.FAULT for severity in reversed(SEVERITIES)},
    "Check sensor": style.UNUSABLE,
    "Watch": style.DOUBT,
    "Uncertain": style.DOUBT,
    "Overdue": style.UNUSABLE,
    "Healthy": style.SOUND,
    "Stopped": style.IDLE,
    "No readings": style.IDLE,
    "Removed": style.IDLE,
}


@attrs.frozen(eq=False)
class Standing:
    """A point's state (one of `STATES`), what was found, and since when."""

    point: Point
    readings: Readings | None
    alarms: Sequence[Alarm]
    state: str
    finding: str = ""
    since: datetime | None = None

    @property
    def tone(self) -> style.Tone:
        return STATES[self.state]

    @property
    def rank(self) -> tuple[int, float]:
        """Sorts the worst first, and among equals the one that has lasted longest."""
        since = self.since.timestamp() if self.since else math.inf
        return list(STATES).index(self.state), since


def alarm_finding(alarm: Alarm) -> str:
    plain = {HIGH_LEVEL: "High vibration", NO_DATA: "No data"}
    return plain.get(alarm.verdict) or style.headline(alarm.verdict)


def judge_point(
    point: Point,
    readings: Readings | None,
    alarms: Sequence[Alarm],
    felt: Sequence[Alarm],
    newest: float,
) -> Standing:
    """`felt` are other points' open alarms that show here; `newest` is the fleet's last reading."""
    ordered = sorted(alarms, key=_alarm_rank)
    return Standing(point, readings, ordered, *_state(point, readings, ordered, felt, newest))


def _alarm_rank(alarm: Alarm) -> tuple[Any, ...]:
    if alarm.cleared_at:
        return True, -alarm.raised_at.timestamp()
    return False, alarm.kind == "sensor", -SEVERITIES.index(alarm.severity), alarm.kind != "fault"


def _state(
    point: Point,
    readings: Readings | None,
    alarms: Sequence[Alarm],
    felt: Sequence[Alarm],
    newest: float,
) -> tuple[str, str, datetime | None]:
    if not point.active:
        return "Removed", "No longer in the plant file", None
    if standing := [alarm for alarm in alarms if not alarm.cleared_at]:
        state = (
            "Check sensor" if standing[0].kind == "sensor" else standing[0].severity.capitalize()
        )
        return state, ", ".join(map(alarm_finding, standing)), standing[0].first_seen
    if readings is None:
        return "No readings", "", None
    running = (verdict for verdict in reversed(readings.verdicts) if verdict is not style.STOPPED)
    verdict = next(running, style.STOPPED)
    tone = style.tone(verdict)
    if tone is style.FAULT and all(alarm.verdict != verdict for alarm in felt):
        return "Watch", f"{style.headline(verdict)} in the last reading; no alarm", None
    if felt:
        return "Watch", f"Picks up the {alarm_finding(felt[0]).lower()} at {felt[0].point}", None
    if readings.overdue_at < newest:
        return "Overdue", "No reading", datetime.fromtimestamp(readings.times[-1], UTC)
    if readings.verdicts[-1] is style.STOPPED:
        before = "" if tone is style.IDLE else f"{style.words(verdict)} when it last ran"
        return "Stopped", before, None
    if tone is style.UNUSABLE:
        return "Check sensor", "Bad data in the last reading", None
    return "Uncertain" if tone is style.DOUBT else "Healthy", "", None
