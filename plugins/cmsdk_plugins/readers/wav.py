"""WAV files, through libsndfile."""

import contextlib
import functools
import struct
from datetime import datetime
from pathlib import Path

import numpy as np

from cmsdk import Channel, FileContents, Reader, ReadError
from cmsdk_plugins.readers import storage

_UNKNOWN_SIZE = 0xFFFFFFFF
_MOST_CHUNKS = 1000


class WavReader(Reader):
    """WAV and RF64. Integer samples are scaled so that full scale is 1; there is no unit."""

    extensions = (".wav", ".wave", ".rf64")
    signature = rb"(RIF[FX]|RF64)....WAVE"

    def read(self, path: Path) -> FileContents:
        import soundfile

        start = _check_chunks(path)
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
        return FileContents(
            {str(at): Channel(one, fs, start=start) for at, one in enumerate(series)}
        )


def _fetch(path: Path, position: int, first: int, stop: int) -> np.ndarray:
    import soundfile

    return soundfile.read(path, start=first, stop=stop, always_2d=True)[0][:, position]


def _check_chunks(path: Path) -> datetime | None:
    """Refuse a truncated file, which libsndfile would take, and find a broadcast WAV's start."""
    size, start, long_size = path.stat().st_size, None, 0
    with path.open("rb") as file:
        opening = file.read(12)
        if not opening.endswith(b"WAVE"):
            return None
        order = ">" if opening.startswith(b"RIFX") else "<"
        for _ in range(_MOST_CHUNKS):
            if len(header := file.read(8)) < 8:
                raise ReadError("It is truncated: it ends before its samples. Copy it again.")
            name, length = struct.unpack(f"{order}4sI", header)
            body = file.tell()
            if name == b"data":  # A program that writes to a pipe cannot fill in the size.
                storage.check_complete(
                    size - body, long_size if length == _UNKNOWN_SIZE else length
                )
                break
            if name == b"ds64":
                long_size = int.from_bytes(file.read(16)[8:], "little")
            if name == b"bext":
                digits = bytes(byte for byte in file.read(338)[320:] if chr(byte).isdecimal())
                with contextlib.suppress(ValueError):
                    start = datetime.strptime(digits.decode(), "%Y%m%d%H%M%S")
            file.seek(body + length + length % 2)
    return start
