"""What is done with one file of an archive, in whichever process it lands."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs

import cmsdk
from cmsdk.diagnosis import Diagnosis
from cmsdk.errors import CmsdkError
from cmsdk.monitor import Monitor
from cmsdk.signal import Capture


@attrs.frozen
class Outcome:
    """A file's records, which are JSON values, and its diagnoses if those were asked for."""

    records: list[dict[str, Any]]
    diagnoses: Sequence[Diagnosis] = ()

    @property
    def error(self) -> str | None:
        return self.records[0].get("error")


@attrs.frozen
class Job:
    """Reads a file with the keywords in `reading`, and passes it to the monitor."""

    monitor: Monitor
    product: Literal["records", "diagnoses", "features"]
    reading: Mapping[str, Any]
    # Another process may have another working directory.
    folder: Path = attrs.field(factory=Path.cwd)

    def __call__(self, name: str) -> Outcome:
        try:
            path = name if Path.cwd() == self.folder else self.folder / name
            capture = cmsdk.read(path, **self.reading)
            capture.source = name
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
        return Outcome([{"source": name, **blank, "error": named}])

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


def file_names(paths: Any, *, besides: Sequence[Path] = ()) -> list[str]:
    """The given files in order, with each folder replaced by the visible files below it."""
    excluded = {path.resolve() for path in besides}
    names: list[str] = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        if not Path(path).is_dir():
            names.append(os.fspath(path))
            continue
        found = [
            str(file)
            for file in sorted(Path(path).rglob("*"))
            if not any(part.startswith(".") for part in file.relative_to(path).parts)
            and file.is_file()
            and not (excluded and file.resolve() in excluded)
        ]
        if not found:
            raise cmsdk.ReadError(f"The folder {path} holds no files.")
        names += found
    return names
