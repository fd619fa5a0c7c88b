"""The analogue side of the mock DAQ: from acceleration to the volts at its converter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import attrs
import numpy as np
from scipy import fft

from cmsdk import Capture, DataError, Signal, convert_unit, dsp, unit_kind
from cmsdk_drivers.icp import ICP
from cmsdk_drivers.wireless.messages import INPUTS

_RESONANCE_DAMPING = 0.03


def accelerometers(capture: Capture) -> list[Signal]:
    """The channels to play on inputs 0, 1, ..., if they can be played."""
    signals = [signal for name, signal in capture.items() if name != capture.tach]
    if not 1 <= len(signals) <= INPUTS:
        raise DataError(f"The mock DAQ plays 1 to {INPUTS} channels, not {len(signals)}.")
    for signal in signals:
        if signal.unit and unit_kind(signal.unit) not in ("acceleration", "voltage"):
            raise DataError(f"The mock DAQ plays acceleration or volts, not {signal.unit}.")
        if not len(signal) or not np.isfinite(signal.samples).all():
            raise DataError(f"Channel {signal.name} is empty or has samples that are not finite.")
    return signals


@attrs.frozen
class FrontEnd:
    """Accelerometers of one type. Ideal ones have a sensitivity and nothing else."""

    sensor: ICP
    ideal: bool

    def volts(self, signal: Signal, fs: float, random: np.random.Generator) -> np.ndarray:
        """The sensor's output without its bias, sampled at `fs`."""
        if unit_kind(signal.unit) == "voltage":
            to_volts = convert_unit(1, str(signal.unit), "V")
        else:
            to_volts = convert_unit(1, signal.unit or "g", "g") / self.sensor.to_g(1)
        volts = signal.samples * to_volts
        if fs != signal.fs:
            volts = dsp.resample(volts, signal.fs, fs)
        if self.ideal or not len(volts):
            return volts
        volts = self._filtered(volts, fs)
        volts += random.normal(0, self.sensor.noise / self.sensor.to_g(1), len(volts))
        return np.clip(volts, -self.swing, self.swing)

    @property
    def swing(self) -> float:
        """The volts at which the sensor's amplifier saturates."""
        return float(self.sensor.range / self.sensor.to_g(1))

    def unsettled(self, age: np.ndarray) -> np.ndarray | float:
        """The volts still to die away, `age` seconds after power-up."""
        if self.ideal or age[0] >= 4 * self.sensor.settling:
            return 0.0
        offset: np.ndarray = np.mean(self.sensor.bias) * 0.01 ** (age / self.sensor.settling)
        return offset

    def _filtered(self, volts: np.ndarray, fs: float) -> np.ndarray:
        length = fft.next_fast_len(len(volts), real=True)
        s = 1j * fft.rfftfreq(length, 1 / fs)
        response = np.ones_like(s)
        if self.sensor.band and self.sensor.band[0]:
            response *= s / (s + self.sensor.band[0])
        if self.sensor.resonance:
            ratio = s / self.sensor.resonance
            response /= ratio**2 + 2 * _RESONANCE_DAMPING * ratio + 1
        spectrum = fft.rfft(volts - volts.mean(), length) * response
        return np.asarray(fft.irfft(spectrum, length)[: len(volts)])


class Playback:
    """A position in a series of captures, which it plays at whatever rate is asked."""

    def __init__(
        self, captures: Iterable[Capture], front_end: FrontEnd, random: np.random.Generator
    ) -> None:
        self._captures: Iterator[Capture] = iter(captures)
        self._front_end = front_end
        self._random = random
        self._capture: Capture | None = None
        self._rendered: tuple[Capture | None, float] = (None, 0.0)
        self._volts = np.empty((0, 0))
        self._tach = np.empty(0, bool)
        self._played = 0.0  # Seconds.

    @property
    def rpm(self) -> float:
        """What a tachometer would read."""
        speeds = [signal.rpm for signal in (self._capture or {}).values() if signal.rpm]
        return speeds[0] if speeds else 0.0

    def cue(self, count: int, fs: float) -> None:
        """Move on to the next capture if what is left of this one is under `count` samples."""
        if self._played and self._left(fs) < count:
            self.advance()

    def read(self, count: int, fs: float) -> tuple[np.ndarray, np.ndarray, bool] | None:
        """Up to `count` samples: volts, tachometer, and whether they begin a new capture."""
        if self._capture is not None and self._left(fs) <= 0:
            self.advance()
        if self._capture is None or self._left(fs) <= 0:
            return None
        first = round(self._played * fs)
        part = slice(first, first + count)
        self._played = (first + len(self._tach[part])) / fs
        return self._volts[:, part], self._tach[part], first == 0

    def advance(self) -> None:
        """Go to the start of the next capture, or of the first."""
        self._capture, self._played = next(self._captures, None), 0.0

    def _left(self, fs: float) -> int:
        capture = self._capture
        if capture is not None and (self._rendered[0] is not capture or self._rendered[1] != fs):
            self._render(capture, fs)
        return len(self._tach) - round(self._played * fs)

    def _render(self, capture: Capture, fs: float) -> None:
        rows = [self._front_end.volts(one, fs, self._random) for one in accelerometers(capture)]
        count = min(map(len, rows))
        self._volts = np.array([row[:count] for row in rows])
        if capture.tach is None:
            self._tach = np.arange(count) * (self.rpm / 60 / fs) % 1 > 0.9
        else:
            tach = capture[capture.tach]
            level = np.interp(np.arange(count) * (tach.fs / fs), np.arange(len(tach)), tach.samples)
            self._tach = level > (tach.samples.min() + tach.samples.max()) / 2
        self._rendered = capture, fs
