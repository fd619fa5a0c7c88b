"""What names say: a column's unit and role, and the settings stored beside the samples."""

import contextlib
import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from cmsdk import Bearing, CmsdkError, unit_kind
from cmsdk_plugins.readers.rates import rate_from_step

SECONDS = (
    dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
    | dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3)
    | dict.fromkeys(("us", "μs", "usec", "micros", "microsecond", "microseconds"), 1e-6)
    | dict.fromkeys(("ns", "nanoseconds"), 1e-9)
    | {"min": 60.0, "minutes": 60.0}
)
_HERTZ = {
    prefix + unit: size
    for prefix, size in (("", 1.0), ("k", 1e3), ("m", 1e6))
    for unit in ("", "hz", "sps", "s/s", "sa/s", "samples/s", "samples/sec", "samples/second")
}
RPM = dict.fromkeys(("rpm", "1/min", "r/min", "u/min", "tr/min", "rev/min", "min-1"), 1.0)
_SPEEDS = RPM | dict.fromkeys(("hz", "rps", "rev/s"), 60.0)
_UNITS_BY_ROLE: dict[str | None, dict[str, float]] = {
    "time": SECONDS,
    "step": SECONDS,
    "fs": _HERTZ,
    "frequency": {"hz": 1.0, "khz": 1e3},
    "rpm": _SPEEDS,
}

_AMOUNT = re.compile(
    r"(?:CH\d:)?(\d{1,3}(?:\s\d{3})+|\d[\d.,]*(?:[eE][-+]?\d+)?)"
    r"\s*[(\[]?([^\d\s]\S*?|1/min)?[)\]]?(?: \(?per channel\)?)?"
)
_BRACKETED = re.compile(r"(.*?)[\s_]*[(\[\uff08]\s*(?:in )?([^()\[\]]*?)\s*[)\]\uff09]")
_SUFFIXED = re.compile(r"(.+?)(?: in | / |[\s_/]|(?<=[a-z])(?=[A-Z]))([^\s_]+)")
_TIME_WORD = re.compile(r"(?<![a-z])(time|timestamp|elapsed)(?![a-z])|zeit\b", re.IGNORECASE)
_ROLES = {
    "fs": r"fs|sr|sfreq|srate|odr|(sampl(e|es|ing)|scan)(rate|freq|frequency)|abtast(rate|frequenz)"
    r"|fréquencedéchantillonnage",
    "step": r"dt|deltat|timestep|tinterval|x?increment|sampl(e|ing)(interval|period)",
    "rpm": r"(shaft|motor|nominal|running|rotation|rotational|rotating)?(speed|rpm)(shaft|motor)?"
    r"|drehzahl",
    "unit": r"(y|vertical)?units?",
    "bearing": r"bearing(type|model)?",
    "start": r"start(time|date)?",
    "time": r"(elapsed|rel|relative|abs|absolute|unix|epoch|utc|sample|date)?"
    r"(t|ts|times?|timestamps?|zeit|temps|tiempo|tempo|время|时间|時間)"
    r"(utc|vector|axis)?\d*|elapsed|epoch|xvalue",
    "counter": r"i|n|no|nr|id|idx|index|row|count|counter|seq|samples?(no|number|index)?|unnamed0"
    r"|scan|record",
    "source": r"(ch|channel|axis|sensor)(id|no|name)?",
    "frequency": r"f|freq|frequency|frequenz|hz|cpm|orders?",
    "annotation": r"labels?|class|target|fault(type)?|condition|comments?|date|status"
    r"|temp(eratur|erature)?\d*|year|month|day|hour|minute",
}


@functools.lru_cache(maxsize=1024)
def split_unit(header: str) -> tuple[str, str | None]:
    """The name and unit in "x (g)", "x [m/s2]", "time_ms" or "x in g"."""
    if (match := _BRACKETED.fullmatch(header)) and not match[2].isdecimal():
        return match[1], match[2] or None
    if match := _SUFFIXED.fullmatch(header):
        name, suffix = match.groups()
        # "_V" is as often vertical as volts, and "accel_ms" is no time.
        vibration = unit_kind(suffix) and suffix.casefold() != "v" and suffix != "MG"
        units = SECONDS if speaks_of_time(name) else _UNITS_BY_ROLE.get(role(name), {})
        if suffix.casefold() in units:
            return name, suffix
        if vibration and name + suffix != header:
            return header if "_" in header else name, suffix
    return header, None


@functools.lru_cache(maxsize=1024)
def role(name: str) -> str | None:
    """What a column or variable of this name holds, if that is not vibration."""
    key = re.sub(r"[\W_]", "", name.casefold())
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, key)), None)


def speaks_of_time(name: str) -> bool:
    """Whether a name such as "Data1_time" holds a word for time. Vibration's can, too."""
    return _TIME_WORD.search(name) is not None


def stated_facts(settings: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The Channel fields that settings such as `("Sample rate", "25.6 kHz")` state."""
    statements = (_stated(*split_unit(key.strip()), value) for key, value in settings)
    return agreed(filter(None, statements))


def agreed(statements: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """The Channel fields in statements of equal rank, without any on which they differ."""
    values: dict[str, list[Any]] = defaultdict(list)
    for statement in statements:
        for key, value in statement.items():
            values[key] += value if key == "notes" else [value]
    notes = values.pop("notes", [])
    facts = {key: found[0] for key, found in values.items()}
    for key in ("fs", "rpm", "unit", "bearing"):
        if others := [one for one in values.get(key, ())[1:] if not _same(facts[key], one)]:
            both = f"{facts.pop(key)} and {others[0]}"
            notes.append(f"The file gives {key} as both {both}, so neither is used.")
    return facts | {"notes": tuple(dict.fromkeys(notes))} if notes else facts


def _same(first: Any, second: Any) -> bool:
    return math.isclose(first, second, rel_tol=0.01) if type(first) is float else first == second


def _stated(name: str, unit: str | None, value: Any) -> dict[str, Any]:
    kind = "step" if name == "Ts" else role(name)  # MATLAB's name for the sample time.
    if kind in ("fs", "step", "rpm"):
        return _measured(kind, name, value, unit)
    if kind == "unit" and unit_kind(str(value)):
        return {"unit": value}
    with contextlib.suppress(ValueError, CmsdkError):
        if kind == "start":
            return {"start": datetime.fromisoformat(str(value))}
        # Often it is the bearing's place, such as "drive end". A file never picks a catalogue.
        if kind == "bearing" and "." not in str(value):
            return {"bearing": Bearing.of(str(value))}
    return {}


def _measured(kind: str, name: str, value: Any, unit: str | None) -> dict[str, Any]:
    match = _AMOUNT.fullmatch(str(value))
    if match is None:
        return {}
    text, unit = "".join(match[1].split()), (match[2] or unit or "").casefold()
    maybe_thousands = isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text)
    if (maybe_thousands and not unit.startswith("k")) or len(re.findall("[.,]", text)) > 1:
        return {"notes": (f"The file gives {name} as {value}, which can be read in two ways.",)}
    number = float(text.replace(",", "."))
    if not 0 <= number < math.inf:
        return {}
    if kind == "rpm":
        unit = unit or ("rpm" if "rpm" in name.casefold() else "")
        return {"rpm": number * _SPEEDS[unit]} if unit in _SPEEDS else {}
    if kind == "fs" and number and unit in _HERTZ:
        return {"fs": number * _HERTZ[unit]}
    if kind == "step" and number and (unit in SECONDS or (not unit and number < 1)):
        return rate_from_step(number * SECONDS.get(unit, 1.0))
    return {}
