"""The classifier of the no-training diagnosis."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, NamedTuple

import attrs

import cmsdk
from cmsdk_plugins.physics import sentences
from cmsdk_plugins.physics.bands import HARMONICS_IN_BAND
from cmsdk_plugins.physics.faults import NOTABLE
from cmsdk_plugins.physics.findings import SHARP_STRIKE
from cmsdk_plugins.physics.sentences import Row

# Four families of lines and the rhythm of impacts share the false-alarm rate.
_TESTS = 5
# Three turns of the cage, so that each ball has met the load more than twice.
_LEAST_REVOLUTIONS = 8
# Hz. Impacts show as ringing, which a narrower band leaves out.
_LEAST_BANDWIDTH = 1000
# Lines that are no deeper than a sound bearing's raise a doubt only at this significance.
FAINT_DOUBT = 50.0
# Impacts raise a doubt when they hold this share of their band and are too many to be strays.
_IMPACT_SHARE_DOUBT = 0.12
_IMPACT_RATE_DOUBT = 0.25
# From this many impacts a cage turn on, there is more than a broken cage's one strike.
_SWELL_IMPACTS = 2.0
_UNMISTAKABLE_STRIKE = 0.75
# A ball is loaded for about half of each turn, which modulates no more deeply than this.
_DEEPEST_SWELL = 1.2
# A strong source leaves stray lines behind, with up to this share of its own significance.
_LEFTOVER = 0.12
# Half of that will do for a second fault whose lines have this share of the deepest's depth.
_DEEP = 0.5
# Where families that fit no fault are much stronger, one that does fit is likely a coincidence.
_AMONG_STRAYS = 0.6
# A speed that wanders smears the shaft's harmonics over about this share of their frequency.
_SMEAR = 0.012
# Sound parts show lines up to this depth, so shallower ones name a part only if decisive.
_SHALLOW = 0.3
_DECISIVE = 20.0
# So do lines that account for less than this share of the impacts that are there.
_OF_IMPACTS = 0.6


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

    Attributes:
        false_alarm_rate: At most this share of sound records is given a fault by chance. It
            counts every band, rate, fault and row that is searched.
    """

    needs_training: ClassVar[bool] = False

    false_alarm_rate: float = attrs.field(default=0.001, converter=_as_rate)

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
        size, doubt = max(doubt for row in rows for doubt in _doubts(row))
        if named:
            verdict = named[0].fault
            reasons = [one.describe(one.fault, one.row, one.significance - search) for one in named]
        else:
            reasons = list(limits(rows[0])) or [doubt] * (size >= 1)
            verdict = cmsdk.UNCERTAIN if reasons else cmsdk.HEALTHY

        scores = {
            fault: _fault_score(fault, rows, best.get(fault), needed) for fault in cmsdk.FAULTS
        }
        ceiling = 0.5 if verdict == cmsdk.UNCERTAIN else 1.0
        scores[cmsdk.HEALTHY] = min(1 - max(*scores.values(), _score(size)), ceiling)
        return cmsdk.Judgement(
            verdict=verdict,
            faults=[sign.fault for sign in named],
            scores=scores if rows[0]["harmonics_in_reach"] else {},
            confidence=scores.get(verdict, 0.0),
            reasons=reasons or [sentences.healthy(rows[0])],
        )


def _score(ratio: float) -> float:
    """From 0 to 1, and a half where a test just passes."""
    return ratio / (1 + ratio)


def _fault_score(fault: str, rows: Sequence[Row], sign: Sign | None, needed: float) -> float:
    """Faults that pass no test are still ranked, far below a half, by their lines' height."""
    height = max(row[f"{fault}_prominence"] for row in rows) / 100
    return _score(max(sign.significance / needed if sign else 0.0, height))


def _signs(row: Row, needed: float) -> list[Sign]:
    """What speaks for each fault, leaving out what a far stronger source may have left behind."""
    if row["revolutions"] < _LEAST_REVOLUTIONS:
        return []
    signs = [_line_sign(row, fault, needed) for fault in ("inner_race", "outer_race", "ball")]
    # Any impacts have some spacing, so it counts only if it says more than the lines do.
    if row["rhythm_significance"] > max(sign.significance for sign in signs):
        signs.append(Sign(row["rhythm_significance"], "ball", row, sentences.rhythm))
    strongest = max(sign.significance for sign in signs)
    # One sharp strike a cage turn has harmonics at every other fault's rate.
    if row["cage_sharpness"] >= _UNMISTAKABLE_STRIKE and row["cage_significance"] > 2 * strongest:
        signs, strongest = [], 0.0
    # Any damage modulates the vibration at the cage's rate, so that counts only on its own.
    if strongest < max(needed, _LEFTOVER * row["cage_significance"]):
        signs += _cage_signs(row)
        strongest = max(strongest, row["cage_significance"])
    depths = {fault: row[f"{fault}_depth"] for fault in cmsdk.FAULTS}
    deep = _DEEP * max(depths.values())
    return [
        sign
        for sign in signs
        if sign.significance >= _LEFTOVER * strongest / (2 if depths[sign.fault] >= deep else 1)
        and sign.significance >= _AMONG_STRAYS * row["unexplained_significance"]
    ]


def _line_sign(row: Row, fault: str, needed: float) -> Sign:
    """A fault's lines. Those that may have another cause stop just short of naming it."""
    significance, order = row[f"{fault}_significance"], row[f"{fault}_order"]
    # Impacts that keep their step leave a line twice as deep as their share.
    least_depth = max(_SHALLOW, 2 * _OF_IMPACTS * row["loose_impact_share"])
    slight = significance < _DECISIVE and row[f"{fault}_depth"] < least_depth
    # Impacts in step with the shaft leave lines too, most of all beside the whole orders.
    from_shaft = _AMONG_STRAYS / (1 if abs(order - round(order)) < _SMEAR * order else 2)
    if slight or significance < from_shaft * row["locked_contested_significance"]:
        significance = min(significance, 0.99 * needed)
    return Sign(significance, fault, row, sentences.lines)


def _cage_signs(row: Row) -> list[Sign]:
    """Lines at the cage's rate: one sharp strike a turn, or a ball's impacts under load."""
    sharp = row["cage_sharpness"] >= SHARP_STRIKE
    busy = row["impacts_per_revolution"] >= _SWELL_IMPACTS * row["cage_order"]
    if sharp and (not busy or row["cage_sharpness"] >= _UNMISTAKABLE_STRIKE):
        return [Sign(row["cage_significance"], "cage", row, sentences.lines)]
    # Sound bearings swell too, but not with impacts, so those take the place of the allowance.
    swell = row["cage_faint_significance"]
    smooth = not sharp and row["cage_depth"] < _DEEPEST_SWELL
    leads = all(swell >= row[f"{fault}_faint_significance"] for fault in cmsdk.FAULTS)
    if smooth and busy and leads and row["loose_impact_share"] >= 2 * _IMPACT_SHARE_DOUBT:
        return [Sign(swell, "ball", row, sentences.swell)]
    return []


def limits(row: Row) -> Iterator[str]:
    """Why this record could not have shown a fault."""
    if not row["harmonics_in_reach"]:
        yield sentences.no_bearing(row)
        yield sentences.strongest(row)
    elif row["harmonics_in_reach"] < HARMONICS_IN_BAND or row["bandwidth"] < _LEAST_BANDWIDTH:
        yield sentences.too_slow(row)
    if row["revolutions"] < _LEAST_REVOLUTIONS:
        yield sentences.too_short(row, _LEAST_REVOLUTIONS)


def _doubts(row: Row) -> Iterator[tuple[float, str]]:
    """What is there but cannot be named, each with its size: 1 or more rules out `healthy`.

    The false-alarm rate plays no part: a stricter one must not turn a fault into `healthy`.
    """
    yield row["unexplained_significance"] / NOTABLE, sentences.unexplained(row)
    yield row["locked_significance"] / NOTABLE, sentences.locked(row)
    yield row["rhythm_significance"] / NOTABLE, sentences.impulsive(row)
    for fault in cmsdk.FAULTS:
        yield row[f"{fault}_faint_significance"] / FAINT_DOUBT, sentences.faint(fault, row)
        yield row[f"{fault}_contested_significance"] / NOTABLE, sentences.contested(fault, row)
    share = row["loose_impact_share"] / _IMPACT_SHARE_DOUBT
    yield min(share, row["impacts_per_revolution"] / _IMPACT_RATE_DOUBT), sentences.impulsive(row)
