"""The finished files of a batch, kept beside its table so that an interrupted run resumes."""

import contextlib
import hashlib
import json
import os
import pickle
from pathlib import Path
from typing import Any, Self

from cmsdk import registry
from cmsdk.archives.jobs import Job


def journal_path(table: str | os.PathLike[str]) -> Path:
    return Path(f"{os.fspath(table)}.resume")


class Journal:
    """One JSON line a file. A line counts only for the same file content and the same settings."""

    def __init__(self, table: str | os.PathLike[str], job: Job) -> None:
        self.path = journal_path(table)
        self._settings = _fingerprint(job)
        self._file = self.path.open("a+b")
        self._file.seek(0)
        self._done: dict[str, list[dict[str, Any]]] = {}
        for line in self._file:
            with contextlib.suppress(ValueError):  # A kill can cut the last line short.
                self._done.update(json.loads(line))
        self._file.write(b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def key(self, name: str) -> str:
        """Changes whenever the file or the settings do."""
        try:
            status = Path(name).stat()
        except OSError:
            return ""
        facts = [self._settings, name, status.st_size, status.st_mtime_ns]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def recall(self, key: str) -> list[dict[str, Any]] | None:
        return self._done.get(key)

    def note(self, key: str, records: list[dict[str, Any]]) -> None:
        self._file.write(json.dumps({key: records}).encode() + b"\n")
        self._file.flush()


def _fingerprint(job: Job) -> str:
    import joblib

    versions = sorted({(entry.origin, entry.version) for entry in registry.everything()})
    try:
        return str(joblib.hash([job, versions]))
    except (pickle.PicklingError, AttributeError, TypeError):
        # A plugin defined inside a function has no lasting identity, so nothing is resumed.
        return os.urandom(16).hex()
