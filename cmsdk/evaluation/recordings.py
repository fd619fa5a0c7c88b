"""Labelled recordings, from a manifest or from signals, and what ties some of them together."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import attrs

from cmsdk.checks import listed
from cmsdk.errors import CmsdkError, DataError, SettingError
from cmsdk.files.manifest import ManifestRow, read_manifest
from cmsdk.progress_bar import progress
from cmsdk.signal import Capture, Signal

_HASHED_SAMPLES = 4096
_PROBLEMS_SHOWN = 10


@attrs.frozen(kw_only=True, eq=False)
class Recording:
    """One labelled signal or capture. `name` says where it came from, for tables and messages."""

    data: Signal | Capture
    label: Any
    name: str
    specimen: Any = None
    load: Any = None
    set: Any = None

    @property
    def signals(self) -> list[Signal]:
        if isinstance(self.data, Signal):
            return [self.data]
        return [signal for name, signal in self.data.items() if name != self.data.tach]

    @property
    def start(self) -> datetime | None:
        return self.signals[0].start

    def origins(self) -> set[Hashable]:
        """Marks that it shares with its copies, and with the other channels of its file."""
        marks: set[Hashable] = set()
        for signal in self.signals:
            opening = signal.window(0, _HASHED_SAMPLES).samples
            if len(opening) and opening.min() < opening.max():  # Silence is alike anywhere.
                marks.add(hashlib.sha256(opening.tobytes()).digest())
        source = self.data.source if isinstance(self.data, Capture) else None
        if source and Path(source).is_file():
            marks.add(Path(source).resolve())
        return marks


def as_recordings(source: Any, labels: Any, **columns: Any) -> Iterator[Recording]:
    """From a manifest, its rows, or signals with labels and a value each in any of `columns`."""
    items = listed(read_manifest(source) if isinstance(source, str | os.PathLike) else source)
    given = {key: listed(values) for key, values in columns.items() if values is not None}
    if labels is not None:
        given["label"] = listed(labels)
    if items and all(isinstance(item, ManifestRow) for item in items):
        if given:
            raise SettingError(
                f"A manifest has its own {' and '.join(given)} column. Give no other."
            )
        return read_rows(items)
    if not items or not all(isinstance(item, Signal | Capture) for item in items):
        raise DataError("Give a manifest's path, its rows, or one or more Signals or Captures.")
    given.setdefault("label", [getattr(item, "label", None) for item in items])
    for key, values in given.items():
        if len(values) != len(items):
            raise DataError(f"Got {len(items)} signals and {len(values)} {key}s; give one each.")
    if any(label is None for label in given["label"]):
        raise DataError("Each signal needs a label. Give labels=.")
    return (
        Recording(data=item, name=f"Signal {i + 1}", **{k: _cell(v[i]) for k, v in given.items()})
        for i, item in enumerate(items)
    )


def read_rows(rows: Sequence[ManifestRow]) -> Iterator[Recording]:
    """Each row's recording. The files that cannot be read are reported together at the end."""
    errors = []
    for row in progress(rows, "Recordings"):
        try:
            capture = row.read_capture()
        except CmsdkError as error:
            errors.append(error)
            continue
        if not errors:
            yield Recording(
                data=capture,
                label=row.label,
                name=f"{row.columns.get('path', row.path)}, {next(iter(capture))}",
                specimen=row.specimen,
                load=row.load,
                set=row.set,
            )
    if len(errors) == 1:
        raise errors[0]
    if errors:
        heading = f"{len(errors)} of {len(rows)} recordings cannot be read:"
        raise type(errors[0])("\n".join([heading, *shortened([str(one) for one in errors])]))


def shortened(problems: Sequence[str]) -> list[str]:
    """The first few, and how many more there are."""
    rest = len(problems) - _PROBLEMS_SHOWN
    return [*problems[:_PROBLEMS_SHOWN], *([f"And {rest} more."] if rest > 0 else [])]


def _cell(value: Any) -> Any:
    """A plain Python value, and None for the empty cell of a table."""
    value = value.item() if hasattr(value, "item") else value
    return None if str(value) in {"", "nan", "<NA>"} else value
