"""Digiducer accelerometers and other USB audio devices of The Modal Shop."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

import attrs
import numpy as np

from cmsdk import SensorError, SettingError, convert_unit, import_extra
from cmsdk.checks import number
from cmsdk_drivers.assembly import Block
from cmsdk_drivers.device import Interrupted
from cmsdk_drivers.icp import ICP, Input, parse_inputs
from cmsdk_drivers.sampler import Sampler
from cmsdk_drivers.settings import sample_count, tach_input

_RATES = (8000, 11_025, 16_000, 22_050, 32_000, 44_100, 48_000)
_FULL_SCALE_COUNTS = 2**23
_BUFFER_SECONDS = 0.5
_NAME = re.compile(r"((?:333D|485B|633A|SDC0)..).(\d)(.{6})(\d+)")
_DIGITS = {"1": 5, "2": 7, "3": 7}  # Of each channel's sensitivity, by format.


@attrs.frozen
class Calibration:
    """What a device's name says: `full_scale` is in g for an accelerometer, else in volts."""

    model: str
    serial: str
    is_accelerometer: bool
    full_scale: tuple[float, ...]

    @classmethod
    def parse(cls, name: str) -> Calibration | None:
        """None for another maker's device, or a name that the system has cut short."""
        match = _NAME.search(name)
        if not match or match[2] not in _DIGITS:
            return None
        model, layout, serial, figures = match.groups()
        width = _DIGITS[layout]
        if len(figures) < 2 * width:
            return None
        counts = [int(figures[:width]), int(figures[width : 2 * width])]
        if not all(counts):
            return None
        # Counts are per m/s2 in format 1, per volt in format 2 and per 50 mV in format 3.
        unit = {"1": convert_unit(1, "m/s2", "g"), "2": 1.0, "3": 0.05}[layout]
        return cls(
            model, serial, layout == "1", tuple(unit * _FULL_SCALE_COUNTS / one for one in counts)
        )


class Digiducer(Sampler):
    """A USB accelerometer (333D) or ICP signal conditioner (485B39). It needs the `audio` extra.

    The calibration is read from the device. This driver has never run on the hardware.

    Args:
        serial: The serial number, where several are plugged in.
        channels: For a conditioner, names mapped to accelerometers as `ICP.of` takes them. A USB
            accelerometer takes none, and gives its wider range as the channel "vibration".
        fs: One of the device's own rates, from 8000 to 48000 Hz.
        tach: The conditioner's input, 0 or 1, that a tachometer is on, if any.
        **settings: seconds, captures, stream, buffer, rpm, housings, timeout, retries and
            backoff, as for every converter.
    """

    def __init__(
        self,
        *,
        serial: str | None = None,
        channels: Any = None,
        fs: float = 48_000,
        tach: int | None = None,
        **settings: Any,
    ) -> None:
        inputs = [] if channels is None else parse_inputs(channels, 2)
        super().__init__("Digiducer", inputs, **settings)
        self.serial = None if serial is None else str(serial).zfill(6)
        self.fs = number(fs, "fs", 1, 1e6)
        if self.fs not in _RATES:  # The system would resample to any other, and not say so.
            raise SettingError(f"fs must be one of {', '.join(map(str, _RATES))}, not {fs!r}.")
        sample_count(self.seconds, self.fs)
        self.tach = tach_input(tach, 2)
        if self.tach is not None and [one.number for one in inputs] != [1 - self.tach]:
            raise SettingError("A tachometer needs one accelerometer, on the other input.")
        self._is_conditioner = bool(inputs)

    def _connect(self, held: ExitStack) -> None:
        self._audio = _import_sounddevice()
        with self._vendor_errors():
            index, calibration = self._find()
            self._calibrate(calibration)
            self._stream = self._audio.InputStream(
                device=index,
                channels=2,
                samplerate=self.fs,
                dtype="float32",
                latency=_BUFFER_SECONDS,
            )
            held.callback(self._stream.close)

    def _find(self) -> tuple[int, Calibration]:
        # Windows' other audio interfaces may resample and filter.
        apis = [api["name"] for api in self._audio.query_hostapis()]
        found: dict[str, tuple[int, Calibration]] = {}
        for index, device in enumerate(self._audio.query_devices()):
            direct = sys.platform != "win32" or apis[device["hostapi"]] == "Windows WDM-KS"
            calibration = Calibration.parse(device["name"])
            if calibration and direct and device["max_input_channels"] >= 2:
                found.setdefault(calibration.serial, (index, calibration))
        if self.serial is None and len(found) > 1:
            raise SensorError(f"Several devices are plugged in. Give serial={' or '.join(found)}.")
        serial = self.serial or next(iter(found), "")
        if serial not in found:
            raise SensorError(
                f"No Digiducer {self.serial or 'device'} is among the audio inputs (serial numbers "
                f"found: {', '.join(found) or 'none'}). Plug it in before the program starts, and "
                "close other programs that use it."
            )
        return found[serial]

    def _calibrate(self, calibration: Calibration) -> None:
        self.source = f"Digiducer {calibration.model} {calibration.serial}"
        if calibration.is_accelerometer == self._is_conditioner:
            raise SettingError(
                f"{self.source} is an accelerometer with its own calibration: leave channels out."
                if calibration.is_accelerometer
                else f"{self.source} measures volts: give channels, such as {{'pump': '603C01'}}."
            )
        self._full_scale = scales = calibration.full_scale
        if calibration.is_accelerometer:
            # As 1000 mV/g, g pass through the conversion from volts unchanged.
            sensor = ICP(1000, range=max(scales))
            self.inputs = [Input("vibration", scales.index(max(scales)), sensor)]

    def _start(self, seconds: float | None) -> None:
        self._stop()
        self._index = 0
        with self._vendor_errors():
            self._stream.start()

    def _stop(self) -> None:
        with self._vendor_errors():
            self._stream.abort()

    def _read(self) -> Block | None:
        with self._vendor_errors():
            count = self._wait_for(lambda: self._stream.read_available)
            frames, overflowed = self._stream.read(count)
        if overflowed:  # There is no telling where in these frames the break lies.
            return None
        volts = frames.T * np.array(self._full_scale)[:, None]
        rows = [one.sensor.to_g(volts[one.number]) for one in self.inputs]
        fs = float(self._stream.samplerate)
        start = self._time_of(self._index, count, fs)
        self._index += count
        return Block(
            rows=rows if self.tach is None else [*rows, volts[self.tach]],
            fs=fs,
            start=start,
            limits=[one.sensor.to_g(self._full_scale[one.number]) for one in self.inputs],
        )

    @contextmanager
    def _vendor_errors(self) -> Iterator[None]:
        try:
            yield
        except self._audio.PortAudioError as error:
            raise Interrupted(str(error)) from error


def _import_sounddevice() -> ModuleType:
    try:
        return import_extra("sounddevice", extra="audio")
    except OSError as error:
        raise SensorError(
            f"USB audio needs the PortAudio library ({error}). On Debian, install libportaudio2."
        ) from error
