"""Telling a signal that met a limit from one that is merely large."""

import numpy as np

from cmsdk.dsp.power import PowerSpectrum

_HEAVY = 0.03  # Share of the samples at a sharp limit.
_HEAVY_BLURRED = 0.1
# Places from 0 to 1 that fall in step with no tone, as every n-th sample would.
_SCATTERED = np.sort(np.random.default_rng(0).random(2048))


def clipped_count(samples: np.ndarray, low: float, high: float) -> int:
    """Samples piled up at an extreme, where an unclipped signal's histogram thins out."""
    span = high - low
    steps = np.diff(_sorted_few(samples))
    # In coarse data the neighbourhood must take in the next level.
    reach = min(max(0.02 * span, 1.5 * steps[steps > 0].min(initial=span)), span / 4)
    depths = [high - samples[samples > high - reach], samples[samples < low + reach] - low]
    piles = [int(np.count_nonzero(depth <= 0.001 * span)) for depth in depths]
    piles = [
        pile if 2 * pile > len(depth) else 0 for pile, depth in zip(piles, depths, strict=True)
    ]
    # Two exact ties will do where they lie opposite each other, as a converter's rails do.
    tied = all(np.count_nonzero(depth == 0) > 1 for depth in depths)
    opposite = tied and abs(high + low - 2 * samples.mean()) < 0.01 * span
    return sum(pile for pile in piles if opposite or pile >= 5)


def clipping_problem(samples: np.ndarray, clipped: int, spectrum: PowerSpectrum) -> str | None:
    """Why a signal with `clipped` samples at its extremes cannot be diagnosed, if that is so."""
    share = clipped / len(samples)
    # A clean tone also returns to its peak value, but never stays there.
    if share < _HEAVY or not _stays_at_limit(samples):
        share = _share_at_blurred_limits(samples)
        if share < _HEAVY_BLURRED or _is_tone(spectrum):
            return None
    elif wild := _wild_count(samples):
        return (
            f"{wild} sample(s) lie so far out that the rest look flat. They are error marks, "
            "such as -9999, or knocks on a dead channel. Cut them out or record again."
        )
    return f"Heavy clipping: {share:.0%} of samples are at the limit. Widen the range."


def _sorted_few(samples: np.ndarray) -> np.ndarray:
    few = samples if len(samples) <= 2048 else samples[(_SCATTERED * len(samples)).astype(np.intp)]
    return np.sort(few)


def _stays_at_limit(samples: np.ndarray) -> bool:
    low, high = samples.min(), samples.max()
    margin = 0.001 * (high - low)
    limits = (samples >= high - margin, samples <= low + margin)
    return any((at_limit[1:] & at_limit[:-1]).any() for at_limit in limits)


def _wild_count(samples: np.ndarray) -> int:
    count = int(np.count_nonzero(np.abs(samples - np.median(samples)) > 0.01 * np.ptp(samples)))
    return count if count < 0.001 * len(samples) + 1 else 0


def _share_at_blurred_limits(samples: np.ndarray) -> float:
    """A sensor that saturates ahead of the converter leaves noise on its flat tops."""
    few = _sorted_few(samples)
    if len(few) < 1000:
        return 0.0
    few = few[4:-4]  # Stray spikes are not the limit.
    band = 0.05 * (few[-1] - few[0])
    share = 0.0
    for depths in (few - few[0], few[-1] - few[::-1]):
        pile, with_next = np.searchsorted(depths, [band, 2 * band])
        # A pile of most samples is the level at rest. Coarse data have nothing next to a level.
        if 0 < 6 * (with_next - pile) < pile < len(few) / 2:
            share += pile / len(few)
    return share


def _is_tone(spectrum: PowerSpectrum) -> bool:
    """A tone with a few harmonics can have flat tops of its own."""
    peak = int(spectrum.power.argmax())
    return bool(2 * spectrum.power[max(0, peak - 2) : peak + 3].sum() > spectrum.power.sum())
