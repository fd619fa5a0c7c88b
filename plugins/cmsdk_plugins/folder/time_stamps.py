"""The time stamp in a file's name."""

import re
import time
from datetime import UTC, datetime

# Year first only: in 01-02-2024 nothing tells the day from the month.
_CALENDAR = re.compile(
    r"""(?<!\d) (?=
    (?P<year>(?:19|20)\d\d) (?P<dash>[-_./]?) (?P<month>\d\d) (?P=dash) (?P<day>\d\d)
    (?: (?P<join>[-_./T\ ]{0,2}) (?P<hour>[01]\d|2[0-3])
        (?P<colon>[-_.:]?) h? (?P<minute>[0-5]\d)
        (?: (?P=colon) m? (?P<second>\d\d) (?: \.? (?P<fraction>\d{3}|\d{6}) )? )?
        (?P<offset> Z(?![a-z]) | [-+][01]\d:?(?:00|30|45) )? )?
    (?!\d) )""",
    re.VERBOSE,
)
_UNIX = re.compile(r"(?<!\d)(1\d{9}|2\d{9})(\d{3})?(?!\d)")
_DAY = 86_400


def time_in_name(name: str) -> datetime | None:
    """A year-first date, with any time of day and offset, or else a Unix time that has passed."""
    matches = sorted(_CALENDAR.finditer(name), key=lambda match: match["hour"] is None)
    for match in matches:
        try:
            return datetime.fromisoformat(_as_iso(match))
        except ValueError:
            continue
    for match in _UNIX.finditer(name):
        if int(match[1]) < time.time() + _DAY:
            return datetime.fromtimestamp(int(match[1]) + int(match[2] or 0) / 1000, UTC)
    return None


def _as_iso(match: re.Match[str]) -> str:
    parts = match.groupdict(default="00")
    offset = match["offset"] or ""
    if offset.startswith("-") and match["join"] != "T":  # More likely a serial number.
        offset = ""
    return "{year}-{month}-{day}T{hour}:{minute}:{second}.{fraction}".format(**parts) + offset
