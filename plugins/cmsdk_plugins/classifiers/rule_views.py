"""Belief rules and feature weights as tables, text, a figure and evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import cmsdk
from cmsdk_plugins.classifiers.contrast import EVIDENCE_ROWS, contrast_table, largest

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from cmsdk_plugins.classifiers.belief import BeliefClassifier

_FEATURES_IN_TEXT = 4
_FEATURES_IN_PLOT = 15
_CONDITIONS_IN_EVIDENCE = 3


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
    return table.rename_axis("rule").iloc[largest(support)]


def weight_table(model: BeliefClassifier, names: list[str]) -> pd.Series:
    import pandas as pd

    weights = pd.Series(model.feature_weights_, index=names, name="weight")
    return weights.iloc[largest(model.feature_weights_)]


def describe(model: BeliefClassifier, names: list[str], per_class: int) -> str:
    labels, beliefs, support = _conclusions(model)
    shown = largest(model.feature_weights_, _FEATURES_IN_TEXT)
    more = " AND ..." if len(names) > len(shown) else ""
    lines = [
        f"{type(model).__name__}: {len(labels)} rules from {model.class_sizes_.sum():.0f} rows",
        "Heaviest features: "
        + ", ".join(f"{names[k]} ({model.feature_weights_[k]:.2g})" for k in shown),
    ]
    for label in model.classes_:
        for rule in [r for r in largest(support) if labels[r] == label][:per_class]:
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
        shown = largest(model.feature_weights_, _FEATURES_IN_PLOT)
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
        # The space keeps matplotlib from hiding a label that starts with an underscore.
        plane.legend(dots, [f" {label}" for label in model.classes_])
        title = f"{len(labels)} rules, sized by support"
        plane.set(xlabel=names[across], ylabel=names[up], title=title)
    return figure


def fired_rules(model: BeliefClassifier, votes: np.ndarray, names: list[str]) -> cmsdk.Table:
    labels, beliefs, support = _conclusions(model)
    strongest = [r for r in largest(votes, EVIDENCE_ROWS) if votes[r] >= 0.01 * votes.max()]
    return cmsdk.Table(
        title="Rules that fired",
        caption="Each rule stands for similar training segments, and is shown by the features "
        "that most set it apart from other classes.",
        supports=str(model.classes_[_winner(model, votes)]),
        columns=["Rule", "If", "Then", "Belief", "Segments", "Share of the vote"],
        rows=[
            [
                str(rule),
                _conditions(model, rule, names),
                str(labels[rule]),
                f"{beliefs[rule]:.0%}",
                str(support[rule]),
                f"{votes[rule]:.1%}",
            ]
            for rule in strongest
        ],
    )


def _conditions(model: BeliefClassifier, rule: int, names: list[str]) -> str:
    """A rule's most distinctive features, each low, medium or high among the other classes."""
    centre = model.centres_[rule]
    others = model.class_means_[_other_classes(model, model.counts_[rule].argmax())]
    if not len(others):
        return "always, while only one class is known"
    apart = model.metric * np.abs(others - centre).min(axis=0)
    above = (centre > others).mean(axis=0)
    levels = np.select([above == 0, above == 1], ["low", "high"], "medium")
    return ", ".join(f"{names[k]} {levels[k]}" for k in largest(apart, _CONDITIONS_IN_EVIDENCE))


def deciding_features(
    model: BeliefClassifier, votes: np.ndarray, scaled: cmsdk.Features, measured: cmsdk.Features
) -> cmsdk.Table:
    """How much nearer each feature puts the rows to the fired rules than to the closest rival."""
    here, winner = scaled.values.mean(axis=0), _winner(model, votes)
    gaps = model.metric * np.abs(model.class_means_ - here)
    rival = min(_other_classes(model, winner), key=lambda label: gaps[label].sum())
    own = votes * model.counts_[:, winner] / model.counts_.sum(axis=1)
    leads = gaps[rival] - model.metric * np.abs(own @ model.centres_ / own.sum() - here)
    pair = [winner, rival]
    return contrast_table(model.classes_[pair], model.class_means_[pair], leads, scaled, measured)


def _other_classes(model: BeliefClassifier, label: int) -> list[int]:
    return [other for other in np.flatnonzero(model.class_sizes_).tolist() if other != label]


def _winner(model: BeliefClassifier, votes: np.ndarray) -> int:
    return int(np.argmax(votes / model.counts_.sum(axis=1) @ model.counts_))
