"""The base class of sensors whose recordings wait to be collected."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from cmsdk.plugin_types import Sensor

if TYPE_CHECKING:
    from cmsdk.signal import Capture


class Inbox(Sensor):
    """Named recordings that stay where they are, such as the files in a folder.

    The plant service notes each one that it has handled, so it resumes where it left off.
    Iterating gives the recordings that are there and then those that arrive, until `close`.
    """

    poll_seconds = 1.0

    def __init__(self) -> None:
        self._closed = threading.Event()

    @abstractmethod
    def finished(self, *, wait: bool = False) -> Mapping[str, str]:
        """The names of the complete recordings, each with a text that changes whenever it does.

        With `wait`, take the moment needed to tell whether those just seen are complete.
        """

    @abstractmethod
    def time_of(self, name: str) -> datetime:
        """When a recording was made, to put a backlog in order."""

    @abstractmethod
    def read(self, name: str) -> Capture:
        """A recording, with `start` set on its signals. FileNotFoundError if it has gone."""

    def open(self) -> None:
        self._closed.clear()

    def close(self) -> None:
        self._closed.set()

    def __iter__(self) -> Iterator[Capture]:
        seen: Mapping[str, str] = {}
        while not self._closed.is_set():
            present = self.finished()
            new = [name for name, version in present.items() if seen.get(name) != version]
            seen = present
            yield from map(self.read, sorted(new, key=lambda n: (self.time_of(n).timestamp(), n)))
            self._closed.wait(self.poll_seconds)
