"""Collecting recordings that wait in an inbox, such as a folder, oldest first."""

from __future__ import annotations

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from cmsdk.errors import SensorError
from cmsdk.plant.assembly import Feed
from cmsdk.plant.recorder import File, Result
from cmsdk.plant.scheduler import Collector, Shift

_MISSED_INTERVALS = 3  # A folder that gets no file for this long counts as dead.
_PATIENCE = 15.0  # Seconds to wait for a sister folder that makes no progress.
_SCAN_SHARE = 0.2  # Of one core, at most, goes to looking through all of a plant's folders.


class InboxCollector(Collector):
    """Handles each new recording, in step with the other inboxes of the same machines.

    Attributes:
        sisters: Those inboxes. The source of a fault shows only among captures of the same time.
    """

    def __init__(self, feed: Feed, shift: Shift, done: Callable[[str], Mapping[str, str]]) -> None:
        super().__init__(feed, shift)
        self.sisters: set[InboxCollector] = set()
        self.scan_share = _SCAN_SHARE
        self._done = {station.name: done(station.name) for station in feed.stations}
        self._last_arrival = self._last_progress = time.monotonic()
        self._next_time = -math.inf
        self._turn = threading.Event()

    def _retry_seconds(self) -> float:
        return float(self.sensor.poll_seconds)

    def _collect(self) -> None:
        while True:
            try:
                with self.sensor:
                    scanning = self._sweep()
            finally:
                self._advance(math.inf)
            pause = max(self.sensor.poll_seconds, scanning / self.scan_share)
            if self.shift.once or self.shift.over.wait(pause):
                return

    def _sweep(self) -> float:
        """Handle what is there. Returns the processor time that it took to look."""
        begun = time.thread_time()
        with self._watched():
            present = self.sensor.finished(wait=self._next_time == -math.inf)
        new = {
            name
            for done in self._done.values()
            for name, version in present.items()
            if done.get(name) != version
        }
        scanning = time.thread_time() - begun
        self._check_silence(arrived=bool(new))
        for at, name in sorted((self._time_of(name), name) for name in new):
            if self.shift.over.is_set():
                break
            self._advance(at)
            results = self._read(File(name, present[name], None), at)
            self._await_turn()
            for result in results:
                self.shift.results.put(result)
        if present:  # A share that is unmounted for a moment looks empty.
            self._done = dict.fromkeys(self._done, present)
        return scanning

    def _check_silence(self, *, arrived: bool) -> None:
        if arrived:
            self._last_arrival = time.monotonic()
        silence = time.monotonic() - self._last_arrival
        if self.interval and not self.shift.once and silence > _MISSED_INTERVALS * self.interval:
            raise SensorError(
                f"No file has arrived for {_MISSED_INTERVALS} intervals of {self.interval:g} s."
            )
        if arrived or not self.interval:
            self._answered()

    def _time_of(self, name: str) -> float:
        self._last_progress = time.monotonic()
        with suppress(Exception), self._watched():  # `_read` meets the error again, and reports it.
            if not self.shift.over.is_set():
                return self.shift.measurer.seconds(self.sensor.time_of(name))
        return time.time()

    def _read(self, file: File, at: float) -> list[Result]:
        measurer = self.shift.measurer
        stations = [s for s in self.stations if self._done[s.name].get(file.name) != file.version]
        try:
            with self._watched():
                capture = self.sensor.read(file.name)
        except FileNotFoundError:
            return []
        except Exception as error:
            return [measurer.failure(station, error, at, file) for station in stations]
        return [measurer.measure(station, capture, file) for station in stations]

    def _advance(self, next_time: float) -> None:
        self._next_time, self._last_progress = next_time, time.monotonic()
        for sister in self.sisters:
            sister._turn.set()

    def _await_turn(self) -> None:
        while not self.shift.over.is_set():
            self._turn.clear()
            now = self._last_progress = time.monotonic()
            busy = (sister for sister in self.sisters if now - sister._last_progress < _PATIENCE)
            if all(sister._next_time >= self._next_time for sister in busy):
                return
            self._turn.wait(0.5)


def introduce(inboxes: Sequence[InboxCollector]) -> None:
    """Tell each inbox which others serve the same machines, and share out the time for scanning."""
    by_machine: dict[str, set[InboxCollector]] = defaultdict(set)
    for inbox in inboxes:
        inbox.scan_share = _SCAN_SHARE / len(inboxes)
        for station in inbox.stations:
            by_machine[station.table.machine].add(inbox)
    for sisters in by_machine.values():
        for inbox in sisters:
            inbox.sisters |= sisters - {inbox}
