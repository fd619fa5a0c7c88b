"""The sample rate, gaps and unevenness that a column of time stamps shows."""

import itertools
from typing import Any

import attrs
import numpy as np

from cmsdk_plugins.readers.rates import LEAST_TOLERANCE, simplest_rate
from cmsdk_plugins.readers.storage import part

_BLOCK = 1 << 21
_IN_CACHE = 1 << 15
_SAMPLE = 4099
_NEIGHBOURS = 16  # Stamps on each side that show whether a jump lasts.
_WANDER_LIMIT = 0.005  # Of the duration: two halves whose rates differ by 2% stray this far.


@attrs.frozen
class _Fit:
    """An even clock laid through stamps. `stray` is the width of the band that holds them."""

    step: float
    span: float
    ticks: int
    stray: float
    rounding: float
    gaps: list[int]
    riddled: bool = False  # So many samples are lost that the losses pass for a slower clock.


def time_facts(stamps: Any, seconds: float, name: str) -> dict[str, Any]:
    """Channel fields from stamps, of which 1 lasts `seconds`. Long columns go block by block."""
    blocks = range(0, max(len(stamps) - 1, 1), _BLOCK)
    found = {first: _fit(part(stamps, first, first + _BLOCK + 1)) for first in blocks}
    fits = [fit for fit in found.values() if fit is not None and fit.step > 0]
    if not fits:
        return {"notes": (f"The stamps in {name} advance too seldom to give a rate.",)}
    span = sum(fit.span for fit in fits)
    step = span / sum(fit.span / fit.step for fit in fits)
    stray = max(fit.stray + abs(fit.step / step - 1) * fit.span for fit in fits)
    rounding = max(fit.rounding for fit in fits)
    gaps = [first + gap for first, fit in found.items() if fit for gap in fit.gaps]
    error = stray * (len(gaps) + 1) / span
    averaged = min(1, max(0.05, 3 / sum(fit.ticks for fit in fits) ** 0.5))
    fs = simplest_rate(1 / (step * seconds), min(error * averaged, 0.01))
    notes = gap_notes(gaps, name)
    problems: list[str] = []
    if stray > 1.5 * rounding + 0.1 * step:
        severe = stray - 2 * max(rounding, step) > _WANDER_LIMIT * span
        severe = severe or any(fit.riddled for fit in fits)
        (problems if severe else notes).append(
            f"Time is uneven: the stamps in {name} stray by {stray / step:.3g} samples from an "
            f"even {fs:g} Hz." + (" Resample the recording evenly." if severe else "")
        )
    tolerance = max(LEAST_TOLERANCE, min(2 * error, 0.1))
    return {"fs": fs, "fs_tolerance": tolerance, "gaps": gaps, "notes": notes, "problems": problems}


def gap_notes(gaps: list[int], name: str) -> list[str]:
    """The remark for the jumps in a time or counter column."""
    if not gaps:
        return []
    count = "a gap" if len(gaps) == 1 else f"{len(gaps):,} gaps, the first"
    return [f"The recording has {count} before sample {gaps[0]:,}, where {name} jumps."]


def _fit(stamps: np.ndarray) -> _Fit | None:
    if len(stamps) < 2:
        return None
    rounding = _rounding(stamps)
    origin = stamps[0] if np.isfinite(stamps[0]) else 0
    if _without_jumps(stamps):  # Then a sample of the stamps tells as much as all of them.
        indices = np.linspace(0, len(stamps) - 1, min(len(stamps), _SAMPLE)).astype(int)
        times = (stamps[indices] - origin).astype(np.float64)
        return _line(indices, times, np.array([], int), rounding)
    times = np.subtract(stamps, origin, dtype=np.float64)
    # Coarse stamps repeat. Only the sample at which the stamp changes has a known time.
    known = np.flatnonzero(np.isfinite(times))
    changes = known[1:][np.diff(times[known]) != 0]
    repeats = len(changes) < 0.99 * (len(known) - 1)
    indices = changes if repeats else np.concatenate([known[:1], changes])
    times = times[indices]
    elapsed = np.diff(times)
    if np.count_nonzero(elapsed > 0) < max(1, 0.8 * len(elapsed)):
        return None
    whole = _line(indices, times, np.array([], int), rounding)
    # Stamps of six digits get coarser as they grow, and seem to jump where they do.
    coarsening = 0.6 * rounding if np.abs(elapsed).min() < rounding / 2 else 0
    jumps = _jumps(indices, times, repeats, coarsening)
    # Rounding alone makes long steps too, but at regular intervals and within its own size.
    only_rounded = len(jumps) > 2 and whole.step > 0 and whole.stray < 1.1 * rounding
    fit = whole if only_rounded or len(jumps) == 0 else _line(indices, times, jumps, rounding)
    usual = np.median(elapsed / np.diff(indices))
    wanders = fit.stray > 3 * max(rounding, fit.step)
    return attrs.evolve(fit, riddled=bool(wanders and abs(usual / fit.step - 1) > 0.02))


def _without_jumps(stamps: np.ndarray) -> bool:
    shortest, longest = np.inf, 0
    for first in range(0, len(stamps) - 1, _IN_CACHE):
        steps = np.diff(stamps[first : first + _IN_CACHE + 1])
        shortest, longest = np.minimum(shortest, steps.min()), np.maximum(longest, steps.max())
    return bool(shortest > 0 and longest < 1.4 * shortest)


def _rounding(stamps: np.ndarray) -> float:
    """The last decimal place of the largest stamps, or what their number type can resolve."""
    last = stamps[-64:][np.isfinite(stamps[-64:])]
    if len(last) == 0:
        return 0.0
    floor = float(np.spacing(np.abs(last).max()))
    last = last.astype(np.float64)
    places = 10.0 ** np.arange(9, -13, -1)
    multiples = last / places[:, None]
    exact = np.abs(multiples - np.rint(multiples)).max(axis=1) * places <= 4 * floor
    exact &= places <= max(np.ptp(last), np.abs(last).max())
    return max(floor, float(places[exact].max(initial=0)))


def _jumps(indices: np.ndarray, times: np.ndarray, repeats: bool, least: float) -> np.ndarray:
    """Positions in `times` from which the stamps stay early or late."""
    elapsed, counts = np.diff(times), np.diff(indices)
    each = elapsed / counts
    ordinary = (each > 0) & (each <= 1.9 * np.quantile(each[each > 0], 0.9, method="lower"))
    step = elapsed[ordinary].sum() / counts[ordinary].sum()
    excess = np.abs(elapsed - counts * step)
    scatter = np.quantile(excess, 0.9, method="lower")
    limit = max((1.5 if repeats else 0.5) * step, 2 * scatter, least)
    suspects = np.flatnonzero((excess > limit) | (elapsed < 0)) + 1
    totals = np.concatenate([[0], np.cumsum(times - indices * step)])
    before = np.maximum(suspects - _NEIGHBOURS, 0)
    after = np.minimum(suspects + _NEIGHBOURS, len(times))
    shift = (totals[after] - totals[suspects]) / (after - suspects)
    shift -= (totals[suspects] - totals[before]) / (suspects - before)
    return suspects[np.abs(shift) > limit]


def _line(indices: np.ndarray, times: np.ndarray, jumps: np.ndarray, rounding: float) -> _Fit:
    """Least squares with one slope for all, and an offset for each stretch between jumps."""
    positions, offsets = indices.astype(np.float64), times.copy()
    for first, stop in itertools.pairwise([0, *jumps, len(times)]):
        positions[first:stop] -= positions[first:stop].mean()
        offsets[first:stop] -= offsets[first:stop].mean()
    step = float(np.einsum("i,i", positions, offsets) / np.einsum("i,i", positions, positions))
    positions *= step
    offsets -= positions
    span = step * float(indices[-1] - indices[0])
    gaps = [int(index) for index in indices[jumps]]
    return _Fit(step, span, len(times), float(np.ptp(offsets)), rounding, gaps)
