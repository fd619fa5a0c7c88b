"""MATLAB files: up to version 7 through scipy, and version 7.3 through h5py."""

import math
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from cmsdk import Bearing, FileContents, Reader, ReadError
from cmsdk_plugins.cwru.recognition import recognise
from cmsdk_plugins.readers import storage
from cmsdk_plugins.readers.variables import MAX_DEPTH, StoredArray, Unreadable, to_channels

_HEADER_BYTES = 128
_MOST_COMPRESSION = 1032  # Deflate's limit.
_OBJECT = Unreadable(
    "is a MATLAB table or other object, which only MATLAB can open. "
    "Save plain arrays, or export it with writetable."
)


class MatlabReader(Reader):
    """MATLAB files of every version, structs included. Knows the CWRU and MFPT recordings."""

    extensions = (".mat",)
    signature = rb"MATLAB \d\.\d MAT-file"

    def read(self, path: Path) -> FileContents:
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        is_hdf5 = header.startswith((b"MATLAB 7", b"\x89HDF"))
        variables = _load_hdf5(path) if is_hdf5 else _load_classic(path, header)
        return recognise(variables) or _mfpt(variables) or FileContents(to_channels(variables))


def _load_classic(path: Path, header: bytes) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    size = path.stat().st_size
    storage.check_size(size)
    if header.startswith(b"MATLAB"):
        storage.check_complete(size, _promised_bytes(path, "<" if header[-2:] == b"IM" else ">"))
    with path.open("rb") as file:
        if size * _MOST_COMPRESSION > storage.MAX_LOADED_BYTES * 4:
            storage.check_size(sum(8 * math.prod(shape) for _, shape, _ in whosmat(file)))
        loaded = loadmat(file, simplify_cells=True)
    return {name: _plain(value) for name, value in loaded.items() if not name.startswith("__")}


def _promised_bytes(path: Path, byte_order: str) -> int:
    """Where the file should end, by the length that each variable starts with."""
    end = _HEADER_BYTES
    with path.open("rb") as file:
        while file.seek(end) and (tag := file.read(8)) and any(tag):
            end += 8 + struct.unpack(f"{byte_order}II", tag.ljust(8, b"\0"))[1]
    return end


def _plain(value: Any) -> Any:
    """Cell arrays and arrays of structs as structs whose fields are numbered."""
    if type(value).__name__ == "MatlabOpaque":
        return _OBJECT
    if type(value).__name__ == "mat_struct":  # scipy leaves these in arrays of two dimensions.
        value = {name: getattr(value, name) for name in value._fieldnames}
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    if isinstance(value, list):
        value = _numbered(value)
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return value


def _numbered(items: list[Any]) -> Any:
    if all(isinstance(item, str) for item in items):
        return np.array(items, str)
    return {str(position): item for position, item in enumerate(items)}


def _load_hdf5(path: Path) -> dict[str, Any]:
    import h5py

    held = 0

    def fetch(name: str, index: Any) -> np.ndarray:
        with h5py.File(path) as file:
            return file[name][index]

    def load(node: Any, depth: int) -> Any:
        nonlocal held
        if depth > MAX_DEPTH:
            raise ReadError(f"Its structs are nested more than {MAX_DEPTH} deep.")
        if isinstance(node, h5py.Group):
            return {name: load(node[name], depth + 1) for name in node if name[0] != "#"}
        kind = node.attrs.get("MATLAB_class", b"")
        if "MATLAB_object_decode" in node.attrs:
            return _OBJECT
        if node.attrs.get("MATLAB_empty"):
            return None
        if node.dtype.kind in "fiu" and node.size > max(storage.MAX_HELD_SAMPLES - held, 4096):
            name = node.name
            return StoredArray(path, node.shape, node.dtype, lambda index: fetch(name, index))
        held += node.size
        storage.check_size(node.nbytes)
        values = node[()]
        if h5py.check_ref_dtype(node.dtype):
            return _numbered([load(node.file[one], depth + 1) for one in values.flat])
        if kind in (b"char", "char"):
            return "".join(map(chr, values.T.flat))
        if node.dtype.names == ("real", "imag"):
            return values["real"] + 1j * values["imag"]
        return values.astype(bool) if kind in (b"logical", "logical") else values

    with h5py.File(path) as file:
        return load(file, 0)


def _mfpt(variables: Mapping[str, Any]) -> FileContents | None:
    """In MFPT's layout `gs` is in g, and `rate` is the shaft's speed in Hz."""
    record = variables.get("bearing")
    if not isinstance(record, Mapping) or not {"gs", "sr", "rate"} <= record.keys():
        return None
    shaft_hz = float(np.asarray(record["rate"]).item())
    rig = Bearing.of("MFPT")
    on_rig = all(
        np.allclose(variables.get(name, 0), order * shaft_hz, rtol=1e-3)
        for name, order in (("BPFO", rig.bpfo), ("BPFI", rig.bpfi))
    )
    known: dict[str, Any] = {"rpm": 60 * shaft_hz, "unit": "g", "bearing": rig if on_rig else None}
    channels = to_channels(variables).items()
    return FileContents({name: attrs.evolve(one, **known) for name, one in channels})
