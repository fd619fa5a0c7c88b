"""Shaft speed from one pulse a revolution, and resampling to equal steps of shaft angle."""

from collections.abc import Iterator

import numpy as np

from cmsdk.dsp.resampling import resample
from cmsdk.errors import DataError

_SHORTEST_REVOLUTION = 8  # Samples. Crossings that come faster are noise, not pulses.
_TOLERANCE = 0.2  # How far a pulse may lie from a whole number of revolutions.
_OVERSAMPLING = 4


def pulse_times(samples: np.ndarray, fs: float) -> np.ndarray:
    """The time in seconds at which each revolution starts; empty if there are no pulses.

    Pulses may point either way. A few missing or extra ones are repaired; more raise DataError.
    """
    if not np.isfinite(samples).all():
        raise DataError("The tachometer channel has samples that are not finite.")
    if len(samples) < 3 * _SHORTEST_REVOLUTION:
        return np.empty(0)
    crossings = 0
    for edges in _candidate_edges(samples):
        crossings = max(crossings, len(edges))
        if len(edges) >= 3 and (pulses := _repaired(edges)) is not None:
            return pulses / fs
    if crossings < 3 or _is_noise(samples):
        return np.empty(0)
    raise DataError(
        "The tachometer's pulses are too irregular to mark revolutions. Check that the channel "
        f"carries evenly spaced pulses, at least {_SHORTEST_REVOLUTION} samples apart."
    )


def order_track(samples: np.ndarray, fs: float, pulses: np.ndarray) -> tuple[np.ndarray, float]:
    """The samples as they would be had the shaft kept its mean speed, and their rate.

    The rate is lower than `fs`: it keeps only the orders that were recorded at every speed.
    """
    steady = np.linspace(pulses[0], pulses[-1], len(pulses))
    fine_rate = _OVERSAMPLING * fs
    fine = resample(samples, fs, fine_rate)
    times = np.arange(len(fine)) / fine_rate
    # Beyond the outer pulses the shift stays zero, so the duration does not change.
    tracked = np.interp(times + np.interp(times, steady, pulses - steady), times, fine)
    # In hundredths, a ratio that resamples quickly.
    rate = fs * max(1, round(100 * np.diff(pulses).min() / (steady[1] - steady[0]))) / 100
    return resample(tracked, fine_rate, rate), rate


def _candidate_edges(samples: np.ndarray) -> Iterator[np.ndarray]:
    """Narrow pulses must set the trigger level. Spikes must not, and chatter needs smoothing."""
    for strays in (2, len(samples) // 2000, len(samples) // 200):
        yield _leading_edges(samples, strays)
    smoothed = np.convolve(samples, np.ones(_SHORTEST_REVOLUTION + 1), "valid")
    yield _leading_edges(smoothed, 2) + _SHORTEST_REVOLUTION / 2


def _leading_edges(samples: np.ndarray, strays: int) -> np.ndarray:
    centred = samples - np.median(samples)
    ranks = [strays, -1 - strays]
    low, high = np.partition(centred, ranks)[ranks]
    if -low > high:
        centred, low, high = -centred, -high, -low
    if high == low:
        return np.empty(0)
    level = (centred - low) / (high - low)
    decided = np.flatnonzero((level > 0.6) | (level < 0.4))
    is_high = level[decided] > 0.6
    after = decided[1:][is_high[1:] & ~is_high[:-1]]
    edges: np.ndarray = after - (level[after] - 0.6) / (level[after] - level[after - 1])
    return edges


def _is_noise(samples: np.ndarray) -> bool:
    """Pulses sit at two levels or stand far out. Noise does neither."""
    centred = samples - samples.mean()
    kurtosis = np.mean(np.square(centred**2)) / np.mean(centred**2) ** 2
    return bool(2.3 < kurtosis < 4)


def _repaired(edges: np.ndarray) -> np.ndarray | None:
    intervals = np.diff(edges)
    neighbours = np.lib.stride_tricks.sliding_window_view(np.pad(intervals, 7, "reflect"), 15)
    usual = np.median(neighbours, axis=1)
    regular = np.abs(intervals / usual - 1) < _TOLERANCE
    if regular.mean() < 0.8 or np.median(intervals) < _SHORTEST_REVOLUTION:
        return None
    # Keep the pulses that border a regular interval, then count the turns between them.
    kept = np.flatnonzero(np.append(regular, False) | np.insert(regular, 0, False))
    turns = np.round(np.diff(edges[kept]) / usual[kept[:-1]])
    revolution = np.insert(np.cumsum(turns), 0, 0)
    revolution, first = np.unique(revolution, return_index=True)
    if len(revolution) < 0.7 * revolution[-1]:  # The speed in such holes is unknown.
        return None
    complete: np.ndarray = np.interp(np.arange(revolution[-1] + 1), revolution, edges[kept][first])
    return complete
