"""The faults that the mock DAQ can inject."""

from __future__ import annotations

import math
import threading

import attrs
import numpy as np

LINK_FAULTS = ("lost", "repeated", "corrupt", "stall", "disconnect")
SENSOR_FAULTS = ("open", "short", "clipping")
KINDS = (*LINK_FAULTS, *SENSOR_FAULTS, "coerced_rate")

_OPEN_BIAS, _SHORT_BIAS = 24.0, 0.05
_HUM_VOLTS, _HUM_HERTZ = 0.02, 50
_CONVERTER_NOISE_VOLTS = 1e-5
_RATE_STEP = 12_800


@attrs.define(eq=False)
class Fault:
    """`MockDAQ.inject` describes the fields. `after` counts down as data frames go by."""

    kind: str
    after: int
    chance: float
    input: int
    seconds: float


class Faults:
    """The faults in force, shared by all connections, and a count of those that have struck."""

    def __init__(self, seed: int) -> None:
        self.struck = 0
        self._faults: list[Fault] = []
        self._random = np.random.default_rng(seed)
        self._lock = threading.Lock()

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._faults.append(fault)

    def clear(self) -> None:
        with self._lock:
            self._faults = []

    def rate(self, asked: float, highest: float) -> float:
        """The rate asked for or, if coerced, the next multiple of 12,800 Hz above it."""
        if not self._due(("coerced_rate",)):
            return asked
        self.struck += 1
        coerced = _RATE_STEP * (math.floor(asked / _RATE_STEP) + 1)
        return coerced if coerced <= highest else highest // _RATE_STEP * _RATE_STEP

    def on_frame(self, is_data: bool) -> list[Fault]:
        """The link faults that strike the frame about to be sent."""
        with self._lock:
            due = self._due(LINK_FAULTS)
            once = [fault for fault in due if not fault.chance and is_data]
            striking = once + [fault for fault in due if self._random.random() < fault.chance]
            self._faults = [fault for fault in self._faults if fault not in once]
            for fault in self._faults:
                fault.after = max(0, fault.after - is_data)
            self.struck += len(striking)
        return striking

    def corrupt(self, frame: bytes) -> bytes:
        """The frame with a bit flipped, a stretch missing or noise put in, often in its header."""
        random = self._random
        at = int(random.integers(random.choice([16, len(frame)])))
        damage = [bytes([frame[at] ^ 1 << random.integers(8)]), b"", random.bytes(40)]
        return frame[:at] + damage[random.integers(3)] + frame[at + 1 :]

    def on_input(
        self, number: int, volts: np.ndarray | None, time: np.ndarray, swing: float
    ) -> tuple[np.ndarray, float | None]:
        """The volts that reach an input, and its bias if that is abnormal. None is no sensor."""
        kinds = {fault.kind for fault in self._due(SENSOR_FAULTS) if fault.input == number}
        self.struck += len(kinds)
        if volts is None or kinds & {"open", "short"}:
            noise = self._random.normal(0, _CONVERTER_NOISE_VOLTS, len(time))
            if "short" in kinds:
                return noise, _SHORT_BIAS
            return noise + _HUM_VOLTS * np.sin(2 * np.pi * _HUM_HERTZ * time), _OPEN_BIAS
        if "clipping" in kinds:
            gain = swing / max(float(np.quantile(np.abs(volts), 0.8)), 1e-9)
            volts = np.clip(gain * volts, -swing, swing)
        return volts, None

    def _due(self, kinds: tuple[str, ...]) -> list[Fault]:
        return [fault for fault in self._faults if fault.kind in kinds and not fault.after]
