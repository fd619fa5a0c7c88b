"""A folder that a data logger writes recordings into."""

import glob
import os
import stat
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path, PurePath

import cmsdk
from cmsdk.checks import number, positive
from cmsdk_plugins.folder.time_stamps import time_in_name

_UNFINISHED = (".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", "~")
_NOT_RECORDINGS = (
    *(".db", ".db-wal", ".db-shm", ".lock", ".toml", ".cmsdk", ".html", ".jsonl"),
    *(".tdms_index", ".ini", ".log", ".md", "readme", "readme.txt"),
    *(".json", ".xml", ".yaml", ".yml", ".md5", ".sha256", ".pdf", ".png", ".jpg", ".jpeg"),
)
_PASSED_OVER = _UNFINISHED + _NOT_RECORDINGS
_LONG_SETTLED = 30  # A file this many times older than `settle` needs no watching.
_FIRST_YEAR = 1981  # A clock that was never set starts in the year 1, 1601, 1904, 1970 or 1980.


class Folder(cmsdk.Inbox):
    """Picks up each file once it has stopped changing.

    A recording is timed by its content, else by a time stamp in its name, else by the file's time.

    Args:
        path: The folder. It is only read.
        pattern: Which files to take. "**/*.csv" also looks in subfolders.
        fs: The sample rate, for files that state none. Likewise `rpm` and `unit`.
        settle: Seconds for which a file must stay unchanged.
    """

    def __init__(
        self,
        path: Path | str,
        *,
        pattern: str = "*",
        fs: float | None = None,
        rpm: float | None = None,
        unit: str | None = None,
        settle: float = 2.0,
    ) -> None:
        super().__init__()
        if not pattern or PurePath(pattern).is_absolute():
            raise cmsdk.SettingError(
                f'pattern must be relative to path, such as "*.csv", not {pattern!r}.'
            )
        self.path, self.pattern, self.unit = Path(path), pattern, unit
        self.fs = None if fs is None else positive(fs, "fs")
        self.rpm = None if rpm is None else positive(rpm, "rpm", or_zero=True)
        self.settle = number(settle, "settle", 0, 3600)
        self._watched: dict[str, tuple[str, float]] = {}  # Name -> version, and when it is ripe.
        self._paths: dict[str, Path] = {}  # Of the files whose names had to be respelt.

    def finished(self, *, wait: bool = False) -> dict[str, str]:
        self._scan()
        now = time.monotonic()
        if wait and any(ripe > now for _, ripe in self._watched.values()):
            self._closed.wait(self.settle)
            now = time.monotonic()
            self._scan()
        return {name: version for name, (version, ripe) in self._watched.items() if ripe <= now}

    def time_of(self, name: str) -> datetime:
        # Where a name has a time stamp, it gives the order without a second reading of the file.
        try:
            return time_in_name(name) or self.read(name)[0].start or self._file_time(name)
        except cmsdk.CmsdkError:
            return self._file_time(name)

    def read(self, name: str) -> cmsdk.Capture:
        written = self._file_time(name)
        capture = cmsdk.read(self._path_of(name), fs=self.fs, rpm=self.rpm, unit=self.unit)
        stated = {key: one.start for key, one in capture.items() if _is_credible(one.start)}
        start = next(iter(stated.values()), None) or time_in_name(name) or written
        signals = {key: one.replace(start=stated.get(key, start)) for key, one in capture.items()}
        return cmsdk.Capture(signals, tach=capture.tach, source=name, label=capture.label)

    def _file_time(self, name: str) -> datetime:
        return datetime.fromtimestamp(self._path_of(name).stat().st_mtime, UTC)

    def _path_of(self, name: str) -> Path:
        return self._paths.get(name) or self.path / name

    def _scan(self) -> None:
        watched = {}
        for name, status in self._files():
            version = f"{status.st_size}:{status.st_mtime_ns}"
            known = self._watched.get(name)
            age = time.time() - max(status.st_ctime, status.st_mtime)
            delay = self.settle if known or age < _LONG_SETTLED * self.settle else 0
            unchanged = known is not None and known[0] == version
            watched[name] = known if known and unchanged else (version, time.monotonic() + delay)
        self._watched = watched

    def _files(self) -> Iterator[tuple[str, os.stat_result]]:
        try:
            os.scandir(self.path).close()  # glob is silent about a folder that is not there.
        except OSError as error:
            raise cmsdk.SensorError(
                f"The folder {self.path} cannot be read: {error.strerror}. Check `path`, and that "
                "any network share is mounted."
            ) from error
        # Plain strings, as this runs over and over on every file, and Path objects are slow.
        for found in glob.iglob(self.pattern, root_dir=self.path, recursive=True):  # noqa: PTH207
            if found.casefold().endswith(_PASSED_OVER):
                continue
            try:
                status = os.stat(f"{self.path}{os.sep}{found}")  # noqa: PTH116
            except OSError:  # Just removed, or a link that leads nowhere.
                continue
            if stat.S_ISREG(status.st_mode) and status.st_size:
                yield self._name_of(found), status

    def _name_of(self, found: str) -> str:
        # A name in another encoding is not text, and could be neither stored nor shown.
        name = os.fsencode(found).decode(errors="backslashreplace").replace(os.sep, "/")
        if name != found:
            self._paths[name] = self.path / found
        return name


def _is_credible(start: datetime | None) -> bool:
    return start is not None and _FIRST_YEAR <= start.year <= datetime.now(UTC).year + 1
