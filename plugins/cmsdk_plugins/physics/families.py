"""The search for a family of harmonics, and what it is worth against everything else."""

from __future__ import annotations

import math

import attrs
import numpy as np

from cmsdk_plugins.physics import chance
from cmsdk_plugins.physics.ledger import Ledger
from cmsdk_plugins.physics.survey import HARMONICS, POINTS_PER_BIN, Survey

# How far slip and the contact angle under load move a fault's rate from its geometry.
SLIP = 0.025
# How exactly the rate of a line that was found, or of a shaft harmonic, is known.
EXACT = 0.002
# A harmonic is counted and marked when it has this power over the floor.
HARMONIC_LEVEL = 5.0

# Sound bearings modulate their own vibration at the ball-pass rates, and a long record shows it
# beyond doubt. So this depth is added to the noise that a defect has to stand out from.
SOUND_DEPTH = 0.05
# Tones beat with each other, so a band gets more as they approach `_TONAL` of its power.
SOUND_DEPTH_TONAL = 0.12
_TONAL = 0.5
# Noise and what prewhitening leaves of a few tones sum to less than this over a family.
_SEEN_WHITENED = 30.0
# Tones in phase modulate a band by up to twice their share of it; others seldom by this multiple.
_IN_PHASE = 1.3
# A ring that dies away makes harmonic n at least 1/n as deep as the first, less what a band cuts.
_RINGING = 0.75
# Lines that stand out from this share of those depths are a reason for doubt.
FAINT_SHARE = 1 / 12

# The shares of other lines' power that a family has to stand out from as well: of the tallest
# line explained so far, and of the nearest shaft harmonic.
_TALLEST_SHARE = 0.01
_SHAFT_SHARE = 0.1
# Uneven knocks of the shaft put a cluster of lines this near each of its harmonics.
_CLUSTER_BINS = 6
# Slip varies from one impact to the next. At 2% that spreads harmonic n over about this share
# of the rate, times n squared, to each side.
_LINE_WIDTH = 0.002
# A family counts for at most this many times its odd harmonics.
_EVEN_TO_ODD = 3
# How many harmonics have their sidebands counted.
_CARRIERS = 2
_NUMBERS = np.arange(1, HARMONICS + 1)
# Any finer comb contains one that is finer by a prime factor.
DIVISORS = (2, 3, 5, 7, 11, 13, 17, 19)


@attrs.frozen(eq=False)
class Family:
    """The best run of harmonics near one rate.

    Each significance is -log10 of the chance of as much anywhere in the search.

    Attributes:
        rate: Its fundamental, in Hz.
        row: The band of the survey that shows it best.
        significance: Against noise, a sound bearing's modulation and the other lines.
        contested_significance: The same, though a finer comb may account for it.
        faint_significance: With no finer comb, and a small part of a sound bearing's modulation.
        prominence: The log of how far it stands out of the noise alone. Never cut off at zero.
        depths: How deeply each harmonic modulates the band's power.
        found: Which harmonics stand out of the noise.
    """

    rate: float
    row: int
    significance: float
    contested_significance: float
    faint_significance: float
    prominence: float
    depths: np.ndarray
    found: np.ndarray


@attrs.frozen
class Pattern:
    """The lines that a source makes besides its harmonics, and those that speak against it.

    Attributes:
        sidebands: The spacing in Hz of the sidebands that belong to it, if any.
        divisors: Combs that are finer by one of these factors compete with it.
        steady: Whether tall shaft sidebands do too, when it lies close to a shaft harmonic.
        allowance: How many times the usual modulation a sound bearing shows at this rate.
    """

    sidebands: float | None = None
    divisors: tuple[int, ...] = DIVISORS
    steady: bool = False
    allowance: float = 1.0


def find_family(ledger: Ledger, expected: float, slip: float, pattern: Pattern) -> Family:
    """Search every band's unexplained points for harmonics of `expected` Hz, give or take."""
    survey = ledger.survey
    centre = expected / survey.step
    tried = centre * (1 + np.linspace(-slip, slip, math.ceil(2 * slip * centre * HARMONICS) + 3))
    points = np.rint(_NUMBERS[:, None] * tried).astype(np.intp)
    levels = survey.levels.take(points, axis=1, mode="clip") * ledger.is_free(points)
    best = (levels.sum(axis=1) - 0.9 * levels.max(axis=1)).argmax(axis=1)
    rates, peaks = tried[best], levels[np.arange(len(best)), :, best]

    surprise, power = _harmonics(ledger, rates, peaks)
    depths, clear_of_noise = np.sqrt(power), surprise
    explained = _explained_power(ledger, rates)
    comb = power * _comb_share(ledger, rates, pattern)
    if pattern.sidebands:
        more_surprise, more_power = _sidebands(ledger, rates, pattern.sidebands / survey.step)
        surprise, power = np.hstack([surprise, more_surprise]), np.hstack([power, more_power])
        explained = np.hstack([explained, explained[:, :_CARRIERS]])
        comb = np.hstack([comb, comb[:, :_CARRIERS]])

    usual = np.interp(survey.tonal_shares, (0, _TONAL), (SOUND_DEPTH, SOUND_DEPTH_TONAL))
    sound = (pattern.allowance * usual[:, None]) ** 2
    beats = _beat_depths(survey, levels[:, :, best], depths)[:, None] ** 2
    backgrounds = np.empty((3, *comb.shape))
    backgrounds[0], backgrounds[1] = sound + beats + comb, sound + beats
    backgrounds[2] = FAINT_SHARE**2 * sound
    backgrounds += explained
    # A line's power over noise and background together, where noise alone gives `surprise`.
    against = surprise * power / (power + surprise * backgrounds + 1e-30)
    sums = chance.without_tallest(against)
    # Even harmonics alone belong to a source that is twice as fast.
    sums = np.minimum(sums, _EVEN_TO_ODD * against[..., :HARMONICS:2].sum(axis=-1))
    trials = len(tried) * len(rates)
    clear, contested, faint = (
        chance.significance(top, power.shape[1], trials) for top in sums.max(1)
    )
    row = int(sums[0 if clear else 1 if contested else 2].argmax())
    return Family(
        rate=float(rates[row] * survey.step),
        row=row,
        significance=clear,
        contested_significance=contested,
        faint_significance=faint,
        prominence=math.log1p(chance.without_tallest(surprise).max()),
        depths=depths[row],
        found=clear_of_noise[row] >= HARMONIC_LEVEL,
    )


def _beat_depths(survey: Survey, levels: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """How deeply tones alone could modulate each band. `levels` is by band, harmonic and rate.

    An inverter's sidebands are a few evenly spaced tones, which beat as deeply as their share of
    the band. Prewhitening leaves nothing of that, whereas impacts are broad and survive it.
    Perfectly regular impacts are tones too, but in phase: deep, with steadily falling harmonics.
    """
    whitened = [band.whitened for band in survey.bands]
    seen = chance.without_tallest(levels[whitened], axis=1).max(axis=0) >= _SEEN_WHITENED
    # The last harmonic may be out of reach.
    steady = (np.diff(depths) < 0) & (_NUMBERS * depths > _RINGING * depths[:, :1])[:, 1:]
    in_phase = steady[:, :-1].all(axis=1) & (depths[:, 0] > _IN_PHASE * survey.tonal_shares)
    return np.where(seen | in_phase, 0.0, survey.tonal_shares)


def _in_own_band(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each band, the values at its own points, which run along the first axis."""
    rows, size = values.shape
    starts = np.arange(0, rows * size, size).reshape(-1, *[1] * (points.ndim - 1))
    return values.take(np.minimum(np.abs(points), size - 1) + starts)


def _nearest(places: np.ndarray) -> np.ndarray:
    return np.rint(places).astype(np.intp)


def _power_at(survey: Survey, places: np.ndarray) -> np.ndarray:
    """The squared modulation depth of sharp lines at these places."""
    points = _nearest(places)
    excess = np.maximum(_in_own_band(survey.levels, points) - 1, 0)
    return POINTS_PER_BIN * excess * _in_own_band(survey.floors, points)


def _harmonics(
    ledger: Ledger, rates: np.ndarray, peaks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The surprise and the squared modulation depth of each harmonic, be it sharp or spread."""
    survey = ledger.survey
    centres = _nearest(rates[:, None] * _NUMBERS)
    reach = (_LINE_WIDTH * rates.mean() * _NUMBERS**2).astype(int)
    widths = 2 * reach + 1
    starts = np.cumsum(widths) - widths
    points = np.repeat(centres - reach - starts, widths, axis=1) + np.arange(widths.sum())
    free = ledger.is_free(points)
    total = np.add.reduceat(_in_own_band(survey.levels, points) * free, starts, axis=1)
    bins = np.maximum(np.add.reduceat(free, starts, axis=1, dtype=int), 1) / POINTS_PER_BIN
    total = total / POINTS_PER_BIN
    hump = chance.hump_surprise(total / bins, bins, survey.floor_bins)
    surprise = np.maximum(chance.line_surprise(peaks, survey.floor_bins), hump)
    noise = POINTS_PER_BIN * _in_own_band(survey.floors, centres)
    return surprise, np.maximum(peaks, total - bins - np.sqrt(bins)) * noise


def _sidebands(ledger: Ledger, rates: np.ndarray, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """The same for the pairs of sidebands of the first harmonics. Both of a pair must be there."""
    survey = ledger.survey
    carriers = rates[:, None] * _NUMBERS[:_CARRIERS]
    points = _nearest(carriers[..., None] + [-spacing, spacing])
    # Twice the lesser of two bins of noise is distributed as one is.
    levels = 2 * (_in_own_band(survey.levels, points) * ledger.is_free(points)).min(axis=2)
    noise = POINTS_PER_BIN * _in_own_band(survey.floors, _nearest(carriers))
    return chance.line_surprise(levels, survey.floor_bins), levels / 2 * noise


def _explained_power(ledger: Ledger, rates: np.ndarray) -> np.ndarray:
    """What the lines explained so far could put at each harmonic's place."""
    shaft = ledger.shaft / ledger.survey.step
    places = rates[:, None] * _NUMBERS
    nearest = np.rint(places / shaft) * shaft
    beside = ~ledger.is_free(_nearest(nearest)) & (np.abs(nearest - places) < 0.2 * shaft)
    skirts = _SHAFT_SHARE * beside * _power_at(ledger.survey, nearest)
    return skirts + _TALLEST_SHARE * ledger.tallest[:, None]


def _comb_share(ledger: Ledger, rates: np.ndarray, pattern: Pattern) -> np.ndarray:
    """The share of each harmonic that a finer comb accounts for, going by its other teeth."""
    survey = ledger.survey
    # Teeth about a third of the way to the next harmonic, beyond any tall sidebands.
    spacings = rates[:, None] * [round(n / 3) / n for n in pattern.divisors]
    if pattern.steady:
        shaft = ledger.shaft / survey.step
        crowded = np.abs(rates - np.rint(rates / shaft) * shaft) < _CLUSTER_BINS * POINTS_PER_BIN
        spacings = np.column_stack([spacings, np.where(crowded, shaft, spacings[:, 0])])
    places = rates[:, None] * _NUMBERS
    teeth = _power_at(survey, places[..., None, None] + spacings[:, None, :, None] * [-1, 1])
    tallest = teeth.min(axis=3).max(axis=2, initial=0)
    return np.minimum(tallest / (_power_at(survey, places) + 1e-30), 1) ** 2
