"""What is done with one file of an archive, in whichever process it lands."""

import copy
import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs

import cmsdk
from cmsdk.diagnosis import Diagnosis
from cmsdk.errors import CmsdkError, SettingError
from cmsdk.monitor import Monitor
from cmsdk.signal import Capture


@attrs.frozen
class Outcome:
    """A file's records, which are JSON values, and its diagnoses if those were asked for."""

    records: list[dict[str, Any]]
    diagnoses: Sequence[Diagnosis] = ()

    @property
    def error(self) -> str | None:
        first = self.records[0]
        return None if "channel" in first else str(first["error"])


def _without_sensor(monitor: Monitor) -> Monitor:
    if not isinstance(monitor, Monitor):
        raise SettingError(
            f'monitor must be a Monitor, such as Monitor.preset("physics"), not {monitor!r}.'
        )
    portable = copy.copy(monitor)
    portable.sensor = None  # An open device cannot go to another process.
    return portable


@attrs.frozen
class Job:
    """Reads a file with the keywords in `reading`, and passes it to the monitor."""

    monitor: Monitor = attrs.field(converter=_without_sensor)
    product: Literal["records", "diagnoses", "features"]
    reading: Mapping[str, Any]
    # Another process may have another working directory.
    folder: Path = attrs.field(factory=Path.cwd)

    def __attrs_post_init__(self) -> None:
        # What would fail for every file is said once.
        allowed = list(inspect.signature(cmsdk.read).parameters)[1:]
        if unknown := self.reading.keys() - allowed:
            raise SettingError(
                f"Files are read with {', '.join(allowed)}, not {', '.join(sorted(unknown))}. "
                "Other settings go to the monitor."
            )
        if self.product != "features":
            self.monitor.judge()

    def __call__(self, name: str) -> Outcome:
        try:
            path = name if Path.cwd() == self.folder else self.folder / name
            capture = cmsdk.read(path, **self.reading)
            capture.source = _as_text(name)
            return (
                self._features(capture) if self.product == "features" else self._diagnose(capture)
            )
        except (CmsdkError, OSError) as error:
            return self.failure(name, str(error))
        except Exception as error:  # Whatever a file sets off, the other files must go on.
            return self.failure(name, f"{type(error).__name__}: {error}")

    def failure(self, name: str, message: str) -> Outcome:
        blank = {} if self.product == "features" else {"verdict": None}
        named = message if Path(name).name in message else f"{name}: {message}"
        return Outcome([{"source": _as_text(name), **blank, "error": _as_text(named)}])

    def _diagnose(self, capture: Capture) -> Outcome:
        diagnoses = self.monitor.diagnose(capture)
        records = [diagnosis.to_dict() for diagnosis in diagnoses]
        return Outcome(records, diagnoses if self.product == "diagnoses" else ())

    def _features(self, capture: Capture) -> Outcome:
        return Outcome(
            [
                {"source": capture.source, "channel": channel, "segment": segment}
                | dict(zip(features.names, row, strict=True))
                for channel, features in self.monitor.features_by_channel(capture).items()
                for segment, row in enumerate(features.values.tolist())
            ]
        )


def _as_text(name: str) -> str:
    """A file name may hold bytes that are not UTF-8, which no table or page can."""
    return name.encode(errors="backslashreplace").decode()


def file_names(paths: Any) -> Iterator[tuple[str, bool]]:
    """The given files, and the visible files below given folders, with whether each was given."""
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not Path(path).is_dir():
            yield os.fspath(path), True
        elif found := list(_below(Path(path), set())):
            yield from ((str(file), False) for file in found)
        else:
            raise cmsdk.ReadError(f"The folder {path} holds no files.")


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links are followed. What cannot be read is listed, so that it gets an error row."""
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError:
        yield folder
        return
    for entry in entries:
        yield from _below(entry, seen) if os.path.isdir(entry) else [entry]  # noqa: PTH112
