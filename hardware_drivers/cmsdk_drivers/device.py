"""What every live device shares: opening, closing from any thread, and reconnecting."""

from __future__ import annotations

import itertools
import logging
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TypeVar

from cmsdk import Capture, Sensor, SensorError
from cmsdk.checks import number, whole

T = TypeVar("T")

POLL = 0.05  # No wait is longer than this without a look at whether the device was closed.
_LONGEST_BACKOFF = 10.0

logger = logging.getLogger("cmsdk.drivers")


class Interrupted(Exception):
    """The device failed in a way that a new connection may cure."""


class Closed(SensorError):
    """The sensor was closed while it was being opened or read."""


class Device(Sensor):
    """A sensor with a connection. Subclasses implement `_connect` and `_take`.

    Only the thread that holds the lock touches the device, because vendor libraries do not
    survive being closed in the middle of a call. Waits go through `_pause`, which `close` ends.
    """

    def __init__(
        self, source: str, *, captures: int | None, timeout: float, retries: int, backoff: float
    ) -> None:
        self.source = source
        self.captures = None if captures is None else whole(captures, "captures", 1)
        self.timeout = number(timeout, "timeout", 0.001, 3600)
        self.retries = whole(retries, "retries")
        self.backoff = number(backoff, "backoff", 0, 3600)
        self._lock = threading.RLock()
        self._held: ExitStack | None = None
        self._in_call = False
        self._failures = 0  # In a row.
        self._delivered = False  # Whether there has been a capture since `open`.
        self._closed = threading.Event()
        self._closed.set()

    @abstractmethod
    def _connect(self, held: ExitStack) -> None:
        """Reach the device, and leave on `held` whatever releases it."""

    @abstractmethod
    def _take(self) -> Capture | None:
        """The next capture, or None if the source has ended."""

    def open(self) -> None:
        with self._lock:
            if self._closed.is_set():
                self._closed = threading.Event()
                self._delivered = False
                try:
                    self._persist(lambda: None, self._closed)
                except BaseException:
                    self._closed.set()
                    raise

    def close(self) -> None:
        self._closed.set()
        with self._lock:
            # A signal handler may have cut into this very thread's call, which then releases.
            if not self._in_call:
                self._release()

    def __iter__(self) -> Iterator[Capture]:
        opened_here = self._closed.is_set()
        try:
            if opened_here:
                self.open()
            closed = self._closed
            for _ in range(self.captures) if self.captures else itertools.count():
                capture = self._next(closed)
                if capture is None:
                    return
                yield capture
        except Closed:
            return
        finally:
            if opened_here:
                self.close()

    def _next(self, closed: threading.Event) -> Capture | None:
        capture = self._persist(self._take, closed)
        self._delivered = True
        return capture

    def _persist(self, action: Callable[[], T], closed: threading.Event) -> T:
        """Run `action` on the connected device. Whatever escapes leaves the device released."""
        with self._lock:
            self._check(closed)
            self._in_call = True
            try:
                return self._retry(action)
            except BaseException:
                self._release()
                raise
            finally:
                self._in_call = False
                if closed.is_set():
                    self._release()

    def _retry(self, action: Callable[[], T]) -> T:
        self._failures = 0
        while True:
            try:
                if self._held is None:
                    self._held = ExitStack()
                    self._connect(self._held)
                return action()
            except Interrupted as cause:
                self._release()
                self._failures += 1
                if self._failures > self.retries:
                    raise SensorError(
                        f"{self.source} failed ({cause}), and {self.retries} retries did not help. "
                        "Check its power, its connection and the address or name."
                    ) from cause
                delay = self.backoff * 2 ** min(self._failures - 1, 30)
                delay = min(delay, max(self.backoff, _LONGEST_BACKOFF))
                logger.warning("%s: %s. Trying again in %g s.", self.source, cause, delay)
                self._pause(delay)

    def _release(self) -> None:
        held, self._held = self._held, None
        if held:
            held.close()

    def _pause(self, seconds: float) -> None:
        # Sleeping, unlike Event.wait, holds no lock that a signal handler's close would need.
        until = time.monotonic() + seconds
        self._check(self._closed)
        while (left := until - time.monotonic()) > 0:
            time.sleep(min(left, POLL))
            self._check(self._closed)

    def _check(self, closed: threading.Event) -> None:
        if closed.is_set():
            raise Closed(f"{self.source} was closed.")

    def _wait_for(self, ready: Callable[[], T]) -> T:
        """Poll a library that has no wait which can be interrupted."""
        deadline = time.monotonic() + self.timeout
        self._check(self._closed)
        while not (result := ready()):
            if time.monotonic() > deadline:
                raise Interrupted(f"nothing arrived for {self.timeout:g} s")
            self._pause(0.01)
        return result
