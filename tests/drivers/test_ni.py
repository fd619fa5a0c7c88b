"""The real nidaqmx package, on a stand-in for NI's C library that keeps its signatures."""

import math
from unittest import mock

import nidaqmx
import numpy as np
import pytest
from nidaqmx import constants
from nidaqmx._base_interpreter import BaseInterpreter

import cmsdk
from cmsdk.testing import check_sensor
from cmsdk_drivers import ICP, NIDAQ, SimulatedRig

AVAILABLE, CHANNEL_COUNT, CHANNEL_NAMES = 0x1223, 0x217B, 0x1823
OVERLOADED, OPEN, OVERCURRENT = 0x2174, 0x3100, 0x29E6
VOLTAGE_RANGES, COUPLING = 0x2990, 0x64
UNSUPPORTED = nidaqmx.DaqError("Specified property is not supported.", -200452)


class Card:
    """An NI 9234, whose samples count up in mg."""

    def __init__(self):
        self.volts, self.amperes, self.available = 5.0, 0.002, 10**6
        self.flags, self.errors, self.tach = {}, {}, None
        self.reads = self.index = 0
        self.running = False
        self.library = library = mock.create_autospec(BaseInterpreter, instance=True)
        library.create_task.return_value = ("handle", True)
        library.get_task_attribute_string.return_value = "task"
        library.get_device_attribute_double_array = self.device_attribute
        library.get_timing_attribute_double.side_effect = self.rate
        library.get_read_attribute_uint32.side_effect = self.read_attribute
        library.get_read_attribute_bool.side_effect = self.flag
        library.get_read_attribute_string.side_effect = self.names
        library.get_chan_attribute_int32.return_value = constants.ChannelType.ANALOG_INPUT.value
        library.set_chan_attribute_bool.side_effect = UNSUPPORTED
        library.start_task.side_effect = lambda _: setattr(self, "running", True)
        library.stop_task.side_effect = lambda _: setattr(self, "running", False)
        library.read_analog_f64.side_effect = self.read

    def device_attribute(self, _, name):
        return [-self.volts, self.volts] if name == VOLTAGE_RANGES else [0.0, self.amperes]

    def rate(self, *_):
        return 51_200 / math.floor(51_200 / self.library.cfg_samp_clk_timing.call_args.args[1])

    def read_attribute(self, _, name):
        library = self.library
        channels = (
            library.create_ai_accel_chan.call_count + library.create_ai_voltage_chan.call_count
        )
        return {
            AVAILABLE: self.available,
            CHANNEL_COUNT: channels // library.create_task.call_count,
        }[name]

    def names(self, _, name, *size):
        if name == CHANNEL_NAMES:
            return ",".join(["channel"] * self.read_attribute(_, CHANNEL_COUNT))
        return self.flags[name - 1]

    def flag(self, _, name):
        if name not in self.flags:
            raise UNSUPPORTED
        return bool(self.flags[name])

    def read(self, _, count, timeout, fill_mode, rows):
        assert self.running
        self.reads += 1
        if code := self.errors.get(self.reads, self.errors.get("always")):
            self.index += 777
            raise nidaqmx.DaqError("It went wrong.", code)
        rows[:] = np.arange(self.index, self.index + count) / 1000
        if self.tach is not None:
            rows[-1] = self.tach[self.index : self.index + count]
        self.index += count
        return rows, count

    @property
    def released(self):
        return self.library.clear_task.call_count == self.library.create_task.call_count > 0


@pytest.fixture
def card(monkeypatch):
    card = Card()
    monkeypatch.setattr(nidaqmx.utils, "_select_interpreter", lambda *_, **__: card.library)
    return card


def sensor(**settings):
    usual = {"channels": {"a": ICP(100, settling=0)}, "fs": 10_240, "seconds": 0.5, "captures": 1}
    return NIDAQ("Dev1", **usual | {"backoff": 0} | settings)


@pytest.mark.parametrize(("volts", "amperes", "limit"), [(5, 0.002, 50), (10, 0.0021, 80)])
def test_channels_are_set_up_for_the_9234_and_the_4431(card, volts, amperes, limit):
    card.volts, card.amperes = volts, amperes
    list(sensor(channels={"a": {"sensitivity": 100, "range": 80, "settling": 0, "input": 2}}))
    assert card.library.create_ai_accel_chan.call_args.args[1:-1] == (
        "Dev1/ai2",
        "",
        constants.TerminalConfiguration.DEFAULT.value,
        -limit,
        limit,
        constants.AccelUnits.G.value,
        100,
        constants.AccelSensitivityUnits.MILLIVOLTS_PER_G.value,
        constants.ExcitationSource.INTERNAL.value,
        amperes,
    )
    assert card.library.set_chan_attribute_int32.call_args.args[2:] == (
        COUPLING,
        constants.Coupling.AC.value,
    )
    assert card.released


@pytest.mark.parametrize(("asked", "real"), [(10_240, 10_240), (12_000, 12_800), (30_720, 51_200)])
def test_the_signal_carries_the_coerced_rate(card, asked, real):
    (capture,) = sensor(fs=asked)
    assert (capture[0].fs, capture[0].duration, capture[0].unit) == (real, 0.5, "g")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("code", [-200279, -200361])
def test_an_overrun_is_a_gap_and_the_device_is_released(card, indices, code, stream):
    card.errors[3] = code
    (capture,) = sensor(stream=stream)
    assert capture[0].gaps == (2048,)
    assert list(np.flatnonzero(np.diff(indices(capture[0])) != 1)) == [2047]
    assert card.released


def test_an_unplugged_device_is_opened_again(card, indices):
    card.errors[3] = -201003
    (capture,) = sensor()
    assert np.all(np.diff(indices(capture[0])) == 1)
    assert card.library.create_task.call_count == 2


@pytest.mark.parametrize("code", [-200279, -201003, -200077])
def test_a_lasting_error_ends_the_loop_and_releases_the_device(card, code):
    card.errors["always"] = code
    with pytest.raises(cmsdk.SensorError, match="NI Dev1"):
        list(sensor())
    assert card.released


@pytest.mark.parametrize(
    ("flag", "word"), [(OVERLOADED, "overload"), (OPEN, "open"), (OVERCURRENT, "short")]
)
def test_the_devices_flags_become_problems(card, flag, word):
    card.flags[flag] = "Dev1/ai1:2"
    (capture,) = sensor(channels=[ICP(100, settling=0)] * 3)
    assert [word in "".join(one.problems) for one in capture.values()] == [False, True, True]


def test_a_tachometer_on_an_input_gives_the_speed(card):
    card.tach = SimulatedRig(fs=10_240, seconds=1, tach=True).capture()["tach"].samples
    (capture,) = sensor(tach=3)
    assert card.library.create_ai_voltage_chan.call_args.args[1] == "Dev1/ai3"
    assert capture[0].rpm == pytest.approx(1797, rel=1e-4)


@pytest.mark.parametrize("tach", [True, False, "true"])
def test_a_truth_value_is_never_taken_for_the_tachometers_input(tach):
    with pytest.raises(cmsdk.SettingError, match="number of the tachometer's input"):
        sensor(tach=tach)


def test_a_silent_device_times_out_or_can_be_closed(card, closed_while_reading):
    card.available = 0
    with pytest.raises(cmsdk.SensorError, match="nothing arrived"):
        list(sensor(timeout=0.01))
    with sensor(timeout=600) as waiting:
        assert closed_while_reading(waiting) == []
    assert card.released


@pytest.mark.parametrize("stream", [False, True])
def test_conformance(card, stream):
    check_sensor(sensor(captures=None, seconds=0.1, stream=stream))


def test_a_device_without_iepe_is_refused(card):
    card.amperes = 0
    with pytest.raises(cmsdk.SensorError, match="cannot power"):
        sensor().open()
    assert card.released


def test_a_missing_ni_driver_is_a_clear_error(card):
    card.library.create_task.side_effect = nidaqmx.errors.DaqNotFoundError("No NI-DAQmx here.")
    with pytest.raises(cmsdk.SensorError, match="No NI-DAQmx"):
        sensor().open()
