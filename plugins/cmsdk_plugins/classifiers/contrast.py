"""Evidence that every classifier here can give: which features speak for its answer."""

import numpy as np

import cmsdk

EVIDENCE_ROWS = 8


def largest(values: np.ndarray, count: int | None = None) -> np.ndarray:
    """The indices of the largest values, in falling order."""
    return np.argsort(-values, kind="stable")[:count]


def contrast_table(
    labels: np.ndarray,
    typical: np.ndarray,
    leads: np.ndarray,
    scaled: cmsdk.Features,
    measured: cmsdk.Features,
) -> cmsdk.Table:
    """The features that most favour the first of two labels over the second.

    Args:
        labels: The answer and its closest rival.
        typical: Their mean rows in training.
        leads: How far each feature favours the answer.
        scaled: The rows that were classified.
        measured: The same before scaling.
    """
    answer, rival = map(str, labels)
    total = leads.clip(0).sum()
    values = np.vstack([measured.values.mean(axis=0), scaled.values.mean(axis=0), typical])
    return cmsdk.Table(
        title=f"What tells {answer} from {rival}",
        caption=f"{rival} is the closest other class. "
        "The last three columns are scaled as the training data was.",
        supports=answer,
        columns=["Feature", "Share of the lead", "Measured", "This recording", answer, rival],
        rows=[
            [scaled.names[k], f"{leads[k] / total:.1%}", *values[:, k].tolist()]
            for k in largest(leads, EVIDENCE_ROWS)
            if leads[k] > 0
        ],
    )
