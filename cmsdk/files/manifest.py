"""A manifest: a table that lists labelled recordings."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs

from cmsdk.bearing import Bearing
from cmsdk.catalogue import relative_to
from cmsdk.channel_names import match_channel
from cmsdk.checks import positive
from cmsdk.errors import CmsdkError, MissingInfoError, ReadError, SettingError
from cmsdk.files.reading import read_contents, to_capture
from cmsdk.reader import FileContents
from cmsdk.signal import Capture, Signal
from cmsdk.tables import is_filled, parse_large_number, read_table

_TEXT_COLUMNS = ("channel", "tach", "unit", "specimen", "load", "set")
_RATE_COLUMNS = ("fs", "sample_rate", "sampling_rate")
_HERTZ = {"hz": 1, "khz": 1000}
_RPM = {"rpm": 1, "1/min": 1, "r/min": 1, "rev/min": 1, "hz": 60}


@attrs.frozen(kw_only=True, eq=False)
class ManifestRow:
    """One labelled recording. A cell that is empty or absent is None.

    Attributes:
        specimen: The physical bearing. Rows that share one never go on both sides of a split.
        columns: Every cell of the row as text, by column name in lower case.
        where: The manifest and the line, for messages.
    """

    path: Path
    label: str
    channel: str | None = None
    tach: str | None = None
    fs: float | None = None
    rpm: float | None = None
    bearing: Bearing | None = None
    unit: str | None = None
    specimen: str | None = None
    load: str | None = None
    set: str | None = None
    columns: Mapping[str, str] = attrs.field(factory=dict, repr=False)
    where: str = attrs.field(default="", repr=False)

    def read(self) -> Signal:
        """The row's channel, with the row's values in place of the file's."""
        return self.read_capture()[0]

    def read_capture(self) -> Capture:
        """The row's channel, followed by its tachometer channel if it has one."""
        with _located(self.where):
            contents = read_contents(self.path)
            capture = to_capture(
                contents,
                self.path,
                fs=self.fs,
                rpm=self.rpm,
                bearing=self.bearing,
                unit=self.unit,
                channel=self.channel or contents.main_channel or self._sole_channel(contents),
                tach=self.tach,
            )
        capture.label = self.label
        return capture

    def _sole_channel(self, contents: FileContents) -> str:
        source = str(self.path)
        tach = match_channel(contents.channels, self.tach, source) if self.tach else contents.tach
        names = [name for name in contents.channels if name != tach]
        if len(names) != 1:
            raise MissingInfoError(
                f"{source} has the channels {', '.join(names)}. "
                "Name the one that the label is about in a 'channel' column."
            )
        return names[0]


def read_manifest(path: str | os.PathLike[str]) -> list[ManifestRow]:
    """The rows of a CSV file with the columns `path` and `label`. No recording is opened yet.

    Paths, those of bearing catalogues included, are relative to the manifest's folder.
    """
    manifest = Path(path).expanduser()
    folder = manifest.absolute().parent
    find_bearing = functools.cache(lambda text: Bearing.of(relative_to(folder, text)))
    table = read_table(manifest, required=["path", "label"])
    rows = []
    for line, cells in table.rows:
        where = f"{path}, line {line}"
        with _located(where):
            rows.append(attrs.evolve(_row(cells, table.units, folder, find_bearing), where=where))
    if not rows:
        raise ReadError(f"{path} lists no recordings under its header.")
    return rows


def _row(
    cells: dict[str, str],
    units: dict[str, str],
    folder: Path,
    find_bearing: Callable[[str], Bearing],
) -> ManifestRow:
    for key in ("path", "label"):
        if not cells[key]:
            raise ReadError(f"the {key} is empty. Fill it in, or remove the row.")
    filled = {key: cell for key, cell in cells.items() if is_filled(cell)}
    texts: dict[str, Any] = {key: filled.get(key) for key in _TEXT_COLUMNS}
    return ManifestRow(
        path=folder / Path(cells["path"].replace("\\", "/")).expanduser(),
        label=cells["label"],
        fs=_number(filled, units, _RATE_COLUMNS, _HERTZ),
        rpm=_number(filled, units, ("rpm", "speed") if "speed" in units else ("rpm",), _RPM),
        bearing=find_bearing(filled["bearing"]) if "bearing" in filled else None,
        columns=cells,
        **texts,
    )


def _number(
    cells: dict[str, str], units: dict[str, str], columns: tuple[str, ...], sizes: dict[str, int]
) -> float | None:
    """The value in the first of these columns that has one, in the first unit of `sizes`."""
    key = next((key for key in columns if key in cells), None)
    if key is None:
        return None
    size = sizes.get(units.get(key, next(iter(sizes))))
    if size is None:
        raise SettingError(f"{key} is in {units[key]}. Use one of {', '.join(sizes)}.")
    is_speed = sizes is _RPM
    try:
        number = parse_large_number(cells[key], key, (1e5 if is_speed else 1e6) / size)
        return size * positive(number, key, or_zero=is_speed)
    except ValueError as error:
        raise SettingError(str(error)) from error


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except CmsdkError as error:
        message = str(error).replace("fs= (--fs on the command line)", "the 'fs' column")
        raise type(error)(f"{where}: {message}") from error
