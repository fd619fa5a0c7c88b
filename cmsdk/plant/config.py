"""The plant file's keys and their checks."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import pydantic
from pydantic import BeforeValidator, Field, StrictInt, StrictStr

from cmsdk.errors import SettingError

_MAX_BYTES = 20_000_000
_MAX_MISTAKES = 20
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}
_SECONDS |= {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_SPAN = r"\s*(\d+(?:\.\d+)?)\s*(ms|secs?|seconds?|s|minutes?|mins?|m|hours?|h|days?|d)\s*"


def _as_seconds(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(f"(?:{_SPAN})+", value.lower()):
        spans = re.findall(_SPAN, value.lower())
        return sum(float(count) * (_SECONDS.get(u) or _SECONDS[u[:-1]]) for count, u in spans)
    # A bare 15 could as well mean minutes as seconds.
    raise ValueError(f'give a time with its unit, such as "30s", "15min" or "2h", not {value!r}')


Duration = Annotated[float, BeforeValidator(_as_seconds), Field(gt=0, le=366 * 86_400)]
Count = Annotated[StrictInt, Field(ge=1, le=1000)]


class PluginTable(pydantic.BaseModel, extra="allow", frozen=True):
    """A sensor or a sink. Its further keys are the plugin's keywords."""

    kind: StrictStr


class AlarmRules(pydantic.BaseModel, extra="forbid", frozen=True):
    """The `[alarms]` table."""

    raise_after: Count = 3
    clear_after: Count = 6
    baseline_captures: Count = 20

    @property
    def window(self) -> int:
        """A condition persists if it shows in `raise_after` of this many last captures."""
        return 2 * self.raise_after - 1


class PointTable(pydantic.BaseModel, extra="allow", frozen=True):
    """A `[[point]]`. Its further keys are those of its Monitor and its preset."""

    name: Annotated[StrictStr, Field(min_length=1, max_length=200)]
    sensor: PluginTable
    interval: Duration | None = None
    timeout: Duration = 120.0
    preset: StrictStr | None = None
    model: Path | None = None

    @pydantic.field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not name.isprintable() or not all(part.strip() for part in name.split("/")):
            raise ValueError('write it as "machine/point"')
        return name

    @pydantic.model_validator(mode="after")
    def _check_choices(self) -> Self:
        for key in ("channel", "tach"):
            given = (self.model_extra or {}).get(key, 0)
            listed = given if key == "channel" and isinstance(given, list) and given else [given]
            if not all(type(one) is str or (type(one) is int and one >= 0) for one in listed):
                raise ValueError(f"{key}: give a name or a position from 0, not {given!r}")
        if self.preset and self.model:
            raise ValueError("give preset or model, not both")
        return self

    @property
    def machine(self) -> str:
        return self.name.rpartition("/")[0] or self.name


class Config(pydantic.BaseModel, extra="forbid", frozen=True):
    """A whole plant file."""

    history: Path
    timezone: ZoneInfo | None = None
    report: Path | None = None
    keep_recent: Annotated[StrictInt, Field(ge=1)] = 100
    alarms: AlarmRules = AlarmRules()
    point: Annotated[list[PointTable], Field(min_length=1, max_length=5000)]
    sink: list[PluginTable] = [PluginTable(kind="log")]

    @pydantic.model_validator(mode="after")
    def _check_together(self) -> Self:
        for name, count in Counter(point.name for point in self.point).items():
            if count > 1:
                raise ValueError(
                    f"point.name: {count} points are named {name!r}; names must differ"
                )
        if self.keep_recent < self.alarms.window:
            raise ValueError(
                f"keep_recent: must be at least {self.alarms.window}, so that the captures behind "
                "an alarm are still there when it is raised"
            )
        if self.report and self.report.suffix.casefold() not in (".html", ".htm"):
            raise ValueError(f"report: must name an .html file, not {self.report}")
        return self


def load_config(path: Path) -> Config:
    """Read a plant file, or list its mistakes with their keys."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise SettingError(f"{path} is over {_MAX_BYTES:,} bytes, so it is no plant file.")
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingError(f"The plant file {path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise SettingError(f"{path} is not valid TOML in UTF-8: {error}.") from error
    try:
        return Config.model_validate(tables)
    except pydantic.ValidationError as error:
        # Not chained: pydantic's own text quotes the values, and one may be a password.
        raise refusal(path, (_describe(one, tables) for one in error.errors())) from None


def refusal(path: Path, mistakes: Iterable[str]) -> SettingError:
    """One error that lists a plant file's mistakes."""
    lines = list(mistakes)
    if len(lines) > _MAX_MISTAKES:
        lines[_MAX_MISTAKES:] = [f"and {len(lines) - _MAX_MISTAKES} more"]
    return SettingError("\n  ".join([f"{path} needs correcting:", *lines]))


def _describe(error: Mapping[str, Any], tables: dict[str, Any]) -> str:
    place = error["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    message = error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        known = (AlarmRules if place[0] == "alarms" else Config).model_fields
        message = f"no such key; the keys here are {', '.join(known)}"
    elif error["type"] == "zoneinfo_str":
        message += '; write it as "UTC" or "Europe/Berlin"'
    elif error["type"] == "list_type":
        message = f"write each one under [[{key}]], with double brackets"
    elif error["type"] == "model_type":
        message = "must be a table, as in { key = value }"
    if len(place) > 1 and place[0] == "point" and isinstance(tables["point"][place[1]], dict):
        name = tables["point"][place[1]].get("name")
        key += f" ({name})" if name else ""
    return f"{key}: {message}" if key else message
