"""Compiling numba kernels, and running them on every core."""

import functools
import itertools
import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

# Every fast-math flag but "nnan" and "ninf", so that NaN and infinity survive.
_FASTMATH = {"afn", "arcp", "contract", "nsz", "reassoc"}
_uncached: set[str] = set()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with numba on first use: without the GIL, and cached wherever that is possible."""
    import numba

    _announce_compiling()
    compiled = numba.njit(function, nogil=True, fastmath=_FASTMATH, error_model="numpy")
    try:
        compiled.enable_caching()
    except RuntimeError:
        _uncached.add(function.__name__)
    return compiled


@functools.cache
def _announce_compiling() -> None:
    from numba.core import event

    @functools.cache
    def announce() -> None:
        remedy = "set NUMBA_CACHE_DIR to a writable folder, and " if _uncached else ""
        logging.getLogger("cmsdk").info(
            "Compiling for this machine; %slater runs are faster.", remedy
        )

    class Announcer(event.Listener):
        def on_start(self, _event: object) -> None:
            announce()

        def on_end(self, _event: object) -> None:
            pass

    event.register("numba:compile", Announcer())


def usable_cores() -> int:
    """The cores that this process may use. NUMBA_NUM_THREADS lowers the count."""
    if limit := os.environ.get("NUMBA_NUM_THREADS"):
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_blocks(work: Callable[[slice], T], count: int, *, min_block: int = 1) -> list[T]:
    """Call `work` on consecutive slices of `range(count)` in threads; results come in order.

    `work` should release the GIL, as kernels and most numpy calls do. Threads start afresh on each
    call, since numba's own pool aborts under concurrent callers and hangs after a fork.

    Args:
        work: Does the items in the slice that it is given.
        count: How many items there are.
        min_block: The fewest items that are worth a thread (about 0.2 ms of work).
    """
    blocks = max(1, min(usable_cores(), count // max(1, min_block)))
    edges = [count * block // blocks for block in range(blocks + 1)]
    first, *others = itertools.starmap(slice, itertools.pairwise(edges))
    if not others:
        return [work(first)]
    with ThreadPoolExecutor(len(others)) as pool:
        pending = [pool.submit(work, block) for block in others]
        return [work(first), *(future.result() for future in pending)]
