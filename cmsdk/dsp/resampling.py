"""Changing the sample rate."""

from fractions import Fraction

import numpy as np
import scipy.fft

_BRIDGE = 64  # Samples that lead from the end back to the start, so the FFT meets no step.


def resample(samples: np.ndarray, fs: float, to: float) -> np.ndarray:
    """The same stretch of time at the rate `to`, with nothing above its Nyquist frequency.

    The pass band is flat to the top, so a filter's roll-off cannot betray the original rate.
    """
    ratio = Fraction(to / fs).limit_denominator(10_000)
    up, down = ratio.numerator, ratio.denominator
    periods = scipy.fft.next_fast_len(-(-(len(samples) + _BRIDGE) // down), real=True)
    bridge = np.linspace(samples[-1], samples[0], periods * down - len(samples) + 2)[1:-1]
    spectrum = scipy.fft.rfft(np.concatenate([samples, bridge]), norm="forward")
    shared = (periods * min(up, down) + 1) // 2
    resampled: np.ndarray = scipy.fft.irfft(spectrum[:shared], periods * up, norm="forward")
    return resampled[: round(len(samples) * ratio)]
