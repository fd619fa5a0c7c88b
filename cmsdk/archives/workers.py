"""Spreading files over processes or a Dask cluster, with the outcomes in the files' order."""

import itertools
import logging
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

_WORTH_PROCESSES = 2.0  # Seconds of work that repay starting them.
_CHUNK = 16
_CHUNKS_PER_WORKER = 4
_ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


class ClusterError(CmsdkError):
    """The Dask scheduler cannot be reached."""


def on_this_machine(job: Job, names: Sequence[str], jobs: int | None) -> Iterator[Outcome]:
    """Start here, and move to `jobs` processes once the rest proves worth it."""
    workers = jobs or usable_cores()
    durations: list[float] = []
    for done, name in enumerate(names):
        left = len(names) - done
        # The first file also pays for imports and compiling, so it tells nothing of the pace.
        if workers > 1 and left > 1 and done > 1 and durations[-1] * left > _WORTH_PROCESSES:
            yield from _in_processes(job, names[done:], min(workers, left))
            return
        begun = time.perf_counter()
        outcome = job(name)
        durations.append(time.perf_counter() - begun)
        yield outcome


def on_cluster(job: Job, names: Sequence[str], scheduler: str) -> Iterator[Outcome]:
    """Workers need cmsdk, and the files at the same paths."""
    distributed = import_extra("distributed", extra="dask")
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
            f"The Dask scheduler at {scheduler} cannot be reached ({error}). Check the address "
            "and that it is running."
        ) from error


def _in_processes(job: Job, names: Sequence[str], workers: int) -> Iterator[Outcome]:
    import loky

    def executor() -> Any:  # loky replaces one that a crash has broken.
        return loky.get_reusable_executor(workers, env=_ONE_THREAD)

    pool = _Pool(lambda *call: executor().submit(*call), BrokenExecutor)
    try:
        yield from pool.outcomes(job, names, workers)
    finally:
        executor().shutdown(kill_workers=True)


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
                yield from (self._alone(task, name) for name in chunk)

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
