"""Saving a Capture whole, as an .npz file that `cmsdk.read` and `numpy.load` both open."""

import json
import os
import zipfile
from typing import Any

import attrs
import numpy as np

from cmsdk.atomic import atomic_write
from cmsdk.signal import Capture, Signal

_VERSION = 1
_WINDOW = 1 << 20


def write_capture(path: str | os.PathLike[str], capture: Capture | Signal) -> None:
    """Save every channel with all that is known about it. The file appears whole or not at all.

    The arrays are `channel_0`, `channel_1` and so on; `cmsdk_capture` holds the rest as JSON.
    """
    if isinstance(capture, Signal):
        capture = Capture({capture.name or "0": capture})
    description = {
        "version": _VERSION,
        "tach": capture.tach,
        "label": None if capture.label is None else str(capture.label),
        "channels": {name: _describe(signal) for name, signal in capture.items()},
    }
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        with archive.open("cmsdk_capture.npy", "w") as member:
            np.save(member, np.array(json.dumps(description)))
        for position, signal in enumerate(capture.values()):
            with archive.open(f"channel_{position}.npy", "w", force_zip64=True) as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": (len(signal),)}
                np.lib.format.write_array_header_1_0(member, header)
                for first in range(0, len(signal), _WINDOW):
                    samples = signal.window(first, first + _WINDOW).samples
                    member.write(samples.astype("<f8", copy=False).data)


def _describe(signal: Signal) -> dict[str, Any]:
    plain = ("fs", "rpm", "unit", "gaps", "problems", "notes")
    return {key: getattr(signal, key) for key in plain} | {
        "bearing": signal.bearing and attrs.asdict(signal.bearing),
        "start": signal.start and signal.start.isoformat(),
    }
