"""The CWRU recordings as a Sensor."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

import cmsdk
from cmsdk import Capture, ReadError, Sensor, SensorError, SettingError, Signal
from cmsdk.checks import listed
from cmsdk_plugins.cwru.recognition import identify
from cmsdk_plugins.cwru.records import Record, records

_URL = "https://engineering.case.edu/sites/default/files/"


@attrs.frozen
class CWRU(Sensor):
    """Case Western Reserve University's bearing recordings: one labelled Capture for each file.

    Choose files by number, or by what they hold. Each choice takes one value or several.

    Attributes:
        files: File numbers, such as `[97, 105]`.
        fault: "healthy", "inner_race", "outer_race" or "ball".
        size: The fault's diameter in inches: 0.007, 0.014, 0.021 or 0.028.
        load: 0, 1, 2 or 3 hp.
        end: Where the faulty bearing is: "drive" or "fan".
        clock: Where an outer race's fault is: 3, 6 or 12.
        fs: 12000 or 48000. The healthy files are all at 48000.
        channel: "DE", "FE", "BA" or "all". By default the faulty end, or the drive end.
        folder: Your own copies, under any names, in it or below it. Others are downloaded.
        download: False never uses the network: a file that is not at hand is an error.
        cache: Where downloads are kept. By default, in the user's cache folder.
        url: Where `<number>.mat` is downloaded from.
    """

    files: int | Sequence[int] | None = None
    fault: str | Sequence[str] | None = attrs.field(default=None, kw_only=True)
    size: float | Sequence[float] | None = attrs.field(default=None, kw_only=True)
    load: int | Sequence[int] | None = attrs.field(default=None, kw_only=True)
    end: str | Sequence[str] | None = attrs.field(default=None, kw_only=True)
    clock: int | Sequence[int] | None = attrs.field(default=None, kw_only=True)
    fs: int | Sequence[int] | None = attrs.field(default=None, kw_only=True)
    channel: str | None = attrs.field(default=None, kw_only=True)
    folder: str | os.PathLike[str] | None = attrs.field(default=None, kw_only=True)
    download: bool = attrs.field(default=True, kw_only=True)
    cache: str | os.PathLike[str] | None = attrs.field(default=None, kw_only=True)
    url: str = attrs.field(default=_URL, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not self.records:
            raise SettingError("No CWRU file matches all of these choices. Leave one out.")

    @property
    def records(self) -> list[Record]:
        """The chosen files. Size, end and clock position do not rule out files that have none."""
        chosen = [records()[number] for number in _allowed("files", "number", self.files)]
        for option, field in _FIELDS.items():
            allowed = _allowed(option, field, getattr(self, option))
            chosen = [one for one in chosen if getattr(one, field) in (None, *allowed)]
        if self.files is None and self.fault is None and (self.size or self.end or self.clock):
            return [one for one in chosen if one.end and (one.clock or not self.clock)]
        return chosen

    def __len__(self) -> int:
        return len(self.records)

    def __iter__(self) -> Iterator[Capture]:
        local = _LocalCopies(self.folder)
        for record in cmsdk.progress(self.records, "Reading CWRU files"):
            channel = self.channel or ("FE" if record.end == "fan" else "DE")
            path = local.find(record) or self._download(record)
            yield cmsdk.read(path, channel=None if channel == "all" else channel)

    def labelled(self) -> tuple[list[Signal], list[str]]:
        """One channel of each file, and the labels, as `Monitor.fit` takes them."""
        captures = list(attrs.evolve(self, channel=None) if self.channel == "all" else self)
        return [capture[0] for capture in captures], [str(one.label) for one in captures]

    def _download(self, record: Record) -> Path:
        """The cached file. Its variables vouch for it, since the publisher gives no hashes."""
        import pooch

        name = f"{record.number}.mat"
        cache = Path(self.cache or pooch.os_cache("cmsdk") / "cwru").expanduser()
        if _number_in(cache / name) == record.number:
            return cache / name
        url = f"{self.url.rstrip('/')}/{name}"
        remedy = f"Put a copy of {name} in a folder and give that as folder=."
        if not self.download:
            raise SensorError(f"CWRU's file {record.number} is not at hand. {remedy}")
        fetch = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=30)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            with cmsdk.atomic_write(cache / name) as file:
                fetch(url, file, None)
                file.flush()
                if _number_in(Path(file.name)) != record.number:
                    raise SensorError(f"{url} is not CWRU's file {record.number}. {remedy}")
        except OSError as error:  # The errors of requests are among them.
            raise SensorError(f"Cannot download {url} to {cache}: {error}. {remedy}") from error
        return cache / name


_FIELDS = {
    "fault": "label",
    "size": "diameter",
    "load": "load",
    "end": "end",
    "clock": "clock",
    "fs": "fs",
}


def _allowed(option: str, field: str, given: Any) -> list[Any]:
    """The values of a Record's field that an option asks for; all of them by default."""
    known = sorted({getattr(one, field) for one in records().values()} - {None})
    if given is None:
        return known
    chosen = []
    for value in listed(given):
        matches = [one for one in known if value in (one, str(one))]
        if not matches:
            choices = ", ".join(map(str, known))
            raise SettingError(f"CWRU has no {option}={value!r}. Choose from {choices}.")
        chosen += matches
    return chosen


def _number_in(path: Path) -> int | None:
    """Which CWRU file this is, if it is one and is whole."""
    try:
        record = identify(cmsdk.read_contents(path).channels)
    except ReadError:
        return None
    return record.number if record else None


class _LocalCopies:
    """The CWRU files under a folder. Each is opened once at most, the likeliest first."""

    def __init__(self, folder: str | os.PathLike[str] | None) -> None:
        self._found: dict[int | None, Path] = {}
        self._unopened: list[Path] = []
        if folder is not None:
            root = Path(folder).expanduser()
            if not root.is_dir():
                raise SettingError(f"There is no folder {root}. Give the one with the CWRU files.")
            self._unopened = sorted(root.rglob("*.[mM][aA][tT]"))

    def find(self, record: Record) -> Path | None:
        self._unopened.sort(key=lambda path: path.stem == str(record.number))
        while record.number not in self._found and self._unopened:
            path = self._unopened.pop()
            self._found.setdefault(_number_in(path), path)
        return self._found.get(record.number)
