"""Squared envelopes of frequency bands, cut from one spectrum and decimated on the way."""

from __future__ import annotations

import numpy as np
import scipy.fft

from cmsdk.dsp.fourier import rfft, synthesise

# The share of a record that `tapered_spectrum` fades at each end.
FADED_SHARE = 0.02

# Whitening lifts nothing from more than 90 dB below the mean power: that is rounding error.
_DYNAMIC_RANGE = 1e-9
_TONE_BINS = 5
_TONE_LEVEL = 2.0


def taper(length: int, share: float) -> np.ndarray:
    """A float32 window that rises over `share` of its length and falls over as much."""
    window = np.ones(length, np.float32)
    edge = int(share * length)
    rise = np.sin(np.arange(0.5, edge, dtype=np.float32) * (np.pi / 2 / max(edge, 1))) ** 2
    window[:edge] = rise
    window[length - edge :] = rise[::-1]
    return window


def tapered_spectrum(samples: np.ndarray) -> tuple[np.ndarray, int]:
    """The one-sided complex64 spectrum at unit mean power, and the number of samples used.

    The last few samples are left out if that makes the transform fast. The ends are faded, or
    the jump between them would look like an impact once the spectrum is whitened.
    """
    length = scipy.fft.prev_fast_len(len(samples), real=True)
    centred = samples[:length] - samples[:length].mean()
    centred /= max(centred.max(), -centred.min()) or 1.0
    faded = centred.astype(np.float32) * taper(length, FADED_SHARE)
    faded /= np.sqrt(np.square(faded).sum()) or 1.0
    return rfft(faded), length


def power_of(values: np.ndarray) -> np.ndarray:
    """The squared magnitude of complex values."""
    magnitude = np.abs(values)
    return np.square(magnitude, out=magnitude)


def noise_floor(power: np.ndarray, width: int) -> np.ndarray:
    """The mean power of the noise under each bin of the last axis, unmoved by lines.

    It joins the medians of blocks of `width` bins with straight lines.
    """
    *rows, size = power.shape
    width = min(width, size)
    count = size // width
    blocks = np.sort(power[..., : count * width].reshape(*rows, count, width))
    # Noise power is exponentially distributed, so its median is ln 2 times its mean.
    medians = (blocks[..., width // 2] + blocks[..., (width - 1) // 2]) / np.float32(np.log(4))
    knots = np.concatenate([medians[..., :1], medians, medians[..., -1:], medians[..., -1:]], -1)
    ramps = np.diff(knots)[..., None] * (np.arange(width, dtype=power.dtype) / width)
    ramps += knots[..., :-1, None]
    return ramps.reshape(*rows, -1)[..., width // 2 : width // 2 + size]


def prewhiten(spectrum: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Flatten a spectrum to unit noise power and press its tones down to the noise.

    Impacts keep their timing, since the phase is untouched. `floor` is its power's `noise_floor`.
    """
    power = power_of(spectrum)
    nearby = np.convolve(power, np.full(_TONE_BINS, 1 / _TONE_BINS / _TONE_LEVEL, power.dtype))
    level = np.maximum(floor, nearby[_TONE_BINS // 2 :][: len(power)])
    level += _DYNAMIC_RANGE * (power.mean() or 1.0)
    return spectrum * (1 / np.sqrt(level))


def squared_envelope(bins: np.ndarray, length: int) -> np.ndarray:
    """The squared envelope of the band whose spectrum is `bins`, at `length` even steps.

    Its mean is the band's mean power per bin. Its own spectrum is free of aliases up to bin
    `length` less the band's size.
    """
    envelope = power_of(synthesise(bins, length))
    envelope /= bins.shape[-1]
    return envelope
