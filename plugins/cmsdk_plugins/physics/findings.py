"""Account for the lines of one record: the known ones, the shaft's, each fault's, the rest."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

import cmsdk
from cmsdk_plugins.physics.bands import Band
from cmsdk_plugins.physics.families import Family
from cmsdk_plugins.physics.faults import find_faults
from cmsdk_plugins.physics.known_lines import KnownLine
from cmsdk_plugins.physics.ledger import Ledger
from cmsdk_plugins.physics.lines import Lines, find_lines, vibration_lines
from cmsdk_plugins.physics.other_causes import find_locked, find_strays, on_hum
from cmsdk_plugins.physics.rhythm import RATE_TOLERANCE, Rhythm, find_rhythm
from cmsdk_plugins.physics.speed import Speed, refine_speed
from cmsdk_plugins.physics.survey import Survey, take_survey

# With no bearing given, look as far as the inner race of a bearing with many rollers.
_USUAL_TOP_ORDER = 10.0
_USUAL_BALL_ORDER = 5.0
# Other causes are sought up to this multiple of the fastest fault's rate.
_REACH = 2.0
# From this `cage_sharpness` on, the cage's lines come from one short strike a turn.
SHARP_STRIKE = 0.5


@attrs.frozen(eq=False)
class Findings:
    """All that one record shows.

    Attributes:
        families: The best family for each fault, whether or not it amounts to anything.
        rhythm_is_steady: Whether the impacts keep their step throughout, and so leave a line.
        loose_impact_share: The largest share of a band's power in impacts that keep no known step.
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
    vibration = vibration_lines(survey, nominal)
    speed = refine_speed(nominal, _undeclared(vibration, known), _undeclared(lines, known), bearing)
    shaft = speed.shaft

    ledger = Ledger(survey, lines, shaft)
    ignored_lines = ledger.claim(_declared(lines, known, shaft))
    hum = on_hum(ledger)
    synchronous = ledger.lines[ledger.lines.on_comb(shaft) | hum]
    locked = find_locked(ledger, synchronous, _REACH * top_order)
    hum_lines = ledger.claim(hum & ~ledger.lines.on_comb(shaft))
    shaft_lines = ledger.claim(ledger.lines.on_comb(shaft))
    families = find_faults(ledger, bearing) if bearing else {}

    rhythm = find_rhythm(survey, shaft, orders.get("ball", _USUAL_BALL_ORDER) * shaft)
    in_step = _impact_shares(survey, synchronous + ignored_lines)
    at_rate = lines[np.abs(lines.frequencies / rhythm.rate - 1) < RATE_TOLERANCE]
    return Findings(
        survey=survey,
        speed=speed,
        bearing=bearing,
        families=families,
        rhythm=rhythm,
        rhythm_is_steady=_impact_shares(survey, at_rate)[rhythm.band]
        > rhythm.shares[rhythm.band] / 2,
        loose_impact_share=max(
            0.0, *(share - in_step[band] for band, share in rhythm.shares.items())
        ),
        locked=locked,
        strays=find_strays(ledger, _REACH * top_order),
        shaft_lines=shaft_lines,
        hum_lines=hum_lines,
        ignored_lines=ignored_lines,
    )


def _declared(lines: Lines, known: Sequence[KnownLine], shaft: float) -> np.ndarray:
    """Which lines are harmonics of a known one."""
    which = np.zeros(len(lines.levels), bool)
    for line in known:
        which |= lines.on_comb(line.frequency(shaft), line.tolerance)
    return which


def _undeclared(lines: Lines, known: Sequence[KnownLine]) -> Lines:
    """Without the lines that were declared in Hz, which say nothing of the shaft's speed."""
    return lines[~_declared(lines, [line for line in known if not line.in_orders], 0.0)]


def _impact_shares(survey: Survey, lines: Lines) -> dict[Band, float]:
    """The share of each band's power that these lines account for.

    Impacts that keep their step leave a line twice as deep as their share.
    """
    depths = np.sqrt(survey.line_power(lines.frequencies).max(axis=1, initial=0))
    return dict(zip(survey.bands, (depths / 2).tolist(), strict=True))
