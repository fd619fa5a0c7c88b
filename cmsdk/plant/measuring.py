"""From a capture to each point's result, whatever goes wrong on the way."""

from __future__ import annotations

import logging
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import datetime
from typing import Self

import attrs

from cmsdk.channel_names import UnknownChannelError
from cmsdk.diagnosis import Diagnosis
from cmsdk.errors import CmsdkError, MissingInfoError, SettingError
from cmsdk.plant.assembly import Plant, Station
from cmsdk.plant.feedback import with_learned
from cmsdk.plant.recorder import File, Result
from cmsdk.signal import Capture
from cmsdk.verdicts import BAD_DATA

logger = logging.getLogger("cmsdk.plant")

_WORKERS = 3
_SHORT_SECONDS = 0.5


class Measurer:
    """Diagnoses for all sensors' threads. A context manager.

    Attributes:
        mistake: The last error that the plant file, not a recording, is to blame for.
    """

    def __init__(self, plant: Plant) -> None:
        self._zone, self._hide = plant.config.timezone, plant.secrets.hide
        self._jobs: queue.SimpleQueue[tuple[Station, Capture, Future[Diagnosis]] | None]
        self._jobs = queue.SimpleQueue()
        self._floor, self._floor_until = threading.Lock(), 0.0
        self.mistake: str | None = None

    def __enter__(self) -> Self:
        # A few threads reuse their memory, where one for each sensor would each hold on to some.
        # Unlike an executor's, these cannot keep a stopped service from exiting.
        for _ in range(_WORKERS):
            threading.Thread(target=self._work, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        for _ in range(_WORKERS):
            self._jobs.put(None)

    def _work(self) -> None:
        for station, capture, answer in iter(self._jobs.get, None):
            try:
                with self._taking_turns():
                    diagnosis = _only(station.monitor.diagnose(capture))
                    answer.set_result(with_learned(diagnosis, station.learned))
            except Exception as error:
                answer.set_exception(error)

    @contextmanager
    def _taking_turns(self) -> Iterator[None]:
        """Wait for a short diagnosis to end, but not for a long one.

        Side by side, short ones only fight over the interpreter's lock and are slower.
        """
        held = self._floor.acquire(timeout=max(0, self._floor_until - time.monotonic()))
        if held:
            self._floor_until = time.monotonic() + _SHORT_SECONDS
        try:
            yield
        finally:
            if held:
                self._floor.release()

    def seconds(self, moment: datetime | None) -> float:
        """Since 1970. A time without a zone is in the plant's zone, or else this computer's."""
        if moment is None:
            return time.time()
        return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).timestamp()

    def describe(self, error: Exception) -> str:
        """An error's text, fit to store."""
        text = str(error) if isinstance(error, CmsdkError) else f"{type(error).__name__}: {error}"
        return self._hide(text).encode(errors="backslashreplace").decode()

    def measure(self, station: Station, capture: Capture, file: File | None = None) -> Result:
        """Diagnose a point's channel. One that cannot be diagnosed is `bad_data`."""
        answer: Future[Diagnosis] = Future()
        self._jobs.put((station, capture, answer))
        try:
            diagnosis = answer.result()
        except Exception as error:
            return self.failure(station, error, self.seconds(capture[0].start), file)
        if diagnosis.source and (hidden := self._hide(diagnosis.source)) != diagnosis.source:
            reasons, notes = map(self._hide, diagnosis.reasons), map(self._hide, diagnosis.notes)
            diagnosis = attrs.evolve(diagnosis, source=hidden, reasons=[*reasons], notes=[*notes])
        if file:
            name = str(diagnosis.channel)
            file = attrs.evolve(file, signal=capture[station.monitor.groups.get(name, [name])[0]])
        return Result(station.name, self.seconds(diagnosis.time), diagnosis, file)

    def failure(self, station: Station, error: Exception, at: float, file: File | None) -> Result:
        """The result for a recording that could not be read or diagnosed."""
        reason = self.describe(error)
        source = file.name if file else None
        where = f" ({source})" if source and source not in reason else ""
        logger.warning("%s%s: %s", station.name, where, reason)
        if isinstance(error, SettingError | MissingInfoError | UnknownChannelError):
            self.mistake = f"{station.name}: {reason}"
        diagnosis = Diagnosis(verdict=BAD_DATA, confidence=1.0, reasons=[reason], source=source)
        return Result(station.name, at, diagnosis, file)


def _only(diagnoses: list[Diagnosis]) -> Diagnosis:
    if len(diagnoses) > 1:
        raise SettingError(
            f"There are the channels {', '.join(repr(one.channel) for one in diagnoses)}. Give the "
            "point a `channel`, or a list of the channels on its bearing."
        )
    return diagnoses[0]
