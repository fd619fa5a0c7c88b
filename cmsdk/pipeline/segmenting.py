"""Cutting a recording into windows that fit in memory, and windows into segments."""

import itertools
import math

import attrs

from cmsdk.checks import positive, whole
from cmsdk.errors import DataError, SettingError
from cmsdk.features import Segments
from cmsdk.signal import Signal

LENGTHS = ("revolutions", "seconds", "samples")

_WINDOW_SECONDS = 20
_WINDOW_REVOLUTIONS = 600
_WINDOW_SAMPLES = (2**13, 2**22)  # The fewest and the most.
_SHORTEST_SEGMENT = 8


@attrs.frozen
class Segmenting:
    """A segment's length. With none given, each window is one segment."""

    revolutions: float | None = None
    seconds: float | None = None
    samples: int | None = None

    def __attrs_post_init__(self) -> None:
        given = {key: value for key in LENGTHS if (value := getattr(self, key)) is not None}
        if len(given) > 1:
            raise SettingError(f"Give one of revolutions, seconds and samples, not {given}.")
        for key, value in given.items():
            positive(value, key)
        whole(given.get("samples", 1), "samples", 1)

    def length(self, fs: float, rpm: float | None) -> int | None:
        """Samples in a segment."""
        if self.revolutions and rpm:
            length = round(float(self.revolutions) * round(fs * 60 / rpm))
        elif self.seconds:
            length = round(float(self.seconds) * fs)
        elif self.samples:
            length = int(float(self.samples))
        else:
            return None
        if length < _SHORTEST_SEGMENT:
            raise SettingError(
                f"A segment would have {length} samples at {fs:g} Hz; it needs at least "
                f"{_SHORTEST_SEGMENT}. Check the rate, the speed and the segment length."
            )
        return length

    def windows(self, signal: Signal, working_rate: float) -> list[tuple[int, int]]:
        """Spans of about equal length that hold whole segments and cross no gap.

        If no stretch between gaps can hold a segment, the longest is returned alone.
        """
        longest = longest_window(signal)
        if len(signal) <= longest and not signal.gaps:
            return [(0, len(signal))]
        segment = self.length(working_rate, signal.rpm)
        step = segment * signal.fs / working_rate if segment else 1
        edges = [0, *(gap for gap in signal.gaps if 0 < gap < len(signal)), len(signal)]
        stretches = list(itertools.pairwise(edges))
        # A scrap between two gaps tells nothing, and would only cast doubt on the rest.
        scrap = min(signal.fs, max(stop - first for first, stop in stretches) / 4)
        spans: list[tuple[int, int]] = []
        for first, stop in stretches:
            steps = int((stop - first) / step)
            if steps and stop - first >= (min(64, len(signal)) if segment else scrap):
                count = min(steps, math.ceil(steps * step / longest))
                starts = [first + round(steps * k // count * step) for k in range(count)]
                spans += itertools.pairwise([*starts, stop])
        return spans or [max(stretches, key=lambda span: span[1] - span[0])]

    def cut(self, signal: Signal) -> Segments:
        """Consecutive segments of one window. What is left at its end is not used."""
        length = self.length(signal.fs, signal.rpm) or len(signal)
        count = len(signal) // length
        if not count:
            raise DataError(
                f"The recording has {len(signal)} samples in a row ({signal.duration:.3g} s), but "
                f"one segment needs {length}. Record for longer or use shorter segments."
            )
        rows = signal.samples[: count * length].reshape(count, length)
        return Segments(rows, signal.fs, signal.rpm, signal.bearing, signal.unit)


def longest_window(signal: Signal) -> float:
    """How many samples are judged at a time."""
    seconds = max(_WINDOW_SECONDS, _WINDOW_REVOLUTIONS * 60 / signal.rpm if signal.rpm else 0)
    return min(max(seconds * signal.fs, _WINDOW_SAMPLES[0]), _WINDOW_SAMPLES[1])
