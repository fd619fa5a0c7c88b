"""Spreading files over processes or a Dask cluster, with the outcomes in the files' order."""

import itertools
import logging
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from typing import Any

import attrs

from cmsdk import registry
from cmsdk.archives.jobs import Job, Outcome
from cmsdk.dsp.kernels import usable_cores
from cmsdk.errors import CmsdkError
from cmsdk.extras import import_extra
from cmsdk.hookspecs import hookimpl

# Less than this is done before a process has started.
_FEW_FILES = 8
_FEW_BYTES = 100e6
_CHUNK = 16
_CHUNKS_PER_WORKER = 4
_ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


class ClusterError(CmsdkError):
    """The Dask scheduler cannot be reached."""


def on_this_machine(job: Job, names: Sequence[str], jobs: int | None) -> Iterator[Outcome]:
    """In processes, where a file that crashes a library costs one row; a small job stays here."""
    if len(names) > 1 and jobs != 1 and (jobs or not _is_small(names)):
        yield from _in_processes(job, names, min(jobs or usable_cores(), len(names)))
    else:
        yield from map(job, names)


def _is_small(names: Sequence[str]) -> bool:
    sizes = map(os.path.getsize, filter(os.path.isfile, names))
    return len(names) <= _FEW_FILES and sum(sizes) < _FEW_BYTES


def on_cluster(job: Job, names: Sequence[str], scheduler: str) -> Iterator[Outcome]:
    """Workers need cmsdk, and the files at the same paths."""
    distributed = import_extra("distributed", extra="dask")
    logging.getLogger("distributed.client").addFilter(_is_no_cancellation)
    try:
        with distributed.Client(scheduler, set_as_default=False, timeout=10) as client:
            if not client.nthreads():
                logging.getLogger("cmsdk").info("Waiting for a Dask worker to join %s.", scheduler)
                client.wait_for_workers(1)
            workers = sum(client.nthreads().values())
            pool = _Pool(client.get_executor(pure=False).submit, distributed.KilledWorker)
            yield from pool.outcomes(job, names, workers)
    except (OSError, CancelledError, ValueError) as error:
        raise ClusterError(
            f"The Dask scheduler at {scheduler} cannot be reached "
            f"({str(error) or 'the connection was lost'}). Check the address and that it runs."
        ) from error


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """Dask logs a traceback when a client is closed while it tries to reconnect."""
    import asyncio

    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _in_processes(job: Job, names: Sequence[str], workers: int) -> Iterator[Outcome]:
    import loky

    def executor() -> Any:  # loky replaces one that a crash has broken.
        return loky.get_reusable_executor(
            workers, env=_ONE_THREAD, initializer=_follow_parent, initargs=(os.getpid(),)
        )

    pool = _Pool(lambda *call: executor().submit(*call), BrokenExecutor)
    try:
        yield from pool.outcomes(job, names, workers)
    finally:
        executor().shutdown(kill_workers=True)


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # On Windows, a launcher may stand between the two.
        threading.Thread(target=watch, daemon=True).start()


@attrs.frozen
class _Pool:
    """`crash` is what a result raises when the worker died."""

    submit: Callable[..., Future[list[Outcome]]]
    crash: type[Exception]

    def outcomes(self, job: Job, names: Sequence[str], workers: int) -> Iterator[Outcome]:
        task = _Task(job)
        backlog = workers * _CHUNKS_PER_WORKER
        size = max(1, min(_CHUNK, len(names) // (8 * backlog)))
        waiting = (names[first : first + size] for first in range(0, len(names), size))
        running: deque[tuple[Sequence[str], Future[list[Outcome]]]] = deque()
        while True:
            for chunk in itertools.islice(waiting, backlog - len(running)):
                running.append((chunk, self.submit(task, chunk)))
            if not running:
                return
            chunk, future = running.popleft()
            try:
                yield from future.result()
            except self.crash:
                # A crash takes innocent files with it; alone, only the guilty one crashes again.
                lost = [(chunk, future), *running]
                running.clear()
                failed = [one.exception() for _, one in lost]  # Waits until nothing else runs.
                for (chunk, future), error in zip(lost, failed, strict=True):
                    yield from [self._alone(task, n) for n in chunk] if error else future.result()

    def _alone(self, task: "_Task", name: str) -> Outcome:
        try:
            return self.submit(task, [name]).result()[0]
        except self.crash:
            return task.job.failure(name, "The process that handled this file crashed.")


@attrs.frozen
class _Task:
    """A job on a chunk of files. It brings along the readers that were registered in-process."""

    job: Job
    readers: dict[str, Any] = attrs.field(
        factory=lambda: {
            entry.name: entry.target
            for entry in registry.plugins("reader")
            if entry.origin == registry.IN_PROCESS
        }
    )

    def __call__(self, names: Sequence[str]) -> list[Outcome]:
        if self.readers.keys() - {entry.name for entry in registry.plugins("reader")}:
            registry.register(self)
        return [self.job(name) for name in names]

    @hookimpl
    def cmsdk_readers(self) -> dict[str, Any]:
        return self.readers
