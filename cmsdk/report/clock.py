"""The plant's wall clock, so that a page shows the same times wherever it is opened."""

from __future__ import annotations

import bisect
from datetime import UTC, datetime, tzinfo

_WEEK = 7 * 86_400


class Clock:
    """A time zone over a period in seconds since 1970. None is this computer's zone.

    Attributes:
        offsets: Pairs of a time and the clock's lead on UTC from then on, both in seconds.
    """

    def __init__(self, zone: tzinfo | None, period: tuple[float, float]) -> None:
        self._zone = zone
        first, last = map(int, period)
        self.name = str(zone or self._local(last).tzname())
        self.offsets = [(first, self._offset(first))]
        for start in range(first, last, _WEEK):
            if self._offset(start + _WEEK) != self.offsets[-1][1]:
                self._add_change(range(start, start + _WEEK + 1))

    def __call__(self, time: datetime | float) -> str:
        """The date and time that the clock showed."""
        seconds = time.timestamp() if isinstance(time, datetime) else time
        return f"{self._local(seconds):%Y-%m-%d %H:%M}"

    def _add_change(self, seconds: range) -> None:
        before = self.offsets[-1][1]
        change = seconds[bisect.bisect(seconds, False, key=lambda at: self._offset(at) != before)]
        self.offsets.append((change, self._offset(change)))

    def _local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, UTC).astimezone(self._zone)

    def _offset(self, seconds: float) -> float:
        return self._local(seconds).replace(tzinfo=UTC).timestamp() - seconds
