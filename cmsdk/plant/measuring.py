"""From a capture to each point's result, whatever goes wrong on the way."""

from __future__ import annotations

import logging
import os
import threading
import time
from datetime import datetime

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


class Measurer:
    """Shared by all sensors' threads.

    Attributes:
        mistake: The last error that the plant file, not a recording, is to blame for.
    """

    def __init__(self, plant: Plant) -> None:
        self._zone, self._hide = plant.config.timezone, plant.secrets.hide
        self._cores = threading.Semaphore(max(2, os.cpu_count() or 1))
        self.mistake: str | None = None

    def seconds(self, moment: datetime | None) -> float:
        """Since 1970. A time without a zone is in the plant's zone, or else this computer's."""
        if moment is None:
            return time.time()
        return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).timestamp()

    def describe(self, error: Exception) -> str:
        """An error's text, fit to store."""
        return self._hide(str(error) if isinstance(error, CmsdkError) else repr(error))

    def measure(self, station: Station, capture: Capture, file: File | None = None) -> Result:
        """Diagnose a point's channel. One that cannot be diagnosed is `bad_data`."""
        try:
            with self._cores:
                diagnosis = with_learned(_only(station.monitor.diagnose(capture)), station.learned)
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
        logger.warning("%s", ": ".join(filter(None, [station.name, source, reason])))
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
