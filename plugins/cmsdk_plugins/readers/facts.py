"""What names say: a column's unit and role, and the settings stored beside the samples."""

import contextlib
import functools
import math
import re
from collections.abc import Mapping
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
_HERTZ = {"": 1.0, "hz": 1.0, "sps": 1.0, "s/s": 1.0, "samples/s": 1.0, "khz": 1e3, "ks/s": 1e3}
_RPM = {"rpm": 1.0, "1/min": 1.0, "r/min": 1.0, "u/min": 1.0, "rev/min": 1.0, "hz": 60.0}

_BRACKETED = re.compile(r"(.*?)[\s_]*[(\[]\s*(?:in )?([^()\[\]]*?)\s*[)\]]")
_SUFFIXED = re.compile(r"(.+?)(?: in | / |[\s_/])([^\s_]+)")
_ROLES = {
    "fs": r"fs|sr|sfreq|srate|sampl(e|es|ing)(rate|freq|frequency)|abtastrate",
    "step": r"dt|deltat|timestep|sampl(e|ing)(interval|period)",
    "rpm": r"(shaft|motor|nominal|running|rotation|rotational|rotating)?(speed|rpm)|drehzahl",
    "unit": r"(y|vertical)?units?",
    "bearing": r"bearing(type|model)?",
    "start": r"start(time|date)?",
    "time": r"(elapsed|rel|relative|abs|absolute|unix|epoch|utc|sample|date)?"
    r"(t|ts|times?|timestamps?|zeit|temps|tiempo|tempo|время|时间|時間)"
    r"(utc|vector|axis)?\d*|elapsed|epoch|xvalue",
    "counter": r"i|n|no|nr|id|idx|index|row|count|counter|seq|samples?(no|number|index)?|unnamed0",
    "source": r"(ch|channel|axis|sensor)(id|no|name)?",
    "frequency": r"f|freq|frequency|frequenz",
    "annotation": r"labels?|class|target|fault(type)?|condition|comments?|date|status|temperature",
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
        setting = role(name) and suffix.casefold() in SECONDS | _HERTZ | _RPM
        if setting:
            return name, suffix
        if vibration:
            return header if "_" in header else name, suffix
    return header, None


@functools.lru_cache(maxsize=1024)
def role(name: str) -> str | None:
    """What a column or variable of this name holds, if that is not vibration."""
    key = re.sub(r"[\W_]", "", name.casefold())
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, key)), None)


def stated_facts(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The Channel fields that settings such as `{"Sample rate": "25.6 kHz"}` state."""
    facts: dict[str, Any] = {}
    for key, value in settings.items():
        name, unit = split_unit(key.strip())
        kind = role(name)
        if kind in ("fs", "step", "rpm"):
            facts |= _measured(kind, name, value, unit)
        elif kind == "unit" and unit_kind(str(value)):
            facts["unit"] = value
        elif kind == "start":
            with contextlib.suppress(ValueError):
                facts["start"] = datetime.fromisoformat(str(value))
        elif kind == "bearing":
            # Often it is the bearing's place, such as "drive end". A file never picks a catalogue.
            with contextlib.suppress(CmsdkError):
                facts |= {} if "." in str(value) else {"bearing": Bearing.of(str(value))}
    return facts


def _measured(kind: str, name: str, value: Any, unit: str | None) -> dict[str, Any]:
    match = re.fullmatch(
        r"(\d[\d.,]*(?:[eE][-+]?\d+)?)\s*[(\[]?([^\d\s]\S*?|1/min)?[)\]]?", str(value)
    )
    if match is None:
        return {}
    text, unit = match[1], (match[2] or unit or "").casefold()
    maybe_thousands = isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text)
    if (maybe_thousands and not unit.startswith("k")) or len(re.findall("[.,]", text)) > 1:
        return {"notes": (f"The file gives {name} as {value}, which can be read in two ways.",)}
    number = float(text.replace(",", "."))
    if not 0 <= number < math.inf:
        return {}
    if kind == "rpm":
        unit = unit or ("rpm" if "rpm" in name.casefold() else "")
        return {"rpm": number * _RPM[unit]} if unit in _RPM else {}
    if kind == "fs" and number and unit in _HERTZ:
        return {"fs": number * _HERTZ[unit]}
    if kind == "step" and number and (unit in SECONDS or (not unit and number < 1)):
        return rate_from_step(number * SECONDS.get(unit, 1.0))
    return {}
