"""National Instruments converters with IEPE inputs, such as the USB-4431 and the 9234."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from cmsdk import SensorError, SettingError, import_extra
from cmsdk.checks import number
from cmsdk_drivers.assembly import Block
from cmsdk_drivers.device import Interrupted
from cmsdk_drivers.icp import Input, parse_inputs
from cmsdk_drivers.sampler import Sampler
from cmsdk_drivers.settings import sample_count, tach_input

_MOST_INPUTS = 32
_OVERRUNS = (-200279, -200361)  # Of the host's buffer and of the device's.
_TRANSIENT = (-200284, -201003, -88705, -88708, -88709, -50103)  # Silent, unplugged or in use.
_LEAST_EXCITATION = 0.002  # Amperes.
_BUFFER_SECONDS = 10
_READ_SECONDS = 0.1
_FLAGS = {
    "overloaded_chans": "The converter reports an overload of this input.",
    "open_chans": "The converter reports an open circuit: check the cable and its connectors.",
    "overcurrent_chans": "The converter reports a shorted sensor or cable.",
}


class NIDAQ(Sampler):
    """A device that NI-DAQmx drives. It needs the `ni` extra and NI's own driver.

    This driver has been tested against a stand-in only, never on the hardware.

    Args:
        device: Its name in NI MAX, such as "Dev1" or "cDAQ1Mod1".
        channels: Names mapped to accelerometers, as `ICP.of` takes them, on ai0, ai1, ...
            A mapping with `input` puts one elsewhere.
        fs: The rate to ask for; signals carry the one that the device really uses.
        tach: The number of the input that a tachometer is on, if any.
        **settings: seconds, captures, stream, buffer, rpm, housings, timeout, retries and
            backoff, as for every converter.
    """

    def __init__(
        self, device: str, *, channels: Any, fs: float, tach: int | None = None, **settings: Any
    ) -> None:
        super().__init__(f"NI {device}", parse_inputs(channels, _MOST_INPUTS), **settings)
        self.device = str(device)
        self.fs = number(fs, "fs", 1, 1e7)
        sample_count(self.seconds, self.fs)
        self.tach = tach_input(tach, _MOST_INPUTS)
        if self.tach in [one.number for one in self.inputs]:
            raise SettingError(f"Input {tach} cannot take both the tachometer and a sensor.")

    def _connect(self, held: ExitStack) -> None:
        self._ni = ni = import_extra("nidaqmx", extra="ni")
        system = import_extra("nidaqmx.system", extra="ni")
        readers = import_extra("nidaqmx.stream_readers", extra="ni")
        with self._vendor_errors():
            self._task = task = ni.Task()
            held.callback(self._close_task)
            self._add_channels(system.Device(self.device))
            task.timing.cfg_samp_clk_timing(
                self.fs,
                sample_mode=ni.constants.AcquisitionType.CONTINUOUS,
                samps_per_chan=math.ceil(_BUFFER_SECONDS * self.fs),
            )
            # Committing powers the sensors, and keeps them powered from one capture to the next.
            task.control(ni.constants.TaskMode.TASK_COMMIT)
            self._actual_fs = float(task.timing.samp_clk_rate)
            self._reader = readers.AnalogMultiChannelReader(task.in_stream)
        self._flags = dict(_FLAGS)
        self._pause(self._warm_up)

    def _close_task(self) -> None:
        with suppress(self._ni.errors.Error):  # An unplugged device cannot be told to stop.
            self._task.close()

    def _add_channels(self, device: Any) -> None:
        constants, channels = self._ni.constants, self._task.ai_channels
        volts = max(device.ai_voltage_rngs)
        currents = [one for one in device.ai_current_int_excit_discrete_vals if one > 0]
        enough = [one for one in currents if one > 0.99 * _LEAST_EXCITATION]
        if not enough:
            raise SensorError(f"{self.source} cannot power ICP sensors. Use a device with IEPE.")
        self._limits = [min(one.sensor.range, one.sensor.to_g(volts)) for one in self.inputs]
        for one, limit in zip(self.inputs, self._limits, strict=True):
            channel = channels.add_ai_accel_chan(
                self._physical(one),
                min_val=-limit,
                max_val=limit,
                units=constants.AccelUnits.G,
                sensitivity=one.sensor.sensitivity,
                sensitivity_units=constants.AccelSensitivityUnits.MILLIVOLTS_PER_G,
                current_excit_source=constants.ExcitationSource.INTERNAL,
                current_excit_val=min(enough),
            )
            channel.ai_coupling = constants.Coupling.AC
            for detector in ("ai_open_chan_detect_enable", "ai_overcurrent_detect_enable"):
                with suppress(self._ni.errors.DaqError):  # Most devices have neither.
                    setattr(channel, detector, True)
        if self.tach is not None:
            tach = channels.add_ai_voltage_chan(
                f"{self.device}/ai{self.tach}", min_val=-volts, max_val=volts
            )
            with suppress(self._ni.errors.DaqError):  # The pulses survive AC coupling too.
                tach.ai_coupling = constants.Coupling.DC

    def _physical(self, channel: Input) -> str:
        return f"{self.device}/ai{channel.number}"

    def _start(self, seconds: float | None) -> None:
        self._stop()
        self._index = 0
        with self._vendor_errors():
            self._task.start()

    def _stop(self) -> None:
        with self._vendor_errors(), self._unless_overrun():
            self._task.stop()

    def _read(self) -> Block | None:
        fs = self._actual_fs
        count = math.ceil(min(_READ_SECONDS, self.timeout / 2) * fs)
        rows = np.empty((len(self.inputs) + (self.tach is not None), count))
        with self._vendor_errors(), self._unless_overrun():
            self._wait_for(lambda: self._task.in_stream.avail_samp_per_chan >= count)
            self._reader.read_many_sample(rows, count, timeout=self.timeout)
            start = self._time_of(self._index, count, fs)
            self._index += count
            return Block(
                rows=list(rows), fs=fs, start=start, limits=self._limits, problems=self._flagged()
            )
        return None

    def _flagged(self) -> dict[str, str]:
        problems: dict[str, str] = {}
        for flag, problem in list(self._flags.items()):
            try:
                # Reading the first property latches the list that the second one gives.
                if getattr(self._task.in_stream, f"{flag}_exist"):
                    names = {name.casefold() for name in getattr(self._task.in_stream, flag)}
                    struck = [one for one in self.inputs if self._physical(one).casefold() in names]
                    problems |= {one.name: problem for one in struck}
            except self._ni.errors.DaqError:
                del self._flags[flag]  # This device cannot tell.
        return problems

    @contextmanager
    def _unless_overrun(self) -> Iterator[None]:
        try:
            yield
        except self._ni.errors.DaqError as error:
            if error.error_code not in _OVERRUNS:
                raise

    @contextmanager
    def _vendor_errors(self) -> Iterator[None]:
        try:
            yield
        except self._ni.errors.Error as error:
            if getattr(error, "error_code", None) in _TRANSIENT:
                raise Interrupted(str(error).rstrip(".")) from error
            raise SensorError(f"{self.source}: {error}") from error
