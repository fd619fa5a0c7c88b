"""The extractor of the `robust` preset."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

import cmsdk
from cmsdk_plugins.physics.extractor import FaultLines
from cmsdk_plugins.physics.faults import NOTABLE
from cmsdk_plugins.physics.known_lines import as_entries
from cmsdk_plugins.physics.rules import FAINT_DOUBT, PhysicsRules, limits
from cmsdk_plugins.robust.signature import describe_spectrum

# Where the evidence of impacts and of tones is a half: a share of a band's power, and dB.
_IMPULSIVE = 0.25
_TONAL = 20.0
# The tallest line of pure noise is 11 to 14 dB over the floor. A running machine has taller ones.
_NOISE_PEAK = 16.0
# Stray lines count at this multiple of what makes the no-training diagnosis doubt.
_STRAY_MARGIN = 1.5


@attrs.frozen
class Robust(cmsdk.FeatureExtractor):
    """Evidence that means the same on any machine, and the signature of this one. Free of scale.

    Evidence runs from 0 to 1, and counts from a half on:

    - `evidence_<fault>`: the no-training diagnosis's score for each of `cmsdk.FAULTS`.
    - `evidence_faint_lines`: lines at a fault's rate that are too weak or too ambiguous to name.
    - `evidence_other_lines`, `evidence_loose_impacts`, `evidence_tones`: a family of lines,
      impacts or loud high tones that no fault of this bearing explains.
    - `evidence_pure_noise`: no line at all, so nothing shows that a machine was running.
    - `evidence_too_little_data`: 1 if the segment is too short or too slowly sampled to tell.

    Where a fault is named, the other kinds stay below a half.

    The signature is in dB over the mean noise floor:

    - `signature_floor_<n>`: the noise floor in 24 bands up to 0.4 of the sample rate.
    - `signature_<n>x`: the level at one, two and three times the shaft speed.

    Attributes:
        ignore: Lines with a known cause, such as `"50Hz"` or `"7x"`.
    """

    needs: ClassVar[tuple[str, ...]] = ("rpm", "bearing")
    thread_safe = True

    ignore: tuple[str, ...] = attrs.field(default=(), converter=as_entries)

    def extract(self, segments: cmsdk.Segments) -> dict[str, np.ndarray]:
        return _features(FaultLines(self.ignore).extract(segments), segments)

    def examine(self, segments: cmsdk.Segments) -> cmsdk.Examination:
        found = FaultLines(self.ignore).examine(segments)
        return attrs.evolve(found, features=_features(found.features, segments))


def _features(lines: Mapping[str, np.ndarray], segments: cmsdk.Segments) -> dict[str, np.ndarray]:
    if segments.rpm is None or segments.bearing is None:
        raise cmsdk.MissingInfoError("Robust needs the speed and the bearing. Give rpm=, bearing=.")
    names, rows = list(lines), np.column_stack(list(lines.values()))
    scores = [PhysicsRules().judge(cmsdk.Features(row[None], names)).scores for row in rows]
    faults = {fault: np.array([one[fault] for one in scores]) for fault in cmsdk.FAULTS}
    signature, tones, peak = describe_spectrum(segments.samples, segments.fs, segments.rpm / 60)
    other = np.maximum(lines["unexplained_significance"], lines["locked_significance"]) / NOTABLE
    faint = np.max(
        [lines[f"{fault}_faint_significance"] / FAINT_DOUBT for fault in cmsdk.FAULTS]
        + [lines[f"{fault}_contested_significance"] / NOTABLE for fault in cmsdk.FAULTS],
        axis=0,
    )
    doubts = {
        "faint_lines": faint / (faint + _STRAY_MARGIN),
        "other_lines": other / (other + _STRAY_MARGIN),
        "loose_impacts": np.minimum(lines["loose_impact_share"] / (2 * _IMPULSIVE), 1),
        "tones": np.clip(tones / _TONAL - 0.5, 0, 1),
        "pure_noise": np.clip(0.5 + (_NOISE_PEAK - peak) / 4, 0, 1),
        "too_little_data": np.array([any(limits(dict(zip(names, r, strict=True)))) for r in rows]),
    }
    # A fault brings lines and impacts of its own, which must not outweigh its name.
    weight = np.where(np.max(list(faults.values()), axis=0) >= 0.5, 0.45, 1)
    evidence = faults | {name: weight * doubt for name, doubt in doubts.items()}
    return {f"evidence_{name}": values for name, values in evidence.items()} | {
        f"signature_{name}": values for name, values in signature.items()
    }
