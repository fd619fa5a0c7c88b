"""Storing what the sensors deliver, each result together with all that follows from it."""

from __future__ import annotations

import json
import logging
import sqlite3
import zlib
from collections.abc import Iterable
from typing import Any

import attrs

from cmsdk.diagnosis import Diagnosis
from cmsdk.plant import alarms, baselines, events, packing, sightings
from cmsdk.plant.config import Config
from cmsdk.plant.database import transaction
from cmsdk.plant.history import History
from cmsdk.plant.records import Point
from cmsdk.signal import Signal
from cmsdk.verdicts import BAD_DATA

logger = logging.getLogger("cmsdk.plant")

_SETS_THE_LEVEL = ("channel", "groups", "sensitivity")
_CHECKSUM_SAMPLES = 1 << 20
_SIMULTANEOUS_SECONDS = 30
_LONGEST_STALL = 60  # Seconds. A file that is still unreadable after more is another recording.


@attrs.frozen(eq=False)
class File:
    """The recording behind a result. `signal` is the point's channel, if it could be diagnosed."""

    name: str
    version: str
    signal: Signal | None


@attrs.frozen(eq=False)
class Result:
    """A point's diagnosis, at `time` in seconds since 1970."""

    point: str
    time: float
    diagnosis: Diagnosis
    file: File | None = None


@attrs.frozen
class Outage:
    """A point's sensor has failed; or, without a `reason`, is within reach again."""

    point: str
    time: float
    reason: str | None


class Recorder:
    """The service's writer. All state is in the history, so a failed write can be repeated."""

    def __init__(self, history: History, config: Config) -> None:
        self._history, self._config = history, config

    def enrol(self) -> None:
        """Make the history's points those of the plant file."""
        history, zone = self._history, self._config.timezone
        with transaction(history.database):
            history.query("REPLACE INTO plant VALUES ('timezone', ?)", zone and zone.key)
            history.query("UPDATE points SET active = 0")
            earlier = {point.name: point for point in history.points()}
            for point in self._config.point:
                settings = point.model_dump(mode="json", exclude={"sensor"})
                if point.name in earlier:
                    self._notice_edits(earlier[point.name], settings)
                columns = {"machine": point.machine, "active": 1, "settings": json.dumps(settings)}
                self._upsert("points", name=point.name, **columns)
            for gone in history.query("SELECT id FROM points WHERE NOT active"):
                events.clear_point(history, gone["id"], "The point has left the plant file.")

    def _notice_edits(self, point: Point, settings: dict[str, Any]) -> None:
        """Levels from another channel, or on another scale, are not comparable with a baseline."""
        edited = [key for key in _SETS_THE_LEVEL if point.settings.get(key) != settings.get(key)]
        if edited and self._history.baselines(point.name):
            logger.warning("%s has another %s, and learns a new baseline.", point.name, edited[0])
            baselines.retire(self._history, point.id)

    def files_done(self, point: str) -> dict[str, str]:
        """Name and version of each file diagnosed. Failed ones get another try at each start."""
        sql = "SELECT name, version FROM files WHERE point = ? AND length"
        return dict(map(tuple, self._history.query(sql, self._history.point(point).id)))

    def store(self, batch: Iterable[Result | Outage]) -> int:
        """Store all of a batch or none of it. Returns the number of new diagnoses."""
        stored = 0
        with transaction(self._history.database):
            for item in batch:
                [point] = self._history.query("SELECT * FROM points WHERE name = ?", item.point)
                if isinstance(item, Result):
                    stored += self._store_result(point, item)
                elif item.reason is None:
                    alarms.sensor_answered(self._history, point["id"], item.time)
                else:
                    alarms.sensor_failed(self._history, point["id"], item.time, item.reason)
        return stored

    def _store_result(self, point: sqlite3.Row, result: Result) -> bool:
        file = result.file
        if file is None:
            self._record(point, result, None)
            return True
        length = len(file.signal) if file.signal else 0
        checksum = _checksum(file.signal, length)
        earlier = self._earlier(point["id"], file, result.time, checksum)
        measurement = earlier["measurement"] if earlier else None
        if earlier is None or length > earlier["length"]:
            measurement = self._record(point, result, measurement)
        else:
            length, checksum = earlier["length"], earlier["checksum"]
        self._history.query(
            "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)",
            *(point["id"], file.name, file.version, length, checksum, measurement),
        )
        return earlier is None

    def _earlier(self, point: int, file: File, time: float, checksum: int) -> sqlite3.Row | None:
        """This recording as met before: unreadable, shorter, or under another name."""
        named = """SELECT files.*, time FROM files JOIN measurements ON id = measurement
            WHERE files.point = ? AND name = ?"""
        for row in self._history.query(named, point, file.name):
            if row["length"] and _checksum(file.signal, row["length"]) == row["checksum"]:
                return row
            # A file that is overwritten with one bad recording after another must come to alarm.
            if not row["length"] and (file.signal or abs(time - row["time"]) < _LONGEST_STALL):
                return row
        alike = """SELECT files.* FROM measurements CROSS JOIN files
            ON files.point = ?1 AND checksum = ?2 AND measurement = id AND length
            WHERE measurements.point = ?1 AND time = ?3"""
        return next(iter(self._history.query(alike, point, checksum, time)), None)

    def _record(self, point: sqlite3.Row, result: Result, replaced: int | None) -> int:
        history, rules, diagnosis = self._history, self._config.alarms, result.diagnosis
        if replaced:
            baselines.forget(history, replaced)
        unit = diagnosis.signal.unit if diagnosis.signal else None
        baseline = baselines.find(history, point["id"], diagnosis.rpm, unit)
        comparison = baselines.compare(baseline, diagnosis.indicators, rules.baseline_captures)
        if comparison.rise is None:
            comparison = baselines.compare_with_onset(
                history, point["id"], diagnosis, unit, comparison
            )
        signs = sightings.signs_of(diagnosis, comparison.level)
        stopped = diagnosis.stopped or (comparison.at_rest and not signs)
        if stopped and diagnosis.verdict == BAD_DATA:
            stopped = not self._was_silent_while_machine_ran(point, result.time)
        measurement = self._upsert(
            "measurements",
            id=replaced,
            point=point["id"],
            time=result.time,
            verdict=str(diagnosis.verdict),
            confidence=float(diagnosis.confidence),
            stopped=stopped,
            rpm=diagnosis.rpm,
            unit=unit,
            rise=comparison.rise,
            scores=packing.pack_figures(diagnosis.scores),
            indicators=packing.pack_figures(diagnosis.indicators),
        )
        self._store_details(point["id"], measurement, diagnosis)
        if not stopped:
            suspected = sightings.suspicion(diagnosis)
            now = sightings.Sighting(measurement, result.time, comparison.level, signs, suspected)
            recent = self._remember(point, now)
            review = alarms.Review(history, rules, point, recent, diagnosis, comparison)
            review.run()
            wanted = baseline is None or baseline["captures"] < rules.baseline_captures
            if wanted and review.all_is_calm():
                baselines.learn(history, baseline, measurement)
        return measurement

    def _remember(self, point: sqlite3.Row, now: sightings.Sighting) -> list[sightings.Sighting]:
        """Add a capture to the point's last few, where it may replace its own shorter self."""
        earlier = sightings.load(point["sightings"])
        recent = [*(one for one in earlier if one.measurement != now.measurement), now]
        del recent[: -self._config.alarms.window]
        sql = "UPDATE points SET sightings = ? WHERE id = ?"
        self._history.query(sql, packing.to_json(recent), point["id"])
        return recent

    def _was_silent_while_machine_ran(self, point: sqlite3.Row, before: float) -> bool:
        """A disconnected sensor looks like a machine at rest, unless its neighbours say otherwise.

        This asks about the point's previous capture, as theirs of this moment may be yet to come.
        """
        sql = """WITH previous AS (SELECT time, verdict FROM measurements
                WHERE point = ?1 AND time < ?2 ORDER BY time DESC LIMIT 1)
            SELECT 1 FROM previous CROSS JOIN points CROSS JOIN measurements AS other
            WHERE previous.verdict = ?3 AND machine = ?4 AND other.point = points.id
            AND other.time BETWEEN previous.time - ?5 AND previous.time + ?5
            AND NOT other.stopped AND other.verdict != ?3 LIMIT 1"""
        values = (point["id"], before, BAD_DATA, point["machine"], _SIMULTANEOUS_SECONDS)
        return bool(self._history.query(sql, *values))

    def _store_details(self, point: int, measurement: int, diagnosis: Diagnosis) -> None:
        self._history.query(
            "REPLACE INTO details VALUES (?, ?, ?, ?, ?)",
            *(measurement, packing.pack_details(diagnosis), *packing.pack_envelope(diagnosis)),
        )
        if diagnosis.signal:
            signal, samples = packing.pack_waveform(diagnosis.signal)
            self._upsert(
                "waveforms", measurement=measurement, point=point, signal=signal, samples=samples
            )
            self._history.query(
                """DELETE FROM waveforms WHERE measurement IN (SELECT measurement FROM waveforms
                WHERE point = ? AND NOT kept ORDER BY measurement DESC LIMIT -1 OFFSET ?)""",
                *(point, self._config.keep_recent),
            )

    def _upsert(self, table: str, **columns: Any) -> int:
        """Insert a row, or update the one that its first column names. Returns its id."""
        key, *others = columns
        cursor = self._history.database.execute(
            f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
            f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in others)}",
            tuple(columns.values()),
        )
        identity: Any = columns[key] or cursor.lastrowid
        return identity


def _checksum(signal: Signal | None, length: int) -> int:
    """Of a signal's first `length` samples but the last, which a half-written file may cut."""
    if signal is None:
        return 0
    return zlib.crc32(signal.window(0, min(length - 1, _CHECKSUM_SAMPLES)).samples.data)
