"""Whether a measurement can be trusted. Every test is independent of scale and offset."""

import math

import attrs
import numpy as np

from cmsdk.dsp.power import PowerSpectrum
from cmsdk.signal import Signal

_FEWEST_SAMPLES = 64
_LARGEST_VALUE = 1e30  # Beyond this, fourth powers leave the floating-point range.
_HEAVY_CLIPPING = 0.03  # Share of the samples.
_SKI_SLOPE = 0.5  # Share of the power.
_HUM_ONLY = 0.97
_HUM_ONLY_AT_SHAFT_SPEED = 0.999  # Imbalance on a two-pole motor looks much like hum.
_MAINS = (50, 60)


@attrs.frozen(eq=False)
class Quality:
    """The result of `check_quality`.

    Attributes:
        problems: Why the signal cannot be diagnosed; empty if it can.
        notes: Lesser remarks, such as light clipping.
        stopped: Whether it looks like a machine at rest.
        spectrum: The power spectrum, if the check came as far as needing it.
    """

    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    stopped: bool = False
    spectrum: PowerSpectrum | None = attrs.field(default=None, repr=False)


def check_quality(signal: Signal) -> Quality:
    """Look for dead channels, missing samples, dropouts, clipping, ski-slope and hum."""
    samples = signal.samples
    if signal.problems:
        return Quality(signal.problems)
    if len(samples) < _FEWEST_SAMPLES:
        return Quality((f"There are only {len(samples)} samples. Record for longer.",))
    if problem := unusable_values(signal):
        return Quality((problem,))
    low, high = float(samples.min()), float(samples.max())
    if low == high:
        return Quality((f"Every sample is {low:g}: the channel is dead. Check sensor and cable.",))

    repeats = np.flatnonzero(samples[1:] == samples[:-1])
    clipped = _clipped_count(samples, low, high)
    spectrum = PowerSpectrum.of(samples, signal.fs)
    if rest := _below_resolution(samples, repeats, high - low) or _hum_only(signal, spectrum):
        return Quality((rest,), stopped=True)
    share = clipped / len(samples)
    # A clean tone also returns to its peak value, but never stays there.
    if share >= _HEAVY_CLIPPING and _stays_at_limit(samples, low, high):
        return Quality(
            (f"Heavy clipping: {share:.0%} of samples are at the limit. Widen the range.",)
        )
    if problem := _dropouts(signal, repeats, (low, high) if clipped else ()):
        return Quality((problem,))
    if problem := _ski_slope(signal, spectrum):
        return Quality((problem,))
    note = f"Light clipping: {clipped} samples are at the limit, so peak values read low."
    return Quality(notes=(note,) if clipped else (), spectrum=spectrum)


def unusable_values(signal: Signal) -> str | None:
    """Why no arithmetic can be done on the samples, if that is so."""
    samples = signal.samples
    if np.einsum("i,i", samples, samples) <= _LARGEST_VALUE**2:  # One pass, and no threads.
        return None
    bad = np.flatnonzero(~(np.abs(samples) <= _LARGEST_VALUE))
    if not len(bad):
        return None
    return (
        f"{len(bad)} of {len(signal)} samples are missing or not finite (NaN, infinity or an "
        f"overflow mark), the first at {bad[0] / signal.fs:.4g} s. Record again or cut them out."
    )


def _clipped_count(samples: np.ndarray, low: float, high: float) -> int:
    """Samples piled up at an extreme, where an unclipped signal's histogram thins out."""
    span = high - low
    depths = [
        high - samples[samples > high - 0.02 * span],
        samples[samples < low + 0.02 * span] - low,
    ]
    piles = [int(np.count_nonzero(depth <= 0.001 * span)) for depth in depths]
    piles = [
        pile if 2 * pile > len(depth) else 0 for pile, depth in zip(piles, depths, strict=True)
    ]
    # Two exact ties will do where they lie opposite each other, as a converter's rails do.
    tied = all(np.count_nonzero(depth == 0) > 1 for depth in depths)
    opposite = tied and abs(high + low - 2 * samples.mean()) < 0.01 * span
    return sum(pile for pile in piles if opposite or pile >= 5)


def _stays_at_limit(samples: np.ndarray, low: float, high: float) -> bool:
    margin = 0.001 * (high - low)
    limits = (samples >= high - margin, samples <= low + margin)
    return any((at_limit[1:] & at_limit[:-1]).any() for at_limit in limits)


def _below_resolution(samples: np.ndarray, repeats: np.ndarray, span: float) -> str | None:
    if len(repeats) < len(samples) / 5:
        return None
    steps = np.abs(np.diff(samples))
    resolution = steps[steps > 0].min()
    flickers = np.count_nonzero(steps) > len(samples) / 20  # A square wave does not.
    if samples.std() > resolution or span > 30 * resolution or not flickers:
        return None
    return (
        "The signal is no larger than the recorder's smallest step. The machine is stopped, or "
        "the sensor is disconnected or far too insensitive."
    )


def _hum_only(signal: Signal, spectrum: PowerSpectrum) -> str | None:
    if spectrum.step > 2:  # The harmonics' lobes would cover most of the spectrum.
        return None
    total = spectrum.power.sum()
    shaft = (signal.rpm or 0) / 60
    for mains in _MAINS:
        lines = [spectrum.power[spectrum.line(k * mains, 0.004)].sum() for k in range(1, 13)]
        strongest = mains * (1 + int(np.argmax(lines)))
        at_shaft_speed = abs(strongest - shaft) < 0.05 * shaft
        if sum(lines) < total * (_HUM_ONLY_AT_SHAFT_SPEED if at_shaft_speed else _HUM_ONLY):
            continue
        # Differencing leaves what rides on the hum. Impacts there are worth diagnosing.
        rest = np.square(np.diff(signal.samples, 2))
        if np.mean(rest**2) < 3.5 * np.mean(rest) ** 2:
            return (
                f"The signal is only {mains} Hz mains hum. The machine is stopped, or the sensor "
                "is disconnected."
            )
    return None


def _dropouts(signal: Signal, repeats: np.ndarray, rails: tuple[float, ...]) -> str | None:
    """Runs of one value that are far longer than chance allows at this resolution."""
    if not len(repeats):
        return None
    firsts = np.flatnonzero(np.diff(repeats, prepend=-2) > 1)
    lengths = np.diff(firsts, append=len(repeats)) + 1
    starts = repeats[firsts]
    by_chance = math.log(len(signal)) / -math.log(len(repeats) / len(signal))
    shortest = max(32, 0.002 * signal.fs, min(3 * by_chance, len(signal) / 4))
    # A short stay at the rail is clipping.
    stuck = (lengths >= shortest) & (
        ~np.isin(signal.samples[starts], rails) | (lengths > 0.02 * signal.fs)
    )
    if not stuck.any() or _die_away(signal.samples, starts[stuck]):
        return None
    return (
        f"Dropouts: the signal is frozen for {lengths[stuck].sum() / signal.fs:.3g} s in all, "
        f"first at {starts[stuck][0] / signal.fs:.3g} s. Check the cable and the recorder."
    )


def _die_away(samples: np.ndarray, silences: np.ndarray) -> bool:
    """Whether these are the pauses between noise-free strikes. A dropout cuts in abruptly."""
    if len(silences) < 10:
        return False
    steps = np.abs(np.diff(samples))
    before = steps[np.maximum(silences[:, None] - np.arange(1, 5), 0)].mean(axis=1)
    return bool(np.median(before) < 0.3 * steps[steps > 0].mean())


def _ski_slope(signal: Signal, spectrum: PowerSpectrum) -> str | None:
    top = min(5.0, 0.3 * signal.rpm / 60) if signal.rpm else 5.0
    if spectrum.step > top / 2:
        return None
    # Means of short blocks, since the spectrum's window would hide settling at the very start.
    block = max(1, int(signal.fs / (2 * top)))
    samples = signal.samples[: len(signal) // block * block]
    drift = samples.reshape(-1, block).mean(axis=1).var()
    if drift < 0.2 * spectrum.power.sum() or drift < _SKI_SLOPE * samples.var():
        return None
    return (
        f"Ski-slope: {drift / samples.var():.0%} of the power is drift below {top:.2g} Hz. The "
        "sensor was overloaded, loose or still settling; let it settle and record again."
    )
