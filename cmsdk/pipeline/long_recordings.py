"""Going through a long recording window by window, and one verdict for all of them."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import attrs

from cmsdk.diagnosis import Diagnosis, WindowVerdict
from cmsdk.dsp.kernels import map_blocks
from cmsdk.progress_bar import progress
from cmsdk.verdicts import BAD_DATA, UNCERTAIN, is_fault

T = TypeVar("T")
Span = tuple[int, int]

# Among many windows, a few will show a fault or a doubt by chance.
_STRAY_SHARE = 0.05
_CLEAR_SHARE = 2 / 3
_AT_A_TIME = 8


def each_window(work: Callable[[Span], T], spans: Sequence[Span], *, threads: bool) -> Iterator[T]:
    """The results in order. A few are begun at a time, which bounds memory and the wait to stop."""

    def in_turn(some: Sequence[Span], block: slice) -> list[T]:
        return [work(span) for span in some[block]]

    if not threads or len(spans) == 1:
        yield from map(work, spans)
        return
    for first in range(0, len(spans), _AT_A_TIME):
        some = spans[first : first + _AT_A_TIME]
        for results in map_blocks(functools.partial(in_turn, some), len(some), min_block=2):
            yield from results


def diagnose_windows(
    diagnose: Callable[[Span], Diagnosis], spans: Sequence[Span], fs: float, *, threads: bool
) -> Diagnosis:
    """The most telling window's diagnosis, under the verdict of all of them."""
    if len(spans) == 1:
        return diagnose(spans[0])
    # Samples and evidence are dropped so that memory stays flat; one window is then done again.
    brief = each_window(
        lambda span: attrs.evolve(diagnose(span), signal=None, offers=()), spans, threads=threads
    )
    results = list(progress(brief, "Windows", total=len(spans)))
    windows = [
        WindowVerdict(first / fs, stop / fs, result.verdict, result.confidence)
        for (first, stop), result in zip(spans, results, strict=True)
    ]
    running = [index for index, result in enumerate(results) if not result.stopped]
    counted = running or list(range(len(results)))
    faults = _lasting_faults([results[index] for index in counted])
    verdict = faults[0] if faults else _verdict_without_fault([windows[i] for i in counted])

    def telling(index: int) -> tuple[bool, bool, bool, float]:
        result = results[index]
        shows = verdict in result.faults
        return result.verdict == verdict, shows, bool(result.faults), result.confidence

    best = max(counted, key=telling)
    shown = diagnose(spans[best])
    tally = Counter("stopped" if result.stopped else result.verdict for result in results)
    counts = ", ".join(f"{count} {name}" for name, count in tally.most_common())
    summary = (
        f"The recording was judged in {len(results)} windows: {counts}. "
        f"The one from {windows[best].start:.4g} to {windows[best].end:.4g} s is described here."
    )
    return attrs.evolve(
        shown,
        verdict=verdict,
        faults=faults,
        confidence=shown.confidence if verdict in {shown.verdict, *shown.faults} else 0.0,
        reasons=[summary, *shown.reasons],
        notes=[*shown.notes, *_further_notes(shown, results, windows)],
        windows=windows,
    )


def _further_notes(
    shown: Diagnosis, results: Sequence[Diagnosis], windows: Sequence[WindowVerdict]
) -> list[str]:
    """Each kind of remark that only other windows have, such as clipping, where it first occurs."""

    def kind(note: str) -> str:
        return re.sub(r"[\d.]+", "", note)

    said, notes = set(map(kind, [*shown.notes, *shown.reasons])), []
    for result, window in zip(results, windows, strict=True):
        for note in [*result.notes, *(result.reasons if result.verdict == BAD_DATA else ())]:
            if kind(note) not in said:
                said.add(kind(note))
                notes.append(f"In the window from {window.start:.4g} s: {note}")
    return notes


def _lasting_faults(results: Sequence[Diagnosis]) -> list[Any]:
    """Faults in two windows running, or in a third of them; the most frequent first."""
    counts = Counter(fault for result in results for fault in result.faults)
    leads = Counter(result.verdict for result in results)
    repeated = {
        fault
        for earlier, later in itertools.pairwise(results)
        for fault in earlier.faults
        if fault in later.faults
    }
    lasting = [fault for fault, n in counts.items() if fault in repeated or 3 * n >= len(results)]
    return sorted(lasting, key=lambda fault: (-leads[fault], -counts[fault]))


def _verdict_without_fault(windows: Sequence[WindowVerdict]) -> Any:
    seconds: dict[Any, float] = {}
    for window in windows:
        seconds[window.verdict] = seconds.get(window.verdict, 0) + window.end - window.start
    if BAD_DATA in seconds:
        return BAD_DATA
    total = sum(seconds.values())
    usual = max(seconds, key=lambda verdict: seconds[verdict])
    stray = sum(duration for verdict, duration in seconds.items() if is_fault(verdict))
    clear = seconds[usual] >= _CLEAR_SHARE * total and stray <= _STRAY_SHARE * total
    return usual if clear else UNCERTAIN
