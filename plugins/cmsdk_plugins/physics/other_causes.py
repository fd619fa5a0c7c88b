"""Lines that are no named fault's: the mains', those in step with the shaft, and strays."""

from __future__ import annotations

import numpy as np

from cmsdk.dsp import MAINS
from cmsdk_plugins.physics.families import EXACT, Family, Pattern, find_family
from cmsdk_plugins.physics.ledger import Ledger
from cmsdk_plugins.physics.lines import SHAFT_ORDERS, TOWERING, Lines

# Pulses in a mains cycle: of a half-wave rectifier, a magnet, and a three-phase bridge.
_PULSES = (1, 2, 6)
# A grid's frequency strays by about this share.
_MAINS_DRIFT = 0.001
_LOCKED_CANDIDATES = 2
_STRAY_CANDIDATES = 4
# Anything slower than this order is a change of load, not a rolling contact.
_SLOWEST_ORDER = 0.2


def on_hum(ledger: Ledger) -> np.ndarray:
    """Which lines are harmonics of a pulse rate of the mains, if that itself is there."""
    lines = ledger.lines
    hum = np.zeros(len(lines.levels), bool)
    for spacing in (pulses * mains for pulses in _PULSES for mains in MAINS):
        comb = lines.on_comb(spacing, _MAINS_DRIFT)
        fundamental = lines.levels[comb & (lines.frequencies < 1.5 * spacing)].max(initial=0)
        hum |= comb & (lines.levels < TOWERING * fundamental)
    return hum


def find_locked(ledger: Ledger, lines: Lines, highest_order: float) -> Family | None:
    """The best family among the shaft's or the mains' `lines` that could be a fault instead."""
    orders = lines.frequencies / ledger.shaft
    adjacent = (np.abs(np.abs(orders[:, None] - orders) - 1) < 0.05) & (orders > SHAFT_ORDERS)
    # One knock a revolution gives an even run of harmonics. These top their neighbours, if only
    # just: an inner race whose rate falls on a whole order has sidebands nearly as tall.
    apart = lines.levels > (adjacent * lines.levels).max(axis=1, initial=0)
    candidates = lines[apart & (orders > SHAFT_ORDERS) & (orders < highest_order)]
    # Most machines have something in step with the shaft, so more is allowed for.
    families = [
        find_family(ledger, rate, EXACT, Pattern(allowance=2))
        for rate in candidates.tallest(_LOCKED_CANDIDATES).frequencies
    ]
    return max(families, key=lambda family: family.significance, default=None)


def find_strays(ledger: Ledger, highest_order: float) -> list[Family]:
    """The families of the tallest lines that nothing explains, best first."""
    orders = ledger.lines.frequencies / ledger.shaft
    candidates = ledger.lines[(orders > _SLOWEST_ORDER) & (orders < highest_order)]
    families = [
        find_family(ledger, rate, EXACT, Pattern(divisors=()))
        for rate in candidates.tallest(_STRAY_CANDIDATES).frequencies
    ]
    families.sort(key=lambda family: (-family.significance, -family.prominence))
    return [
        family
        for rank, family in enumerate(families)
        if not any(_is_harmonic(family.rate, better.rate) for better in families[:rank])
    ]


def _is_harmonic(rate: float, fundamental: float) -> bool:
    return abs(round(rate / fundamental) * fundamental / rate - 1) < 2 * EXACT
