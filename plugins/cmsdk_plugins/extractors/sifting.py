"""Empirical mode decomposition.

The extrema of both kinds share one array of knots. They alternate, so the even knots carry one
envelope and the odd knots the other, and both splines are solved in a single sweep.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64  # An unsigned index spares numba its check for a negative one.
from numpy.typing import ArrayLike

from cmsdk import DataError, Signal
from cmsdk.checks import whole
from cmsdk.dsp import kernel
from cmsdk_plugins.extractors.rows import standardise

# Each mode has about half the frequency of the last, so no recording holds this many.
MOST_IMFS = 64
MOST_SIFTS = 1000

_MIRRORED = 4  # Knots beyond each end: two for each envelope.
_FEWEST_EXTREMA = 4
_SETTLED = 0.01  # The envelopes' mean holds this share of a finished mode's energy, or less.
_SIFT_LIMIT = 30
_NEGLIGIBLE = 1e-12  # A residue with this share of the variance is rounding error.
_OVERSHOOT = 4.0  # Modes with this many times the variance mostly cancel one another.
_DITHER = 1e-6


def emd(samples: ArrayLike, max_imfs: int = 8, sifts: int | None = None) -> np.ndarray:
    """Split one channel into intrinsic mode functions (IMFs).

    The result scales with the samples and ignores their offset.

    Args:
        samples: Finite real numbers.
        max_imfs: The most IMFs to return.
        sifts: How often to sift each IMF. By default sifting stops when the mean of the envelopes
            has under 1% of the IMF's energy, or after 30 sifts.

    Returns:
        The IMFs in rows, fastest first; none if nothing oscillates. The residue is not a row: it
        is `samples - imfs.sum(axis=0)`.
    """
    max_imfs = whole(max_imfs, "max_imfs", 1, MOST_IMFS)
    sifts = None if sifts is None else whole(sifts, "sifts", 1, MOST_SIFTS)
    values = Signal(samples, fs=1).samples
    if not (values.size and np.isfinite(values).all()):
        raise DataError(
            f"emd needs finite samples, and got {values.size} of which "
            f"{np.sum(~np.isfinite(values))} are NaN or infinite. Pass a stretch with no gap."
        )
    scaled = np.empty((1, values.size))
    deviation = standardise(values[np.newaxis], scaled)[0, 1]
    imfs = decompose(scaled[0], max_imfs, sifts)
    imfs *= deviation
    return imfs


def decompose(residue: np.ndarray, max_imfs: int, sifts: int | None) -> np.ndarray:
    """The IMFs of a standardised row, which is left holding the residue."""
    # Unlike numba, numpy asks for huge pages, which long rows fill much faster.
    imfs = np.empty((max_imfs, residue.size))
    positions = np.empty(residue.size + 2 * _MIRRORED, np.int64)
    room = sifts or 0, positions, np.empty((3, positions.size))
    modes = imfs[: _sift(residue, imfs, *room)]
    if np.einsum("ij,ij", modes, modes) > _OVERSHOOT * residue.size:
        # Splines swing wildly across a stretch without extrema. Faint noise pins them down.
        residue += modes.sum(axis=0)
        dither = math.copysign(_DITHER, residue[0])
        residue += dither * np.random.default_rng(0).standard_normal(residue.size)
        modes = imfs[: _sift(residue, imfs, *room)]
    return modes


@kernel
def _sift(
    residue: np.ndarray, imfs: np.ndarray, sifts: int, positions: np.ndarray, scratch: np.ndarray
) -> int:
    """Fill the first rows of `imfs` and count them. With `sifts` 0, sift each until it settles."""
    length = residue.size
    heights, bends, pivots = scratch[0], scratch[1], scratch[2]
    for index in range(len(imfs)):
        mode = imfs[index]
        variation = 0.0
        for i in range(length):
            mode[i] = residue[i]
            variation += (residue[i] - residue[0]) ** 2
        if variation <= _NEGLIGIBLE * length:
            return index
        for _ in range(sifts or _SIFT_LIMIT):
            extrema = _find_extrema(mode, positions, heights)
            if extrema < _FEWEST_EXTREMA:
                return index
            knots = extrema + 2 * _MIRRORED
            for step in range(-1, 2, 2):
                _mirror(mode, positions, heights, extrema, step)
            _solve_splines(positions, heights, bends, pivots, knots)
            removed = _subtract_mean_envelope(mode, positions, heights, bends, knots)
            if sifts == 0:
                energy = 0.0
                for i in range(length):
                    energy += mode[i] * mode[i]
                if removed < _SETTLED * energy:
                    break
        for i in range(length):
            residue[i] -= mode[i]
    return len(imfs)


@kernel
def _find_extrema(mode: np.ndarray, positions: np.ndarray, heights: np.ndarray) -> int:
    """Store the extrema after the mirrored knots, and count them. A flat top is its middle."""
    one = uint64(1)
    knot = uint64(_MIRRORED)
    last = mode.size - 1
    for block in range(1, last, 64):
        # A bit for each sample that ends a rise or a fall. This loop has no branch, so it is
        # vectorised, and the next visits only the bits that are set.
        turns = uint64(0)
        for bit in range(min(64, last - block)):
            i = uint64(block + bit)
            before, after = mode[i] - mode[i - one], mode[i + one] - mode[i]
            turns |= uint64((before != 0) & (before * after <= 0)) << uint64(bit)
        while turns:
            i = uint64(block) + trailing_zeros(turns)  # type: ignore[call-arg]
            turns &= turns - one
            height = mode[i]
            if mode[i + one] == height:
                start = end = int(np.int64(i))
                while end < last and mode[end + 1] == height:
                    end += 1
                if end == last or (mode[end + 1] > height) != (mode[start - 1] > height):
                    continue
                i = uint64(np.rint((start + end) / 2))
            positions[knot], heights[knot] = i, height
            knot += one
    return int(np.int64(knot)) - _MIRRORED


@kernel
def _mirror(
    mode: np.ndarray, positions: np.ndarray, heights: np.ndarray, extrema: int, inward: int
) -> None:
    """Add knots beyond the start (`inward` 1) or the end (-1), by Rilling's rule."""
    edge = 0 if inward > 0 else mode.size - 1
    outer = _MIRRORED if inward > 0 else _MIRRORED + extrema - 1
    inner = outer + inward
    edge_is_extreme = (mode[edge] - heights[inner]) * (heights[outer] - heights[inner]) <= 0
    reaches_edge = (2 * positions[outer] - positions[outer + 3 * inward] - edge) * inward <= 0
    for k in range(_MIRRORED):
        if edge_is_extreme:
            axis, source = edge, k - 1
        elif reaches_edge and extrema > _MIRRORED:
            axis, source = positions[outer], k + 1
        else:
            axis, source = edge, k ^ 1  # Swapped in pairs, so each stays in its own envelope.
        target = outer - (k + 1) * inward
        if source < 0:
            positions[target], heights[target] = edge, mode[edge]
        else:
            positions[target] = 2 * axis - positions[outer + source * inward]
            heights[target] = heights[outer + source * inward]


@kernel
def _solve_splines(
    positions: np.ndarray, heights: np.ndarray, bends: np.ndarray, pivots: np.ndarray, knots: int
) -> None:
    """Fill `bends` with a sixth of each not-a-knot spline's second derivative.

    This is the Thomas algorithm. Each running value has a twin for the other envelope, and the
    two swap at every knot.
    """
    pivot = other_pivot = bend = other_bend = 0.0
    slope = (heights[2] - heights[0]) / (positions[2] - positions[0])
    other_slope = (heights[3] - heights[1]) / (positions[3] - positions[1])
    for k in range(knots - 4):
        left = float(positions[k + 2] - positions[k])
        right = float(positions[k + 4] - positions[k + 2])
        next_slope = (heights[k + 4] - heights[k + 2]) / right
        diagonal = 2 * (left + right)
        if k < 2:
            left, diagonal, right = 0.0, diagonal + left + left**2 / right, right - left**2 / right
        elif k >= knots - 6:
            left, diagonal, right = left - right**2 / left, diagonal + right + right**2 / left, 0.0
        inverse = 1 / (diagonal - left * pivot)
        pivot, other_pivot = other_pivot, right * inverse
        bend, other_bend = other_bend, (next_slope - slope - left * bend) * inverse
        slope, other_slope = other_slope, next_slope
        pivots[k + 2], bends[k + 2] = other_pivot, other_bend
    for k in range(knots - 3, 1, -1):
        bend, other_bend = other_bend, bends[uint64(k)] - pivots[uint64(k)] * bend
        bends[uint64(k)] = other_bend
    for end, inward in ((0, 2), (1, 2), (knots - 2, -2), (knots - 1, -2)):
        near, far = end + inward, end + 2 * inward
        reach = (positions[end] - positions[near]) / (positions[near] - positions[far])
        bends[end] = bends[near] + reach * (bends[near] - bends[far])


@kernel
def _subtract_mean_envelope(
    mode: np.ndarray, positions: np.ndarray, heights: np.ndarray, bends: np.ndarray, knots: int
) -> float:
    """Subtract the mean of the envelopes, one cubic from knot to knot, and return its energy."""
    energy = 0.0
    start = 0
    # An envelope is a + b t + c t^2 + d t^3, with t counted from its latest knot.
    a = b = c = d = 0.0
    for k in range(knots - 2):
        old_a, old_b, old_c, old_d = a, b, c, d
        width = float(positions[k + 2] - positions[k])
        a, c, d = heights[k], 3 * bends[k], (bends[k + 2] - bends[k]) / width
        b = (heights[k + 2] - a) / width - width * (2 * bends[k] + bends[k + 2])
        if k == 0:
            continue
        origin = positions[k]
        shift = float(origin - positions[uint64(k - 1)])
        constant = (a + old_a + shift * (old_b + shift * (old_c + shift * old_d))) / 2
        linear = (b + old_b + shift * (2 * old_c + 3 * shift * old_d)) / 2
        square = (c + old_c + 3 * shift * old_d) / 2
        cubic = (d + old_d) / 2
        stop = min(positions[k + 1], mode.size) if k < knots - 3 else mode.size
        for i in range(start, stop):
            t = float(i - origin)
            mean = constant + t * (linear + t * (square + t * cubic))
            mode[uint64(i)] -= mean
            energy += mean * mean
        start = max(start, stop)
    return energy
