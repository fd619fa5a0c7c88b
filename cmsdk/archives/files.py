"""Diagnosing many files, or extracting their features, into one table."""

from __future__ import annotations

import contextlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cmsdk.archives import workers
from cmsdk.archives.jobs import Job, Outcome, file_names
from cmsdk.archives.journal import Journal, journal_path
from cmsdk.checks import whole
from cmsdk.errors import SettingError
from cmsdk.files.table_export import table_format, write_table
from cmsdk.monitor import Monitor
from cmsdk.progress_bar import progress
from cmsdk.results import table_row

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

_MOST_IN_A_REPORT = 200


def diagnose_files(
    paths: PathLike | Iterable[PathLike],
    monitor: Monitor | None = None,
    *,
    output: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """A table with a row for each channel of each file. A file that fails gets an `error` row.

    Args:
        paths: Files, and folders of them.
        monitor: The `physics` preset by default.
        output: A .csv or .parquet file for the table. With it, an interrupted call resumes.
        jobs: The most processes to use; one a core by default. With 1, none is started.
        scheduler: A Dask scheduler's address, to work on its cluster instead.
        **reading: Keywords for `cmsdk.read`, such as `fs`, `rpm` and `bearing`.
    """
    job = Job(monitor or Monitor.preset("physics"), "records", reading)
    return work_through(paths, job, output=output, jobs=jobs, scheduler=scheduler)


def extract_features(
    paths: PathLike | Iterable[PathLike],
    monitor: Monitor,
    *,
    output: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """A table of features with a row for each segment. Arguments as for `diagnose_files`."""
    job = Job(monitor, "features", reading)
    return work_through(paths, job, output=output, jobs=jobs, scheduler=scheduler)


def work_through(
    paths: PathLike | Iterable[PathLike],
    job: Job,
    *,
    output: PathLike | None,
    jobs: int | None,
    scheduler: str | None,
    report: PathLike | None = None,
    show: Callable[[Outcome], None] | None = None,
) -> Any:
    """The table of all files. With `show`, which gets each outcome in order, only to write it."""
    jobs = None if jobs is None else whole(jobs, "jobs", 1)
    if output:
        table_format(output)
    names = _inputs(paths, output, report)
    if job.product == "diagnoses" and len(names) > _MOST_IN_A_REPORT:
        raise SettingError(
            f"A report holds up to {_MOST_IN_A_REPORT} files, not {len(names)}. Write a table with "
            "--output, and report on the files that stand out."
        )

    def run(todo: Sequence[str]) -> Iterator[Outcome]:
        if scheduler and todo:
            return workers.on_cluster(job, todo, scheduler)
        return workers.on_this_machine(job, todo, jobs)

    def collect(outcomes: Iterator[Outcome]) -> Any:
        kept = []
        with contextlib.closing(outcomes):  # type: ignore[type-var]
            for outcome in progress(outcomes, "Files", total=len(names)):
                if show:
                    show(outcome)
                if output or not show:
                    kept += outcome.records
        return _as_table(kept) if output or not show else None

    if output is None:
        return collect(run(names))
    with Journal(output, job) as journal:
        table = collect(_resumed(names, job, journal, run))
        write_table([table], output)
    journal.path.unlink(missing_ok=True)
    return table


def _as_table(records: Iterable[dict[str, Any]]) -> pd.DataFrame:
    import pandas as pd

    table = pd.DataFrame(map(table_row, records))
    return table.reindex(columns=[*(name for name in table if name != "error"), "error"])


def _inputs(paths: Any, table: PathLike | None, report: PathLike | None) -> list[str]:
    """The files to read. An earlier run's results among a folder's files are not among them."""
    written = {os.path.realpath(path): path for path in (table, report) if path}
    for path in written.values():
        if not Path(path).parent.is_dir():
            raise SettingError(f"{path} cannot be written: its folder does not exist.")
    journal = table and os.path.realpath(journal_path(table))
    names = []
    for name, given in file_names(paths):
        real = os.path.realpath(name) if written else name
        if real in written and (given or not _is_result(Path(name))):
            raise SettingError(f"{name} is one of the input files. Choose another output name.")
        if real not in written and real != journal:
            names.append(name)
    return names


def _is_result(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(15).lower()
    if head.startswith(b"par1"):
        import pyarrow.parquet

        return bool(pyarrow.parquet.read_schema(path).names[:1] == ["source"])
    return head.startswith((b"source,", b"<!doctype html"))


def _resumed(
    names: Sequence[str],
    job: Job,
    journal: Journal,
    run: Callable[[Sequence[str]], Iterator[Outcome]],
) -> Iterator[Outcome]:
    keys = [journal.key(name) for name in names]
    # The journal holds no evidence, so a report starts afresh.
    known = [None if job.product == "diagnoses" else journal.recall(key) for key in keys]
    todo = [name for name, records in zip(names, known, strict=True) if records is None]
    if done := len(names) - len(todo):
        logging.getLogger("cmsdk").info("Resuming: %d of %d files are done.", done, len(names))
    with contextlib.closing(run(todo)) as fresh:  # type: ignore[type-var]
        for key, records in zip(keys, known, strict=True):
            outcome = next(fresh) if records is None else Outcome(records)
            if records is None and not outcome.error:  # A file that failed is tried again.
                journal.note(key, outcome.records)
            yield outcome
