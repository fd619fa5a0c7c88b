"""The rows that a classifier learns from when it has to do for other machines too."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cmsdk.verdicts import is_fault

EVIDENCE = "evidence_"

_LEAST_ROWS = 400
_LEAST_ROWS_A_LABEL = 20
# Evidence that clearly names a label, and the share of the label's rows that are given it.
_CLEAR = 0.9
_TYPICAL_SHARE = 0.15
# Differences in evidence below this are chance, however cleanly they part a few recordings.
_JITTER = 0.1
_COPIES = 16


def has_prefix(names: Sequence[str], prefix: str) -> np.ndarray:
    return np.array([name.startswith(prefix) for name in names])


def typical_evidence(label: Any, names: Sequence[str]) -> np.ndarray:
    """A row with the label's own evidence, if it has any, and no other."""
    return np.array([_CLEAR * (name == f"{EVIDENCE}{label}") for name in names])


def lessons(
    examples: Mapping[Any, np.ndarray], names: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Rows and labels, drawn from each label's scaled examples.

    Sound machines get half of the rows, however few were recorded. Otherwise a lack of evidence
    would be learned as the sign of whichever fault is hardest to see.
    """
    random = np.random.default_rng(0)
    faulty = [is_fault(label) for label in examples]
    total = max(_LEAST_ROWS, sum(map(len, examples.values())))
    jitter = _JITTER * (1 + 2 * (len(examples) / sum(map(len, examples.values()))) ** 0.5)
    evidence, parts = has_prefix(names, EVIDENCE), []
    for (label, rows), fault in zip(examples.items(), faulty, strict=True):
        count = max(total // len(set(faulty)) // faulty.count(fault), _LEAST_ROWS_A_LABEL)
        ordered = rows[np.lexsort(rows.T)]  # The order of the recordings must not matter.
        drawn = ordered[np.arange(count) * len(rows) // count]
        typical = typical_evidence(label, names)
        if typical.any() or not fault:
            ideal = drawn[random.integers(count, size=round(_TYPICAL_SHARE * count))]
            drawn = np.concatenate([drawn, np.where(evidence, typical, ideal)])
        parts.append(drawn + random.normal(0, jitter, drawn.shape))
    return np.concatenate(parts), np.repeat(list(examples), [len(part) for part in parts])


def blurred(rows: np.ndarray) -> np.ndarray:
    """Copies x rows x features. Their mean answer is free of any jitter that was memorised."""
    offsets = np.random.default_rng(0).normal(0, _JITTER, (_COPIES // 2, 1, rows.shape[1]))
    copies: np.ndarray = rows + np.concatenate([offsets, -offsets])
    return copies
