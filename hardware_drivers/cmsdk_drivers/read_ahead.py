"""A bounded buffer between a device that cannot wait and a reader that may be slow."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable

from cmsdk import Capture
from cmsdk_drivers.device import POLL


class ReadAhead:
    """Calls `take` on a thread of its own, and keeps the newest `size` captures."""

    def __init__(
        self, take: Callable[[], Capture | None], size: int, closed: threading.Event
    ) -> None:
        self.closed = closed
        self._waiting: deque[tuple[int, Capture]] = deque(maxlen=size)
        self._changed = threading.Condition()
        self._handed_out = 0
        self._ended = False
        self._failure: Exception | None = None
        threading.Thread(target=self._fill, args=(take,), name="cmsdk-stream", daemon=True).start()

    def get(self) -> tuple[Capture, int] | None:
        """The oldest capture and how many were dropped before it, or None at the end."""
        with self._changed:
            while not (self._waiting or self._ended):
                self._changed.wait(POLL)
            if not self._waiting:
                if self._failure:
                    raise self._failure
                return None
            serial, capture = self._waiting.popleft()
            self._changed.notify_all()
        dropped, self._handed_out = serial - self._handed_out, serial + 1
        return capture, dropped

    def _fill(self, take: Callable[[], Capture | None]) -> None:
        serial, due = 0, time.monotonic()
        try:
            while (capture := take()) is not None:
                due += capture[0].duration
                with self._changed:
                    # A replay that runs ahead of real time can wait for the reader at no loss.
                    while self._is_full() and time.monotonic() < due and not self.closed.is_set():
                        self._changed.wait(min(POLL, due - time.monotonic()))
                    self._waiting.append((serial, capture))
                    self._changed.notify_all()
                serial += 1
        except Exception as failure:
            self._failure = failure
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()

    def _is_full(self) -> bool:
        return len(self._waiting) == self._waiting.maxlen
