"""What is usual at a point in each speed range, learned from its first sound captures."""

import json
import math
import sqlite3
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from cmsdk.diagnosis import Diagnosis
from cmsdk.plant import events
from cmsdk.plant.database import transaction
from cmsdk.plant.history import History
from cmsdk.plant.records import NO_DATA
from cmsdk.verdicts import BAD_DATA, HEALTHY

USABLE = f"NOT stopped AND verdict != '{BAD_DATA}'"  # A condition on `measurements`.
INDICATORS = ("rms", "velocity_rms", "kurtosis")
_SPEED_RANGE = 1.075  # A baseline serves speeds within this factor of its first capture's.
_LEAST_LIMIT = 2.0  # Times the usual value: 6 dB, the customary sign of a real change.
_SPREADS = 4  # An indicator that scatters gets a limit this many standard deviations up.
_MAD_TO_DEVIATION = 1.4826
_AT_REST = 0.1  # Of the usual RMS.
_ZONE_LEVELS = {"A": 0.0, "B": 0.0, "C": 1.0, "D": 2.0}
_ONSET_CAPTURES = 5
_ALIKE = "unit IS ?2 AND (rpm IS ?3 OR ?3 BETWEEN rpm / ?4 AND rpm * ?4)"


@attrs.frozen
class Comparison:
    """How a capture stands to its baseline.

    Attributes:
        level: 0 is usual and 1 the limit; 2 is as far above the limit again, in decibels.
            None if there is nothing to compare with.
        rise: The largest ratio of an indicator to its usual value.
        at_rest: Whether it is so far below the baseline that the machine cannot be running.
    """

    level: float | None = None
    reason: str = ""
    rise: float | None = None
    at_rest: bool = False


def find(history: History, point: int, rpm: float | None, unit: str | None) -> sqlite3.Row | None:
    """The point's baseline nearest to this speed, if one is near enough."""
    rows = history.query(
        f"""SELECT * FROM baselines WHERE point = ?1 AND retired_at IS NULL AND {_ALIKE}
        ORDER BY abs(rpm - ?3) LIMIT 1""",
        *(point, unit, rpm, _SPEED_RANGE),
    )
    return rows[0] if rows else None


def compare(baseline: sqlite3.Row | None, indicators: Mapping[str, Any], size: int) -> Comparison:
    """Against a baseline that has half of its `size`, and against the ISO zone if that is known."""
    findings, rises = [], {}
    if (zone := indicators.get("iso_zone")) in _ZONE_LEVELS:
        findings.append((_ZONE_LEVELS[zone], f"The velocity is in ISO zone {zone}."))
    if baseline is not None and 2 * baseline["captures"] >= size:
        for name, rise, level in _rises(json.loads(baseline["levels"]), indicators):
            rises[name] = rise
            findings.append((level, f"Its {name} is {rise:.1f} times the baseline."))
    if not findings:
        return Comparison()
    at_rest = rises.get("rms", 1) < _AT_REST
    return Comparison(*max(findings), max(rises.values(), default=None), at_rest)


def compare_with_onset(
    history: History, point: int, diagnosis: Diagnosis, unit: str | None, so_far: Comparison
) -> Comparison:
    """For want of a baseline, against the first captures of an open fault alarm at this speed.

    A bearing that is faulty from the start learns no baseline, and its alarm must still escalate.
    """
    rows = history.query(
        f"""SELECT indicators FROM measurements WHERE point = ?1 AND {USABLE} AND {_ALIKE}
        AND time >= (SELECT min(first_seen) FROM alarms
            WHERE point = ?1 AND kind = 'fault' AND cleared_at IS NULL)
        ORDER BY time LIMIT ?5""",
        *(point, unit, diagnosis.rpm, _SPEED_RANGE, _ONSET_CAPTURES),
    )
    findings = [] if so_far.level is None else [(so_far.level, so_far.reason)]
    for name, rise, level in _rises(_levels(rows), diagnosis.indicators):
        findings.append((level, f"Its {name} is {rise:.1f} times that at the alarm's onset."))
    return Comparison(*max(findings)) if findings else so_far


def learn(history: History, baseline: sqlite3.Row | None, measurement: int) -> None:
    """Add a capture to a baseline, or begin one with it, and keep its waveform."""
    begin = """INSERT INTO baselines (point, rpm, unit)
        SELECT point, rpm, unit FROM measurements WHERE id = ? RETURNING id"""
    identity = (baseline or history.query(begin, measurement)[0])["id"]
    history.query("INSERT INTO baseline_members VALUES (?, ?)", measurement, identity)
    history.query("UPDATE waveforms SET kept = 1 WHERE measurement = ?", measurement)
    _refresh(history, identity)


def forget(history: History, measurement: int) -> None:
    """Take a capture out of its baseline, if it is in one."""
    sql = "DELETE FROM baseline_members WHERE measurement = ? RETURNING baseline"
    for row in history.query(sql, measurement):
        _refresh(history, row["baseline"])


def heed_inspections(history: History, point: int) -> None:
    """Work out a point's baselines again, after a confirmation was made or withdrawn."""
    for row in history.query("SELECT id FROM baselines WHERE point = ?", point):
        _refresh(history, row["id"])


def reset(history: History, name: str) -> list[str]:
    """After a repair, clear the alarms of a point or a machine and have it learn new baselines.

    The old baselines and their waveforms stay in the history. Returns the points' names.
    """
    points = [point for point in history.points() if point.machine == name] or [history.point(name)]
    with transaction(history.database):
        for point in points:
            retire(history, point.id)
            # The service tells of a dead sensor only once, so that alarm must outlast a reset.
            events.clear_point(history, point.id, "The point was reset.", spare=NO_DATA)
    return [point.name for point in points]


def retire(history: History, point: int) -> None:
    """Have a point learn its baselines anew."""
    sql = "UPDATE baselines SET retired_at = ? WHERE point = ? AND retired_at IS NULL"
    history.query(sql, time.time(), point)


def _rises(
    levels: Mapping[str, Mapping[str, float]], indicators: Mapping[str, Any]
) -> Iterator[tuple[str, float, float]]:
    """Each indicator's name, its ratio to the usual value, and its level."""
    for name, bounds in levels.items():
        if (indicators.get(name) or 0) > 0:
            rise = indicators[name] / bounds["usual"]
            yield name, rise, math.log(rise, bounds["limit"] / bounds["usual"])


def _refresh(history: History, baseline: int) -> None:
    # A member that was confirmed as faulty is only passed over, so that a withdrawal restores it.
    sql = """SELECT indicators FROM baseline_members JOIN measurements ON id = measurement
        WHERE baseline = ?1 AND ?2 = coalesce((
            SELECT label FROM confirmed JOIN confirmations ON confirmations.id = confirmation
            WHERE confirmed.measurement = measurements.id AND withdrawn_at IS NULL
            ORDER BY confirmation DESC LIMIT 1), ?2)"""
    members = history.query(sql, baseline, HEALTHY)
    sql = "UPDATE baselines SET captures = ?, levels = ? WHERE id = ? RETURNING point"
    [row] = history.query(sql, len(members), json.dumps(_levels(members)), baseline)
    history.query("UPDATE points SET lessons = lessons + 1 WHERE id = ?", row["point"])


def _levels(measurements: Sequence[sqlite3.Row]) -> dict[str, dict[str, float]]:
    members = [json.loads(row["indicators"]) for row in measurements]
    levels = {}
    for name in INDICATORS:
        logs = [math.log(member[name]) for member in members if (member.get(name) or 0) > 0]
        if logs:
            middle = statistics.median(logs)
            spread = _MAD_TO_DEVIATION * statistics.median(abs(log - middle) for log in logs)
            headroom = max(_LEAST_LIMIT, math.exp(_SPREADS * spread))
            levels[name] = {"usual": math.exp(middle), "limit": math.exp(middle) * headroom}
    return levels
