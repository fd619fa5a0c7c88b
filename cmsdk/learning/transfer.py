"""Learning that carries over to other bearings and machines.

It tells two kinds of feature by their names. `evidence_*` runs from 0 to 1, is a half where it
just counts, and means the same on any machine; `evidence_<label>` speaks for that label.
`signature_*` is in dB and describes one machine. The classifier never sees the signature, which
counts only as far as it matches a training recording's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cmsdk.errors import SettingError
from cmsdk.evidence import Offer, Table
from cmsdk.features import Features
from cmsdk.learning.examples import Examples, squared_gaps
from cmsdk.learning.lessons import EVIDENCE, blurred, has_prefix, lessons, typical_evidence
from cmsdk.learning.model import Model
from cmsdk.learning.scaling import Scaling
from cmsdk.verdicts import FAULTS, is_fault

_SIGNATURE = "signature_"
# A match fades over half the usual distance between labels, kept within these dB.
_MATCH_WIDTHS = (0.5, 4.0)
# The weight of a label that matches nothing, where a perfect match adds 1.
_UNMATCHED = 0.05
# Evidence speaks against a label from these levels on, if it is this far above the label's own.
_AGAINST_SOUND, _AGAINST_FAULT, _EXCESS = 0.5, 0.7, 0.15
_CONTRADICTED = 0.05
# With less evidence for any fault than this, a label is given only within its reach.
_FAINT = 0.4
# In dB: the same bearing, the same machine at another load (least and most), and any machine.
_SAME_BEARING, _SAME_MACHINE, _ANY_MACHINE = 2.5, (4.5, 6.5), 20.0


class TransferModel(Model):
    """The classifier's probabilities, weighted by how well each label's signatures match.

    The classifier is fitted anew on the kept examples each time, so any one can go on learning.
    """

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
        # 10 dB of signature counts like the whole range of the evidence.
        examples.thin(lambda rows: scaling.transform(rows) / np.where(signature, 10, 1))
        known = np.unique(examples.labels_).tolist()
        by_label = [scaling.transform(rows)[:, ~signature] for rows in examples.by_label()]
        seen = [name for name in names if not name.startswith(_SIGNATURE)]
        classifier = clone(self.classifier, safe=False)
        with self._blaming_classifier("learn from this data"):
            classifier.fit(*lessons(dict(zip(known, by_label, strict=True)), seen))

        self.classifier, self.examples_, self.scaling_ = classifier, examples, scaling
        self.signature_, self.evidence_ = signature, evidence
        highest = [
            np.maximum(rows.max(axis=0), typical_evidence(label, names))
            for label, rows in zip(known, examples.by_label(), strict=True)
        ]
        self.highest_evidence_ = np.array(highest)[:, evidence]
        self.signatures_ = np.concatenate(examples.by_label())[:, signature]
        self.label_starts_ = np.searchsorted(np.sort(examples.labels_), known)
        self.match_width_ = _match_width(examples.rows_[:, signature], examples.labels_)
        # Ball faults often show no lines. Beside a sound label, the signatures decide.
        self.always_shows_ = all(map(is_fault, known)) & np.array(
            [
                label != "ball" and _fault_evidence(Features(rows, names)).min() >= _FAINT
                for label, rows in zip(known, examples.by_label(), strict=True)
            ]
        )

    def _shares(self, scaled: Features, measured: Features) -> tuple[list[Any], np.ndarray]:
        copies = blurred(self._seen(scaled).values)
        labels, shares = self._classify(np.concatenate(copies))
        shares = shares.reshape(*copies.shape[:2], -1).mean(axis=0)
        shares = shares[:, [labels.index(label) for label in self.labels_]]
        # A classifier that has seen few recordings can rule nothing out.
        shares += 1 / self.examples_.recordings_
        distances = self._distances(measured)
        shares *= _UNMATCHED + np.exp(-0.5 * (distances / self.match_width_) ** 2)
        shares[self._contradicted(measured.values[:, self.evidence_])] *= _CONTRADICTED
        lacks_its_lines = (_fault_evidence(measured) < _FAINT)[:, None] & self.always_shows_
        shares[lacks_its_lines & (distances > _SAME_BEARING)] *= _CONTRADICTED
        return self.labels_, shares / shares.sum(axis=1, keepdims=True)

    def _objection(self, measured: Features, label: Any) -> str | None:
        if not self.familiarity:
            return None
        evidence = np.median(measured.values[:, self.evidence_], axis=0)
        index, strongest = self.labels_.index(label), int(evidence.argmax())
        if self._contradicted(evidence[None])[0, index]:
            return (
                "The recording is unlike the training data: "
                f"{np.array(measured.names)[self.evidence_][strongest]} is "
                f"{evidence[strongest]:.2f}, but at most "
                f"{self.highest_evidence_[index, strongest]:.2f} for {label}, the likeliest label."
            )
        distance = np.median(self._distances(measured)[:, index])
        faint = np.median(_fault_evidence(measured)) < _FAINT
        if faint and distance > self._reach(index) * self.familiarity.tolerance:
            return (
                "The recording is unlike the training data: it shows no known fault's lines, and "
                f"its spectrum's shape is {distance:.1f} dB from the nearest of {label}, the "
                "likeliest label."
            )
        return None

    def _grounds(self, measured: Features, label: Any) -> list[str]:
        evidence = np.median(measured.values[:, self.evidence_], axis=0)
        name = np.array(measured.names)[self.evidence_][evidence.argmax()]
        distance = np.median(self._distances(measured)[:, self.labels_.index(label)])
        return [
            f"Its strongest sign is {name}, at {evidence.max():.2f} of 1."
            if evidence.max() >= _FAINT
            else "No fault's lines or impacts stand out.",
            f"Its spectrum's shape is {distance:.1f} dB from the nearest training recording of "
            f"{label}, {'a match' if distance < 2 * self.match_width_ else 'too far to count'}.",
        ]

    def _evidence(self, scaled: Features, measured: Features) -> Sequence[Offer]:
        labels, width, distances = self.labels_, self.match_width_, self._distances(measured)
        return [
            lambda: _matches(labels, distances, width),
            *super()._evidence(self._seen(scaled), self._seen(measured)),
        ]

    def _reach(self, index: int) -> float:
        """How far from its signatures a label is given when no fault's lines show."""
        if not is_fault(self.labels_[index]):
            return _ANY_MACHINE
        usual = float(np.clip(2.5 * self.match_width_, *_SAME_MACHINE))
        return _SAME_BEARING if self.always_shows_[index] else usual

    def _seen(self, features: Features) -> Features:
        """What the classifier gets."""
        names = np.array(features.names)[~self.signature_].tolist()
        return Features(features.values[:, ~self.signature_], names)

    def _distances(self, measured: Features) -> np.ndarray:
        """Rows x labels: the rms difference in dB from the label's nearest signature."""
        gaps = squared_gaps(measured.values[:, self.signature_], self.signatures_)
        distances: np.ndarray = np.sqrt(np.minimum.reduceat(gaps, self.label_starts_, axis=1))
        return distances

    def _contradicted(self, evidence: np.ndarray) -> np.ndarray:
        """Rows x labels: whether the row's strongest evidence is beyond any that the label had."""
        level = evidence.max(axis=1, keepdims=True)
        counts = [_AGAINST_FAULT if is_fault(label) else _AGAINST_SOUND for label in self.labels_]
        highest = self.highest_evidence_[:, evidence.argmax(axis=1)].T
        beyond: np.ndarray = (level >= counts) & (level > highest + _EXCESS)
        return beyond


def _fault_evidence(features: Features) -> np.ndarray:
    """Each row's strongest evidence for a bearing fault."""
    named = [features[EVIDENCE + fault] for fault in FAULTS if EVIDENCE + fault in features]
    strongest: np.ndarray = np.max([np.zeros(len(features)), *named], axis=0)
    return strongest


def _matches(labels: Sequence[Any], distances: np.ndarray, width: float) -> Table:
    ranked = sorted(zip(np.median(distances, axis=0).round(1).tolist(), labels, strict=True))
    return Table(
        title="Nearest training recordings",
        caption="How far this spectrum's shape is from the nearest one of each label. A match "
        f"counts for little beyond {2 * width:.1f} dB.",
        columns=["Label", "Distance (dB)"],
        rows=[(str(label), distance) for distance, label in ranked],
    )


def _match_width(signatures: np.ndarray, labels: np.ndarray) -> float:
    gaps = np.where(labels[:, None] == labels, np.inf, squared_gaps(signatures, signatures))
    return float(np.clip(np.sqrt(np.median(gaps.min(axis=1))) / 2, *_MATCH_WIDTHS))
