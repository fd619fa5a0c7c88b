"""The running service: it starts the threads, and stores what they deliver."""

from __future__ import annotations

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from cmsdk.errors import SettingError
from cmsdk.inbox import Inbox
from cmsdk.plant import backlog, events, scheduler
from cmsdk.plant.assembly import Plant
from cmsdk.plant.database import HistoryError
from cmsdk.plant.history import History
from cmsdk.plant.measuring import Measurer
from cmsdk.plant.outbox import Courier, enrol_sinks
from cmsdk.plant.recorder import Outage, Recorder, Result
from cmsdk.plant.upkeep import Upkeep

logger = logging.getLogger("cmsdk.plant")

_TICK = 0.05
_COMMIT_SECONDS = 0.2  # What arrives within this time shares one commit.
_GRACE = 3.0  # Seconds that a stop leaves for measurements, and again for deliveries.
_LONG_PAUSE = 60.0  # Seconds without a writable history, after which the sinks are told.


class Service:
    """Watches the plant that a TOML file describes. Mistakes in the file are raised at once."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._plant = Plant.load(path)
        self._stop_time: float | None = None
        self._couriers: list[Courier] = []

    def stop(self) -> None:
        """Make `run` store what it has and return. Safe in a signal handler or another thread."""
        self._stop_time = self._stop_time or time.monotonic()

    def run(self, *, once: bool = False) -> int:
        """Work until `stop`, or until every sensor has ended. Returns the number of new diagnoses.

        Args:
            once: Handle the files that are there and one capture of each live sensor, and return.
        """
        plant, path = self._plant, self._plant.history_path
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            plant.secrets.hidden_from_logs(),
            _sole_use(path),
            History(path, create=True) as history,
            Measurer(plant) as measurer,
        ):
            stored = self._work(history, scheduler.Shift(measurer=measurer, once=once))
        if once and measurer.mistake:
            raise SettingError(
                f"{measurer.mistake} Correct the plant file and run it again; the files that "
                "failed are then tried again."
            )
        return stored

    def _work(self, history: History, shift: scheduler.Shift) -> int:
        plant = self._plant
        enrol_sinks(history, plant.sinks)
        recorder = Recorder(history, plant.config)
        recorder.enrol()
        upkeep = Upkeep(plant, shift.over)
        upkeep.update_models(history)
        collectors = [
            backlog.InboxCollector(feed, shift, recorder.files_done)
            if isinstance(feed.sensor, Inbox)
            else scheduler.LiveCollector(feed, shift)
            for feed in plant.feeds.values()
        ]
        backlog.introduce([one for one in collectors if isinstance(one, backlog.InboxCollector)])
        couriers = [Courier(plant.history_path, name, sink) for name, sink in plant.sinks.items()]
        self._couriers = couriers
        for thread in (*couriers, upkeep, *collectors):
            thread.start()
        try:
            stored = self._store_all(recorder, collectors, shift)
        finally:
            _end(shift, collectors)
            for courier in couriers:
                courier.finish()
            self._await([*couriers, upkeep])
        if self._stop_time is None:
            upkeep.update_models(history)
            upkeep.write_report()
        return stored

    def _store_all(
        self,
        recorder: Recorder,
        collectors: Sequence[scheduler.Collector],
        shift: scheduler.Shift,
    ) -> int:
        results, stored, busy = shift.results, 0, True
        due = 0.0
        while busy:
            time.sleep(0 if results.full() else _TICK)
            if self._stop_time:
                _end(shift, collectors)
            # A sensor that hangs is given up on only if the run is to end anyway.
            busy = not self._out_of_time(_GRACE) and any(
                one.is_alive() and not (one.hung and shift.once) for one in collectors
            )
            now = time.monotonic()
            if busy and now < due and 2 * results.qsize() < results.maxsize:
                continue
            due = now + _COMMIT_SECONDS
            batch = [results.get() for _ in range(results.qsize())]
            batch += [outage for one in collectors for outage in one.overdue(now)]
            stored += self._store(recorder, batch, patient=not shift.once) if batch else 0
        return stored

    def _store(self, recorder: Recorder, batch: list[Result | Outage], *, patient: bool) -> int:
        """Hold on to a batch until the history can be written again."""
        complained, told, begun = False, False, time.monotonic()
        while True:
            try:
                stored = recorder.store(batch)
            except HistoryError as error:
                if self._stop_time or not patient:
                    raise
                if not complained:
                    logger.error("%s Measuring pauses until then.", error)
                complained = True
                if not told and time.monotonic() - begun >= _LONG_PAUSE:
                    told = True
                    self._tell("paused", f"Measuring has paused. {error}")
                time.sleep(0.5)
            else:
                if complained:
                    logger.warning("The history can be written again.")
                if told:
                    self._tell("resumed", "Measuring has resumed.")
                return stored

    def _tell(self, event: str, message: str) -> None:
        notice = events.service_notice(event, message)
        for courier in self._couriers:
            courier.tell(notice)

    def _await(self, threads: Sequence[threading.Thread]) -> None:
        for thread in threads:
            while thread.is_alive() and not self._out_of_time(2 * _GRACE):
                thread.join(_TICK)

    def _out_of_time(self, grace: float) -> bool:
        return self._stop_time is not None and time.monotonic() > self._stop_time + grace


def _end(shift: scheduler.Shift, collectors: Sequence[scheduler.Collector]) -> None:
    if not shift.over.is_set():
        shift.over.set()
        for collector in collectors:
            collector.interrupt()


@contextmanager
def _sole_use(history: Path) -> Iterator[None]:
    """Hold a lock that ends with the process, however that ends. SQLite's is portable."""
    try:
        lock = sqlite3.connect(f"{history.resolve()}.lock", timeout=1, isolation_level=None)
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        raise HistoryError(
            f"{history} cannot be locked: {error}. Check that no other `cmsdk run` is using it, "
            "and that its folder can be written."
        ) from error
    with closing(lock):
        yield
