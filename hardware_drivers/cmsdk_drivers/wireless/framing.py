"""Checksummed, numbered frames on a byte stream. docs/hardware.md is the specification."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

VERSION = 1
MAGIC = b"CMDQ"
MAX_PAYLOAD = 0xFFFF

_FIELDS = struct.Struct("<4sBBHI")  # Magic, version, type, payload length, sequence number.
_CRC = struct.Struct("<I")
_HEADER_SIZE = _FIELDS.size + _CRC.size
_WRAP = 2**32


class Frame(NamedTuple):
    type: int
    sequence: int
    payload: bytes
    version: int = VERSION

    def encode(self) -> bytes:
        fields = _FIELDS.pack(
            MAGIC, self.version, self.type, len(self.payload), self.sequence % _WRAP
        )
        header_crc = zlib.crc32(fields)
        frame_crc = zlib.crc32(self.payload, header_crc)
        return b"".join([fields, _CRC.pack(header_crc), self.payload, _CRC.pack(frame_crc)])


class FrameParser:
    """Finds the intact frames in any bytes, each once, and keeps at most one frame's worth."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._sequence: int | None = None

    @property
    def pending(self) -> int:
        """Bytes held back because they may be the start of a frame."""
        return len(self._bytes)

    def feed(self, received: bytes) -> list[Frame]:
        """The frames that these bytes complete, without damaged or repeated ones."""
        self._bytes += received
        return [frame for frame in self._intact_frames() if self._is_new(frame.sequence)]

    def _intact_frames(self) -> Iterator[Frame]:
        held = self._bytes
        while (start := held.find(MAGIC)) >= 0:
            del held[:start]
            if len(held) < _HEADER_SIZE:
                return
            # The header has its own checksum so that a damaged length is never waited for.
            header_crc = zlib.crc32(held[: _FIELDS.size])
            if (header_crc,) != _CRC.unpack_from(held, _FIELDS.size):
                del held[:1]
                continue
            _, version, kind, length, sequence = _FIELDS.unpack_from(held)
            end = _HEADER_SIZE + length
            if len(held) < end + _CRC.size:
                return
            payload = bytes(held[_HEADER_SIZE:end])
            intact = (zlib.crc32(payload, header_crc),) == _CRC.unpack_from(held, end)
            del held[: end + _CRC.size]
            if intact:
                yield Frame(kind, sequence, payload, version)
        del held[: 1 - len(MAGIC)]

    def _is_new(self, sequence: int) -> bool:
        if self._sequence is not None and not 0 < (sequence - self._sequence) % _WRAP < _WRAP // 2:
            return False
        self._sequence = sequence
        return True
