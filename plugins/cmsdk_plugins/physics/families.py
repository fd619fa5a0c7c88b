"""The search for a family of harmonics, and what it is worth against everything else."""

from __future__ import annotations

import math

import attrs
import numpy as np

from cmsdk_plugins.physics.ledger import Ledger
from cmsdk_plugins.physics.survey import HARMONICS, POINTS_PER_BIN, Survey

# How far slip and the contact angle under load move a fault's rate from its geometry.
SLIP = 0.025
# A harmonic is counted and marked when it has this power over the floor.
HARMONIC_LEVEL = 5.0

# Sound bearings modulate their own vibration at the ball-pass rates, and a long record shows it
# beyond doubt. So these depths are added to the noise that a defect has to stand out from. A
# plain band gets more, because its tones beat with each other.
SOUND_DEPTH_WHITENED = 0.05
SOUND_DEPTH_PLAIN = 0.12
# Lines that stand out from this share of those depths are a reason for doubt.
FAINT_SHARE = 1 / 12

# The shares of other lines' power that a family has to stand out from as well: of the tallest
# line explained so far, of the nearest shaft harmonic, and of a finer comb that it is part of.
_TALLEST_SHARE = 0.01
_SHAFT_SHARE = 0.1
_COMB_SHARE = 0.25
# Uneven knocks of the shaft put a cluster of lines this near each of its harmonics.
_CLUSTER_BINS = 6
# Slip varies from one impact to the next, which spreads a line over this share of its frequency.
_LINE_WIDTH = 0.004
_NUMBERS = np.arange(1, HARMONICS + 1)
# Any finer comb contains one that is finer by a prime factor.
DIVISORS = (2, 3, 5, 7, 11, 13)


@attrs.frozen(eq=False)
class Family:
    """The best run of harmonics near one rate.

    Each significance is -log10 of the chance of as much anywhere in the search.

    Attributes:
        rate: Its fundamental, in Hz.
        row: The band of the survey that shows it best.
        significance: Against noise, a sound bearing's modulation and the other lines.
        contested_significance: Against the first two only; other lines may account for it.
        faint_significance: With no finer comb, and a small part of a sound bearing's modulation.
        prominence: The log of how far it stands out of the noise alone. Never cut off at zero.
        depths: How deeply each harmonic modulates the band's power.
        levels: Each harmonic's power over the noise floor.
    """

    rate: float
    row: int
    significance: float
    contested_significance: float
    faint_significance: float
    prominence: float
    depths: np.ndarray
    levels: np.ndarray

    @property
    def found(self) -> np.ndarray:
        """Which harmonics stand out."""
        return self.levels >= HARMONIC_LEVEL


def find_family(
    ledger: Ledger,
    expected: float,
    slip: float = SLIP,
    divisors: tuple[int, ...] = DIVISORS,
    steady: bool = False,
) -> Family:
    """Search every band's unexplained points for harmonics of about `expected` Hz.

    Combs that are finer by one of `divisors` compete with the family. Close to a shaft harmonic,
    so do its shaft sidebands if it should be `steady`, as a defect that stays under the load is.
    """
    survey = ledger.survey
    centre = expected / survey.step
    tried = centre * (1 + np.linspace(-slip, slip, math.ceil(2 * slip * centre * HARMONICS) + 3))
    points = np.rint(_NUMBERS[:, None] * tried).astype(np.intp)
    levels = survey.levels.take(points, axis=1, mode="clip") * ledger.is_free(points)
    best = (levels.sum(axis=1) - levels.max(axis=1)).argmax(axis=1)
    rates, peaks = tried[best], levels[np.arange(len(best)), :, best]

    power, noise = _line_power(ledger, rates, peaks)
    explained = _explained_power(ledger, rates)
    comb = _comb_power(ledger, rates, divisors, steady)
    sound = np.where(survey.is_whitened, SOUND_DEPTH_WHITENED, SOUND_DEPTH_PLAIN)[:, None] ** 2
    # Against noise alone the peaks are exact; the summed power only ever lowers the result.
    backgrounds = (sound + explained + comb, sound, FAINT_SHARE**2 * sound + explained)
    against = [power / (noise + background) for background in backgrounds]
    sums = _surprise(np.stack([peaks, *against]), survey.floor_bins)
    clear, contested, faint = np.minimum(sums[1:], sums[0])
    row = int(clear.argmax())
    trials = len(tried) * len(rates)
    if not _significance(clear[row], trials):
        row = int(faint.argmax())
    return Family(
        rate=float(rates[row] * survey.step),
        row=row,
        significance=_significance(clear.max(), trials),
        contested_significance=_significance(contested.max(), trials),
        faint_significance=_significance(faint.max(), trials),
        prominence=math.log1p(sums[0].max()),
        depths=np.sqrt(power[row]),
        levels=peaks[row],
    )


def _surprise(levels: np.ndarray, floor_bins: int) -> np.ndarray:
    """Minus the log of each harmonic's chance, summed over all but the tallest.

    Any machine has stray lines, and one line is no family.
    """
    # The floor is itself an estimate, from medians that are half as efficient as means.
    each = floor_bins * np.log1p(levels / floor_bins)
    return each.sum(axis=-1) - each.max(axis=-1)


def _significance(surprise: float, trials: int) -> float:
    """-log10 of a bound on the chance that noise is as surprising in any of the trials.

    The sum of all but the largest of n exponential variables is at most a gamma variable of
    shape n - 1, scaled by (n - 1) / n.
    """
    shape = HARMONICS - 1
    scaled = float(surprise) * HARMONICS / shape
    series = sum(scaled**power / math.factorial(power) for power in range(shape))
    return max((scaled - math.log(series * trials)) / math.log(10), 0.0)


def _in_own_band(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each band, the values at its own points, which run along the first axis."""
    rows, size = values.shape
    starts = (size * np.arange(rows)).reshape(-1, *[1] * (points.ndim - 1))
    return values.take(np.clip(points, 0, size - 1) + starts)


def _power_at(survey: Survey, places: np.ndarray) -> np.ndarray:
    """The squared modulation depth of sharp lines at these places."""
    points = np.rint(places).astype(np.intp)
    excess = np.maximum(_in_own_band(survey.levels, points) - 1, 0)
    return POINTS_PER_BIN * excess * _in_own_band(survey.floors, points)


def _line_power(
    ledger: Ledger, rates: np.ndarray, peaks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The squared modulation depth of each harmonic, sharp or spread, and of a bin of noise."""
    survey = ledger.survey
    centres = np.rint(rates[:, None] * _NUMBERS).astype(np.intp)
    reach = _LINE_WIDTH * _NUMBERS * rates.mean()
    offsets = np.arange(-int(reach[-1]), int(reach[-1]) + 1)
    points = centres[:, :, None] + offsets
    inside = (np.abs(offsets) <= reach[:, None]) & ledger.is_free(points)
    spread = (_in_own_band(survey.levels, points) * inside).sum(axis=2) / POINTS_PER_BIN
    bins = inside.sum(axis=2) / POINTS_PER_BIN
    noise = POINTS_PER_BIN * _in_own_band(survey.floors, centres)
    return np.maximum(peaks, spread - bins - 2 * np.sqrt(bins)) * noise, noise


def _explained_power(ledger: Ledger, rates: np.ndarray) -> np.ndarray:
    """What the lines explained so far could put at each harmonic's place."""
    shaft = ledger.shaft / ledger.survey.step
    places = rates[:, None] * _NUMBERS
    nearest = np.rint(places / shaft) * shaft
    claimed = ~ledger.is_free(np.rint(nearest).astype(np.intp))
    beside = claimed & (np.abs(nearest - places) < 0.2 * shaft)
    skirts = _SHAFT_SHARE * beside * _power_at(ledger.survey, nearest)
    return skirts + _TALLEST_SHARE * ledger.tallest[:, None]


def _comb_power(
    ledger: Ledger, rates: np.ndarray, divisors: tuple[int, ...], steady: bool
) -> np.ndarray:
    """What a finer comb could put at each harmonic's place, going by its teeth on both sides."""
    survey = ledger.survey
    shaft = ledger.shaft / survey.step
    spacings = rates[:, None] / np.array(divisors)
    gap = np.abs(rates - np.rint(rates / shaft) * shaft)
    if steady:
        crowded = gap < _CLUSTER_BINS * POINTS_PER_BIN
        spacings = np.column_stack([spacings, np.where(crowded, shaft, spacings[:, 0])])
    places = (rates[:, None] * _NUMBERS)[..., None]
    below, above = (_power_at(survey, places + side * spacings[:, None]) for side in (-1, 1))
    return _COMB_SHARE * np.minimum(below, above).max(axis=2, initial=0)
