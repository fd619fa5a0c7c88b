"""Slow work beside the measuring: learning from inspections, and the fleet page."""

import logging
import sqlite3
import threading
import time

from cmsdk.errors import CmsdkError
from cmsdk.plant import feedback
from cmsdk.plant.assembly import Plant
from cmsdk.plant.history import History

logger = logging.getLogger("cmsdk.plant")

_POLL = 1.0
_FIRST_REPORT_SECONDS = 3.0
_REPORT_SECONDS = 10.0
_REPORT_SHARE = 0.1  # Of the time, at most, goes to the page of a large plant.


class Upkeep(threading.Thread):
    """Keeps the points' learned models and the fleet page in step with the history."""

    def __init__(self, plant: Plant, over: threading.Event) -> None:
        super().__init__(name="upkeep", daemon=True)
        self._plant, self._over = plant, over
        self._stations = {station.name: station for station in plant.stations}
        self._models: dict[str, int | None] = dict.fromkeys(self._stations)
        self._report_due = time.monotonic() + _FIRST_REPORT_SECONDS

    def run(self) -> None:
        while not self._over.wait(_POLL):
            try:
                self._watch()
            except (CmsdkError, sqlite3.Error) as error:  # The service reports a failing history.
                logger.debug("Upkeep starts again: %s", error)

    def _watch(self) -> None:
        with History(self._plant.history_path) as history:
            reported = None
            while not self._over.wait(_POLL):
                self.update_models(history)
                version = history.query("PRAGMA data_version")[0][0]
                if version != reported and time.monotonic() > self._report_due:
                    reported = version
                    self.write_report()

    def update_models(self, history: History) -> None:
        """Train where there are new examples, and put each point's latest model to use."""
        for point in feedback.points_to_train(history):
            feedback.train(history, point)
        for name, model in history.query("SELECT name, model FROM points WHERE active"):
            if model != self._models[name]:
                self._models[name] = model
                try:
                    self._stations[name].learned = model and feedback.load_model(history, model)
                except (CmsdkError, OSError) as error:
                    self._stations[name].learned = None
                    logger.warning("%s goes on without its learned model: %s", name, error)

    def write_report(self) -> None:
        """Write the fleet page, if the plant file asks for one."""
        if page := self._plant.config.report:
            from cmsdk.report import write_fleet_report

            begun = time.monotonic()
            try:
                write_fleet_report(self._plant.history_path, self._plant.locate(page))
            except Exception as error:
                logger.warning("The fleet page was not written: %s", error)
            pause = (time.monotonic() - begun) / _REPORT_SHARE
            self._report_due = time.monotonic() + max(_REPORT_SECONDS, pause)
