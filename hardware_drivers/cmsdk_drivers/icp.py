"""ICP (IEPE) accelerometers, and which input of a device each one is on."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

import attrs

from cmsdk import SettingError
from cmsdk.checks import number, one_of, whole
from cmsdk_drivers.settings import several

# Nominal figures, second-hand. A sensor's own calibration sheet is the better source.
_MODELS: dict[str, dict[str, Any]] = {
    "603C01": {
        "sensitivity": 100,
        "range": 50,
        "band": (0.5, 10_000),
        "resonance": 25_000,
        "noise": 350e-6,
    },
}
_SHORT_VOLTS = 1.0
_OPEN_VOLTS = 16.0  # An open input rises to the supply, which is 18 V or more.
_BIAS_TOLERANCE = 1.0


def _interval(value: Any, name: str, high: float) -> tuple[float, float]:
    ends = [number(end, name, 0, high) for end in several(value)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise SettingError(f"{name} must be a pair (low, high), not {value!r}.")
    return ends[0], ends[1]


@attrs.frozen(init=False)
class ICP:
    """An accelerometer, from its calibration sheet. Only the sensitivity is required.

    Attributes:
        sensitivity: In mV/g.
        range: Largest acceleration in g; by default that which gives 5 V.
        band: Frequencies in Hz between which it is within 3 dB.
        resonance: Its mounted resonance in Hz.
        noise: Its own broadband noise in g rms.
        bias: The lowest and highest bias voltage of a sound sensor.
        settling: Seconds after power-up until it is within 1% of its bias.
    """

    sensitivity: float
    range: float
    band: tuple[float, float] | None
    resonance: float | None
    noise: float
    bias: tuple[float, float]
    settling: float

    def __init__(
        self,
        sensitivity: float,
        *,
        range: float | None = None,
        band: tuple[float, float] | None = None,
        resonance: float | None = None,
        noise: float = 0,
        bias: tuple[float, float] = (8, 12),
        settling: float = 2,
    ) -> None:
        sensitivity = number(sensitivity, "sensitivity in mV/g", 0.01, 1e5)
        self.__attrs_init__(
            sensitivity,
            5000 / sensitivity if range is None else number(range, "range", 1e-3, 1e6),
            None if band is None else _interval(band, "band", 1e6),
            None if resonance is None else number(resonance, "resonance", 1, 1e6),
            number(noise, "noise", 0, 1),
            _interval(bias, "bias", 30),
            number(settling, "settling", 0, 300),
        )

    @classmethod
    def model(cls, name: str, **calibration: Any) -> ICP:
        """A known model, with any figures from your own sensor's sheet in place of the nominal."""
        return cls.of(_MODELS[one_of(name, "An accelerometer model", _MODELS)] | calibration)

    @classmethod
    def of(cls, sensor: Any) -> ICP:
        """From a model name, a sensitivity in mV/g, or a mapping of `model` and the attributes."""
        if isinstance(sensor, ICP):
            return sensor
        if not isinstance(sensor, Mapping):
            with contextlib.suppress(TypeError, ValueError):
                sensor = {"sensitivity": sensor if isinstance(sensor, bool) else float(sensor)}
        values = dict(sensor) if isinstance(sensor, Mapping) else {"model": sensor}
        if "model" in values:
            return cls.model(values.pop("model"), **values)
        known = attrs.fields_dict(cls)
        if "sensitivity" not in values or not values.keys() <= known.keys():
            raise SettingError(
                f"An accelerometer needs model or sensitivity, and may have {', '.join(known)}. "
                f"Got {', '.join(map(str, values)) or 'nothing'}."
            )
        return cls(**values)

    @property
    def warm_up(self) -> float:
        """Seconds to wait after power-up. At 1% of its bias a 100 mV/g sensor still reads 1 g."""
        return 2 * self.settling

    def to_g(self, volts: Any) -> Any:
        """Acceleration from the output voltage, without the bias."""
        return volts * (1000 / self.sensitivity)

    def bias_problem(self, volts: float) -> str | None:
        """What is wrong with a sensor that shows this bias voltage, if anything."""
        low, high = self.bias
        if low - _BIAS_TOLERANCE <= volts <= high + _BIAS_TOLERANCE:
            return None
        if volts < _SHORT_VOLTS:
            cause = "The sensor or its cable is shorted, or has no power"
        elif volts > _OPEN_VOLTS:
            cause = "The sensor's circuit is open: check the cable and its connectors"
        else:
            cause = "The sensor is overloaded or damaged"
        return f"{cause} (bias {volts:.1f} V; {low:g} to {high:g} V is normal)."


@attrs.frozen
class Input:
    """An accelerometer, by its channel name and the number of the input that it is on."""

    name: str
    number: int
    sensor: ICP


def parse_inputs(channels: Any, available: int) -> list[Input]:
    """From names mapped to sensors, or sensors alone. They take inputs 0, 1, ... unless told."""
    if not isinstance(channels, Mapping):
        channels = {f"ch{index}": sensor for index, sensor in enumerate(several(channels))}
    inputs = []
    for place, (name, sensor) in enumerate(channels.items()):
        wanted = place
        if isinstance(sensor, Mapping):
            sensor = dict(sensor)
            wanted = sensor.pop("input", place)
        index = whole(wanted, f"The input of channel {name!r}", 0, available - 1)
        inputs.append(Input(str(name), index, ICP.of(sensor)))
    numbers = [one.number for one in inputs]
    if not inputs or len(set(numbers)) < len(numbers) or "tach" in channels:
        raise SettingError(
            "channels needs one or more accelerometers, each on its own input and none named "
            f"'tach', such as {{'drive-end': '603C01'}}. Got {list(channels)} on inputs {numbers}."
        )
    return inputs
