"""The monitors that need no training, that carry over to new bearings, and of the two papers."""

from collections.abc import Sequence
from typing import Any

import cmsdk
import cmsdk_plugins as builtin


def physics(*, ignore: Sequence[str] = (), false_alarm_rate: float | None = None) -> dict[str, Any]:
    """Diagnose from the bearing's geometry alone, with no training."""
    rules = {} if false_alarm_rate is None else {"false_alarm_rate": false_alarm_rate}
    return {
        "extractors": [builtin.FaultLines(ignore=ignore)],
        "classifier": builtin.PhysicsRules(**rules),
    }


def robust(*, ignore: Sequence[str] = ()) -> dict[str, Any]:
    """For bearings and machines not trained on: the no-training evidence, into FBLS."""
    return {
        "extractors": [builtin.Robust(ignore=ignore)],
        # Few rules and a stiff ridge: a handful of bearings supports only a smooth boundary.
        "classifier": builtin.FBLS(rules=20, ridge=1.0),
        "transfer": True,
    }


def efb() -> dict[str, Any]:
    """The EFB paper: kurtosis, SES and HHT on 20 revolutions, into evolving fuzzy rules."""
    return {
        "extractors": [builtin.Kurtosis(), builtin.SES(), builtin.HHT()],
        "classifier": builtin.EFB(),
        "revolutions": 20,
    }


def fe_fbls() -> dict[str, Any]:
    """The FE-FBLS paper: 28 screened features of 1,024 samples, into fuzzy broad learning."""
    return {
        "extractors": [builtin.WPD(measures="band_entropy"), builtin.TimeFrequencyStats()],
        "screening": cmsdk.Screening(),
        "classifier": builtin.FBLS(),
        "samples": 1024,
    }
