"""What the host and the DAQ say to each other. docs/hardware.md is the specification."""

from __future__ import annotations

import struct
from typing import ClassVar, Self

import attrs
import numpy as np

from cmsdk_drivers.wireless.framing import Frame

INPUTS = 4
MAX_RATE = 100_000
FULL_SCALE_COUNTS = 2**23
TACH = 0x80  # In `inputs`, beside one bit for each analogue input.
UNKNOWN = 0xFFFF  # For a bias or a battery level.

COMPLETE, EXHAUSTED = 0, 1  # Why an acquisition ended.
REFUSED, BUSY, FAILED = 1, 2, 3  # Error codes.


class MalformedMessage(Exception):
    """A frame passed its checksums but breaks the protocol."""


@attrs.frozen
class Message:
    """Fixed fields in the order of `LAYOUT`. A last attribute, `tail`, takes any further bytes."""

    TYPE: ClassVar[int]
    LAYOUT: ClassVar[struct.Struct]

    def frame(self, sequence: int) -> Frame:
        values = attrs.asdict(self, recurse=False)
        tail = values.pop("tail", b"")
        return Frame(self.TYPE, sequence, self.LAYOUT.pack(*values.values()) + tail)

    @classmethod
    def parse(cls, payload: bytes) -> Self:
        if len(payload) < cls.LAYOUT.size:
            raise MalformedMessage(f"a {cls.__name__} message has only {len(payload)} bytes")
        tail = [payload[cls.LAYOUT.size :]] if "tail" in attrs.fields_dict(cls) else []
        return cls(*cls.LAYOUT.unpack_from(payload), *tail)


@attrs.frozen
class Query(Message):
    TYPE, LAYOUT = 0x01, struct.Struct("")


@attrs.frozen
class Start(Message):
    TYPE, LAYOUT = 0x02, struct.Struct("<IIIIB")

    request: int
    millihertz: int
    duration_ms: int
    settle_ms: int
    inputs: int


@attrs.frozen
class Status(Message):
    TYPE, LAYOUT = 0x81, struct.Struct("<IHB")

    millirpm: int
    battery: int
    inputs: int


@attrs.frozen
class Data(Message):
    TYPE, LAYOUT = 0x82, struct.Struct("<IQIIHB8s")

    request: int
    first: int
    millihertz: int
    full_scale_microvolts: int
    count: int
    inputs: int
    bias: bytes  # Millivolts, 16 bits for each of the four inputs.
    tail: bytes

    def bias_volts(self) -> list[float | None]:
        return [None if mv == UNKNOWN else mv / 1000 for mv in struct.unpack("<4H", self.bias)]

    def samples(self) -> tuple[dict[int, np.ndarray], np.ndarray | None]:
        """Converter counts by input number, and the tachometer's level if it was asked for."""
        numbers = input_numbers(self.inputs)
        stride = 3 * len(numbers)
        analogue = stride * self.count
        expected = analogue + ((self.count + 7) // 8 if self.inputs & TACH else 0)
        if len(self.tail) != expected or not (analogue and self.full_scale_microvolts):
            raise MalformedMessage(f"{len(self.tail)} bytes do not hold {self.count} samples")
        if not 0 < self.millihertz <= 2000 * MAX_RATE:
            raise MalformedMessage(f"the sample rate is given as {self.millihertz / 1000:g} Hz")
        # Read each 24-bit sample as the top of a 32-bit one; the shift then extends its sign.
        padded = b"\0" + self.tail
        counts = {
            number: np.ndarray(self.count, "<i4", padded, 3 * place, (stride,)) >> 8
            for place, number in enumerate(numbers)
        }
        if not self.inputs & TACH:
            return counts, None
        bits = np.frombuffer(self.tail, np.uint8, offset=analogue)
        return counts, np.unpackbits(bits, count=self.count, bitorder="little")


@attrs.frozen
class End(Message):
    TYPE, LAYOUT = 0x83, struct.Struct("<IB")

    request: int
    reason: int


@attrs.frozen
class Error(Message):
    TYPE, LAYOUT = 0x84, struct.Struct("<B")

    code: int
    tail: bytes


_BY_TYPE = {kind.TYPE: kind for kind in (Query, Start, Status, Data, End, Error)}


def decode(frame: Frame) -> Message | None:
    """The frame's message, or None for a type that this version does not know."""
    return _BY_TYPE[frame.type].parse(frame.payload) if frame.type in _BY_TYPE else None


def input_numbers(inputs: int) -> list[int]:
    return [number for number in range(INPUTS) if inputs >> number & 1]


def pack_samples(counts: np.ndarray, tach: np.ndarray | None) -> bytes:
    """The tail of a Data message, from a row of counts for each input."""
    words = np.ascontiguousarray(counts.T, "<i4").reshape(-1, 1).view(np.uint8)
    packed = np.empty((len(words), 3), np.uint8)
    for byte in range(3):
        packed[:, byte] = words[:, byte]
    bits = b"" if tach is None else np.packbits(tach, bitorder="little").tobytes()
    return packed.tobytes() + bits
