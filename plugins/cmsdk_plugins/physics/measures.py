"""Findings as named numbers: all that the rules, or a trained classifier, get to see."""

from __future__ import annotations

import math

import cmsdk
from cmsdk_plugins.physics.families import Family
from cmsdk_plugins.physics.findings import Findings
from cmsdk_plugins.physics.rhythm import RATE_TOLERANCE


def measure(findings: Findings) -> dict[str, float]:
    """The features of one record. `FaultLines` describes them."""
    survey, shaft, rhythm = findings.survey, findings.speed.shaft, findings.rhythm
    revolutions = shaft * survey.seconds
    families = {fault: findings.families.get(fault) for fault in cmsdk.FAULTS}
    families["unexplained"] = next(iter(findings.strays), None)
    families["locked"] = findings.locked
    features = {
        f"{name}_{key}": value
        for name, family in families.items()
        for key, value in _family_features(family, shaft).items()
    }
    widest = max(band.high - band.low for band in survey.bands)
    fastest = findings.bearing.bpfi * shaft if findings.bearing else math.inf
    return features | {
        "shaft_prominence": math.log1p(findings.shaft_lines.levels.sum()),
        "rhythm_significance": rhythm.significance if has_ball_rhythm(findings) else 0.0,
        "rhythm_order": rhythm.rate / shaft,
        "impacts_per_revolution": rhythm.count / revolutions,
        "loose_impact_share": findings.loose_impact_share,
        "cage_sharpness": findings.cage_sharpness,
        "revolutions": revolutions,
        "bandwidth": widest,
        "harmonics_in_reach": widest / fastest,
    }


def has_ball_rhythm(findings: Findings) -> bool:
    """Whether the impacts' best rate is a ball's, and no other fault's or steady source's."""
    if findings.bearing is None:
        return False
    rate, shaft = findings.rhythm.rate, findings.speed.shaft
    misses = {
        fault: abs(rate / (order * shaft) - 1)
        for fault, order in findings.bearing.fault_orders.items()
    }
    if misses["ball"] > min(RATE_TOLERANCE, *misses.values()):
        return False
    return findings.speed.measured and not findings.rhythm_is_steady


def _family_features(family: Family | None, shaft: float) -> dict[str, float]:
    return {
        "significance": family.significance if family else 0.0,
        "contested_significance": family.contested_significance if family else 0.0,
        "faint_significance": family.faint_significance if family else 0.0,
        "prominence": family.prominence if family else 0.0,
        "order": family.rate / shaft if family else 0.0,
        "harmonics": float(family.found.sum()) if family else 0.0,
        "depth": float(family.depths.max()) if family else 0.0,
    }
