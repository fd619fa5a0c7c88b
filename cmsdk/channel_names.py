"""Which channel a user means."""

import numbers
import re
from collections.abc import Iterable, Sequence
from typing import Any

from cmsdk.checks import listed
from cmsdk.errors import DataError


class UnknownChannelError(DataError, KeyError):
    """A KeyError too, so that `in` and `get` work on a Capture."""

    __str__ = Exception.__str__


def listed_channels(channel: Any) -> Sequence[str | int]:
    """The channels in a `channel` setting: none, one or several."""
    return () if channel is None else listed(channel)


def match_channel(channels: Iterable[str], wanted: str | int, source: str | None) -> str:
    """The channel meant by a name in any letter case, or by a position counted from 0.

    A whole word that only one name holds will do too: "DE" for "X105_DE_time".
    """
    names, text = list(channels), str(wanted).strip()
    if not isinstance(wanted, numbers.Integral):
        if wanted in names:
            return str(wanted)
        alike = [name for name in names if name.casefold() == text.casefold()]
        if not alike and text and not text.lstrip("-").isdecimal():
            word = re.compile(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", re.IGNORECASE)
            alike = [name for name in names if word.search(name)]
        if len(alike) == 1:
            return alike[0]
    if text.isdecimal() and int(text) < len(names):
        return names[int(text)]
    raise UnknownChannelError(
        f"{source or 'The capture'} has no channel {wanted!r}. Give one of "
        f"{', '.join(map(repr, names))}, or a position from 0 to {len(names) - 1}."
    )
