"""NumPy's .npy and .npz files, among them those of `cmsdk.write_capture`. Never unpickles."""

import io
import json
import math
import shutil
import struct
import tempfile
import weakref
import zipfile
from pathlib import Path
from typing import IO, Any

import attrs
import numpy as np

from cmsdk import Channel, FileContents, Reader, ReadError
from cmsdk_plugins.readers import storage
from cmsdk_plugins.readers.variables import StoredArray, Unreadable, to_channels

_CAPTURE_VERSION = 1
_MAX_UNPACKED_BYTES = 16 * 10**9
_ALWAYS_HELD = 4096  # Settings and descriptions.
_PICKLE = Unreadable(
    "holds pickled Python objects, which could run code, so it is not opened. "
    "Save plain arrays, as in numpy.savez(path, x=samples, fs=rate)."
)


class NumpyReader(Reader):
    """NumPy arrays and archives. Long ones stay on disk."""

    extensions = (".npy", ".npz")
    signature = rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{0,200}?\.npy"

    def read(self, path: Path) -> FileContents:
        with path.open("rb") as file:
            is_archive = file.read(2) == b"PK"
            file.seek(0)
            variables = _archive(path, file) if is_archive else {"": _single(path, file)}
        if "cmsdk_capture" in variables:
            return _capture(variables)
        if list(variables) == ["arr_0"] or "" in variables:
            (only,) = variables.values()
            variables = only if isinstance(only, dict) else {"": only}
        return FileContents(to_channels(variables))


@attrs.frozen
class _Layout:
    """What an array's header says."""

    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype
    header_bytes: int

    @classmethod
    def of(cls, file: IO[bytes], size: int) -> "_Layout":
        formats = np.lib.format
        try:
            first = formats.read_magic(file) == (1, 0)
            read = formats.read_array_header_1_0 if first else formats.read_array_header_2_0
            layout = cls(*read(file), file.tell())
        except ValueError as error:
            if str(error).startswith("EOF"):
                raise ReadError("It is truncated: it ends in its header. Copy it again.") from error
            raise
        if not layout.dtype.hasobject:
            storage.check_complete(size, layout.header_bytes + layout.size * layout.dtype.itemsize)
        return layout

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def load(self, file: IO[bytes]) -> Any:
        """From a file that stands at the end of the header."""
        storage.check_size(self.size * self.dtype.itemsize)
        if isinstance(file, io.BufferedReader):
            flat = np.fromfile(file, self.dtype, self.size)
        else:
            flat = np.frombuffer(file.read(), self.dtype, self.size)
        array = flat.reshape(self.shape, order="F" if self.fortran_order else "C")
        return {name: array[name] for name in self.dtype.names} if self.dtype.names else array

    def stored(self, path: Path, offset: int, source: "_Unpacked | None" = None) -> Any:
        """The array as it lies in the file. Each window maps the file anew, and lets it go."""

        def mapped() -> np.ndarray:
            start, order = offset + self.header_bytes, "F" if self.fortran_order else "C"
            file = source.path if source else path
            return np.memmap(file, self.dtype, "r", start, self.shape, order)  # type: ignore[call-overload]

        def field(name: str | None) -> StoredArray:
            def fetch(index: Any) -> np.ndarray:
                return np.array((mapped()[name] if name else mapped())[index])

            return StoredArray(path, self.shape, self.dtype[name] if name else self.dtype, fetch)

        return {name: field(name) for name in self.dtype.names} if self.dtype.names else field(None)


class _Unpacked:
    """A compressed array, copied to a temporary file that lasts as long as it is in use."""

    def __init__(self, member: IO[bytes]) -> None:
        member.seek(0)
        with tempfile.NamedTemporaryFile(prefix="cmsdk-", suffix=".npy", delete=False) as copy:
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            shutil.copyfileobj(member, copy, 1 << 20)


def _single(path: Path, file: IO[bytes]) -> Any:
    layout = _Layout.of(file, path.stat().st_size)
    if layout.dtype.hasobject:
        return _PICKLE
    is_long = layout.size > storage.MAX_HELD_SAMPLES
    return layout.stored(path.absolute(), 0) if is_long else layout.load(file)


def _archive(path: Path, file: IO[bytes]) -> dict[str, Any]:
    archive = storage.open_archive(file)
    entries = [entry for entry in archive.infolist() if entry.filename.endswith(".npy")]
    packed = sum(entry.file_size for entry in entries if entry.compress_type)
    if packed > _MAX_UNPACKED_BYTES:
        raise ReadError(
            f"It unpacks to {packed / 1e9:.0f} GB, over the limit of "
            f"{_MAX_UNPACKED_BYTES / 1e9:g} GB. Save it without compression."
        )
    variables, held = {}, 0
    for entry in entries:
        with archive.open(entry) as member:
            layout = _Layout.of(member, entry.file_size)
            if layout.dtype.hasobject:
                value: Any = _PICKLE
            elif layout.size <= max(storage.MAX_HELD_SAMPLES - held, _ALWAYS_HELD):
                held += layout.size
                value = layout.load(member)
            elif entry.compress_type:
                value = layout.stored(path, 0, _Unpacked(member))
            else:
                value = layout.stored(path.absolute(), _data_offset(file, entry))
        variables[entry.filename.removesuffix(".npy")] = value
    return variables


def _data_offset(file: IO[bytes], entry: zipfile.ZipInfo) -> int:
    """A member's data follows 30 bytes that end with the lengths of two more fields."""
    file.seek(entry.header_offset + 26)
    return entry.header_offset + 30 + sum(struct.unpack("<HH", file.read(4)))


def _capture(variables: dict[str, Any]) -> FileContents:
    description = json.loads(variables["cmsdk_capture"].item())
    if description["version"] > _CAPTURE_VERSION:
        raise ReadError(
            f"It is a capture of version {description['version']}, and this cmsdk reads up to "
            f"version {_CAPTURE_VERSION}. Upgrade cmsdk."
        )
    channels = {}
    for position, (name, fields) in enumerate(description["channels"].items()):
        array = variables[f"channel_{position}"]
        if isinstance(array, StoredArray):
            channels[name] = Channel(array.line(lambda window: window, array.shape[0]), **fields)
        else:
            channels[name] = Channel(storage.handed_over(array), **fields)
    return FileContents(channels, tach=description["tach"], label=description["label"])
