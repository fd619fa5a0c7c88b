"""Work on segments a batch at a time, and the statistics that every extractor starts from."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from cmsdk import DataError, Segments
from cmsdk.dsp import kernel, map_blocks

T = TypeVar("T")

_SHORTEST_SEGMENT = 8
# A batch and its temporaries stay in the processor's cache, however long the recording is.
_BATCH_SAMPLES = 2**16


def segment_length(segments: Segments) -> int:
    """The samples in a segment, once it is known that there are enough to measure."""
    count, length = segments.samples.shape
    if count == 0 or length < _SHORTEST_SEGMENT:
        raise DataError(
            f"Features need a segment of at least {_SHORTEST_SEGMENT} samples, and got {count} of "
            f"{length}. Use a longer recording or longer segments."
        )
    return int(length)


def map_batches(
    work: Callable[[np.ndarray], T], segments: Segments, *, samples_per_thread: int
) -> list[T]:
    """Call `work` on consecutive batches of rows, on every core; results come in order.

    Args:
        work: Takes some of the rows.
        segments: All the rows.
        samples_per_thread: The fewest samples that repay starting a thread.
    """
    length = segment_length(segments)
    if segments.samples.size <= min(_BATCH_SAMPLES, samples_per_thread):
        return [work(segments.samples)]
    step = max(1, _BATCH_SAMPLES // length)

    def run(block: slice) -> list[T]:
        rows = segments.samples[block]
        return [work(rows[first : first + step]) for first in range(0, len(rows), step)]

    blocks = map_blocks(run, len(segments), min_block=-(-samples_per_thread // length))
    return [result for block in blocks for result in block]


def named_columns(names: Iterable[str], batches: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    """Stack batches of segments x features, and name the columns."""
    return dict(zip(names, np.concatenate(list(batches)).T, strict=True))


@kernel
def moments(row: np.ndarray) -> tuple[float, float, float, float]:
    """Mean, standard deviation, skewness and kurtosis. The last three are 0 for a constant."""
    # Counting from the first sample makes a constant exactly zero, whatever its offset.
    origin = row[0]
    total = spread = 0.0
    for i in range(row.size):
        total += row[i] - origin
        spread += abs(row[i] - origin)
    mean = origin + total / row.size
    if spread < 1e-300:
        return mean, 0.0, 0.0, 0.0
    gain = row.size / spread  # Fourth powers neither overflow nor vanish.
    second = third = fourth = 0.0
    for i in range(row.size):
        value = (row[i] - mean) * gain
        square = value * value
        second += square
        third += square * value
        fourth += square * square
    variance = second / row.size
    deviation = np.sqrt(variance)
    return mean, deviation / gain, third / (second * deviation), fourth / (second * variance)


@kernel
def standardise(rows: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """Fill `scaled` with the rows at zero mean and unit RMS, then zeros. Return their `moments`.

    Once they are scaled, single precision is enough for a transform, and twice as fast.
    """
    figures = np.empty((len(rows), 4))
    for r in range(len(rows)):
        mean, deviation, figures[r, 2], figures[r, 3] = moments(rows[r])
        figures[r, 0], figures[r, 1] = mean, deviation
        gain = 1 / deviation if deviation > 0 else 0.0
        for i in range(rows.shape[1]):
            scaled[r, i] = (rows[r, i] - mean) * gain
        for i in range(rows.shape[1], scaled.shape[1]):
            scaled[r, i] = 0.0
    return figures


def ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where the denominator is 0, as it is for a constant segment."""
    return numerator / np.where(denominator > 0, denominator, np.inf)
