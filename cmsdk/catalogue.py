"""Bearings by name, from the built-in catalogue or from a user's own file."""

import difflib
import functools
import re
from pathlib import Path

from cmsdk.bearing import GEOMETRY_KEYS, ORDER_KEYS, Bearing
from cmsdk.errors import SettingError
from cmsdk.tables import is_filled, parse_number, read_table

_BUILT_IN = Path(__file__).with_name("bearings.csv")
_OWN_FILE = re.compile(r"(?P<path>.+?\.(?:csv|tsv|txt))(?::(?P<name>.*))?", re.IGNORECASE)
_MAKERS = "SKF|FAG|INA|NSK|NTN|SNR|KOYO|NACHI|TIMKEN|REXNORD|LDK|MB|IBU"
# Seals, shields, clearance and grease leave the rolling elements as they are. Other suffixes,
# such as E for a reinforced design, do not, so they are never dropped.
_SUFFIXES = "2?RS[1HLR]?|2?RZ|2?ZR?|ZZ|DDU?|VV|LL[UBH]|C[2-5NM]|JEM"
_DESIGNATION = re.compile(rf"(?P<maker>{_MAKERS})?(?P<base>.+?)(?:{_SUFFIXES})*")


def look_up(text: str) -> Bearing:
    """The bearing for `"6205"`, `"SKF 6205-2RS"`, `"mine.csv:NU210"` or a one-row `"mine.csv"`."""
    own = _OWN_FILE.fullmatch(text.strip())
    if own is None:
        return _find(text, built_in(), "the built-in catalogue")
    bearings = read_catalogue(Path(own["path"]).expanduser())
    if own["name"]:
        return _find(own["name"], bearings, own["path"])
    if len(bearings) != 1:
        raise SettingError(
            f"{own['path']} holds {len(bearings)} bearings. Choose one as {own['path']}:NAME, "
            f"from: {', '.join(bearing.name for bearing in bearings)}."
        )
    return bearings[0]


def relative_to(folder: Path, text: str) -> str:
    """The text for a bearing that a file in `folder` names: its catalogue is found from there."""
    own = _OWN_FILE.fullmatch(text.strip())
    if own is None:
        return text
    return f"{folder / Path(own['path']).expanduser()}:{own['name'] or ''}"


@functools.cache
def built_in() -> tuple[Bearing, ...]:
    """The bearings that come with cmsdk."""
    return read_catalogue(_BUILT_IN)


def read_catalogue(path: Path) -> tuple[Bearing, ...]:
    """The bearings of a table with `name`, and geometry or fault orders, in each row."""
    bearings: dict[str, Bearing] = {}
    table = read_table(path, required=["name"])
    if not table.rows:
        raise SettingError(f"{path} lists no bearings under its header.")
    _check_units(path, table.units)
    for line, cells in table.rows:
        try:
            bearing = _from_row(cells, default_source=path.name)
            if bearings.setdefault(_key(bearing.name), bearing) != bearing:
                raise ValueError(f"an earlier row gives other values for {bearing.name}.")
        except ValueError as error:
            raise SettingError(f"{path}, line {line}: {error}") from error
    return tuple(bearings.values())


def _check_units(path: Path, units: dict[str, str]) -> None:
    diameters = {units[key] for key in ("element_diameter", "pitch_diameter") if key in units}
    in_hertz = any(units.get(key) in ("hz", "cpm") for key in ORDER_KEYS)
    if len(diameters) > 1 or in_hertz or units.get("contact_angle", "").startswith("rad"):
        raise SettingError(
            f"{path} has columns in {', '.join(dict.fromkeys(units.values()))}. Give both "
            "diameters in one unit, the angle in degrees, and orders as multiples of shaft speed."
        )


def _from_row(cells: dict[str, str], default_source: str) -> Bearing:
    if not cells["name"]:
        raise ValueError("the name is empty.")
    if all(is_filled(cells.get(key)) for key in ORDER_KEYS):
        keys: tuple[str, ...] = ORDER_KEYS
    else:
        keys = GEOMETRY_KEYS if is_filled(cells.get("elements")) else ORDER_KEYS + GEOMETRY_KEYS
    values = {key: parse_number(cells[key], key) for key in keys if is_filled(cells.get(key))}
    source = cells.get("source") or default_source
    return Bearing.of({**values, "name": cells["name"], "source": source})


def _key(name: str) -> str:
    return re.sub(r"[\s_\-\u2010-\u2015]", "", name).upper()


def _find(name: str, bearings: tuple[Bearing, ...], where: str) -> Bearing:
    known = {_key(bearing.name): bearing for bearing in bearings}
    keys = [_key(name)]
    if parts := _DESIGNATION.fullmatch(keys[0].replace("/C", "C")):
        maker, base = parts["maker"] or "", parts["base"]
        keys += [maker + base, base + maker, base]
    for key in keys:
        if key in known:
            return known[key]
    close = difflib.get_close_matches(keys[-1], known, n=5)
    names = ", ".join(known[key].name for key in close or list(known)[:20])
    raise SettingError(
        f"There is no bearing {name!r} in {where}. {'Similar names' if close else 'It has'}: "
        f"{names}. For any other bearing give its fault orders "
        '("bpfo=3.245,bpfi=4.755,bsf=2.555,ftf=0.406"), its geometry '
        '("elements=9,element_diameter=7.94,pitch_diameter=39.04") or your own catalogue '
        '("mine.csv:NAME").'
    )
