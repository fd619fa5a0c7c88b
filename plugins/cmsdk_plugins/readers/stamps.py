"""Dates and times of day, as a column of seconds with the moment at which it starts."""

import contextlib
import re
from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo

import numpy as np

from cmsdk import ReadError
from cmsdk_plugins.readers.columns import Column
from cmsdk_plugins.readers.time_columns import past_midnight

STAMP = re.compile(
    r"(?:(?P<date>\d{1,4}[-/. ](?:\d{1,2}|[A-Za-z]{3})[-/. ]\d{1,4})[T ,_]+|\d+ days?,? )?"
    r"(?:(?P<hours>\d{1,2}):)?(?P<minutes>\d{1,2}):(?P<seconds>\d\d(?:[.,]\d+|:\d{3,})?)"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)?"
)


def stamp_column(name: str, stamps: np.ndarray, zone: tzinfo | None = None) -> Column:
    """From numpy times or durations. Times in a `zone` are given as UTC."""
    origin = stamps[np.isnat(stamps).argmin()]
    start = origin.astype("datetime64[us]").item() if stamps.dtype.kind == "M" else None
    if start and zone:
        start = zone.fromutc(start.replace(tzinfo=zone))
    return Column(name, (stamps - origin) / np.timedelta64(1, "s"), "s", {"start": start})


def parsed_stamp_column(name: str, first: str, rest: Sequence[np.ndarray]) -> Column:
    """From the first stamp as ISO 8601 text, and blocks of the others as numpy times."""
    start = datetime.fromisoformat(first)
    origin = np.datetime64(start.replace(tzinfo=None) - (start.utcoffset() or timedelta()))
    return stamp_column(name, np.concatenate([[origin], *rest]), start.tzinfo)


def written_stamp_column(name: str, texts: Sequence[str], day: str = "") -> Column:
    """From stamps as text: ISO 8601, or a time of day, after a date or on `day`."""
    with contextlib.suppress(ValueError, TypeError):
        start = datetime.fromisoformat(texts[0])
        seconds = [
            (moment - start).total_seconds() for moment in map(datetime.fromisoformat, texts)
        ]
        return Column(name, np.array(seconds), "s", {"start": start})
    times = past_midnight(np.array([_time_of_day(text) for text in texts]))
    first = STAMP.fullmatch(texts[0])
    date = first and _day(first["date"] or day)
    return Column(name, times, "s", {"start": date and date + timedelta(seconds=times[0])})


def _time_of_day(text: str) -> float:
    if not text:
        return np.nan
    stamp = STAMP.fullmatch(text)
    if stamp is None:
        raise ReadError(f"Its time column holds {text!r}. Correct or remove that row.")
    hours = int(stamp["hours"] or 0)
    if stamp["half"]:
        hours = hours % 12 + 12 * (stamp["half"].casefold() == "pm")
    return (hours * 60 + int(stamp["minutes"])) * 60 + float(re.sub("[,:]", ".", stamp["seconds"]))


def _day(text: str) -> datetime | None:
    """The day, unless it can be read in two ways, as 01/02/2024 can."""
    days = set()
    layouts = ["%Y %m %d", "%d %m %Y", "%d %b %Y"] + ([] if "." in text else ["%m %d %Y"])
    for layout in layouts:
        with contextlib.suppress(ValueError):
            days.add(datetime.strptime(re.sub("[-/.]", " ", text), layout))
    return days.pop() if len(days) == 1 else None
