"""The shape of a spectrum, by which a machine in one condition is recognised."""

import itertools

import numpy as np
import scipy.fft

from cmsdk import dsp

# Band edges as shares of the sample rate. They narrow towards low frequencies, and end below the
# roll-off of any anti-aliasing filter, or the rate of a recording could stand in for its label.
_EDGES = 0.001 + 0.399 * np.linspace(0, 1, 25) ** 1.5
_ORDERS = (1, 2, 3)
_SPEED_TOLERANCE = 0.03
# Imbalance and misalignment are loud below this order on any machine.
_LOWEST_TONE_ORDER = 10
# 120 dB below the mean power, which is 1.
_SILENCE = 1e-12


def describe_spectrum(
    rows: np.ndarray, fs: float, shaft: float
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """In dB over each row's floor: its signature, its power at high orders, its tallest line."""
    length = scipy.fft.prev_fast_len(rows.shape[1], real=True)
    centred = rows[:, :length] - rows[:, :length].mean(axis=1, keepdims=True)
    centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), np.finfo(float).tiny)
    spectra = dsp.rfft(centred.astype(np.float32) * dsp.taper(length, 0.5))
    power = spectra.real**2 + spectra.imag**2
    power /= np.maximum(power.mean(axis=1, keepdims=True), _SILENCE)
    power += _SILENCE

    def between(low: float, high: float) -> np.ndarray:
        """The bins from one share of the sample rate to another; always at least one."""
        first = min(int(low * length), power.shape[1] - 1)
        return power[:, first : max(int(high * length), first + 1)]

    bands = [between(low, high) for low, high in itertools.pairwise(_EDGES)]
    floors = np.array([np.median(band, axis=1) for band in bands])
    levels = {f"floor_{number}": floor for number, floor in enumerate(floors)}
    for order in _ORDERS:
        centre = order * shaft / fs
        reach = _SPEED_TOLERANCE * centre + 2 / length
        levels[f"{order}x"] = between(max(centre - reach, 0), centre + reach).mean(axis=1)
    reference = _decibels(floors).mean(axis=0)

    first = min(int(np.searchsorted(_EDGES, _LOWEST_TONE_ORDER * shaft / fs)), len(bands) - 1)
    widths = np.array([band.shape[1] for band in bands[first:]])
    tones = between(_EDGES[first], _EDGES[-1]).sum(axis=1) / (widths @ floors[first:])
    tallest = np.max([band.max(axis=1) for band in bands] / floors, axis=0)
    signature = {name: _decibels(level) - reference for name, level in levels.items()}
    return signature, _decibels(tones), _decibels(tallest)


def _decibels(power: np.ndarray) -> np.ndarray:
    decibels: np.ndarray = 10 * np.log10(power, dtype=np.float64)
    return decibels
