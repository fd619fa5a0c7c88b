"""Account for the lines of one record: the known ones, the shaft's, each fault's, the rest."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

import cmsdk
from cmsdk_plugins.physics.families import DIVISORS, SLIP, Family, find_family
from cmsdk_plugins.physics.known_lines import MAINS, KnownLine
from cmsdk_plugins.physics.ledger import Ledger
from cmsdk_plugins.physics.lines import Lines, find_lines, vibration_lines
from cmsdk_plugins.physics.rhythm import RATE_TOLERANCE, Rhythm, find_rhythm
from cmsdk_plugins.physics.speed import Speed, refine_speed, sideband_order
from cmsdk_plugins.physics.survey import Survey, take_survey

# With no bearing given, look as far as the inner race of a bearing with many rollers.
_USUAL_TOP_ORDER = 10.0
_USUAL_BALL_ORDER = 5.0
# A family this significant takes its lines out of the searches that follow.
_CLAIMS = 2.0
_STRAYS = 3
# Unexplained lines are sought up to this multiple of the fastest fault's rate.
_REACH = 2.0
# Knocks once or twice a revolution come from the shaft; no bearing fault is that slow.
_LOWEST_LOCKED_ORDER = 2.5
# From this `cage_sharpness` on, the cage's lines come from one short strike a turn.
SHARP_STRIKE = 0.5
# Anything slower than this order is a change of load, not a rolling contact.
_SLOWEST_ORDER = 0.2
# These defects do not turn with the shaft, so it gives them no tall sidebands.
_STEADY = ("outer_race", "ball")
# How exactly the rate of a line that was found, or of a shaft harmonic, is known.
_EXACT = 0.002


@attrs.frozen(eq=False)
class Findings:
    """All that one record shows.

    Attributes:
        families: The best family for each fault, whether or not it amounts to anything.
        rhythm_is_steady: Whether the impacts keep their step throughout, and so leave a line.
        loose_impact_share: The share of power in impacts that keep step with nothing known.
        locked: The best family that could be a fault's but keeps step with the shaft or mains.
        strays: The families of the tallest lines that nothing explains, best first.
        shaft_lines, hum_lines, ignored_lines: Those of the shaft, the mains and declared causes.
    """

    survey: Survey
    speed: Speed
    bearing: cmsdk.Bearing | None
    families: dict[str, Family]
    rhythm: Rhythm
    rhythm_is_steady: bool
    loose_impact_share: float
    locked: Family | None
    strays: list[Family]
    shaft_lines: Lines
    hum_lines: Lines
    ignored_lines: Lines

    @property
    def cage_sharpness(self) -> float:
        """The depth of the cage's fourth deepest harmonic over that of its deepest."""
        if "cage" not in self.families:
            return 0.0
        cage = self.families["cage"]
        depths = np.sort(cage.depths * cage.found)
        return float(depths[-4] / (depths[-1] or 1.0))


def investigate(
    samples: np.ndarray,
    fs: float,
    nominal: float,
    bearing: cmsdk.Bearing | None,
    known: Sequence[KnownLine] = (),
) -> Findings:
    """Explain one record of a shaft that turns about `nominal` times a second."""
    orders = bearing.fault_orders if bearing else {}
    top_order = max(orders.values(), default=_USUAL_TOP_ORDER)
    survey = take_survey(samples, fs, nominal, top_order)
    lines = find_lines(survey.levels.max(axis=0), survey.step, len(survey.bands))
    speed = refine_speed(nominal, vibration_lines(survey, nominal), lines, bearing)
    shaft = speed.shaft

    ledger = Ledger(survey, lines, shaft)
    declared = [ledger.on_comb(line.frequency(shaft), line.tolerance) for line in known]
    ignored_lines = ledger.claim(np.any([np.zeros(len(lines.levels), bool), *declared], axis=0))
    hum = _hum(ledger)
    locked = _locked_family(ledger, ledger.lines[ledger.on_comb(shaft) | hum], bearing)
    hum_lines = ledger.claim(hum & ~ledger.on_comb(shaft))
    shaft_lines = ledger.claim(ledger.on_comb(shaft))
    rhythm = find_rhythm(survey, shaft, orders.get("ball", _USUAL_BALL_ORDER) * shaft)
    # Impacts in step with the shaft or the mains leave a line twice as deep as their share.
    row = survey.bands.index(rhythm.band)
    in_step = np.sqrt(ledger.tallest[row]) / 2
    at_rate = lines.frequencies[np.abs(lines.frequencies / rhythm.rate - 1) < RATE_TOLERANCE]
    steady = np.sqrt(survey.line_power(at_rate)[row].max(initial=0)) / 2
    families = _fault_families(ledger, bearing) if bearing else {}
    return Findings(
        survey=survey,
        speed=speed,
        bearing=bearing,
        families=families,
        rhythm=rhythm,
        rhythm_is_steady=bool(steady > rhythm.share / 2),
        loose_impact_share=max(rhythm.share - float(in_step), 0.0),
        locked=locked,
        strays=_stray_families(ledger, _REACH * top_order * shaft),
        shaft_lines=shaft_lines,
        hum_lines=hum_lines,
        ignored_lines=ignored_lines,
    )


def _fault_families(ledger: Ledger, bearing: cmsdk.Bearing) -> dict[str, Family]:
    """Let the best family claim its lines, then search what is left for the other faults."""
    families: dict[str, Family] = {}
    while True:
        found = {
            fault: find_family(
                ledger, order * ledger.shaft, SLIP, _divisors(fault, order), fault in _STEADY
            )
            for fault, order in bearing.fault_orders.items()
            if fault not in families
        }
        owned = {
            fault: _lines_of(fault, family, ledger, bearing)
            for fault, family in found.items()
            if family.contested_significance >= _CLAIMS
        }
        if not owned:
            return families | found
        # One fault's sidebands can be another's harmonics: prefer the one that explains more.
        heights = np.sqrt(ledger.lines.levels)
        fault = max(
            owned, key=lambda name: found[name].contested_significance * (1 + heights @ owned[name])
        )
        families[fault] = found[fault]
        ledger.claim(owned[fault])


def _lines_of(fault: str, family: Family, ledger: Ledger, bearing: cmsdk.Bearing) -> np.ndarray:
    harmonics = ledger.on_comb(family.rate, _EXACT)
    if fault == "cage":
        return harmonics
    spacing = sideband_order(fault, bearing) * ledger.shaft
    return harmonics | ledger.on_sidebands(family.rate, spacing)


def _divisors(fault: str, order: float) -> tuple[int, ...]:
    """The finer combs that would speak against a fault, which leaves out those it makes itself."""
    if fault == "ball":
        # A ball strikes its two races unequally.
        return DIVISORS[1:]
    if fault == "inner_race" and abs(order / round(order) - 1) < 2 * SLIP:
        return tuple(divisor for divisor in DIVISORS if round(order) % divisor)
    return DIVISORS


def _hum(ledger: Ledger) -> np.ndarray:
    """Which lines are harmonics of twice the mains frequency, if that itself is there."""
    hum = np.zeros(len(ledger.lines.levels), bool)
    for mains in MAINS:
        comb = ledger.on_comb(2 * mains)
        if np.any(ledger.lines.frequencies[comb] < 3 * mains):
            hum |= comb
    return hum


def _locked_family(ledger: Ledger, lines: Lines, bearing: cmsdk.Bearing | None) -> Family | None:
    """The best family among `lines` that strikes about as often as a bearing fault does."""
    orders = lines.frequencies / ledger.shaft
    highest = bearing.bpfi if bearing else _USUAL_TOP_ORDER
    tallest = lines[(orders > _LOWEST_LOCKED_ORDER) & (orders < _REACH * highest)].tallest(2)
    families = [find_family(ledger, rate, _EXACT, steady=True) for rate in tallest.frequencies]
    return max(families, key=lambda family: family.significance, default=None)


def _stray_families(ledger: Ledger, highest: float) -> list[Family]:
    rates = ledger.lines.frequencies
    tallest = ledger.lines[(rates > _SLOWEST_ORDER * ledger.shaft) & (rates < highest)].tallest(
        _STRAYS
    )
    families = [find_family(ledger, rate, _EXACT, ()) for rate in tallest.frequencies]
    return sorted(families, key=lambda family: -family.significance)
