"""The driver of the wireless DAQ."""

from __future__ import annotations

import math
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

from cmsdk import Capture, MissingInfoError, SensorError, SettingError
from cmsdk.checks import flag, number
from cmsdk_drivers.assembly import Block
from cmsdk_drivers.device import POLL, Interrupted
from cmsdk_drivers.icp import parse_inputs
from cmsdk_drivers.sampler import Sampler, SourceEnded
from cmsdk_drivers.settings import sample_count
from cmsdk_drivers.wireless import messages
from cmsdk_drivers.wireless.framing import VERSION
from cmsdk_drivers.wireless.link import Link, WrongVersion
from cmsdk_drivers.wireless.messages import MAX_RATE, Data, End, Error, Message, Status

_LONGEST_CONNECT = 2.0  # Seconds. `close` cannot interrupt this one wait.
_LOW_BATTERY = 20
_SPEED_HYSTERESIS = 0.05
_TACH_VOLTS = 5.0


def rate_for_speed(rpm: float) -> int:
    """10,240 Hz for each 1000 rpm begun, as in the EFB paper, up to 100 kHz."""
    return min(10_240 * max(1, math.ceil(rpm / 1000)), MAX_RATE)


class WirelessDAQ(Sampler):
    """A 4-channel, 24-bit DAQ with a tachometer input, reached over TCP.

    Args:
        address: "host:port", or the two as a pair.
        channels: Names mapped to accelerometers, as `ICP.of` takes them, on inputs 0, 1, ...
            A mapping with `input` puts one elsewhere.
        fs: The rate to ask for; signals carry the one that the DAQ really uses. By default it
            follows the shaft speed, and is never below a trained monitor's rate.
        tach: Whether to record the tachometer, as the channel "tach", and take the speed from it.
        **settings: seconds, captures, stream, buffer, rpm, housings, timeout, retries and
            backoff, as for every converter.

    Attributes:
        battery: Charge in percent when the DAQ last reported it, if it has a battery.
    """

    def __init__(
        self,
        address: str | tuple[str, int],
        *,
        channels: Any,
        fs: float | None = None,
        tach: bool = False,
        **settings: Any,
    ) -> None:
        self.address = _host_and_port(address)
        source = "wireless DAQ {}:{}".format(*self.address)
        super().__init__(source, parse_inputs(channels, messages.INPUTS), **settings)
        self.fs = None if fs is None else number(fs, "fs", 1, MAX_RATE)
        sample_count(self.seconds, self.fs or rate_for_speed(self.rpm or 0))
        self.tach = flag(tach, "tach")
        self.battery: int | None = None
        self._wanted = sum(1 << one.number for one in self.inputs) + self.tach * messages.TACH
        self._lowest_rate = 0.0
        self._rate = 0.0
        self._shaft_rpm = 0.0
        self._request = 0

    def require_rate(self, fs: float) -> None:
        if fs > MAX_RATE:
            raise SettingError(
                f"The monitor needs {fs:g} Hz, and the wireless DAQ reaches {MAX_RATE} Hz. "
                "Train the monitor on slower recordings."
            )
        self._lowest_rate = fs

    def _connect(self, held: ExitStack) -> None:
        with self._link_errors():
            connection = socket.create_connection(self.address, min(self.timeout, _LONGEST_CONNECT))
            self._link = Link(held.enter_context(connection))
        self._query()

    def _query(self) -> None:
        with self._link_errors():
            self._link.send(messages.Query(), self.timeout)
        self._await(lambda message: isinstance(message, Status), self.timeout)

    def _take(self) -> Capture | None:
        if self.fs is None and not self._running:
            self._query()
        rate = self.fs or self._rate_by_speed()
        if rate != self._rate:
            self._rate = rate
            self._forget_acquisition()
        return super()._take()

    def _rate_by_speed(self) -> float:
        rpm = self._shaft_rpm or self.rpm or 0
        if not (rpm or self.tach or self._lowest_rate or self.rpm == 0):
            raise MissingInfoError(
                f"{self.source} reports no shaft speed to choose the sample rate by. "
                "Give the sensor fs=, rpm= or tach=True."
            )
        slower, chosen, faster = (
            max(self._lowest_rate, rate_for_speed(rpm * (1 + side * _SPEED_HYSTERESIS)))
            for side in (-1, 0, 1)
        )
        # A machine that runs at a boundary would otherwise change rate at every capture.
        return self._rate if slower <= self._rate <= faster else chosen

    def _start(self, seconds: float | None) -> None:
        self._request = self._request % 0xFFFFFFFF + 1
        self._expected = 0
        start = messages.Start(
            request=self._request,
            millihertz=math.ceil(round(self._rate * 1000, 3)),
            duration_ms=0 if seconds is None else max(1, math.ceil(round(seconds * 1000, 6))),
            settle_ms=math.ceil(self._warm_up * 1000),
            inputs=self._wanted,
        )
        with self._link_errors():
            self._link.send(start, self.timeout)

    def _read(self) -> Block | None:
        patience = self.timeout + (0 if self._expected else self._warm_up)
        message = self._await(self._is_progress, patience)
        if isinstance(message, Data):
            with self._link_errors():
                return self._block(message)
        if message.reason == messages.EXHAUSTED:
            raise SourceEnded
        return None

    def _is_progress(self, message: Message) -> bool:
        if isinstance(message, Data):
            return message.request == self._request and message.first >= self._expected
        return isinstance(message, End) and message.request == self._request

    def _block(self, data: Data) -> Block:
        counts, tach = data.samples()
        fs = data.millihertz / 1000
        if data.inputs != self._wanted or data.first - self._expected > 86_400 * fs:
            raise messages.MalformedMessage("the samples are not those that were asked for")
        limits = [one.sensor.to_g(data.full_scale_microvolts / 1e6) for one in self.inputs]
        rows = [
            counts[one.number] * (limit / messages.FULL_SCALE_COUNTS)
            for one, limit in zip(self.inputs, limits, strict=True)
        ]
        bias = data.bias_volts()
        after_gap, self._expected = data.first > self._expected, data.first + data.count
        return Block(
            rows=rows if tach is None else [*rows, tach * _TACH_VOLTS],
            fs=fs,
            start=self._time_of(data.first, data.count, fs),
            limits=limits,
            after_gap=after_gap,
            bias={
                one.name: volts for one in self.inputs if (volts := bias[one.number]) is not None
            },
        )

    def _await(self, is_wanted: Callable[[Message], bool], patience: float) -> Any:
        """The next wanted message. Others do not extend the wait, so chatter cannot hang it."""
        deadline = time.monotonic() + patience
        while True:
            self._check(self._closed)
            overdue = time.monotonic() > deadline
            with self._link_errors():
                message = self._link.receive(min(POLL, patience))
            if isinstance(message, Status):
                self._note_status(message)
            elif isinstance(message, Error):
                text = f"it reports {message.tail[:200].decode(errors='replace')!r}"
                if message.code == messages.REFUSED:
                    raise SensorError(f"{self.source} refuses these settings: {text}.")
                raise Interrupted(text)
            if message is not None and is_wanted(message):
                return message
            if overdue:
                raise Interrupted(f"nothing usable arrived for {patience:g} s")

    def _note_status(self, status: Status) -> None:
        if self._wanted & ~status.inputs:
            raise SensorError(
                f"{self.source} has inputs {messages.input_numbers(status.inputs)} and "
                f"{'a' if status.inputs & messages.TACH else 'no'} tachometer, which does not "
                "cover what channels= and tach= ask for."
            )
        self.battery = None if status.battery == messages.UNKNOWN else status.battery
        self._shaft_rpm = status.millirpm / 1000

    def _notes(self) -> list[str]:
        low = self.battery is not None and self.battery < _LOW_BATTERY
        return [f"The DAQ's battery is at {self.battery}%."] if low else []

    @contextmanager
    def _link_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, messages.MalformedMessage) as error:
            raise Interrupted(str(error)) from error
        except WrongVersion as error:
            raise SensorError(
                f"{self.source} speaks version {error} of the protocol, and this driver version "
                f"{VERSION}. Update the older of the two."
            ) from error


def _host_and_port(address: Any) -> tuple[str, int]:
    try:
        if isinstance(address, str):
            parts = urlsplit(address if address.startswith("tcp://") else f"//{address}")
            address = parts.hostname, parts.port
        host, port = address
        if host.encode("idna") and 0 < int(port) < 2**16:
            return host, int(port)
    except (AttributeError, TypeError, ValueError):
        pass
    raise SettingError("address must be a host and a port, such as 'daq-1.local:5750'.")
