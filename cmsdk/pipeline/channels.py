"""Which channels of a capture are diagnosed, and which of them together."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from cmsdk.channel_names import listed_channels
from cmsdk.checks import shown
from cmsdk.errors import DataError, SettingError
from cmsdk.signal import Capture, Signal

Channel = str | int
Groups = Mapping[str, Sequence[Channel]]


@attrs.frozen(eq=False)
class Point:
    """The signals of one bearing, which get one diagnosis."""

    name: str | None
    signals: Sequence[Signal]
    tach: Signal | None = None
    source: str | None = None


def as_channels(value: Any) -> Any:
    """One channel as it is, several as a list, and None for all."""
    if isinstance(value, Mapping):
        raise SettingError(f"channel must be a name, a position or a list of them, not {value!r}.")
    channels = list(dict.fromkeys(listed_channels(value)))
    return channels[0] if len(channels) == 1 else channels or None


def as_groups(groups: Any) -> dict[str, list[Channel]]:
    """Groups by name, from a mapping or from plain lists of channels."""
    members = list(groups.values() if isinstance(groups, Mapping) else groups or ())
    if not all(isinstance(group, list | tuple) and group for group in members):
        raise SettingError(
            f'groups must map names to lists of channels, as in {{"pump": ["x", "y"]}}, '
            f"not {groups!r}."
        )
    names = groups if isinstance(groups, Mapping) else ("+".join(map(str, g)) for g in members)
    return {str(name): list(group) for name, group in zip(names, members, strict=True)}


def points_of(
    source: Signal | Capture,
    facts: Mapping[str, Any],
    channel: Channel | Sequence[Channel] | None,
    tach: Channel | None,
    groups: Groups,
) -> list[Point]:
    """What gets a diagnosis each, with `facts` filled in where a signal lacks them."""
    if isinstance(source, Capture):
        return _capture_points(source, facts, channel, tach, groups)
    if not isinstance(source, Signal):
        raise DataError(
            f"Expected a Signal or a Capture, not {type(source).__name__}. Wrap samples as "
            "Signal(samples, fs=...), and open files with cmsdk.read."
        )
    if tach is not None:
        raise DataError(f"tach={tach!r} needs a Capture with that channel, not a Signal.")
    return [Point(source.name, [_supplied(source, facts)])]


def _supplied(signal: Signal, facts: Mapping[str, Any]) -> Signal:
    changes: dict[str, Any] = {}
    for key, given in facts.items():
        if given is None:
            continue
        own = getattr(signal, key)
        if own is None:
            changes[key] = given
        elif own and _differ(own, given):
            note = f"The signal's own {key}, {shown(own)}, was used and not {shown(given)}."
            changes["notes"] = (*changes.get("notes", signal.notes), note)
    return signal.replace(**changes)


def _differ(own: Any, given: Any) -> bool:
    return bool(abs(given / own - 1) > 0.05 if isinstance(own, float) else own != given)


def _capture_points(
    capture: Capture,
    facts: Mapping[str, Any],
    channel: Channel | Sequence[Channel] | None,
    tach: Channel | None,
    groups: Groups,
) -> list[Point]:
    """Each group, and each chosen channel that is in none, in the capture's order."""
    tach_name = capture.tach if tach is None else capture.channel_name(tach)
    members = {
        group: list(dict.fromkeys(map(capture.channel_name, channels)))
        for group, channels in groups.items()
    }
    grouped = {name for names in members.values() for name in names}
    if channel is None:
        chosen = [name for name in capture if name != tach_name]
    else:
        chosen = [capture.channel_name(one) for one in listed_channels(channel)]
    if tach_name in {*grouped, *chosen} or not (chosen or members):
        raise DataError(f"The channel {tach_name!r} is the tachometer. Choose a vibration channel.")
    selected = [*members.items(), *((name, [name]) for name in chosen if name not in grouped)]
    order = list(capture)
    pulses = None if tach_name is None else capture[tach_name]
    return [
        Point(point, [_supplied(capture[name], facts) for name in names], pulses, capture.source)
        for point, names in sorted(selected, key=lambda item: order.index(item[1][0]))
    ]
