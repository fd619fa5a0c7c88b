"""Whether a measurement can be trusted. Every test is independent of scale and offset."""

import math

import attrs
import numpy as np

from cmsdk.dsp.power import PowerSpectrum
from cmsdk.pipeline.clipping import clipped_count, clipping_problem
from cmsdk.pipeline.hum import hum_only
from cmsdk.signal import Signal

NO_VIBRATION = (
    "The signal is only electrical noise. The machine is stopped, or the sensor is disconnected."
)
"""What a driver that knows its sensor's noise puts in `Signal.problems`. It counts as stopped."""

_FEWEST_SAMPLES = 64
_LARGEST_VALUE = 1e30  # Beyond this, fourth powers leave the floating-point range.
_SMALLEST_SPAN = 1e-60
_SKI_SLOPE = 0.5  # Share of the power.
_LONGEST_PADDING = 0.2  # Share of the samples.
_HARMLESS_DROPOUT = 0.001


@attrs.frozen(eq=False)
class Quality:
    """The result of `check_quality`.

    Attributes:
        problems: Why the signal cannot be diagnosed; empty if it can.
        notes: Lesser remarks, such as light clipping.
        stopped: Whether it looks like a machine at rest.
        spectrum: The power spectrum, if the check came as far as needing it.
        span: The samples that were judged, if silence at the ends was left out.
    """

    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    stopped: bool = False
    spectrum: PowerSpectrum | None = attrs.field(default=None, repr=False)
    span: tuple[int, int] | None = None


def check_quality(signal: Signal) -> Quality:
    """Look for dead channels, missing samples, dropouts, clipping, ski-slope and hum."""
    if signal.problems:
        return Quality(signal.problems, stopped=signal.problems == (NO_VIBRATION,))
    if len(signal) < _FEWEST_SAMPLES:
        return Quality((f"There are only {len(signal)} samples. Record for longer.",))
    signal = signal.window(0, len(signal))
    if problem := unusable_values(signal):
        return Quality((problem,))
    span = _without_padding(signal.samples)
    if span is None:
        return _check(signal)
    quality = _check(signal.window(*span))
    silence = (len(signal) - span[1] + span[0]) / signal.fs
    note = f"{silence:.3g} s of silence at the ends was left out."
    return attrs.evolve(quality, notes=(*quality.notes, note), span=span)


def unusable_values(signal: Signal) -> str | None:
    """Why no arithmetic can be done on the samples, if that is so."""
    samples = signal.samples
    if samples.max() <= _LARGEST_VALUE and samples.min() >= -_LARGEST_VALUE:
        return None
    bad = np.flatnonzero(~(np.abs(samples) <= _LARGEST_VALUE))
    return (
        f"{len(bad)} of {len(signal)} samples are missing or not finite (NaN, infinity or an "
        f"overflow mark), the first at {bad[0] / signal.fs:.4g} s. Record again or cut them out."
    )


def _check(signal: Signal) -> Quality:
    samples = signal.samples
    low, high = float(samples.min()), float(samples.max())
    if high - low < _SMALLEST_SPAN:
        return Quality((f"Every sample is {low:g}: the channel is dead. Check sensor and cable.",))
    repeats = np.flatnonzero(samples[1:] == samples[:-1])
    spectrum = PowerSpectrum.of(samples, signal.fs)
    if rest := _below_resolution(samples, repeats, high - low) or hum_only(signal, spectrum):
        return Quality((rest,), stopped=True)
    clipped = clipped_count(samples, low, high)
    if problem := clipping_problem(samples, clipped, spectrum):
        return Quality((problem,))
    notes = [f"Light clipping: {clipped} samples are at the limit, so peak values read low."]
    notes = notes if clipped else []
    starts, lengths = _dropouts(signal, repeats, (low, high) if clipped else ())
    if len(starts):
        frozen = (
            f"the signal is frozen for {lengths.sum() / signal.fs:.3g} s in all, first at "
            f"{starts[0] / signal.fs:.3g} s. Check the cable and the recorder."
        )
        if len(starts) > 2 or lengths.sum() > _HARMLESS_DROPOUT * len(samples):
            return Quality((f"Dropouts: {frozen}",))
        notes.append(f"A brief dropout: {frozen}")
    if problem := _ski_slope(signal, spectrum):
        return Quality((problem,))
    return Quality(notes=tuple(notes), spectrum=spectrum)


def _without_padding(samples: np.ndarray) -> tuple[int, int] | None:
    """The span inside the constant stretches with which some recorders begin or end."""

    def padding(inward: np.ndarray) -> int:
        if (inward[1:32] != inward[0]).any():
            return 0
        return int(np.argmax(inward != inward[0]))

    lead, trail = padding(samples), padding(samples[::-1])
    if not 0 < lead + trail <= _LONGEST_PADDING * len(samples):
        return None
    return lead, len(samples) - trail


def _below_resolution(samples: np.ndarray, repeats: np.ndarray, span: float) -> str | None:
    if len(repeats) < len(samples) / 5:
        return None
    steps = np.abs(np.diff(samples))
    resolution = steps[steps > 0].min()
    # A square wave neither flickers nor keeps to one level.
    flickers = np.count_nonzero(steps) > len(samples) / 20
    if samples.std() > resolution * (1 if flickers else 0.2) or span > 30 * resolution:
        return None
    return (
        "The signal is no larger than the recorder's smallest step. The machine is stopped, or "
        "the sensor is disconnected or far too insensitive."
    )


def _dropouts(
    signal: Signal, repeats: np.ndarray, rails: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Starts and lengths of runs of one value that are far longer than chance allows."""
    samples = signal.samples
    if not len(repeats):
        return repeats, repeats
    firsts = np.flatnonzero(np.diff(repeats, prepend=-2) > 1)
    starts, lengths = repeats[firsts], np.diff(firsts, append=len(repeats)) + 1
    by_chance = math.log(len(samples)) / -math.log(max(1, len(repeats)) / len(samples))
    stuck = lengths >= max(8, min(3 * by_chance, len(samples) / 4))
    if stuck.any():
        steps = np.abs(np.diff(samples))
        before = steps[np.maximum(starts[:, None] - np.arange(1, 5), 0)].mean(axis=1)
        # Short runs also occur where the steps are near the resolution, and at the rail.
        abrupt = before > steps[steps > 0].min() * np.where(lengths < 32, 4, 1)
        stuck &= (abrupt & ~np.isin(samples[starts], rails)) | (lengths > max(32, 0.02 * signal.fs))
        # Noise-free strikes die away into their pauses. A dropout cuts in abruptly.
        if stuck.sum() >= 10 and np.median(before[stuck]) < 0.3 * steps[steps > 0].mean():
            stuck[:] = False
    return starts[stuck], lengths[stuck]


def _ski_slope(signal: Signal, spectrum: PowerSpectrum) -> str | None:
    top = min(5.0, 0.3 * signal.rpm / 60) if signal.rpm else 5.0
    block = int(signal.fs / (2 * top))
    if spectrum.step > top / 2 or block < 8:
        return None
    # Means of short blocks, since the spectrum's window would hide settling at the very start.
    samples = signal.samples[: len(signal) // block * block]
    drift = np.einsum("ij->i", samples.reshape(-1, block)).var() / block**2
    if drift < 0.2 * spectrum.power.sum() or drift <= _SKI_SLOPE * samples.var():
        return None
    return (
        f"Ski-slope: {drift / samples.var():.0%} of the power is drift below {top:.2g} Hz. The "
        "sensor was overloaded, loose or still settling; let it settle and record again."
    )
