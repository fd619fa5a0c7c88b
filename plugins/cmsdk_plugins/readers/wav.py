"""WAV files, through libsndfile."""

import contextlib
import functools
import re
import struct
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from cmsdk import Channel, FileContents, Reader, ReadError
from cmsdk_plugins.readers import storage

# What programs put for the size when they write to a pipe, and RF64 always.
_UNKNOWN_SIZES = (0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000)
_MOST_CHUNKS = 1000
_CHUNK_OR_END = re.compile(rb"\0?[\w ]{3}|\0*\Z")


class WavReader(Reader):
    """WAV and RF64. Integer samples are scaled so that full scale is 1; there is no unit."""

    extensions = (".wav", ".wave", ".rf64")
    signature = rb"(RIF[FX]|RF64)....WAVE"

    def read(self, path: Path) -> FileContents:
        import soundfile

        facts = _chunk_facts(path)
        with soundfile.SoundFile(path) as file:
            fs, frames, count = file.samplerate, file.frames, file.channels
            if frames == 0:
                raise ReadError("It holds no samples. The recorder may not have closed it.")
            if frames * count <= storage.MAX_HELD_SAMPLES:
                series = list(storage.handed_over(file.read(always_2d=True)).T)
            else:
                fetch = functools.partial(_fetch, path.absolute())
                series = [
                    storage.Windows(path, frames, functools.partial(fetch, position))
                    for position in range(count)
                ]
        return FileContents({str(at): Channel(one, fs, **facts) for at, one in enumerate(series)})


def _fetch(path: Path, position: int, first: int, stop: int) -> np.ndarray:
    import soundfile

    return soundfile.read(path, start=first, stop=stop, always_2d=True)[0][:, position]


def _chunk_facts(path: Path) -> dict[str, Any]:
    """What libsndfile passes over: a size that is wrong, and a broadcast WAV's start."""
    size, long_size = path.stat().st_size, 0
    facts: dict[str, Any] = {}
    with path.open("rb") as file:
        opening = file.read(12)
        if not opening.endswith(b"WAVE"):
            return facts
        order = ">" if opening.startswith(b"RIFX") else "<"
        for _ in range(_MOST_CHUNKS):
            if len(header := file.read(8)) < 8:
                raise ReadError("It is truncated: it ends before its samples. Copy it again.")
            name, length = struct.unpack(f"{order}4sI", header)
            body = file.tell()
            if name == b"data":
                length = long_size if length in _UNKNOWN_SIZES else length
                storage.check_complete(size - body, length)
                file.seek(body + length)
                if length and not _CHUNK_OR_END.match(file.read(8)):
                    facts["notes"] = [
                        f"Only the first {length / (size - body):.0%} of the file is read, as its "
                        "header says. The recorder may not have closed it."
                    ]
                break
            if name == b"ds64":
                long_size = int.from_bytes(file.read(16)[8:], "little")
            if name == b"bext":
                digits = bytes(byte for byte in file.read(338)[320:] if chr(byte).isdecimal())
                with contextlib.suppress(ValueError):
                    facts["start"] = datetime.strptime(digits.decode(), "%Y%m%d%H%M%S")
            file.seek(body + length + length % 2)
    return facts
