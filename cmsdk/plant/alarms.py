"""The rules by which captures raise, escalate, move and clear a machine's alarms."""

from __future__ import annotations

import functools
import json
import logging
import sqlite3
from typing import Any

import attrs

from cmsdk.diagnosis import Diagnosis
from cmsdk.plant import events, packing, sightings
from cmsdk.plant.baselines import Comparison
from cmsdk.plant.config import AlarmRules
from cmsdk.plant.history import History
from cmsdk.plant.records import HIGH_LEVEL, NO_DATA, SEVERITIES
from cmsdk.plant.sightings import Sighting
from cmsdk.verdicts import BAD_DATA, UNCERTAIN

logger = logging.getLogger("cmsdk.plant")

_CALM_LEVEL = 0.6  # Hysteresis: 1.5 times the baseline, where the limit is 2 times.
_CLEARLY_STRONGER = 1.5  # What it takes to move an alarm from the point that it names.


@attrs.frozen(slots=False)
class Review:
    """Brings a machine's alarms up to date with one capture of it running.

    Attributes:
        recent: The point's last few captures, ending with this one.
    """

    history: History
    rules: AlarmRules
    point: sqlite3.Row
    recent: list[Sighting]
    diagnosis: Diagnosis
    comparison: Comparison

    @property
    def now(self) -> Sighting:
        return self.recent[-1]

    @functools.cached_property
    def peers(self) -> dict[int, list[Sighting]]:
        """The recent captures of the machine's other points."""
        sql = "SELECT id, sightings FROM points WHERE machine = ? AND id != ?"
        rows = self.history.query(sql, self.point["machine"], self.point["id"])
        since = min(sighting.time for sighting in self.recent)
        found = {row["id"]: sightings.load(row["sightings"]) for row in rows}
        return {peer: seen for peer, seen in found.items() if seen and seen[-1].time >= since}

    def run(self) -> None:
        for verdict in self.now.signs:
            # Captures that only lean to a fault may make up the smaller part of the count.
            named = len(self._showing(verdict))
            suspected = sum(sighting.suspected == verdict for sighting in self.recent)
            if named + min(suspected, named - 1) >= self.rules.raise_after:
                self._persists(verdict)
        if BAD_DATA not in self.now.signs and self.now.level is not None and self.now.level >= 1:
            self._escalate()
        for alarm in self._own_alarms():
            self._follow(alarm)

    def all_is_calm(self) -> bool:
        """Whether this capture may enter a baseline."""
        raised = (self.now.level or 0) >= _CALM_LEVEL
        return not (self.now.signs or raised or self._own_alarms("fault", "level"))

    def _showing(self, verdict: str) -> list[Sighting]:
        return [sighting for sighting in self.recent if verdict in sighting.signs]

    def _own_alarms(self, *kinds: str) -> list[sqlite3.Row]:
        sql = "SELECT * FROM alarms WHERE point = ? AND cleared_at IS NULL ORDER BY id"
        alarms = self.history.query(sql, self.point["id"])
        return [alarm for alarm in alarms if not kinds or alarm["kind"] in kinds]

    def _persists(self, verdict: str) -> None:
        own = self._own_alarms()
        if any(alarm["verdict"] == verdict for alarm in own):
            return
        if verdict == BAD_DATA:
            self._raise("sensor", verdict)
        elif verdict == HIGH_LEVEL and any(alarm["kind"] == "fault" for alarm in own):
            return  # The level sets that alarm's severity.
        elif alarm := self._alarm_elsewhere(verdict):
            self._share(alarm, verdict)
        elif not self._stronger_elsewhere(verdict):
            self._raise("level" if verdict == HIGH_LEVEL else "fault", verdict)

    def _alarm_elsewhere(self, verdict: str) -> sqlite3.Row | None:
        """Another point's alarm that accounts for what shows here."""
        sign = self.now.signs[verdict]
        sql = """SELECT alarms.* FROM points CROSS JOIN alarms ON point = points.id
            WHERE machine = ? AND cleared_at IS NULL ORDER BY alarms.id"""
        for alarm in self.history.query(sql, self.point["machine"]):
            if alarm["verdict"] == verdict and self._shows_here(alarm):
                return alarm
            faulty = verdict == HIGH_LEVEL and alarm["kind"] == "fault"
            if faulty and self._strength_at(alarm["point"], verdict) >= sign.strength:
                return alarm
        return None

    def _shows_here(self, alarm: sqlite3.Row) -> bool:
        """Whether this point's fault strikes at the rate of another point's alarm."""
        verdict = alarm["verdict"]
        if there := [one for one in self.peers.get(alarm["point"], ()) if verdict in one.signs]:
            return self._at_time_of(there[-1], verdict).may_be(there[-1].signs[verdict])
        listed = self.point["name"] in json.loads(alarm["also_at"])
        return listed or self.now.signs[verdict].may_be(sightings.Sign(0, alarm["frequency"]))

    def _at_time_of(self, other: Sighting, verdict: str) -> sightings.Sign:
        """This point's sign nearest in time to another's capture, since the speed may vary."""
        nearest = min(self._showing(verdict), key=lambda one: abs(one.time - other.time))
        return nearest.signs[verdict]

    def _strength_at(self, peer: int, verdict: str) -> float:
        seen = self.peers.get(peer, ())
        return max((one.signs[verdict].strength for one in seen if verdict in one.signs), default=0)

    def _stronger_elsewhere(self, verdict: str) -> bool:
        """Whether another point is about to raise this alarm with a better claim."""
        for *_, latest in self.peers.values():
            here, there = self._at_time_of(latest, verdict), latest.signs.get(verdict)
            if there and there.may_be(here) and there.strength > here.strength:
                return True
        return False

    def _share(self, alarm: sqlite3.Row, verdict: str) -> None:
        """List this point on another's alarm, or take it over if it is clearly the source."""
        others = set(json.loads(alarm["also_at"]))
        here = min(sighting.signs[verdict].strength for sighting in self._showing(verdict))
        there = self._strength_at(alarm["point"], verdict)
        if alarm["verdict"] == verdict and 0 < there * _CLEARLY_STRONGER < here:
            others = (others | {self.history.alarm(alarm["id"]).point}) - {self.point["name"]}
            also_at = json.dumps(sorted(others))
            self._announce(alarm, "moved", verdict, point=self.point["id"], also_at=also_at)
        elif self.point["name"] not in others:
            also_at = json.dumps(sorted({*others, self.point["name"]}))
            events.change(self.history, alarm["id"], also_at=also_at)

    def _raise(self, kind: str, verdict: str) -> None:
        columns: dict[str, Any] = {"kind": kind, "verdict": verdict}
        columns["frequency"] = self.now.signs[verdict].frequency
        severity = self._severity(kind)
        if kind == "fault" and (unexplained := self._own_alarms("level")):
            severity = max(severity, unexplained[0]["severity"], key=SEVERITIES.index)
            self._announce(unexplained[0], "escalated", verdict, severity=severity, **columns)
            return
        self._keep_evidence(verdict)
        events.raise_alarm(
            self.history,
            self.now.time,
            self.now.measurement,
            point=self.point["id"],
            severity=severity,
            reason=self._reason(kind),
            first_seen=min(sighting.time for sighting in self._showing(verdict)),
            **columns,
        )

    def _severity(self, kind: str) -> str:
        """A diagnosed fault counts one step, and so does each doubling of the level that lasts."""
        levels = sorted((sighting.level or 0 for sighting in self.recent), reverse=True)
        lasting = levels[self.rules.raise_after - 1] if len(levels) >= self.rules.raise_after else 0
        steps = 0 if kind == "sensor" else max(0, int(lasting)) + (kind == "fault")
        return SEVERITIES[min(max(steps, 1), len(SEVERITIES)) - 1]

    def _escalate(self) -> None:
        # The level belongs to the point, so it escalates one of the point's alarms and not each.
        if alarms := self._own_alarms("fault", "level"):
            worst = max(alarms, key=lambda alarm: SEVERITIES.index(alarm["severity"]))
            severity = self._severity(worst["kind"])
            if SEVERITIES.index(severity) > SEVERITIES.index(worst["severity"]):
                self._announce(worst, "escalated", HIGH_LEVEL, severity=severity)

    def _announce(self, alarm: sqlite3.Row, event: str, shown: str, **changes: Any) -> None:
        reason = self._reason(changes.get("kind", alarm["kind"]))
        events.change(self.history, alarm["id"], reason=reason, acknowledged_at=None, **changes)
        self._keep_evidence(shown)
        events.announce(self.history, alarm["id"], event, self.now.time, self.now.measurement)

    def _reason(self, kind: str) -> str:
        level = [self.comparison.reason] if HIGH_LEVEL in self.now.signs else []
        diagnosed = list(self.diagnosis.reasons)
        return " ".join(level + diagnosed if kind == "level" else diagnosed + level)

    def _keep_evidence(self, verdict: str) -> None:
        for sighting in self._showing(verdict):
            sql = "UPDATE waveforms SET kept = 1 WHERE measurement = ? AND NOT kept"
            self.history.query(sql, sighting.measurement)
        try:
            evidence = packing.pack_evidence(self.diagnosis.evidence)
        except Exception as error:  # It is built by plugins, and the alarm matters more.
            logger.warning("%s: the alarm's evidence is not kept: %r", self.point["name"], error)
            return
        for position, item in enumerate(evidence):
            sql = "INSERT OR REPLACE INTO evidence VALUES (?, ?, ?, ?, ?)"
            self.history.query(sql, self.now.measurement, position, *item)

    def _follow(self, alarm: sqlite3.Row) -> None:
        """Note that an alarm still shows, or count towards clearing it."""
        if alarm["verdict"] in self.now.signs:
            last_seen = max(alarm["last_seen"], self.now.time)
            events.change(self.history, alarm["id"], quiet=0, last_seen=last_seen)
        elif alarm["kind"] != "sensor" and (self.now.level or 0) >= _CALM_LEVEL:
            # Lines fade in a bearing's last days.
            events.change(self.history, alarm["id"], quiet=0)
        elif self._speaks_against(alarm):
            events.change(self.history, alarm["id"], quiet=alarm["quiet"] + 1)
            if alarm["quiet"] + 1 >= self.rules.clear_after:
                why = f"The last {self.rules.clear_after} captures do not show it."
                events.clear(self.history, alarm["id"], self.now.time, why)

    def _speaks_against(self, alarm: sqlite3.Row) -> bool:
        """Whether this capture could have shown the alarm's condition."""
        if BAD_DATA in self.now.signs:
            return False
        if alarm["kind"] == "sensor":  # At any time: an unreadable file's own is often unknown.
            return True
        if self.now.time < alarm["last_seen"]:
            return False
        if alarm["kind"] == "level":
            return self.now.level is not None
        return self.diagnosis.verdict != UNCERTAIN


def sensor_failed(history: History, point: int, at: float, reason: str) -> None:
    """Raise a point's `no_data` alarm, unless it is open."""
    if not _silence_alarms(history, point):
        columns = {"kind": "sensor", "verdict": NO_DATA, "severity": SEVERITIES[0]}
        events.raise_alarm(history, at, None, point=point, reason=reason, **columns)


def sensor_answered(history: History, point: int, at: float) -> None:
    """Clear a point's `no_data` alarm, if it is open."""
    for alarm in _silence_alarms(history, point):
        events.clear(history, alarm["id"], at, "The sensor delivers again.")


def _silence_alarms(history: History, point: int) -> list[sqlite3.Row]:
    sql = "SELECT id FROM alarms WHERE point = ? AND cleared_at IS NULL AND verdict = ?"
    return history.query(sql, point, NO_DATA)
