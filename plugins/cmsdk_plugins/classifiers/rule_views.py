"""Belief rules and feature weights as tables, text, a figure and evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import cmsdk

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from cmsdk_plugins.classifiers.belief import BeliefClassifier

_FEATURES_IN_TEXT = 4
_FEATURES_IN_PLOT = 15
_EVIDENCE_ROWS = 8


def _largest(values: np.ndarray, count: int | None = None) -> np.ndarray:
    return np.argsort(-values, kind="stable")[:count]


def _conclusions(model: BeliefClassifier) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each rule's likeliest label, its belief in that label, and its support."""
    support = model.counts_.sum(axis=1)
    labels = model.classes_[model.counts_.argmax(axis=1)]
    return labels, model.counts_.max(axis=1) / support, support.round().astype(int)


def rule_table(model: BeliefClassifier, names: list[str]) -> pd.DataFrame:
    import pandas as pd

    labels, beliefs, support = _conclusions(model)
    conclusions = pd.DataFrame({"label": labels, "belief": beliefs, "support": support})
    table = pd.concat([conclusions, pd.DataFrame(model.centres_, columns=names)], axis=1)
    return table.rename_axis("rule").iloc[_largest(support)]


def weight_table(model: BeliefClassifier, names: list[str]) -> pd.Series:
    import pandas as pd

    weights = pd.Series(model.feature_weights_, index=names, name="weight")
    return weights.iloc[_largest(model.feature_weights_)]


def describe(model: BeliefClassifier, names: list[str], per_class: int) -> str:
    labels, beliefs, support = _conclusions(model)
    shown = _largest(model.feature_weights_, _FEATURES_IN_TEXT)
    more = " AND ..." if len(names) > len(shown) else ""
    lines = [
        f"{type(model).__name__}: {len(labels)} rules from {model.class_sizes_.sum():.0f} rows",
        "Heaviest features: "
        + ", ".join(f"{names[k]} ({model.feature_weights_[k]:.2g})" for k in shown),
    ]
    for label in model.classes_:
        for rule in [r for r in _largest(support) if labels[r] == label][:per_class]:
            premise = " AND ".join(f"{names[k]} ~ {model.centres_[rule, k]:.3g}" for k in shown)
            lines.append(
                f"Rule {rule}: IF {premise}{more} THEN {label} "
                f"(belief {beliefs[rule]:.0%}, support {support[rule]})"
            )
    return "\n".join(lines)


def plot(model: BeliefClassifier, names: list[str]) -> Figure:
    import matplotlib.pyplot as plt

    # A dollar sign in a user's name or label is text, not mathematics.
    with plt.rc_context({"text.parse_math": False}):
        figure, (bars, plane) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
        shown = _largest(model.feature_weights_, _FEATURES_IN_PLOT)
        ticks = [names[k] for k in shown]
        bars.barh(range(len(shown)), model.feature_weights_[shown], tick_label=ticks)
        bars.invert_yaxis()
        bars.set(xlabel="Weight", title=f"The {len(shown)} heaviest of {len(names)} features")

        labels, _, support = _conclusions(model)
        across, up = np.resize(shown, 2)
        sizes = 15 + 120 * (support - 1) / support.max()
        dots = [
            plane.scatter(*model.centres_[own][:, [across, up]].T, s=sizes[own], alpha=0.6)
            for own in labels == model.classes_[:, None]
        ]
        plane.legend(dots, [str(label) for label in model.classes_])
        title = f"{len(labels)} rules, sized by support"
        plane.set(xlabel=names[across], ylabel=names[up], title=title)
    return figure


def fired_rules(model: BeliefClassifier, votes: np.ndarray) -> cmsdk.Table:
    labels, beliefs, support = _conclusions(model)
    strongest = [r for r in _largest(votes, _EVIDENCE_ROWS) if votes[r] >= 0.01 * votes.max()]
    return cmsdk.Table(
        title="Rules that fired",
        caption="Each rule stands for similar training segments. These decided the answer.",
        supports=str(_winner(model, votes)),
        columns=["Rule", "Says", "Belief", "Training segments", "Share of the vote"],
        rows=[
            [str(r), str(labels[r]), f"{beliefs[r]:.0%}", str(support[r]), f"{votes[r]:.1%}"]
            for r in strongest
        ],
    )


def deciding_features(
    model: BeliefClassifier, votes: np.ndarray, scaled: cmsdk.Features, measured: cmsdk.Features
) -> cmsdk.Table:
    shares = model.feature_weights_ / (model.feature_weights_.sum() or 1)
    here, in_rules = scaled.values.mean(axis=0), votes @ model.centres_
    return cmsdk.Table(
        title="Features that count most",
        caption="The last two columns are on the scale of the training data, 0 to 1. "
        "The closer they are, the better this recording fits the rules that fired.",
        supports=str(_winner(model, votes)),
        columns=["Feature", "Weight", "Measured", "This recording", "Rules that fired"],
        rows=[
            [
                scaled.names[k],
                f"{shares[k]:.1%}",
                float(measured[scaled.names[k]].mean()),
                float(here[k]),
                float(in_rules[k]),
            ]
            for k in _largest(shares, _EVIDENCE_ROWS)
        ],
    )


def _winner(model: BeliefClassifier, votes: np.ndarray) -> object:
    return model.classes_[np.argmax(votes / model.counts_.sum(axis=1) @ model.counts_)]
