"""What a column of time stamps or counts says: its unit, the rate, the start and the gaps."""

from datetime import UTC, datetime
from typing import Any

import numpy as np

from cmsdk import StoredSamples
from cmsdk_plugins.readers.column_kinds import GLANCE, UNIX_TIMES, swings
from cmsdk_plugins.readers.facts import SECONDS
from cmsdk_plugins.readers.storage import part
from cmsdk_plugins.readers.timing import gap_notes, time_facts

_SERIAL_DAYS = 20_000  # Excel and MATLAB count days, from further back than this.


def stamp_facts(name: str, unit: str | None, stamps: Any) -> dict[str, Any]:
    """Channel fields from time stamps. Without a unit they are seconds, where that is plausible."""
    shown = name or "the time column"
    head = part(stamps, 0, GLANCE).astype(np.float64)
    seconds, start = _clock(head, SECONDS.get((unit or name).casefold()))
    facts = time_facts(stamps, seconds or 1.0, shown)
    facts["start"] = start
    if "fs" not in facts and swings(np.diff(head)):
        return {"problems": [f"The stamps in {shown} are out of order. Sort the rows by time."]}
    if seconds or "fs" not in facts:
        return facts
    if unit or facts["fs"] <= 1 or (facts["fs"] > 1e6 and head[0] > _SERIAL_DAYS):
        remark = f"The unit of {shown} is unknown; a header such as 'time (ms)' states it."
        return {"gaps": facts["gaps"], "notes": [*gap_notes(facts["gaps"], shown), remark]}
    if facts["fs"] < 200:  # As milliseconds, the same stamps would be a usual rate.
        facts["fs_alternatives"] = [facts["fs"] * 1e3]
        facts["notes"].append(
            f"The stamps in {shown} have no unit. As seconds they give {facts['fs']:g} Hz."
        )
    return facts


def _clock(head: np.ndarray, seconds: float | None) -> tuple[float | None, datetime | None]:
    """The seconds in one unit, and the start if the stamps are Unix times."""
    for size in [seconds] if seconds else (1, 1e-3, 1e-6, 1e-9):
        # A microsecond counter can be as large as a Unix time, but would step by minutes.
        is_unix = UNIX_TIMES[0] < head[0] * size < UNIX_TIMES[1]
        if is_unix and (seconds or np.any(np.diff(head) * size <= 1)):
            return size, datetime.fromtimestamp(head[0] * size, UTC)
    return seconds, None


def counter_facts(name: str, counts: Any) -> dict[str, Any]:
    """The samples that a counter shows to be missing. Going round and round is no loss."""
    if isinstance(counts, StoredSamples):
        return {}
    steps = np.diff(counts.astype(np.float64))
    if np.count_nonzero(steps == 1) < 0.7 * len(steps):
        remark = f"{name} runs evenly, so it is not vibration. If it is time, call it 'time (s)'."
        return {"notes": [remark] if name else []}
    lost = steps > 1
    restarts = np.flatnonzero(steps < 0)
    if len(restarts):  # Each round but the first, which may start late, spans the same counts.
        top = counts[restarts].max()
        lost[restarts] = (counts[restarts] < top) | (counts[restarts + 1] > np.nanmin(counts))
    gaps = (np.flatnonzero(lost) + 1).tolist()
    return {"gaps": gaps, "notes": gap_notes(gaps, name or "the counter")}


def past_midnight(times: np.ndarray) -> np.ndarray:
    """Seconds of the day that go on counting into the next."""
    return times + 86_400 * np.cumsum(np.diff(times, prepend=times[0]) < -43_200)
