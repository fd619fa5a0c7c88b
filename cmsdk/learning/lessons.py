"""The rows that a classifier learns from when it has to do for other machines too."""

from collections.abc import Sequence

import numpy as np

from cmsdk.learning.signs import EVIDENCE, has_prefix, typical_evidence
from cmsdk.verdicts import HEALTHY

_LEAST_ROWS = 400
_LEAST_ROWS_A_LABEL = 20
# The share of a label's rows that are given its typical evidence.
_TYPICAL_SHARE = 0.15
# Differences in evidence below this are chance, however cleanly they part a few recordings.
_JITTER = 0.1
_COPIES = 16


def lessons(
    examples: Sequence[np.ndarray], meanings: Sequence[str], names: Sequence[str]
) -> list[np.ndarray]:
    """Rows for each label, drawn from its scaled examples.

    Sound machines get half of the rows, however few were recorded. Otherwise a lack of evidence
    would be learned as the sign of whichever fault is hardest to see.
    """
    random = np.random.default_rng(0)
    faulty = [meaning != HEALTHY for meaning in meanings]
    recorded = sum(map(len, examples))
    total = max(_LEAST_ROWS, recorded)
    jitter = _JITTER * (1 + 2 * (len(examples) / recorded) ** 0.5)
    evidence, parts = has_prefix(names, EVIDENCE), []
    for rows, meaning, fault in zip(examples, meanings, faulty, strict=True):
        count = max(total // len(set(faulty)) // faulty.count(fault), _LEAST_ROWS_A_LABEL)
        ordered = rows[np.lexsort(rows.T)]  # The order of the recordings must not matter.
        drawn = ordered[np.arange(count) * len(rows) // count]
        typical = typical_evidence(meaning, names)
        if typical.any() or not fault:
            ideal = drawn[random.integers(count, size=round(_TYPICAL_SHARE * count))]
            drawn = np.concatenate([drawn, np.where(evidence, typical, ideal)])
        parts.append(drawn + random.normal(0, jitter, drawn.shape))
    return parts


def blurred(rows: np.ndarray) -> np.ndarray:
    """Copies x rows x features. Their mean answer is free of any jitter that was memorised."""
    offsets = np.random.default_rng(0).normal(0, _JITTER, (_COPIES // 2, 1, rows.shape[1]))
    copies: np.ndarray = rows + np.concatenate([offsets, -offsets])
    return copies
