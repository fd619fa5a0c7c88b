"""Fourier transforms along the last axis, as scipy's but faster for a few long rows.

scipy vectorises only across rows, and a long row outgrows the cache. So each is folded into a
matrix and transformed down the columns and then along the rows (Bailey's four-step method).
"""

import functools
import math

import numpy as np
import scipy.fft

_SHORTEST_FOLDED = 10_000
_VECTOR_ROWS = 4  # scipy transforms this many rows at once, which is as good.

# Once glibc has freed a block this large, it keeps the memory of temporary arrays for reuse.
# Otherwise each transform asks the system for fresh pages, which takes longer than its arithmetic.
np.empty(30 * 2**20, np.uint8)


def rfft(samples: np.ndarray, length: int | None = None) -> np.ndarray:
    """The one-sided spectrum of real samples, cut or padded with zeros to `length`."""
    length = length or samples.shape[-1]
    height = _height(samples, length)
    if not height:
        return scipy.fft.rfft(samples, length)
    columns = scipy.fft.rfft(_folded(samples, height, length), axis=-2)
    matrix = scipy.fft.fft(_twiddled(columns, length, -1), overwrite_x=True).mT
    # Row k now holds the bins from k * height on, but only half. The rest mirror those of others.
    count, half = length // height // 2 + 1, height // 2 + 1
    spectrum = np.empty((*samples.shape[:-1], count, height), matrix.dtype)
    spectrum[..., :half] = matrix[..., :count, :]
    spectrum[..., half:] = matrix[..., : -count - 1 : -1, height - half : 0 : -1]
    spectrum[..., half:].imag *= -1
    return spectrum.reshape(*samples.shape[:-1], -1)[..., : length // 2 + 1]


def synthesise(bins: np.ndarray, length: int) -> np.ndarray:
    """The sum of complex waves at `length` even steps: the inverse transform, unscaled."""
    height = _height(bins, length)
    if not height:
        return scipy.fft.ifft(bins, length, norm="forward")
    columns = scipy.fft.ifft(_folded(bins, height, length), axis=-2, norm="forward")
    matrix = scipy.fft.ifft(_twiddled(columns, length, 1), norm="forward", overwrite_x=True)
    return matrix.mT.reshape(*bins.shape[:-1], length)


def hilbert(samples: np.ndarray) -> np.ndarray:
    """The Hilbert transform: each wave a quarter of a cycle later."""
    length = samples.shape[-1]
    height = _height(samples, length)
    if not height:
        return scipy.fft.irfft(scipy.fft.rfft(samples) * -1j, length, overwrite_x=True)
    columns = scipy.fft.rfft(_folded(samples, height, length), axis=-2)
    matrix = scipy.fft.fft(_twiddled(columns, length, -1), overwrite_x=True)
    # The width is even, so the left half of each row holds the positive frequencies.
    middle = matrix.shape[-1] // 2
    matrix[..., 0, ::middle] = 0
    matrix[..., :middle] *= -1j
    matrix[..., middle:] *= 1j
    columns = _twiddled(scipy.fft.ifft(matrix, overwrite_x=True), length, 1)
    return scipy.fft.irfft(columns, height, axis=-2).reshape(samples.shape)


def _height(values: np.ndarray, length: int) -> int | None:
    """The rows of the matrix to fold into, whose width is even; None if folding does not pay."""
    rows = math.prod(values.shape[:-1])
    if length < _SHORTEST_FOLDED or length % 2 or not 0 < rows < _VECTOR_ROWS:
        return None
    height = _divisor_below(length // 2, math.isqrt(length) // 2)
    return height if height >= 8 else None


@functools.lru_cache(maxsize=64)
def _divisor_below(number: int, most: int) -> int:
    return next(divisor for divisor in range(most, 0, -1) if number % divisor == 0)


def _folded(values: np.ndarray, height: int, length: int) -> np.ndarray:
    if values.shape[-1] < length:
        given, values = values, np.zeros((*values.shape[:-1], length), values.dtype)
        values[..., : given.shape[-1]] = given
    return values[..., :length].reshape(*values.shape[:-1], height, -1)


def _twiddled(matrix: np.ndarray, length: int, sign: int) -> np.ndarray:
    """Turn the entry in row r and column c by r * c / `length` of a cycle, in place."""
    coarse, fine = _turns(*matrix.shape[-2:], sign * length, matrix.dtype)
    blocks = matrix.reshape(*matrix.shape[:-1], coarse.shape[1], -1)
    blocks *= coarse
    blocks *= fine
    return blocks.reshape(matrix.shape)


@functools.lru_cache(maxsize=32)
def _turns(height: int, width: int, length: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Two small factors, for each block of columns and within a block, in place of a full table."""
    blocks = _divisor_below(width, 8 + width // 256)
    angles = np.arange(height)[:, None, None] * (2j * np.pi / length)
    coarse = np.exp(angles * np.arange(0, width, width // blocks)[:, None])
    return coarse.astype(dtype), np.exp(angles * np.arange(width // blocks)).astype(dtype)
