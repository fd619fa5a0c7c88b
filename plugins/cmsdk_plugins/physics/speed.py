"""The shaft speed that explains the most lines, alone or together with one fault.

On many bearings the fault orders lie within 2% of shaft harmonics, closer than the speed is
known. So neither is settled first: each pairing of a speed and a fault rate is scored by the
lines that it accounts for, against the shaft alone at its own best speed.
"""

from __future__ import annotations

from collections.abc import Iterator

import attrs
import numpy as np

import cmsdk
from cmsdk.dsp import MAINS
from cmsdk_plugins.physics.families import EXACT, SLIP
from cmsdk_plugins.physics.faults import sideband_order
from cmsdk_plugins.physics.lines import SHAFT_ORDERS, Lines
from cmsdk_plugins.physics.survey import HARMONICS

SPEED_RANGE = 0.056
_SPEEDS = 1 + np.linspace(-SPEED_RANGE, SPEED_RANGE, 281)
# A given speed is often exact, and otherwise likelier near than far.
_PRIOR = 3 * np.exp(-0.5 * ((_SPEEDS - 1) / 0.005) ** 2) - 0.5 * ((_SPEEDS - 1) / 0.05) ** 2
_MOST_LINES = 48
# Envelope lines count down to this factor in power below the third tallest.
_LINE_RANGE = 30
# One source can make dozens of envelope lines, which are no independent votes: cap their sum.
_ENVELOPE_WEIGHT = 40.0
# Sidebands have more places to fall than harmonics, so a match says less. An outer race
# has them only under a turning load.
_SIDEBAND_CREDIT = {"inner_race": 0.7, "ball": 0.7, "outer_race": 0.4, "cage": 0.0}
_UNANCHORED = 0.25
# Impacts at a whole order take a clear shaft line or two to be believed over a fault.
_VANES_COST = 4.0
# The weight of shaft lines from which a speed counts as measured: one clear line.
_MEASURED = 3.0


@attrs.frozen
class Speed:
    """The shaft's rate in Hz, and whether lines of the shaft's own bear it out."""

    shaft: float
    measured: bool


def refine_speed(
    nominal: float, vibration: Lines, envelope: Lines, bearing: cmsdk.Bearing | None
) -> Speed:
    """The likeliest shaft rate within `SPEED_RANGE` of the nominal one."""
    shafts = nominal * _SPEEDS[:, None]
    vibration, envelope = vibration.tallest(_MOST_LINES), envelope.tallest(_MOST_LINES)
    # A very clean signal has faint lines everywhere, which would bear out any speed.
    envelope = envelope[envelope.levels > envelope.levels[2:3].sum() / _LINE_RANGE]
    # The first harmonic is the surest: a motor's drive puts its own lines just above the others.
    vibration_weights = 2 * _weights(vibration, 1) / np.maximum(vibration.frequencies / nominal, 1)
    envelope_weights = _weights(envelope, 2)
    envelope_weights *= _ENVELOPE_WEIGHT / max(envelope_weights.sum(), _ENVELOPE_WEIGHT)

    lines = vibration + envelope
    weights = np.concatenate([vibration_weights, envelope_weights])
    by_shaft = np.hstack([_shaft_match(vibration, shafts), _shaft_match(envelope, shafts)])
    # With no line at once or twice the speed, matches further up are mostly chance.
    anchored = (by_shaft * (lines.frequencies < SHAFT_ORDERS * nominal)).max(axis=1, initial=0)
    by_shaft *= (_UNANCHORED + (1 - _UNANCHORED) * np.minimum(2 * anchored, 1))[:, None]
    from_shaft = by_shaft @ weights
    totals = from_shaft.copy()
    for fault, order, sidebands in _faults(bearing):
        for rate in _likely_rates(envelope, envelope_weights, order * nominal):
            cost = _cost(rate / shafts[:, 0], order)
            near = np.isfinite(cost)
            beside = _sideband_match(lines, rate, sidebands * shafts[near])
            by_source = np.maximum(_harmonic_match(lines, rate), _SIDEBAND_CREDIT[fault] * beside)
            paired = np.maximum(by_shaft[near], by_source) @ weights - cost[near]
            totals[near] = np.maximum(totals[near], paired)
    best = int((totals + _PRIOR).argmax())
    return Speed(float(shafts[best, 0]), bool(from_shaft[best] > _MEASURED))


def _cost(orders: np.ndarray, fault_order: float) -> np.ndarray:
    """How unlikely a source is at each order, as a fault that slips or as vanes that cannot."""
    slip = orders / fault_order - 1
    as_fault = np.where(np.abs(slip) <= SLIP, 0.5 * (2 * slip / SLIP) ** 2, np.inf)
    whole = np.abs(np.rint(orders) / orders - 1) < EXACT / 2
    return np.minimum(as_fault, np.where(whole, _VANES_COST, np.inf))


def _faults(bearing: cmsdk.Bearing | None) -> Iterator[tuple[str, float, float]]:
    """Each fault with its order and that of its sidebands."""
    if bearing:
        for fault, order in bearing.fault_orders.items():
            yield fault, order, sideband_order(fault, bearing)


def _weights(lines: Lines, mains_harmonic: int) -> np.ndarray:
    """Mains lines count little: an induction motor runs a few percent under them."""
    on_mains = np.min([lines.misses(mains_harmonic * mains) for mains in MAINS], axis=0) < 2
    return lines.weights * np.where(on_mains, 0.4, 1.0)


def _closeness(misses: np.ndarray) -> np.ndarray:
    return np.exp(-0.25 * np.minimum(misses, 10) ** 2)


def _harmonic_match(lines: Lines, rate: float | np.ndarray) -> np.ndarray:
    return _closeness(lines.misses(rate)) * (lines.frequencies > rate / 2)


def _shaft_match(lines: Lines, shafts: np.ndarray) -> np.ndarray:
    """Shaft harmonics come in runs, so a high one without neighbours is half as believable."""
    orders = lines.frequencies / shafts.mean()
    adjacent = np.abs(np.abs(orders[:, None] - orders) - 1) < 2 * SPEED_RANGE
    neighbours = (adjacent * lines.weights).max(axis=1, initial=0)
    believable = np.where(
        orders < SHAFT_ORDERS, 1, (1 + np.minimum(neighbours / lines.weights, 1)) / 2
    )
    return _harmonic_match(lines, shafts) * believable


def _sideband_match(lines: Lines, rate: float, spacings: np.ndarray) -> np.ndarray:
    """Of the harmonics on either side, or of zero: the modulation itself leaves lines too."""
    below = np.floor(lines.frequencies / rate)
    misses = [lines.misses(spacings, number * rate) for number in (below, below + 1)]
    return _closeness(np.minimum(*misses))


def _likely_rates(lines: Lines, weights: np.ndarray, expected: float) -> Iterator[float]:
    """The two best rates near `expected` that have at least two harmonics among the lines."""
    numbers = np.arange(1, HARMONICS + 1)[:, None]
    rates = (lines.frequencies / numbers).ravel()
    rates = rates[np.abs(rates / expected - 1) < SPEED_RANGE + SLIP]
    multiples = np.rint(lines.frequencies / rates[:, None])
    matches = _closeness(lines.misses(rates[:, None])) * (multiples >= 1) * (multiples <= HARMONICS)
    scores = np.where((matches > 0.3).sum(axis=1) >= 2, matches @ weights, 0)
    for _ in range(2):
        if not scores.any():
            return
        rate = rates[scores.argmax()]
        scores[np.abs(rates / rate - 1) < 0.003] = 0
        yield float(rate)
