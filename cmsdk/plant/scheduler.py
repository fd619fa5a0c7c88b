"""A thread for each sensor, so that one that is slow or dead delays no other."""

from __future__ import annotations

import logging
import math
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import attrs

from cmsdk.errors import SensorError
from cmsdk.plant.assembly import Feed
from cmsdk.plant.measuring import Measurer
from cmsdk.plant.recorder import Outage, Result

logger = logging.getLogger("cmsdk.plant")

_MOST_WAITING = 64  # Results not yet stored. Then the sensors pause, so that memory stays flat.
_RETRY_SECONDS = 30.0


@attrs.frozen(kw_only=True)
class Shift:
    """What all the threads of one run share."""

    measurer: Measurer
    once: bool
    results: queue.Queue[Result | Outage] = attrs.field(factory=lambda: queue.Queue(_MOST_WAITING))
    over: threading.Event = attrs.field(factory=threading.Event)


class Collector(threading.Thread):
    """Collects from one sensor, and tries again after a failure."""

    def __init__(self, feed: Feed, shift: Shift) -> None:
        super().__init__(name=feed.stations[0].name, daemon=True)
        self.sensor: Any = feed.sensor
        self.stations, self.shift = feed.stations, shift
        self.interval = feed.stations[0].table.interval
        # The time that a capture takes, or a file needs to settle, is no delay.
        length = sum(getattr(feed.sensor, name, None) or 0 for name in ("seconds", "settle"))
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
                    self.shift.results.put(outage)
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
            self.shift.results.put(recovery)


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
            self.shift.results.put(self.shift.measurer.measure(station, capture))
