"""Delivering the notifications that wait in the history."""

import json
import logging
import threading
from collections import deque
from collections.abc import Collection
from pathlib import Path

from cmsdk.plant.database import transaction
from cmsdk.plant.history import History
from cmsdk.sink import Sink

logger = logging.getLogger("cmsdk.plant")

_POLL = 0.25
_LONGEST_BACKOFF = 30.0
_MOST_NOTICES = 100


def enrol_sinks(history: History, names: Collection[str]) -> None:
    """Make these the history's sinks.

    A sink that is new, or whose table was edited, hears of the open alarms and takes over what
    waited for a sink that has gone.
    """
    with transaction(history.database):
        known = {row["name"] for row in history.query("SELECT name FROM sinks")}
        history.query("DELETE FROM sinks")
        for name in names:
            history.query("INSERT INTO sinks VALUES (?)", name)
        for name in set(names) - known:
            history.query(
                """INSERT OR IGNORE INTO outbox
                SELECT ?1, event FROM outbox WHERE sink NOT IN sinks UNION
                SELECT ?1, events.id FROM alarms JOIN events ON alarm = alarms.id
                WHERE cleared_at IS NULL""",
                name,
            )
        if set(names) - known:
            history.query("DELETE FROM outbox WHERE sink NOT IN sinks")


class Courier(threading.Thread):
    """Takes notifications to one sink, in order. A sink that is down delays no other."""

    def __init__(self, path: Path, name: str, sink: Sink) -> None:
        super().__init__(name=name, daemon=True)
        self._path, self._sink = path, sink
        self._last_round = threading.Event()
        self._complaint = ""
        self._delivered = 0
        self._notices: deque[dict[str, str]] = deque(maxlen=_MOST_NOTICES)

    def tell(self, notice: dict[str, str]) -> None:
        """Deliver news of the service itself, which a history that is full cannot hold."""
        self._notices.append(notice)

    def finish(self) -> None:
        """Have one more try at what waits, and end."""
        self._last_round.set()

    def run(self) -> None:
        backoff, last = _POLL, False
        while not last:
            last = self._last_round.wait(backoff)
            try:
                last = self._serve(last)
            except Exception as error:
                backoff = min(2 * backoff, _LONGEST_BACKOFF) if self._complaint else _POLL
                self._complain(error)

    def _serve(self, last: bool) -> bool:
        try:
            with History(self._path) as history:
                while True:
                    self._deliver(history)
                    if last:
                        return True
                    last = self._last_round.wait(_POLL)
        finally:
            self._sink.close()

    def _deliver(self, history: History) -> None:
        while self._notices:
            self._sink.send(self._notices[0])
            self._notices.popleft()
        waiting = """SELECT event, notification FROM outbox JOIN events ON events.id = event
            WHERE sink = ? ORDER BY event LIMIT 1"""
        while rows := history.query(waiting, self.name):
            event = rows[0]["event"]
            if event != self._delivered:  # A full disk must not make it repeat itself.
                self._sink.send(json.loads(rows[0]["notification"]))
                self._delivered = event
            with transaction(history.database):
                history.query("DELETE FROM outbox WHERE sink = ? AND event = ?", self.name, event)
            self._complaint = ""

    def _complain(self, error: Exception) -> None:
        if str(error) != self._complaint:
            kind = self.name.rpartition("-")[0]
            logger.warning("Notifications for the %s sink wait in the history. %s", kind, error)
        self._complaint = str(error) or repr(error)
