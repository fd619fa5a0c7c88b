"""Reading the `evidence_*` features, which mean the same on any machine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cmsdk.features import Features
from cmsdk.learning.labels import PHRASES, meaning
from cmsdk.verdicts import FAULTS, HEALTHY

EVIDENCE = "evidence_"
# From these levels on, evidence is worth a mention, counts, outweighs a match, and is clear.
FAINT, COUNTS, STRONG, _CLEAR = 0.4, 0.5, 0.7, 0.9
# Evidence in this share of the rows is no accident.
OFTEN = 0.25


def has_prefix(names: Sequence[str], prefix: str) -> np.ndarray:
    return np.array([name.startswith(prefix) for name in names])


def typical_evidence(meant: str, names: Sequence[str]) -> np.ndarray:
    """A row with the evidence for what a label means, if there is any, and no other."""
    return np.array([_CLEAR * (name == EVIDENCE + meant) for name in names])


def fault_evidence(features: Features) -> np.ndarray:
    """Each row's strongest evidence for a bearing fault."""
    named = [features[EVIDENCE + fault] for fault in FAULTS if EVIDENCE + fault in features]
    strongest: np.ndarray = np.max([np.zeros(len(features)), *named], axis=0)
    return strongest


def shows_fault(features: Features) -> bool:
    return bool(np.median(fault_evidence(features)) >= COUNTS)


def strongest_sign(features: Features) -> str | None:
    """The strongest evidence in words, if any is worth a mention."""
    levels = np.median(features.values, axis=0) * has_prefix(features.names, EVIDENCE)
    name = features.names[levels.argmax()].removeprefix(EVIDENCE)
    words = f"the lines of {PHRASES[name]}" if name in FAULTS else name.replace("_", " ")
    return f"{words} (strength {levels.max():.0%})" if levels.max() >= FAINT else None


def meanings_of(labels: Sequence[Any], examples: Sequence[Features]) -> list[str]:
    """What each label stands for: by its name, or else by the lines that it often shows."""
    meanings, quiet_numbers = [], []
    for label, rows in zip(labels, examples, strict=True):
        counts = rows.values * has_prefix(rows.names, EVIDENCE) >= COUNTS
        often = dict(zip(rows.names, counts.mean(axis=0), strict=True))
        share, fault = max((often.get(EVIDENCE + fault, 0), fault) for fault in FAULTS)
        meanings.append(meaning(label) or (fault if share >= OFTEN else str(label)))
        if str(label).isdigit() and counts.any(axis=1).mean() < OFTEN:
            quiet_numbers.append(str(label))
    # No number says that it is the sound one, but 0 is by custom.
    sound = [number for number in quiet_numbers if number == "0" or len(quiet_numbers) == 1]
    return [HEALTHY if one in sound else one for one in meanings]
