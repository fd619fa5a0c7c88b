"""Learning from what inspections found."""

from __future__ import annotations

import json
import logging
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import attrs

from cmsdk.diagnosis import Diagnosis
from cmsdk.errors import CmsdkError, DataError, SettingError
from cmsdk.monitor import Monitor
from cmsdk.plant import baselines
from cmsdk.plant.database import transaction
from cmsdk.plant.history import History
from cmsdk.plant.records import HIGH_LEVEL, NO_DATA, Confirmation
from cmsdk.verdicts import BAD_DATA, FAULTS, HEALTHY, UNCERTAIN, is_fault

logger = logging.getLogger("cmsdk.plant")

_MOST_EXAMPLES = 100  # Of each label, spread evenly over those that there are.
_YEARS = range(1970, 3000)


def confirm_alarm(history: History, alarm: int, label: str, *, note: str = "") -> Confirmation:
    """Record what was found for an alarm, with the captures from its first sighting to its last."""
    found = history.alarm(alarm)
    if found.kind == "sensor":
        raise SettingError(f"Alarm {alarm} is about a sensor, and says nothing of the bearing.")
    return _confirm(history, found.point, found.first_seen, found.last_seen, label, note, alarm)


def confirm_period(
    history: History, point: str, since: datetime, until: datetime, label: str, *, note: str = ""
) -> Confirmation:
    """Record what a point's condition was from `since` to `until`, both included."""
    if since.year not in _YEARS or until.year not in _YEARS:
        raise SettingError(
            f"The period from {since} to {until} must lie in the years {_YEARS[0]} to {_YEARS[-1]}."
        )
    return _confirm(history, point, since, until, label, note, None)


def withdraw(history: History, confirmation: int) -> None:
    """Take a confirmation back. The point learns anew without it; the waveforms stay."""
    with transaction(history.database):
        sql = """UPDATE confirmations SET withdrawn_at = ? WHERE id = ? AND withdrawn_at IS NULL
            RETURNING point"""
        rows = history.query(sql, time.time(), confirmation)
        if not rows:
            raise SettingError(
                f"No confirmation {confirmation} is in force. `cmsdk confirm --list` shows them."
            )
        sql = "UPDATE points SET lessons = lessons + 1, model = NULL WHERE id = ? RETURNING name"
        [point] = history.query(sql, rows[0]["point"])
        baselines.heed_inspections(history, rows[0]["point"])
    train(history, point["name"])


def points_to_train(history: History) -> list[str]:
    """The points with a confirmation whose examples have changed since they last learned."""
    sql = """SELECT name FROM points WHERE lessons != learned
        AND id IN (SELECT point FROM confirmations WHERE withdrawn_at IS NULL)"""
    return [row["name"] for row in history.query(sql)]


def train(history: History, point: str) -> None:
    """Learn from all of a point's examples, if there are both healthy and faulty ones.

    Each training starts afresh from the kept waveforms. So nothing earlier is forgotten, and a
    withdrawn confirmation leaves no trace.
    """
    [row] = history.query("SELECT id, lessons FROM points WHERE name = ?", point)
    examples = _examples(history, row["id"])
    counts = Counter(examples.values())
    saved = None
    if HEALTHY in counts and len(counts) > 1:
        try:
            saved = _fit(history, examples, history.point(point).settings.get("ignore", ()))
        except Exception as error:  # Or else the service would fail at each start.
            logger.warning("%s cannot learn from its examples: %s", point, error)
            history.query("UPDATE points SET learned = ?2 WHERE id = ?1", *row)
            return
    with transaction(history.database):
        # If the examples changed meanwhile, whoever changed them has another training due.
        sql = """UPDATE points SET learned = ?2, model = NULL WHERE id = ?1 AND lessons = ?2
            RETURNING id"""
        if history.query(sql, row["id"], row["lessons"]) and saved:
            sql = "INSERT INTO models VALUES (NULL, ?, ?, ?, ?) RETURNING id"
            [model] = history.query(sql, row["id"], time.time(), json.dumps(counts), saved)
            history.query("UPDATE points SET model = ? WHERE id = ?", model["id"], row["id"])


def load_model(history: History, model: int) -> Monitor:
    """A model that a point has learned, by the id that `History.models` gives."""
    rows = history.query("SELECT monitor FROM models WHERE id = ?", model)
    if not rows:
        raise SettingError(f"The history has no model {model}.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "learned.cmsdk")
        path.write_bytes(rows[0]["monitor"])
        return Monitor.load(path)


def with_learned(diagnosis: Diagnosis, learned: Monitor | None) -> Diagnosis:
    """Add a fault that the learned model names. It takes nothing away from the diagnosis."""
    if not learned or not diagnosis.signal or diagnosis.stopped or diagnosis.verdict == BAD_DATA:
        return diagnosis
    try:
        second = learned.diagnose(diagnosis.signal)
    except CmsdkError as error:
        note = f"The model learned from inspections was not used. {error}"
        return attrs.evolve(diagnosis, notes=[*diagnosis.notes, note])
    if not is_fault(second.verdict) or second.verdict in diagnosis.faults:
        return diagnosis
    reason = f"It resembles the captures that an inspection confirmed as {second.verdict}."
    if is_fault(diagnosis.verdict) and second.verdict in FAULTS:
        # A model that knows one fault takes any other for it, and one fault would alarm twice.
        return attrs.evolve(diagnosis, notes=[*diagnosis.notes, reason])
    added = attrs.evolve(
        diagnosis,
        faults=[*diagnosis.faults, second.verdict],
        reasons=[*diagnosis.reasons, reason, *second.reasons],
        offers=[*diagnosis._offers, *second._offers],
    )
    if is_fault(diagnosis.verdict):
        return added
    unaided = f"Without that, the verdict would be {diagnosis.verdict}:"
    return attrs.evolve(
        added,
        verdict=second.verdict,
        confidence=second.confidence,
        scores={**diagnosis.scores, **second.scores},
        reasons=[reason, *second.reasons, unaided, *diagnosis.reasons],
    )


def _confirm(
    history: History,
    point: str,
    since: datetime,
    until: datetime,
    label: str,
    note: str,
    alarm: int | None,
) -> Confirmation:
    label = _standard_label(label)
    identity = history.point(point).id
    period = [
        (moment if moment.tzinfo else moment.replace(tzinfo=history.timezone)).timestamp()
        for moment in (since, until)
    ]
    with transaction(history.database):
        captures = history.query(
            f"""SELECT id FROM measurements JOIN waveforms ON measurement = id
            WHERE measurements.point = ? AND time BETWEEN ? - 1e-6 AND ? + 1e-6
            AND {baselines.USABLE}""",
            *(identity, *period),
        )
        if not captures:
            raise DataError(
                f"{point} has no usable waveform from {since} to {until}. Only the last "
                "`keep_recent` are kept, with those of baselines and alarms. Check the period."
            )
        [row] = history.query(
            "INSERT INTO confirmations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL) RETURNING id",
            *(identity, alarm, label, *period, note, time.time()),
        )
        for (measurement,) in captures:
            history.query("INSERT INTO confirmed VALUES (?, ?)", row["id"], measurement)
            history.query("UPDATE waveforms SET kept = 1 WHERE measurement = ?", measurement)
        baselines.heed_inspections(history, identity)
        history.query("UPDATE points SET lessons = lessons + 1 WHERE id = ?", identity)
    train(history, point)
    return next(one for one in history.confirmations() if one.id == row["id"])


def _standard_label(label: str) -> str:
    word = "_".join(label.casefold().replace("-", " ").split())
    if word in ("", UNCERTAIN, BAD_DATA, HIGH_LEVEL, NO_DATA) or not word.isprintable():
        raise SettingError(
            f"{label!r} is not something that an inspection finds. Give {HEALTHY}, "
            f"{', '.join(FAULTS)}, or a name of your own for the fault."
        )
    return word if is_fault(word) else HEALTHY


def _examples(history: History, point: int) -> dict[int, str]:
    """Measurement to label. An `uncertain` capture is no proof of health, even in a baseline."""
    sound = f"""SELECT id, verdict FROM baseline_members JOIN measurements ON id = measurement
        WHERE point = ? AND verdict = '{HEALTHY}'"""
    confirmed = """SELECT measurement, label FROM confirmations JOIN confirmed ON confirmation = id
        WHERE point = ? AND withdrawn_at IS NULL ORDER BY id"""
    labels = dict(map(tuple, history.query(sound, point) + history.query(confirmed, point)))
    examples: dict[int, str] = {}
    for label in dict.fromkeys(labels.values()):
        alike = sorted(measurement for measurement in labels if labels[measurement] == label)
        examples |= dict.fromkeys(alike[:: -(-len(alike) // _MOST_EXAMPLES)], label)
    return dict(sorted(examples.items()))


def _fit(history: History, examples: dict[int, str], ignore: Sequence[str]) -> bytes:
    signals = [one for one in (history.diagnosis(each).signal for each in examples) if one]
    if all(signal.bearing and signal.rpm for signal in signals):
        monitor = Monitor.preset("robust", classifier="efb", ignore=ignore)
    else:  # With no fault rates to look at, it goes by the vibration's shape.
        monitor = Monitor(
            extractors=["wpd", "time-frequency-stats"], classifier="efb", samples=4096
        )
    monitor.fit(signals, examples.values())
    with tempfile.TemporaryDirectory() as folder:
        monitor.save(path := Path(folder, "learned.cmsdk"))
        return path.read_bytes()
