"""Changes to an alarm that people are told of.

All changes but `acknowledge` are steps within the caller's transaction.
"""

import json
import time
import uuid
from typing import Any

from cmsdk.errors import SettingError
from cmsdk.plant.database import as_time, transaction
from cmsdk.plant.history import History


def raise_alarm(history: History, at: float, measurement: int | None, **columns: Any) -> None:
    """Open an alarm, given its point, kind, verdict, severity and reason."""
    columns = {"first_seen": at, "last_seen": at, "raised_at": at} | columns
    [row] = history.query(
        f"INSERT INTO alarms ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
        "RETURNING id",
        *columns.values(),
    )
    announce(history, row["id"], "raised", at, measurement)


def change(history: History, alarm: int, **columns: Any) -> None:
    """Set an alarm's columns without telling anyone."""
    assignments = ", ".join(f"{column} = ?" for column in columns)
    history.query(f"UPDATE alarms SET {assignments} WHERE id = ?", *columns.values(), alarm)


def clear(history: History, alarm: int, at: float, why: str) -> None:
    """Close an alarm."""
    change(history, alarm, cleared_at=at)
    announce(history, alarm, "cleared", at, why=why)


def clear_point(history: History, point: int, why: str, *, spare: str = "") -> None:
    """Close a point's alarms, but for the verdict `spare`, and forget its last captures."""
    sql = "SELECT id FROM alarms WHERE point = ? AND cleared_at IS NULL AND verdict != ?"
    for alarm in history.query(sql, point, spare):
        clear(history, alarm["id"], time.time(), why)
    history.query("UPDATE points SET sightings = '[]' WHERE id = ?", point)


def acknowledge(history: History, alarm: int, note: str = "") -> None:
    """Note that someone has seen an alarm. It needs that again if it escalates."""
    with transaction(history.database):
        state = history.alarm(alarm).state
        if state == "cleared":
            raise SettingError(f"Alarm {alarm} has cleared, so there is nothing to acknowledge.")
        if state == "raised":
            now = time.time()
            change(history, alarm, acknowledged_at=now)
            announce(history, alarm, "acknowledged", now, why=note)


def service_notice(event: str, message: str) -> dict[str, str]:
    """A notification that is about the service, and belongs to no alarm."""
    now = as_time(time.time()).isoformat()
    return {"id": str(uuid.uuid4()), "event": event, "time": now, "message": message}


def announce(
    history: History,
    alarm: int,
    event: str,
    at: float,
    measurement: int | None = None,
    *,
    why: str | None = None,
) -> None:
    """Store a notification of the alarm as it now stands, and queue it for every sink."""
    fields = history.alarm(alarm).to_dict()
    headline = "Alarm {id} {event}: {verdict} at {point} ({severity}).".format(
        event=event, **fields
    )
    notification = fields | {
        "id": str(uuid.uuid4()),
        "alarm": alarm,
        "event": event,
        "time": as_time(at).isoformat(),
        "measurement": measurement,
        "message": " ".join(f"{headline} {fields['reason'] if why is None else why}".split()),
    }
    sql = "INSERT INTO events (alarm, measurement, notification) VALUES (?, ?, ?) RETURNING id"
    [row] = history.query(sql, alarm, measurement, json.dumps(notification))
    history.query("INSERT INTO outbox SELECT name, ? FROM sinks", row["id"])
