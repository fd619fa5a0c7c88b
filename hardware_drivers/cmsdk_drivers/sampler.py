"""What the drivers of converters share: captures of a set length, singly or as a stream."""

from __future__ import annotations

import functools
import inspect
import threading
from abc import abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

import attrs

from cmsdk import Capture, SettingError
from cmsdk.checks import flag, number, one_of, whole
from cmsdk_drivers.assembly import Block, assemble
from cmsdk_drivers.device import Device, Interrupted, logger
from cmsdk_drivers.icp import Input
from cmsdk_drivers.read_ahead import ReadAhead
from cmsdk_drivers.settings import sample_count, several


class SourceEnded(Exception):
    """A replay has no more samples."""


class Sampler(Device):
    """A converter with accelerometers on it. Subclasses implement `_connect`, `_start`, `_read`.

    Args:
        seconds: Length of a capture.
        captures: How many captures a loop gives; by default it has no end.
        stream: Whether captures follow one another without a break. Otherwise each is recorded
            when it is asked for.
        buffer: Streamed captures that may wait for a slow reader before the oldest is dropped.
        rpm: The shaft speed, where no tachometer measures it.
        housings: Lists of channels that sit on one bearing housing and so check each other.
        timeout: Seconds of silence after which the connection counts as broken.
        retries: New connections to try, without a capture between them, before giving up.
        backoff: Seconds before the first of them. It doubles each time, up to 10 s.

    Attributes:
        dropped: Streamed captures that the reader was too slow for.
    """

    __signature__: ClassVar[inspect.Signature]

    def __init_subclass__(cls) -> None:
        """Spell out `**settings`, so that help, plant files and the command line know them."""
        own = list(inspect.signature(cls.__init__).parameters.values())[1:]
        shared = inspect.signature(Sampler.__init__).parameters.values()
        if own and own[-1].name == "settings":
            keywords = [one for one in shared if one.kind is one.KEYWORD_ONLY]
            cls.__signature__ = inspect.Signature(own[:-1] + keywords)

    def __init__(
        self,
        source: str,
        inputs: list[Input],
        *,
        seconds: float = 5,
        captures: int | None = None,
        stream: bool = False,
        buffer: int = 4,
        rpm: float | None = None,
        housings: Sequence[Sequence[str]] = (),
        timeout: float = 5,
        retries: int = 4,
        backoff: float = 0.25,
        **unknown: Any,
    ) -> None:
        if unknown:
            raise SettingError(
                f"{type(self).__name__} has no setting {', '.join(unknown)}. "
                f"It takes {', '.join(inspect.signature(type(self)).parameters)}."
            )
        super().__init__(
            source, captures=captures, timeout=timeout, retries=retries, backoff=backoff
        )
        self.inputs = inputs
        self.seconds = number(seconds, "seconds", 0.001, 86_400)
        self.stream = flag(stream, "stream")
        self.buffer = whole(buffer, "buffer", 1, 1000)
        self.rpm = None if rpm is None else number(rpm, "rpm", 0, 1e6)
        self.housings = _housings(housings, [one.name for one in inputs])
        self.dropped = 0
        self._read_ahead: ReadAhead | None = None
        self._running = False
        self._left_over: Block | None = None
        self._origin: datetime | None = None

    @abstractmethod
    def _start(self, seconds: float | None) -> None:
        """Begin an acquisition of at least this length, or without end, in place of any other."""

    @abstractmethod
    def _read(self) -> Block | None:
        """The next samples, or None once this acquisition is over and another has to begin."""

    def _stop(self) -> None:
        """End the acquisition of a single capture, if the device does not do so itself."""

    def _notes(self) -> list[str]:
        """Remarks on the device for the capture that is just complete."""
        return []

    @property
    def _warm_up(self) -> float:
        return max(one.sensor.warm_up for one in self.inputs)

    def _time_of(self, index: int, count: int, fs: float) -> datetime:
        """The time of a sample of this acquisition, given with the `count` that came with it."""
        if self._origin is None:
            self._origin = datetime.now(UTC) - timedelta(seconds=(index + count) / fs)
        return self._origin + timedelta(seconds=index / fs)

    def _forget_acquisition(self) -> None:
        self._running, self._left_over, self._origin = False, None, None

    def _release(self) -> None:
        self._forget_acquisition()
        super()._release()

    def _next(self, closed: threading.Event) -> Capture | None:
        if not self.stream:
            return super()._next(closed)
        if self._read_ahead is None or self._read_ahead.closed is not closed:
            take = functools.partial(super()._next, closed)
            self._read_ahead = ReadAhead(take, self.buffer, closed)
        # One that fails or ends is not kept, so that a later loop starts afresh.
        read_ahead, self._read_ahead = self._read_ahead, None
        waiting = read_ahead.get()
        self._check(closed)
        self._read_ahead = waiting and read_ahead
        return waiting and self._report_drops(*waiting)

    def _report_drops(self, capture: Capture, dropped: int) -> Capture:
        if not dropped:
            return capture
        self.dropped += dropped
        note = f"Captures before this one were dropped, as they were read too slowly: {dropped}."
        logger.warning("%s: %s", self.source, note)
        signals = {name: one.replace(notes=[*one.notes, note]) for name, one in capture.items()}
        return Capture(signals, tach=capture.tach, source=capture.source)

    def _take(self) -> Capture | None:
        blocks: list[Block] = []
        notes = []
        try:
            self._gather(blocks)
        except SourceEnded:
            self._forget_acquisition()
            if self._delivered or not blocks:
                return None
            seconds = sum(map(len, blocks)) / blocks[0].fs
            notes.append(f"The source ended after {seconds:.3g} of the {self.seconds:g} s.")
        if not self.stream:
            self._stop()
            self._forget_acquisition()
        elif self._delivered and blocks[0].after_gap:
            notes.append("Samples were lost between the capture before and this one.")
        return assemble(
            blocks,
            self.inputs,
            housings=self.housings,
            rpm=self.rpm,
            notes=notes + self._notes(),
            source=self.source,
        )

    def _gather(self, blocks: list[Block]) -> None:
        """Add blocks until they make a capture. The last one's surplus is kept for the next."""
        block = self._left_over or self._fetch(self.seconds)
        fs = block.fs
        missing = sample_count(self.seconds, fs)
        while True:
            block, self._left_over = block.split(missing)
            blocks.append(block)
            missing -= len(block)
            if not missing:
                return
            block = self._fetch(missing / fs)
            if block.fs != fs:
                raise Interrupted(f"the sample rate changed from {fs:g} to {block.fs:g} Hz")

    def _fetch(self, seconds: float) -> Block:
        """The next block, from a new acquisition of `seconds` if none is running."""
        if self._running and (block := self._read()):
            return block
        self._forget_acquisition()
        self._start(None if self.stream else seconds)
        self._running = True
        block = self._read()
        if not block:
            raise Interrupted("an acquisition ended without any samples")
        return attrs.evolve(block, after_gap=True)


def _housings(given: Any, channels: list[str]) -> list[list[str]]:
    groups = several(given)
    if groups and all(isinstance(name, str) for name in groups):
        groups = [groups]
    housings = [
        [one_of(name, "A channel in housings", channels) for name in several(group)]
        for group in groups
    ]
    if any(len(set(housing)) < 2 for housing in housings):
        raise SettingError(f"Each housing needs two or more channels, not {given!r}.")
    return housings
