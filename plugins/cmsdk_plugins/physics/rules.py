"""The classifier of the no-training diagnosis."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import ClassVar, NamedTuple

import attrs

import cmsdk
from cmsdk_plugins.physics import sentences
from cmsdk_plugins.physics.findings import SHARP_STRIKE
from cmsdk_plugins.physics.sentences import Row

# Four families of lines and the rhythm of impacts share the false-alarm rate.
_TESTS = 5
# Three turns of the cage, so that each ball has met the load more than twice.
_LEAST_REVOLUTIONS = 8
_LEAST_HARMONICS_IN_REACH = 3
# Lines that are no deeper than a sound bearing's raise a doubt only at this significance.
_FAINT_DOUBT = 30.0
# Impacts raise a doubt when they hold this share of their band and are too many to be strays.
_IMPACT_SHARE_DOUBT = 0.12
_IMPACT_RATE_DOUBT = 0.25
# Several impacts a cage turn, where a broken cage strikes once.
_SWELL_IMPACT_RATE = 0.7


class Sign(NamedTuple):
    """One test's result for one fault on one row."""

    significance: float
    fault: str
    row: Row
    describe: Callable[[str, Row, float], str]


def _as_rate(value: float) -> float:
    if not (isinstance(value, int | float) and 0 < value < 1):
        raise cmsdk.SettingError(f"false_alarm_rate must lie between 0 and 1, not {value!r}.")
    return float(value)


@attrs.frozen(kw_only=True)
class PhysicsRules(cmsdk.Classifier):
    """Names faults from the features of `FaultLines`, with no training.

    Args:
        false_alarm_rate: At most this share of sound records is given a fault by chance. It
            counts every band, rate, fault and row that is searched.
    """

    needs_training: ClassVar[bool] = False

    false_alarm_rate: float = attrs.field(default=0.01, converter=_as_rate)

    def judge(self, features: cmsdk.Features) -> cmsdk.Judgement:
        if "rhythm_significance" not in features:
            raise cmsdk.SettingError("PhysicsRules needs FaultLines among the extractors.")
        rows = [dict(zip(features.names, row, strict=True)) for row in features.values.tolist()]
        search = math.log10(_TESTS * len(rows))
        needed = search - math.log10(self.false_alarm_rate)

        best: dict[str, Sign] = {}
        signs = (sign for row in rows for sign in _signs(row, needed))
        for sign in sorted(signs, key=lambda sign: -sign.significance):
            best.setdefault(sign.fault, sign)
        named = [sign for sign in best.values() if sign.significance >= needed]
        doubts = sorted((doubt for row in rows for doubt in _doubts(row, needed)), reverse=True)

        scores = {fault: _score(best[fault].significance / needed) for fault in cmsdk.FAULTS}
        scores[cmsdk.HEALTHY] = 1 - max(*scores.values(), _score(doubts[0][0]))
        if named:
            verdict = named[0].fault
            reasons = [one.describe(one.fault, one.row, one.significance - search) for one in named]
        else:
            reasons = list(_limits(rows[0])) or [text for size, text in doubts[:1] if size >= 1]
            verdict = cmsdk.UNCERTAIN if reasons else cmsdk.HEALTHY
        if verdict == cmsdk.UNCERTAIN:
            scores[cmsdk.HEALTHY] = min(scores[cmsdk.HEALTHY], 0.5)
        return cmsdk.Judgement(
            verdict=verdict,
            faults=[sign.fault for sign in named],
            scores=scores,
            confidence=scores.get(verdict, 0.0),
            reasons=reasons or [sentences.healthy(rows[0])],
        )


def _score(ratio: float) -> float:
    """From 0 to 1, and a half where a test just passes."""
    return ratio / (1 + ratio)


def _signs(row: Row, needed: float) -> Iterator[Sign]:
    """What speaks for each fault.

    Any damage modulates the vibration at the cage's rate, since the balls differ a little, and
    any impacts have some spacing. So those two count only where no fault's own lines are found.
    """
    own = {fault: row[f"{fault}_significance"] for fault in ("inner_race", "outer_race", "ball")}
    for fault, significance in own.items():
        yield Sign(significance, fault, row, sentences.lines)
    cage = row["cage_significance"]
    if max(own.values()) >= needed:
        cage = 0.0
    elif row["rhythm_significance"] >= needed:
        cage = 0.0
        yield Sign(row["rhythm_significance"], "ball", row, sentences.rhythm)
    elif row["cage_sharpness"] < SHARP_STRIKE:
        if row["impacts_per_revolution"] >= _SWELL_IMPACT_RATE:
            yield Sign(cage, "ball", row, sentences.swell)
        cage = 0.0
    yield Sign(cage, "cage", row, sentences.lines)


def _limits(row: Row) -> Iterator[str]:
    """Why this record could not have shown a fault."""
    if not row["harmonics_in_reach"]:
        yield sentences.no_bearing(row)
        yield sentences.strongest(row)
    elif row["harmonics_in_reach"] < _LEAST_HARMONICS_IN_REACH:
        yield sentences.too_slow(row)
    if row["revolutions"] < _LEAST_REVOLUTIONS:
        yield sentences.too_short(row, _LEAST_REVOLUTIONS)


def _doubts(row: Row, needed: float) -> Iterator[tuple[float, str]]:
    """What is there but cannot be named, each with its size: 1 or more rules out `healthy`."""
    yield row["unexplained_significance"] / needed, sentences.unexplained(row)
    yield row["locked_significance"] / needed, sentences.locked(row)
    for fault in cmsdk.FAULTS:
        faint = row[f"{fault}_faint_significance"] / _FAINT_DOUBT
        yield faint, sentences.faint(fault, row)
        yield row[f"{fault}_contested_significance"] / needed, sentences.contested(fault, row)
    share = row["loose_impact_share"] / _IMPACT_SHARE_DOUBT
    yield min(share, row["impacts_per_revolution"] / _IMPACT_RATE_DOUBT), sentences.impulsive(row)
