"""When samples are held in memory, when they stay in the file, and when a file is too large."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from cmsdk import ReadError, StoredSamples

MAX_HELD_SAMPLES = 1 << 23  # In all channels together: 64 MB, or 3 minutes of one at 48 kHz.
MAX_LOADED_BYTES = 2 * 10**9
MAX_CHANNELS = 256


class Windows(StoredSamples):
    """A channel that `fetch(first, stop)` reads from its file."""

    def __init__(self, path: Path, length: int, fetch: Callable[[int, int], np.ndarray]) -> None:
        self._path, self._length, self._fetch = path, length, fetch

    def __len__(self) -> int:
        return self._length

    def read(self, first: int, stop: int) -> np.ndarray:
        try:
            samples = self._fetch(first, stop) if stop > first else np.empty(0)
            if len(samples) < stop - first:
                raise EOFError("it has become shorter")
        except Exception as error:  # Each format's library has errors of its own.
            raise ReadError(
                f"{self._path} cannot be read from sample {first} on ({error}). "
                "A long recording is read as it is used, so leave the file in place."
            ) from error
        return handed_over(samples)


def handed_over(samples: np.ndarray) -> np.ndarray:
    """Mark an array that nothing else holds as read-only, so that a Signal need not copy it."""
    array: Any = samples
    while isinstance(array, np.ndarray):
        array.flags.writeable = False
        array = array.base
    return samples


def part(samples: Any, first: int, stop: int) -> np.ndarray:
    """Some samples of an array or of stored samples."""
    if isinstance(samples, StoredSamples):
        return samples.read(first, min(stop, len(samples)))
    return samples[first:stop]


def check_size(size: float) -> None:
    """Refuse content that has to be loaded whole and would not fit."""
    if size > MAX_LOADED_BYTES:
        raise ReadError(
            f"It holds {size / 1e9:.1f} GB, and this format is loaded whole, up to "
            f"{MAX_LOADED_BYTES / 1e9:g} GB. Split it, or save it as WAV, TDMS or NumPy, "
            "which are read a window at a time."
        )


def open_archive(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        raise ReadError("It is truncated: its index is missing. Copy or save it again.") from error


def check_complete(size: int, promised: int, what: str = "bytes") -> None:
    """Refuse a file that holds less than its header says."""
    if size < promised:
        raise ReadError(
            f"It is truncated: it holds {size:,} of the {promised:,} {what} that its header "
            "promises. Copy or export it again."
        )
