"""A thread for each sensor, so that one that is slow or dead delays no other."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import attrs

from cmsdk.errors import SensorError
from cmsdk.inbox import Inbox
from cmsdk.plant.assembly import Feed
from cmsdk.plant.measuring import Measurer
from cmsdk.plant.recorder import File, Outage, Result

logger = logging.getLogger("cmsdk.plant")

_RETRY_SECONDS = 30.0
_MISSED_INTERVALS = 3  # A folder that gets no file for this long counts as dead.
_PATIENCE = 15.0  # Seconds to wait for a sister folder that makes no progress.
_SCAN_SHARE = 0.05  # Of the time, at most, goes to looking through a large folder.


@attrs.frozen(kw_only=True)
class Shift:
    """What all the threads of one run share."""

    measurer: Measurer
    submit: Callable[[Result | Outage], None]
    once: bool
    over: threading.Event = attrs.field(factory=threading.Event)


class Collector(threading.Thread):
    """Collects from one sensor, and tries again after a failure."""

    def __init__(self, feed: Feed, shift: Shift) -> None:
        super().__init__(name=feed.stations[0].name, daemon=True)
        self.sensor: Any = feed.sensor
        self.stations, self.shift = feed.stations, shift
        self.interval = feed.stations[0].table.interval
        length = getattr(feed.sensor, "seconds", None) or 0
        self._timeout = max(station.table.timeout for station in feed.stations) + length
        self._deadline = math.inf
        self._failing: bool | None = None  # At the start, an alarm may be open from an earlier run.
        self.hung = False

    def run(self) -> None:
        while not self.shift.over.is_set():
            try:
                self._collect()
                return
            except Exception as error:
                if self.shift.over.is_set():
                    return
                for outage in self._outages(self.shift.measurer.describe(error)):
                    self.shift.submit(outage)
            if self.shift.once:
                return
            self.shift.over.wait(min(self.interval or math.inf, self._retry_seconds()))

    def overdue(self, now: float) -> list[Outage]:
        """For the service's thread: if the sensor hangs, close it and say so."""
        if now < self._deadline:
            return []
        self._deadline, self.hung = math.inf, True
        self.interrupt()
        return self._outages(f"The sensor gave no answer within {self._timeout:g} s.")

    def interrupt(self) -> None:
        """Close the sensor, without waiting on one that hangs even then."""

        def close() -> None:
            with suppress(Exception):
                self.sensor.close()

        if self._deadline < math.inf or self.hung:
            threading.Thread(target=close, daemon=True).start()

    def _collect(self) -> None:
        raise NotImplementedError

    def _retry_seconds(self) -> float:
        return _RETRY_SECONDS

    @contextmanager
    def _watched(self) -> Iterator[None]:
        self._deadline, self.hung = time.monotonic() + self._timeout, False
        try:
            yield
        finally:
            self._deadline = math.inf

    def _outages(self, reason: str | None) -> list[Outage]:
        """The news for each point, if the sensor has just failed or just recovered."""
        if self._failing == (reason is not None):
            return []
        self._failing = reason is not None
        if reason:
            logger.warning("%s: %s", self.name, reason)
        return [Outage(station.name, time.time(), reason) for station in self.stations]

    def _answered(self) -> None:
        for recovery in self._outages(None):
            self.shift.submit(recovery)


class LiveCollector(Collector):
    """Takes one capture at each interval, or every capture if there is no interval."""

    def _collect(self) -> None:
        if rates := [station.monitor.fs_ for station in self.stations if station.monitor.fs_]:
            self.sensor.require_rate(max(rates))
        if self.shift.once:
            self._take_one()
        elif self.interval:
            begun = time.monotonic()
            self._take_one()
            # Times stay on their grid, and one that was missed is not made up for.
            while not self.shift.over.wait(
                self.interval - (time.monotonic() - begun) % self.interval
            ):
                self._take_one()
        else:
            self._take_all()

    def _take_one(self) -> None:
        with self._watched(), self.sensor:
            capture = next(iter(self.sensor), None)
        if capture is None:
            raise SensorError("The sensor ended without a capture.")
        self._measure(capture)

    def _take_all(self) -> None:
        try:
            with self._watched():
                self.sensor.open()
                captures = iter(self.sensor)
            while not self.shift.over.is_set():
                with self._watched():
                    capture = next(captures, None)
                if capture is None:
                    break
                self._measure(capture)
        finally:
            self.sensor.close()
        if self.hung:
            raise SensorError("The sensor was closed because it gave no answer.")

    def _measure(self, capture: Any) -> None:
        self._answered()
        for station in self.stations:
            self.shift.submit(self.shift.measurer.measure(station, capture))


class InboxCollector(Collector):
    """Handles each new recording, in step with the other inboxes of the same machines.

    Attributes:
        sisters: Those inboxes. The source of a fault shows only among captures of the same time.
    """

    def __init__(self, feed: Feed, shift: Shift, done: Mapping[str, Mapping[str, str]]) -> None:
        super().__init__(feed, shift)
        self.sisters: set[InboxCollector] = set()
        self._done = {station.name: done[station.name] for station in feed.stations}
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
            pause = max(self.sensor.poll_seconds, scanning / _SCAN_SHARE)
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
                self.shift.submit(result)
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


def collectors(
    feeds: Sequence[Feed], shift: Shift, files_done: Callable[[str], Mapping[str, str]]
) -> list[Collector]:
    """A thread for each feed, not yet started."""
    made: list[Collector] = []
    inboxes: dict[str, set[InboxCollector]] = defaultdict(set)
    for feed in feeds:
        if not isinstance(feed.sensor, Inbox):
            made.append(LiveCollector(feed, shift))
            continue
        done = {station.name: files_done(station.name) for station in feed.stations}
        made.append(inbox := InboxCollector(feed, shift, done))
        for station in feed.stations:
            inboxes[station.table.machine].add(inbox)
    for sisters in inboxes.values():
        for inbox in sisters:
            inbox.sisters |= sisters - {inbox}
    return made
