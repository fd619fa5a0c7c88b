"""What was understood of a file, as plain records for `cmsdk info`."""

import os
from pathlib import Path
from typing import Any

import attrs

from cmsdk.files.reading import choose_reader, read_contents, to_capture
from cmsdk.pipeline.quality import check_quality
from cmsdk.progress_bar import progress
from cmsdk.signal import Signal

_WINDOW = 1 << 22


def summarise(path: str | os.PathLike[str], **given: Any) -> list[dict[str, Any]]:
    """One record for each channel. `given` holds the `fs`, `rpm`, `bearing` and `unit` of `read`.

    Without a sample rate, the duration and the quality are None.
    """
    contents = read_contents(path)
    reader, _ = choose_reader(Path(path).expanduser())
    about = {"file": os.fspath(path), "format": reader, "label": contents.label}
    # A Signal cannot be made without a rate. This stand-in is never shown or judged.
    channels = {name: attrs.evolve(one, fs=1.0) for name, one in contents.channels.items()}
    untimed = attrs.evolve(contents, channels=channels)
    records = []
    for name, channel in contents.channels.items():
        has_rate = channel.fs is not None or given.get("fs") is not None
        signal = to_capture(contents if has_rate else untimed, path, channel=name, **given)[0]
        records.append(
            about
            | {"channel": name, "tach": name == contents.tach}
            | _described(signal)
            | (_judged(signal) if has_rate else {})
        )
    return records


def _described(signal: Signal) -> dict[str, Any]:
    return {
        "samples": len(signal),
        "fs": None,
        "duration": None,
        "unit": signal.unit,
        "rpm": signal.rpm,
        "bearing": signal.bearing and str(signal.bearing),
        "start": signal.start and signal.start.isoformat(),
        "gaps": len(signal.gaps),
        "quality": None,
        "problems": list(signal.problems),
        "notes": list(signal.notes),
    }


def _judged(signal: Signal) -> dict[str, Any]:
    """A long channel is checked in equal windows, up to the first that has a problem."""
    count = len(signal) // _WINDOW + 1
    notes: list[str] = []
    for index in progress(range(count), "Checking"):
        first, stop = (len(signal) * edge // count for edge in (index, index + 1))
        quality = check_quality(signal.window(first, stop))
        where = f"In the part from {first / signal.fs:.0f} s: " if count > 1 else ""
        notes = notes or [where + note for note in quality.notes]
        if quality.problems:
            break
    return {
        "fs": signal.fs,
        "duration": signal.duration,
        "quality": "stopped" if quality.stopped else "bad" if quality.problems else "good",
        "problems": [where + problem for problem in quality.problems],
        "notes": [*signal.notes, *notes],
    }
