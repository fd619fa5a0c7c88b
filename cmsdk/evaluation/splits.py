"""Ways to divide recordings into a training side and a test side."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import attrs
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cmsdk.errors import DataError
from cmsdk.evaluation.recordings import Recording

# A recording's position in the list, and which of its segments are meant.
Part = tuple[int, np.ndarray]

_LEARNED_SHARE = 0.5
_SHARED_BEARINGS = "The same bearing can be on both sides, so a new bearing may do worse."


@attrs.frozen
class Fold:
    train: list[Part]
    test: list[Part]


@attrs.frozen
class Plan:
    """The folds, the kind of split that they really are, and what a reader should know of it."""

    folds: list[Fold]
    split: str
    notes: list[str]


@attrs.frozen(kw_only=True)
class Splitter:
    """Splits `recordings`, which have `lengths` segments. No `train_only` label is tested."""

    recordings: Sequence[Recording]
    lengths: Sequence[int]
    train_only: set[Any]
    folds: int
    gap: float
    seed: int

    def plan(self, split: str) -> Plan:
        if split == "random":
            return self._at_random()
        if split == "chronological":
            return self._in_time()
        if split == "bearing" and all(one.specimen is None for one in self.recordings):
            plan = self._by_group("recording", None)
            plan.notes.insert(
                0, "No specimen (physical bearing) is named, so the split is by recording."
            )
            return plan
        return self._by_group(split, {"bearing": "specimen", "recording": None}.get(split, split))

    def _by_group(self, split: str, column: str | None) -> Plan:
        values = [column and _name(getattr(one, column)) for one in self.recordings]
        unnamed = [one for one, value in zip(self.recordings, values, strict=True) if value is None]
        if unnamed and split in {"load", "set"}:
            raise DataError(
                f"To split by {split}, give each recording's. {unnamed[0].name} has none."
            )
        groups = self._joined(values)
        labels_of: dict[int, set[Any]] = defaultdict(set)
        for group, recording in zip(groups, self.recordings, strict=True):
            labels_of[group].add(recording.label)
        joined = len(labels_of) < len(set(values) - {None}) + len(unnamed)
        notes = ["Copies of a recording, and channels of a file, stay on one side."] * joined
        tested = {g: rest for g, labels in labels_of.items() if (rest := labels - self.train_only)}
        self._require_two(split, tested.values(), notes)
        if split == "bearing" and unnamed:
            notes.append(f"{len(unnamed)} recordings name no specimen; each counts as a bearing.")
        elif split in {"recording", "load"}:
            notes.append(_SHARED_BEARINGS)
        count = self.folds if split in {"bearing", "recording"} else len(tested)
        folds = []
        for held_out in _deal(tested, count, self.seed):
            parts = [(index, np.arange(length)) for index, length in enumerate(self.lengths)]
            train = [part for part in parts if groups[part[0]] not in held_out]
            folds.append(self._fold(train, (part for part in parts if groups[part[0]] in held_out)))
        return Plan(folds, split, notes)

    def _require_two(self, split: str, groups: Iterable[set[Any]], notes: list[str]) -> None:
        counts = Counter(label for labels in groups for label in labels)
        if single := [label for label, count in counts.items() if count < 2]:
            others = [
                one for one in ("load", "recording", "chronological", "random") if one != split
            ]
            raise DataError(
                f"Only one {split} has the label {', '.join(map(repr, sorted(single)))}, so it "
                f"cannot be both learned and tested. {''.join(f'{note} ' for note in notes)}Add "
                f"another {split}; or keep the label out of the test with train_only= "
                f"(--train-only); or take a kinder split= (--split): {', '.join(others)}."
            )

    def _in_time(self) -> Plan:
        """Each label on each bearing is one series, whose recordings follow one another."""
        moments = self._joined([None] * len(self.recordings))
        series = self._joined([(one.label, _name(one.specimen)) for one in self.recordings])
        starts = [one.start for one in self.recordings]
        times = [start.timestamp() for start in starts if start]
        dated = len(times) == len(starts)
        places: dict[int, dict[int, int]] = defaultdict(dict)
        for index in np.argsort(times, kind="stable") if dated else range(len(starts)):
            places[series[index]].setdefault(moments[index], len(places[series[index]]))
        train, test = [], []
        for index, length in enumerate(self.lengths):
            order = places[series[index]]
            edges = ((order[moments[index]] + np.arange(length + 1) / length) / len(order)).round(9)
            train.append((index, np.flatnonzero(edges[1:] <= _LEARNED_SHARE)))
            test.append((index, np.flatnonzero(edges[:-1] >= round(_LEARNED_SHARE + self.gap, 9))))
        fold = self._fold(train, test)
        self._require_both_sides(fold)
        note = (
            f"Of each label on each bearing, {'by time stamp' if dated else 'as listed'}, "
            f"the first {_LEARNED_SHARE:.0%} is learned, the next {self.gap:.0%} "
            "skipped and the rest tested."
        )
        return Plan([fold], "chronological", [note, _SHARED_BEARINGS])

    def _at_random(self) -> Plan:
        random, dealt = np.random.default_rng(self.seed), []
        owners = np.repeat([one.label for one in self.recordings], self.lengths)
        fold_of = np.empty(len(owners), dtype=int)
        shuffled = random.permutation(len(owners))
        fold_of[shuffled[owners[shuffled].argsort(kind="stable")]] = (
            np.arange(len(owners)) % self.folds
        )
        by_recording = list(enumerate(np.split(fold_of, np.cumsum(self.lengths)[:-1])))
        for number in range(min(self.folds, len(owners))):
            train = [(index, np.flatnonzero(of != number)) for index, of in by_recording]
            test = [(i, row) for i, of in by_recording for row in np.argwhere(of == number)]
            dealt.append(self._fold(train, test))
        self._require_both_sides(*dealt)
        note = (
            "Segments of one recording are on both sides, as in the papers, and each is judged "
            "alone. This says little about a new bearing."
        )
        return Plan(dealt, "random", [note])

    def _require_both_sides(self, *folds: Fold) -> None:
        def labels(parts: Iterable[Part]) -> set[Any]:
            return {self.recordings[index].label for index, _ in parts}

        usable = labels(part for fold in folds for part in fold.test) | self.train_only
        usable = usable.intersection(*(labels(fold.train) for fold in folds))
        if short := {one.label for one in self.recordings} - usable:
            raise DataError(
                f"There are too few segments of {', '.join(map(repr, sorted(short)))} to both "
                "learn and test. Add recordings, or use shorter segments with seconds= (--seconds)."
            )

    def _fold(self, train: Iterable[Part], test: Iterable[Part]) -> Fold:
        tested = (part for part in test if self.recordings[part[0]].label not in self.train_only)
        return Fold([p for p in train if len(p[1])], [p for p in tested if len(p[1])])

    def _joined(self, values: Sequence[Hashable]) -> list[int]:
        """A group number for each recording, the same for those that share a value or an origin."""
        groups = DisjointSet(range(len(values)))
        first_with: dict[Hashable, int] = {}
        for index, (recording, value) in enumerate(zip(self.recordings, values, strict=True)):
            for mark in recording.origins() | ({("value", value)} if value is not None else set()):
                groups.merge(index, first_with.setdefault(mark, index))
        return [groups[index] for index in range(len(values))]


def _name(value: Any) -> str | None:
    """Case and spacing must not make two bearings of one."""
    return None if value is None else " ".join(str(value).casefold().split())


def _deal(labels_of: dict[int, set[Any]], count: int, seed: int) -> list[set[int]]:
    """Groups dealt into folds like cards, so that no fold holds every group of a label."""
    totals = Counter(label for labels in labels_of.values() for label in labels)
    groups = np.random.default_rng(seed).permutation(list(labels_of)).tolist()
    groups.sort(key=lambda group: min((totals[label], label) for label in labels_of[group]))
    folds: list[set[int]] = [set() for _ in range(min(count, len(groups)))]
    held: list[Counter[Any]] = [Counter() for _ in folds]
    for group in groups:
        labels = labels_of[group]
        room = [
            i for i, has in enumerate(held) if all(has[one] + 1 < totals[one] for one in labels)
        ]
        if not room:
            room = [len(folds)]
            folds.append(set())
            held.append(Counter())
        best = min(room, key=lambda i: (sum(held[i][label] for label in labels), len(folds[i])))
        folds[best].add(group)
        held[best].update(labels)
    return [fold for fold in folds if fold]
