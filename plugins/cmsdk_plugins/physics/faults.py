"""The four faults compete for the lines that the shaft and the known causes leave."""

from __future__ import annotations

import numpy as np

import cmsdk
from cmsdk_plugins.physics.families import DIVISORS, EXACT, SLIP, Family, Pattern, find_family
from cmsdk_plugins.physics.ledger import Ledger
from cmsdk_plugins.physics.lines import TOWERING
from cmsdk_plugins.physics.survey import HARMONICS

# A family this significant takes its lines out of the searches that follow, and rules out
# `healthy`. It is a chance of 1% shared among five tests.
NOTABLE = 2.69


def sideband_order(fault: str, bearing: cmsdk.Bearing) -> float:
    """How often a defect meets the load each revolution: a ball goes round with the cage."""
    return bearing.ftf if fault == "ball" else 1.0


def find_faults(ledger: Ledger, bearing: cmsdk.Bearing) -> dict[str, Family]:
    """Let the best family claim its lines, then search what is left for the other faults."""
    shaft = ledger.shaft
    settled: dict[str, Family] = {}
    while True:
        found = {
            fault: find_family(ledger, order * shaft, SLIP, _pattern(fault, bearing, shaft))
            for fault, order in bearing.fault_orders.items()
            if fault not in settled
        }
        claims = []
        for fault, family in found.items():
            if family.contested_significance >= NOTABLE:
                # One fault's sidebands can be another's harmonics: prefer what explains more.
                owned = _lines_of(fault, family, ledger, bearing)
                explained = 1 + np.sqrt(ledger.lines.levels[owned]).sum()
                merit = (family.significance + family.contested_significance) * explained
                claims.append((merit, fault, owned))
        if not claims:
            return settled | found
        _, fault, owned = max(claims)
        settled[fault] = found[fault]
        ledger.claim(owned)


def _lines_of(fault: str, family: Family, ledger: Ledger, bearing: cmsdk.Bearing) -> np.ndarray:
    lines, harmonics = ledger.lines, ledger.lines.on_comb(family.rate, EXACT)
    if fault == "cage":
        # The outer race's rate is a multiple of the cage's, so leave what towers over the rest.
        first = harmonics & (lines.frequencies < (HARMONICS + 0.5) * family.rate)
        return harmonics & (lines.levels < TOWERING * lines.levels[first].max(initial=0))
    spacing = sideband_order(fault, bearing) * ledger.shaft
    return harmonics | ledger.on_sidebands(family.rate, spacing)


def _pattern(fault: str, bearing: cmsdk.Bearing, shaft: float) -> Pattern:
    """A fault's own lines are left out of the finer combs that speak against it."""
    if fault == "inner_race":
        whole = round(bearing.bpfi)
        close = abs(bearing.bpfi - whole) < 2 * SLIP * whole
        return Pattern(shaft, tuple(n for n in DIVISORS if whole % n or not close))
    if fault == "ball":
        # It strikes its two races unequally, which puts lines at half its rate.
        return Pattern(bearing.ftf * shaft, (4, *DIVISORS[1:]), steady=True)
    # No two balls are quite alike, so every bearing is modulated at the cage's rate.
    return Pattern(allowance=2) if fault == "cage" else Pattern(steady=True)
