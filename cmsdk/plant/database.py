"""Opening the history's SQLite file, and transactions on it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from cmsdk.errors import CmsdkError

SCHEMA_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"CMSD")
_BUSY_SECONDS = 30


class HistoryError(CmsdkError):
    """The history cannot be opened or written."""


def connect(path: str | os.PathLike[str], *, create: bool = False) -> sqlite3.Connection:
    """Open a history. Nothing is written to a file that is not one, or is of a later version."""
    path = Path(path)
    if not create and not path.is_file():
        raise HistoryError(f"There is no history at {path}. `cmsdk run plant.toml` makes one.")
    try:
        database = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
        try:
            _prepare(database, path, create)
        except BaseException:
            database.close()
            raise
    except sqlite3.Error as error:
        raise HistoryError(
            f"{path} does not open as a history: {error}. Check that it is the `history` file of "
            "a plant, in a folder that can be written and has room."
        ) from error
    return database


def _prepare(database: sqlite3.Connection, path: Path, create: bool) -> None:
    database.row_factory = sqlite3.Row
    if create and not database.execute("SELECT 1 FROM sqlite_master").fetchall():
        database.executescript(
            f"""PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;
            {files("cmsdk.plant").joinpath("schema.sql").read_text(encoding="utf-8")}
            PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {SCHEMA_VERSION};
            COMMIT"""
        )
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise HistoryError(f"{path} is not a cmsdk history. Name the plant's `history` file.")
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise HistoryError(
            f"{path} has schema version {version}, and this cmsdk reads up to version "
            f"{SCHEMA_VERSION}. Upgrade cmsdk."
        )
    # FULL: a commit outlives a power cut too. Wiping each expired waveform would double the writes.
    database.executescript(
        """PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA foreign_keys = ON;
        PRAGMA wal_autocheckpoint = 4000"""
    )


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Store all that the block writes, or none of it."""
    try:
        with database:
            database.execute("BEGIN IMMEDIATE")
            yield
    except sqlite3.OperationalError as error:
        raise HistoryError(
            f"The history cannot be written: {error}. What it holds is safe. Check the disk's "
            "free space and the file's permissions."
        ) from error


def as_time(seconds: float) -> datetime:
    """A stored time as a datetime in UTC."""
    return datetime.fromtimestamp(seconds, UTC)
