"""Reading a plant's history, also while the service is writing it."""

from __future__ import annotations

import json
import os
import sqlite3
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any, Self
from zoneinfo import ZoneInfo

from cmsdk.errors import SettingError
from cmsdk.plant.database import HistoryError, connect
from cmsdk.plant.records import (
    Alarm,
    Baseline,
    Confirmation,
    Event,
    LearnedModel,
    Measurement,
    Point,
    Waterfall,
)

if TYPE_CHECKING:
    from cmsdk.diagnosis import Diagnosis

_ALARMS = """
    SELECT points.name AS point, machine, alarms.*,
        CASE WHEN cleared_at IS NOT NULL THEN 'cleared'
             WHEN acknowledged_at IS NOT NULL THEN 'acknowledged' ELSE 'raised' END AS state,
        (SELECT max(measurement) FROM events WHERE alarm = alarms.id) AS measurement
    FROM alarms JOIN points ON points.id = alarms.point"""


class History:
    """A plant's stored diagnoses, waveforms and alarms. A context manager, for one thread.

    Attributes:
        database: The SQLite connection, for queries of your own.
    """

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.database = connect(path, create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.database.close()
        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_CORRUPT:
            raise HistoryError(
                f"The history is damaged: {error}. Restore it from a backup, or save what can be "
                "read with the `.recover` command of sqlite3."
            ) from error

    def query(self, sql: str, *parameters: Any) -> list[sqlite3.Row]:
        """Run one statement and return its rows."""
        return self.database.execute(sql, parameters).fetchall()

    @property
    def timezone(self) -> tzinfo | None:
        """The plant file's `timezone`. None, if it names none, stands for this computer's."""
        rows = self.query("SELECT value FROM plant WHERE key = 'timezone' AND value IS NOT NULL")
        return ZoneInfo(rows[0]["value"]) if rows else None

    def points(self) -> list[Point]:
        """Every point, by name."""
        return [Point.from_row(row) for row in self.query("SELECT * FROM points ORDER BY name")]

    def point(self, name: str) -> Point:
        """The point of this name."""
        for row in self.query("SELECT * FROM points WHERE name = ?", name):
            return Point.from_row(row)
        known = ", ".join(point.name for point in self.points()[:20])
        raise SettingError(f"The history has no point {name!r}. Its points include: {known}.")

    def measurements(self, point: str) -> list[Measurement]:
        """A point's diagnoses in brief, oldest first."""
        sql = "SELECT * FROM measurements WHERE point = ? ORDER BY time, id"
        return [Measurement.from_row(row) for row in self.query(sql, self.point(point).id)]

    def waterfall(self, point: str) -> Waterfall:
        """A point's envelope spectra over time."""
        from cmsdk.plant.packing import unpack_waterfall

        sql = """SELECT time, envelope_top, envelope_peak, envelope
            FROM measurements JOIN details ON measurement = id
            WHERE point = ? AND envelope IS NOT NULL ORDER BY time, id"""
        return unpack_waterfall(self.query(sql, self.point(point).id))

    def diagnosis(self, measurement: int) -> Diagnosis:
        """A diagnosis in full: with `signal` until that expires, and `evidence` behind an alarm."""
        from cmsdk.plant.packing import unpack_diagnosis

        sql = """SELECT * FROM measurements JOIN details ON details.measurement = id
            LEFT JOIN waveforms ON waveforms.measurement = id WHERE id = ?"""
        evidence = "SELECT * FROM evidence WHERE measurement = ? ORDER BY position"
        for row in self.query(sql, measurement):
            return unpack_diagnosis(row, self.query(evidence, measurement))
        raise SettingError(f"The history has no measurement {measurement}.")

    def baselines(self, point: str) -> list[Baseline]:
        """A point's baselines in use, one for each speed range."""
        sql = "SELECT * FROM baselines WHERE point = ? AND retired_at IS NULL ORDER BY rpm"
        return [Baseline.from_row(row) for row in self.query(sql, self.point(point).id)]

    def alarms(self) -> list[Alarm]:
        """Every alarm, cleared ones too, oldest first."""
        return [Alarm.from_row(row) for row in self.query(f"{_ALARMS} ORDER BY raised_at, id")]

    def alarm(self, alarm: int) -> Alarm:
        """The alarm with this id."""
        for row in self.query(f"{_ALARMS} WHERE alarms.id = ?", alarm):
            return Alarm.from_row(row)
        raise SettingError(f"The history has no alarm {alarm}. `cmsdk alarms` lists them.")

    def events(self, alarm: int) -> list[Event]:
        """The steps in an alarm's life, in order."""
        events = []
        for row in self.query("SELECT * FROM events WHERE alarm = ? ORDER BY id", alarm):
            sent = json.loads(row["notification"])
            time = datetime.fromisoformat(sent["time"])
            events.append(
                Event(
                    alarm,
                    sent["event"],
                    time,
                    sent["severity"],
                    sent["message"],
                    row["measurement"],
                )
            )
        return events

    def confirmations(self) -> list[Confirmation]:
        """What inspections found, withdrawn findings too, in the order of their entry."""
        sql = """SELECT points.name AS point, confirmations.*, count(measurement) AS captures
            FROM confirmations JOIN points ON points.id = confirmations.point
            LEFT JOIN confirmed ON confirmation = confirmations.id
            GROUP BY confirmations.id ORDER BY confirmations.id"""
        return [Confirmation.from_row(row) for row in self.query(sql)]

    def models(self) -> list[LearnedModel]:
        """Every model that the points have learned, oldest first."""
        sql = """SELECT models.id, name AS point, made_at, examples, model IS models.id AS in_effect
            FROM models JOIN points ON points.id = models.point ORDER BY models.id"""
        return [LearnedModel.from_row(row) for row in self.query(sql)]
