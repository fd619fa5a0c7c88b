"""`cmsdk.evaluate`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from cmsdk import checks
from cmsdk.errors import DataError, MissingInfoError, SettingError
from cmsdk.evaluation import SPLITS
from cmsdk.evaluation.recordings import Recording, as_recordings, shortened
from cmsdk.evaluation.results import Evaluation, Result
from cmsdk.evaluation.splits import Part, Splitter
from cmsdk.features import Features
from cmsdk.learning.labels import checked_labels
from cmsdk.monitor import Monitor
from cmsdk.plugin_types import Judgement
from cmsdk.progress_bar import progress
from cmsdk.verdicts import BAD_DATA

_LONGEST_GAP = 0.4


def evaluate(
    recordings: Any,
    monitor: Monitor | str = "robust",
    *,
    labels: Iterable[Any] | None = None,
    specimens: Iterable[Any] | None = None,
    loads: Iterable[Any] | None = None,
    sets: Iterable[Any] | None = None,
    split: str = "bearing",
    folds: int = 5,
    gap: float = 0.1,
    train_only: Iterable[Any] = (),
    seed: int = 0,
) -> Evaluation:
    """Train copies of a monitor on some recordings, and test them on the others.

    Args:
        recordings: A manifest's path, rows from `read_manifest`, or Signals or Captures.
        monitor: A Monitor, which is left as it is, or a preset's name. One that needs no training
            diagnoses every recording, with no split.
        labels: For signals, the label of each.
        specimens: Likewise the physical bearing.
        loads: Likewise the load.
        sets: Likewise the rig or data set.
        split: What is held out: "bearing" ("recording" where none is named), "recording", "load",
            "set", "chronological" (the later part), or "random" (segments, as in the papers).
            "none" tests a monitor that is already trained.
        folds: How many times to train, for "bearing", "recording" and "random".
        gap: For "chronological", the share that is skipped after the first half.
        train_only: Labels that are learned but not tested, such as one with a single bearing.
        seed: Decides what goes into which fold.
    """
    monitor = Monitor.preset(monitor) if isinstance(monitor, str) else monitor
    if not isinstance(monitor, Monitor):
        raise SettingError(
            f"monitor must be a Monitor or a preset's name, not {monitor!r:.60}. "
            "Give labels by keyword: labels=."
        )
    split, gap = checks.one_of(split, "split", SPLITS), checks.number(gap, "gap", 0, _LONGEST_GAP)
    folds, seed = checks.whole(folds, "folds", 2), checks.whole(seed, "seed")
    given = as_recordings(recordings, labels, specimen=specimens, load=loads, set=sets)
    untested = set(checks.listed(train_only))
    if split == "none" or not monitor.needs_training:
        return _test_as_it_is(monitor, (one for one in given if one.label not in untested))

    monitor.new_model()  # Refuses a monitor that cannot learn before any file is read.
    listed = list(given)
    known = checked_labels([one.label for one in listed])
    if untested - {*known} or not {*known} - untested:
        raise SettingError(
            f"train_only must name some of the labels {known}, but not all. Got {[*untested]}."
        )
    usable, features, refused = _extract_once(monitor, listed)
    lengths = [len(one) for one in features]
    plan = Splitter(
        recordings=usable, lengths=lengths, train_only=untested, folds=folds, gap=gap, seed=seed
    ).plan(split)

    def segments(part: Part) -> Features:
        return Features(features[part[0]].values[part[1]], features[part[0]].names)

    results = []
    for number, fold in enumerate(progress(plan.folds, "Folds"), start=1):
        model = monitor.new_model()
        model.fit([*map(segments, fold.train)], [usable[index].label for index, _ in fold.train])
        results += [Result.of(usable[p[0]], model.judge(segments(p)), number) for p in fold.test]
    notes = [*plan.notes, *_refusal_notes(refused)]
    if untested:
        notes.append(f"Learned but not tested: {', '.join(map(str, sorted(untested)))}.")
    results += [result for result in refused if result.label not in untested]
    return Evaluation(results=results, split=plan.split, folds=len(plan.folds), notes=notes)


def _test_as_it_is(monitor: Monitor, recordings: Iterable[Recording]) -> Evaluation:
    results = []
    for recording in recordings:
        try:
            found = monitor.diagnose(recording.data)
        except DataError as error:
            raise type(error)(f"{recording.name}: {error}") from error
        if isinstance(found, list) and len(found) > 1:
            raise DataError(f"{recording.name} has several channels. Choose one with channel=.")
        results.append(Result.of(recording, found[0] if isinstance(found, list) else found))
    if not results:
        raise SettingError("train_only leaves no recording to test.")
    notes = _refusal_notes([result for result in results if result.verdict == BAD_DATA])
    if monitor.needs_training:
        notes.append("The monitor was trained before: this is fair only on bearings new to it.")
    if foreign := {str(r.label) for r in results if r.scores and r.expected not in r.scores}:
        notes.append(
            f"The monitor knows no label {', '.join(sorted(foreign))}, so cannot be right."
        )
    return Evaluation(results=results, split="none", folds=0, notes=notes)


def _extract_once(
    monitor: Monitor, recordings: Sequence[Recording]
) -> tuple[list[Recording], list[Features], list[Result]]:
    """The recordings that pass the quality check, their features, and the others' results."""
    extract = monitor.training_extractor([one.data for one in recordings])
    usable, features, refused = [], [], []
    for recording in progress(recordings, "Features"):
        try:
            features.append(extract(recording.data))
            usable.append(recording)
        except MissingInfoError as error:
            raise MissingInfoError(f"{recording.name}: {error}") from error
        except DataError as error:
            refused.append(Result.of(recording, _bad_data(str(error))))
    if lost := {one.label for one in recordings} - {one.label for one in usable}:
        heading = f"No recording of {', '.join(map(repr, sorted(lost)))} can be used."
        raise DataError("\n".join([heading, *_refusal_notes(refused)]))
    return usable, features, refused


def _bad_data(reason: str) -> Judgement:
    return Judgement(verdict=BAD_DATA, scores={}, confidence=1.0, reasons=[reason])


def _refusal_notes(refused: Sequence[Result]) -> list[str]:
    return shortened([f"{one.recording} is bad data: {one.reason}" for one in refused])
