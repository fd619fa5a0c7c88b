"""Blocks of samples from a converter, put together into a checked capture."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import attrs
import numpy as np

from cmsdk import Capture, DataError, Signal, dsp
from cmsdk_drivers import integrity
from cmsdk_drivers.icp import Input


@attrs.frozen(eq=False, kw_only=True)
class Block:
    """Consecutive samples as a device delivered them.

    Attributes:
        rows: One for each accelerometer, in g, then one for the tachometer if there is one.
        fs: The rate that the device really uses.
        start: Time of the first sample.
        limits: The converter's range on each accelerometer's input, in g.
        after_gap: Whether samples are missing between the block before and this one.
        bias: Bias voltages by channel name, where the device measures them.
        problems: Faults that the device flagged, by channel name.
    """

    rows: Sequence[np.ndarray]
    fs: float
    start: datetime
    limits: Sequence[float]
    after_gap: bool = False
    bias: Mapping[str, float] = attrs.field(factory=dict)
    problems: Mapping[str, str] = attrs.field(factory=dict)

    def __len__(self) -> int:
        return len(self.rows[0])

    def split(self, count: int) -> tuple[Block, Block | None]:
        """The first `count` samples, and the rest if there are more."""
        if len(self) <= count:
            return self, None
        rest = attrs.evolve(
            self,
            rows=[row[count:] for row in self.rows],
            start=self.start + timedelta(seconds=count / self.fs),
            after_gap=False,
        )
        return attrs.evolve(self, rows=[row[:count] for row in self.rows]), rest


def assemble(
    blocks: Sequence[Block],
    inputs: Sequence[Input],
    *,
    housings: Sequence[Sequence[str]],
    rpm: float | None,
    notes: Sequence[str],
    source: str,
) -> Capture:
    """One capture, with its gaps marked, its speed measured and its sensors checked."""
    first = blocks[0]
    rows = [np.concatenate(parts) for parts in zip(*(one.rows for one in blocks), strict=True)]
    for row in rows:
        row.flags.writeable = False  # A Signal then shares the array instead of copying it.
    ends = np.cumsum([len(block) for block in blocks])
    gaps = [end for end, block in zip(ends, blocks[1:], strict=False) if block.after_gap]
    blank = Signal(rows[-1], fs=first.fs, start=first.start, gaps=gaps, notes=notes)
    tach = {"tach": blank.replace(unit="V")} if len(rows) > len(inputs) else {}
    measured = _tach_speed(blank) if tach else None
    blank = blank.replace(unit="g", rpm=measured or rpm)
    signals = {
        one.name: _checked(blank.replace(samples=row), one, place, blocks, turning=bool(measured))
        for place, (one, row) in enumerate(zip(inputs, rows, strict=False))
    }
    for housing in housings:
        signals |= integrity.cross_check({name: signals[name] for name in housing})
    return Capture(signals | tach, tach="tach" if tach else None, source=source)


def _checked(
    signal: Signal, channel: Input, place: int, blocks: Sequence[Block], *, turning: bool
) -> Signal:
    sensor = channel.sensor
    problems, notes = integrity.overload(signal.samples, min(sensor.range, blocks[0].limits[place]))
    problems += [block.problems[channel.name] for block in blocks if channel.name in block.problems]
    if readings := [block.bias[channel.name] for block in blocks if channel.name in block.bias]:
        problems += integrity.bias_problems(sensor, readings)
    if not problems and signal.rpm != 0:
        problems += integrity.silence_problems(sensor, signal, turning=turning)
        if not (problems or readings):
            problems += integrity.cut_out_problems(sensor, signal.samples)
    if sensor.band and signal.fs / 2.56 > sensor.band[1]:
        notes.append(f"Above {sensor.band[1]:g} Hz the sensor's amplitudes are not calibrated.")
    return signal.replace(problems=dict.fromkeys(problems), notes=[*signal.notes, *notes])


def _tach_speed(tach: Signal) -> float | None:
    """The mean speed over the revolutions that no gap cuts, in rpm."""
    runs = np.split(tach.samples, tach.gaps)
    try:
        periods = np.concatenate([np.diff(dsp.pulse_times(run, tach.fs)) for run in runs])
    except DataError:  # The vibration is still good, and a Monitor says what is wrong with these.
        return None
    return 60 / float(periods.mean()) if len(periods) else None
