"""Units of vibration, and conversion between those of one kind."""

from cmsdk.errors import SettingError

_G = 9.80665

# Spelling -> (kind, size in SI units).
_UNITS = {
    "g": ("acceleration", _G),
    "mg": ("acceleration", _G / 1000),
    "m/s2": ("acceleration", 1.0),
    "ug": ("acceleration", _G / 1e6),
    "cm/s2": ("acceleration", 1e-2),
    "ft/s2": ("acceleration", 0.3048),
    "mm/s2": ("acceleration", 1e-3),
    "in/s2": ("acceleration", 0.0254),
    "m/s": ("velocity", 1.0),
    "mm/s": ("velocity", 1e-3),
    "um/s": ("velocity", 1e-6),
    "in/s": ("velocity", 0.0254),
    "V": ("voltage", 1.0),
    "mV": ("voltage", 1e-3),
}
_SPELLINGS = {unit.casefold(): unit for unit in _UNITS} | {
    "gn": "g",
    "gs": "g",
    "g's": "g",
    "m/s/s": "m/s2",
    "ms-2": "m/s2",
    "inch/s": "in/s",
    "ips": "in/s",
    "volt": "V",
    "volts": "V",
    "millivolts": "mV",
}
_PLAIN = str.maketrans("²⁻\N{GREEK SMALL LETTER MU}", "2-u", "^*·()[]")


def standard_unit(unit: str | None) -> str | None:
    """The standard spelling of a unit ("m/s^2" gives "m/s2"). An unknown unit stays as it is."""
    if unit is None or not str(unit).strip():
        return None
    key = "".join(str(unit).casefold().split()).replace("sec", "s").translate(_PLAIN)
    return _SPELLINGS.get(key, str(unit).strip())


def unit_kind(unit: str | None) -> str | None:
    """One of "acceleration", "velocity" and "voltage", or None for any other unit."""
    return _UNITS.get(standard_unit(unit) or "", (None,))[0]


def convert_unit(value: float, unit: str, to: str) -> float:
    """Express `value` in another unit of the same kind."""
    source, target = standard_unit(unit) or "", standard_unit(to) or ""
    if source == target:
        return value
    if unit_kind(source) is None or unit_kind(source) != unit_kind(target):
        raise SettingError(
            f"{unit} cannot be converted to {to}. Known units: {', '.join(_UNITS)}. "
            "For volts, give the sensor's sensitivity in mV/g."
        )
    return value * _UNITS[source][1] / _UNITS[target][1]
