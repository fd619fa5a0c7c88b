"""Learning that carries over to other bearings and machines.

It tells two kinds of feature by their names. `evidence_*` runs from 0 to 1, is a half where it
just counts, and means the same on any machine; `evidence_<label>` speaks for that label.
`signature_*` is in dB and describes one machine. The classifier never sees the signature, which
counts only as far as it matches a training recording's.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from cmsdk.errors import SettingError
from cmsdk.evidence import Offer, Table
from cmsdk.features import Features
from cmsdk.learning import signs
from cmsdk.learning.examples import Examples, squared_gaps
from cmsdk.learning.labels import in_words
from cmsdk.learning.lessons import blurred, lessons
from cmsdk.learning.model import Model
from cmsdk.learning.scaling import Scaling
from cmsdk.learning.screening import Screening
from cmsdk.learning.signs import EVIDENCE, has_prefix
from cmsdk.plugin_types import Judgement
from cmsdk.verdicts import FAULTS, HEALTHY

_SIGNATURE = "signature_"
# Evidence speaks against a label only if it is this far above what the label itself showed.
_EXCESS = 0.15
# The weight of a label that is contradicted or matches nothing, where a perfect match adds 1.
_UNLIKELY = 0.05
# Just behind the leader, so that the scores still rank.
_BEHIND = 0.9
# This much signature counts like the whole range of the evidence.
_EVIDENCE_IN_DB = 10.0
# A match fades over half the usual distance between labels, kept within these dB.
_MATCH_WIDTHS = (0.5, 4.0)
# In dB: the same bearing, the same machine at another load (least and most), and any machine.
_SAME_BEARING, _SAME_MACHINE, _ANY_MACHINE = 2.5, (4.5, 6.5), 20.0


class TransferModel(Model):
    """The classifier's probabilities, weighted by how well each label's signatures match.

    The classifier is fitted anew on the kept examples each time, so any one can go on learning.
    """

    shows_fault = staticmethod(signs.shows_fault)

    def judge(self, features: Features) -> Judgement:
        """Segments with a fault's lines decide, since a short one, or one axis, can miss them."""
        shows = signs.fault_evidence(features) >= signs.COUNTS
        if not signs.OFTEN <= shows.mean() < 1:
            return super().judge(features)
        found = super().judge(Features(features.values[shows], features.names))
        opening = f"A fault's lines show in {shows.sum()} of {len(shows)} segments, which decide."
        return attrs.evolve(found, reasons=[opening, *found.reasons])

    def _learn_screening(self, screening: Screening, features: Features, labels: Any) -> None:
        """Evidence that no label showed is how an unknown fault is noticed, so all of it stays."""
        super()._learn_screening(screening, features, labels)
        signature = has_prefix(features.names, _SIGNATURE)
        screening.kept_ |= has_prefix(features.names, EVIDENCE)
        screening.kept_ |= signature & ~screening.kept_[signature].any()

    def _teach(
        self, recordings: Sequence[Features], labels: Sequence[Any], method: str, options: Any
    ) -> None:
        from sklearn.base import clone

        names = recordings[0].names
        signature, evidence = has_prefix(names, _SIGNATURE), has_prefix(names, EVIDENCE)
        if not (signature.any() and evidence.any()):
            raise SettingError(
                f"transfer=True needs features named {EVIDENCE}* and {_SIGNATURE}*. Add an "
                "extractor that gives them, or give transfer=False."
            )
        examples = Examples.joined(getattr(self, "examples_", None), recordings, labels)
        scaling = Scaling().fit(examples.rows_, leave=signature | evidence)
        examples.thin(
            lambda rows: scaling.transform(rows) / np.where(signature, _EVIDENCE_IN_DB, 1)
        )
        known, groups = np.unique(examples.labels_).tolist(), examples.by_label()
        meanings = signs.meanings_of(known, [Features(rows, names) for rows in groups])
        seen = [name for name in names if not name.startswith(_SIGNATURE)]
        parts = lessons([scaling.transform(rows)[:, ~signature] for rows in groups], meanings, seen)
        classifier = clone(self.classifier, safe=False)
        with self._blaming_classifier("learn from this data"):
            classifier.fit(np.concatenate(parts), np.repeat(known, [len(part) for part in parts]))

        self.classifier, self.examples_, self.scaling_ = classifier, examples, scaling
        self.signature_, self.evidence_ = signature, evidence
        self.sound_ = np.array(meanings) == HEALTHY
        self.lineless_ = ~np.isin(meanings, FAULTS)
        self.typical_ = np.array([signs.typical_evidence(one, names)[evidence] for one in meanings])
        self.match_width_ = _match_width(examples.rows_[:, signature], examples.labels_)
        # Ball faults often show no lines, whatever their examples did.
        self.always_shows_ = np.array(
            [
                one not in {"ball", HEALTHY}
                and signs.fault_evidence(Features(rows, names)).min() >= signs.FAINT
                for one, rows in zip(meanings, groups, strict=True)
            ]
        )

    def _shares(self, scaled: Features, measured: Features) -> tuple[list[Any], np.ndarray]:
        copies = blurred(self._seen(scaled).values)
        labels, shares = self._classify(np.concatenate(copies))
        shares = shares.reshape(*copies.shape[:2], -1).mean(axis=0)
        shares = shares[:, [labels.index(label) for label in self.labels_]]
        # A classifier that has seen few recordings can rule nothing out.
        shares += 1 / self.examples_.recordings_
        distances, contradicted = self._compare(measured.values)
        shares *= _UNLIKELY + np.exp(-0.5 * (distances / self.match_width_) ** 2)
        if (self.lineless_ & ~self.sound_).any():
            known = distances[:, self.lineless_].min(axis=1) < _SAME_MACHINE[1]
            cells = np.ix_(known, self.lineless_)
            shares[cells] = self._share_by_likeness(shares[cells], measured.values[known])
        lines = signs.fault_evidence(measured)[:, None]
        # Doubt about a sound label is no reason to name a fault whose lines do not show.
        shares[contradicted & (~self.sound_ | (lines >= signs.COUNTS))] *= _UNLIKELY
        if self.sound_.any():
            # A fault that could not be named must not take the lead from a sound label.
            barred = (lines < signs.FAINT) & (distances > self._reaches) & ~self.sound_
            ceiling = _BEHIND * shares[:, self.sound_].max(axis=1, keepdims=True)
            shares = np.where(barred, np.minimum(shares, ceiling), shares)
        else:
            lacks_its_lines = (lines < signs.FAINT) & self.always_shows_
            shares[lacks_its_lines & (distances > _SAME_BEARING)] *= _UNLIKELY
        return self.labels_, shares / shares.sum(axis=1, keepdims=True)

    def _share_by_likeness(self, shares: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The nearest example tells a sound state from imbalance and the like, as equals."""

        def placed(values: np.ndarray) -> np.ndarray:
            evidence = _EVIDENCE_IN_DB * np.maximum(values[:, self.evidence_], signs.FAINT)
            return np.hstack([values[:, self.signature_], evidence * self.signature_.sum() ** 0.5])

        groups = itertools.compress(self.examples_.by_label(), self.lineless_)
        gaps = np.array([squared_gaps(placed(rows), placed(one)).min(axis=1) for one in groups]).T
        weights = np.exp((gaps.min(axis=1, keepdims=True) - gaps) / (2 * self.match_width_**2))
        shared: np.ndarray = weights * (shares.sum(axis=1) / weights.sum(axis=1))[:, None]
        return shared

    def _objection(self, measured: Features, label: Any, score: float) -> str | None:
        if not self.familiarity:
            return None
        index, usual = self.labels_.index(label), np.median(measured.values, axis=0, keepdims=True)
        sign = signs.strongest_sign(measured)
        if self._compare(usual)[1][0, index]:
            return (
                f"The recording is unlike the training data: it shows {sign}, which does not go "
                f"with the likeliest answer, {in_words(label)}."
            )
        distance = np.median(self._compare(measured.values)[0][:, index])
        faint = np.median(signs.fault_evidence(measured)) < signs.FAINT
        if faint and distance > self._reaches[index]:
            return (
                "The recording is unlike the training data: it shows "
                f"{f'{sign} but ' if sign else ''}no clear lines of a fault, and its spectrum is "
                f"{distance:.1f} dB from the nearest example of {in_words(label)}."
            )
        if faint and score < 0.5 and not self.lineless_[index]:
            return (
                "The recording shows no clear lines of a fault, and no label is likelier than the "
                f"rest together. It looks most like {in_words(label)}."
            )
        return None

    def _grounds(self, measured: Features, label: Any) -> list[str]:
        sign = signs.strongest_sign(measured)
        distance = np.median(self._compare(measured.values)[0][:, self.labels_.index(label)])
        likeness = "matches" if distance < self._same_machine else "differs from"
        return [
            f"It shows {sign}." if sign else "No fault's lines or impacts stand out.",
            f"Its spectrum {likeness} that label's examples ({distance:.1f} dB from the nearest).",
        ]

    def _evidence(self, scaled: Features, measured: Features) -> Sequence[Offer]:
        labels, distances = self.labels_, self._compare(measured.values)[0]
        reach = self._same_machine
        return [
            lambda: _matches(labels, distances, reach),
            *super()._evidence(self._seen(scaled), self._seen(measured)),
        ]

    @property
    def _same_machine(self) -> float:
        return float(np.clip(2.5 * self.match_width_, *_SAME_MACHINE))

    @property
    def _reaches(self) -> np.ndarray:
        """How far from its signatures each label is given when no fault's lines show."""
        # An early fault's spectrum is so like the sound one that a match proves nothing.
        without_its_lines = 0 if self.sound_.any() else _SAME_BEARING
        reaches = np.select(
            [self.sound_, self.always_shows_], [_ANY_MACHINE, without_its_lines], self._same_machine
        )
        return reaches * (self.familiarity.tolerance if self.familiarity else 1)

    def _seen(self, features: Features) -> Features:
        """What the classifier gets."""
        names = np.array(features.names)[~self.signature_].tolist()
        return Features(features.values[:, ~self.signature_], names)

    def _compare(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows x labels, twice: the rms difference in dB from the label's nearest signature, and
        whether the row's strongest evidence is beyond any that the label showed.
        """
        order = np.argsort(self.examples_.labels_, kind="stable")
        examples = self.examples_.rows_[order]
        starts = np.searchsorted(self.examples_.labels_[order], self.labels_)
        gaps = np.sqrt(squared_gaps(rows[:, self.signature_], examples[:, self.signature_]))
        evidence = rows[:, self.evidence_]
        level, strongest = evidence.max(axis=1, keepdims=True), evidence.argmax(axis=1)
        shown = examples[:, self.evidence_][:, strongest].T
        anywhere = np.maximum(
            np.maximum.reduceat(shown, starts, axis=1), self.typical_[:, strongest].T
        )
        # What is harmless on one machine is no excuse on another.
        nearby = np.maximum.reduceat(shown * (gaps < self._same_machine), starts, axis=1)
        limits = np.where(
            self.sound_,
            np.maximum(nearby + _EXCESS, signs.COUNTS),
            np.maximum(anywhere + _EXCESS, signs.STRONG),
        )
        return np.minimum.reduceat(gaps, starts, axis=1), level >= limits


def _matches(labels: Sequence[Any], distances: np.ndarray, reach: float) -> Table:
    ranked = sorted(zip(np.median(distances, axis=0).round(1).tolist(), labels, strict=True))
    return Table(
        title="Nearest training recordings",
        caption="How far this spectrum's shape is from the nearest one of each label. It "
        f"matches within {reach:.1f} dB.",
        columns=["Label", "Distance (dB)"],
        rows=[(str(label), distance) for distance, label in ranked],
    )


def _match_width(signatures: np.ndarray, labels: np.ndarray) -> float:
    gaps = np.where(labels[:, None] == labels, np.inf, squared_gaps(signatures, signatures))
    return float(np.clip(np.sqrt(np.median(gaps.min(axis=1))) / 2, *_MATCH_WIDTHS))
