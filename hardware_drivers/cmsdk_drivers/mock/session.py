"""The mock DAQ's firmware: what it does on one connection."""

from __future__ import annotations

import math
import socket
import struct
import threading
import time
from typing import TYPE_CHECKING

import attrs
import numpy as np

from cmsdk import CmsdkError
from cmsdk_drivers.wireless import messages
from cmsdk_drivers.wireless.link import Link, WrongVersion
from cmsdk_drivers.wireless.messages import FULL_SCALE_COUNTS, MAX_RATE, Message, Start

if TYPE_CHECKING:
    from cmsdk_drivers.mock.daq import MockDAQ
    from cmsdk_drivers.mock.front_end import Playback

FULL_SCALE_VOLTS = 10.0
STEP_VOLTS = FULL_SCALE_VOLTS / FULL_SCALE_COUNTS

_ALL_INPUTS = 2**messages.INPUTS - 1 | messages.TACH
_FRAMES_A_SECOND = 20  # At 100 kS/s a frame is then just under the largest payload.
_FIFO_SECONDS = 2.0  # In real time, samples that have waited longer than this are lost.
_IDLE = 60.0


@attrs.define
class _Acquisition:
    start: Start
    fs: float
    count: float
    age: float  # Seconds from power-up to the first sample.
    begins: float  # On the monotonic clock.
    index: int = 0
    status_at: int = 0

    @property
    def frame_size(self) -> int:
        return int(min(math.ceil(self.fs / _FRAMES_A_SECOND), self.count - self.index))

    @property
    def frame_due(self) -> float:
        return self.begins + (self.index + self.frame_size) / self.fs


class Session:
    """Answers one host until it hangs up."""

    def __init__(
        self, daq: MockDAQ, playback: Playback, connection: socket.socket, stop: threading.Event
    ) -> None:
        self._daq = daq
        self._playback = playback
        self._link = Link(connection)
        self._stop = stop
        self._powered_at: float | None = None
        self._acquisition: _Acquisition | None = None

    def run(self) -> None:
        try:
            self._playback.advance()
            while not self._stop.is_set():
                self._step()
        except (WrongVersion, messages.MalformedMessage, CmsdkError) as error:
            self._send(messages.Error(messages.REFUSED, str(error).encode()[:1000]))

    def _step(self) -> None:
        running = self._acquisition
        wait = _IDLE
        if running:
            wait = max(0, running.frame_due - time.monotonic()) if self._daq.realtime else 0
        message = self._link.receive(wait)
        if isinstance(message, messages.Query):
            self._send_status()
        elif isinstance(message, Start):
            self._begin(message)
        elif running and (not self._daq.realtime or time.monotonic() >= running.frame_due):
            self._continue(running)

    def _begin(self, start: Start) -> None:
        asked = start.millihertz / 1000
        if not 1 <= asked <= MAX_RATE or not messages.input_numbers(start.inputs):
            raise messages.MalformedMessage(f"ask for one or more inputs at 1 to {MAX_RATE} Hz")
        fs = self._daq.faults.rate(asked, MAX_RATE)
        count = math.ceil(round(start.duration_ms * fs / 1000, 6))
        self._playback.cue(count, fs)
        now = time.monotonic()
        self._powered_at = self._powered_at or now
        age = max(now - self._powered_at, start.settle_ms / 1000)
        self._acquisition = _Acquisition(
            start, fs, count or math.inf, age=age, begins=self._powered_at + age
        )

    def _continue(self, running: _Acquisition) -> None:
        overrun = self._daq.realtime and time.monotonic() > running.frame_due + _FIFO_SECONDS
        part = self._playback.read(running.frame_size, running.fs)
        if part is None:
            return self._end(running, messages.EXHAUSTED)
        volts, tach, is_new_capture = part
        if is_new_capture and running.index:
            # Separate recordings do not join up, so show the seam as the gap that it is.
            running.index += 1
            running.count += 1
        if running.index >= running.status_at:
            running.status_at = running.index + round(running.fs)
            self._send_status()
        if not overrun:
            self._send(self._convert(running, volts, tach))
        running.index += len(tach)
        if running.index >= running.count:
            self._end(running, messages.COMPLETE)

    def _convert(self, running: _Acquisition, volts: np.ndarray, tach: np.ndarray) -> Message:
        front_end = self._daq.front_end
        age = running.age + (running.index + np.arange(len(tach))) / running.fs
        unsettled = front_end.unsettled(age)
        normal_bias = sum(front_end.sensor.bias) / 2 - float(np.mean(unsettled))
        rows, millivolts = [], [messages.UNKNOWN] * messages.INPUTS
        for number in messages.input_numbers(running.start.inputs):
            played = volts[number] - unsettled if number < len(volts) else None
            row, bias = self._daq.faults.on_input(number, played, age, front_end.swing)
            rows.append(row)
            if self._daq.reports_bias:
                millivolts[number] = round(1000 * (bias or normal_bias))
        counts = np.rint(np.array(rows) / STEP_VOLTS)
        np.clip(counts, -FULL_SCALE_COUNTS, FULL_SCALE_COUNTS - 1, out=counts)
        has_tach = running.start.inputs & messages.TACH
        return messages.Data(
            request=running.start.request,
            first=running.index,
            millihertz=round(running.fs * 1000),
            full_scale_microvolts=round(FULL_SCALE_VOLTS * 1e6),
            count=len(tach),
            inputs=running.start.inputs & _ALL_INPUTS,
            bias=struct.pack("<4H", *millivolts),
            tail=messages.pack_samples(counts, tach if has_tach else None),
        )

    def _end(self, running: _Acquisition, reason: int) -> None:
        self._acquisition = None
        self._send(messages.End(running.start.request, reason))

    def _send_status(self) -> None:
        millirpm = min(round(self._playback.rpm * 1000), 2**32 - 1)
        self._send(messages.Status(millirpm, self._daq.battery, _ALL_INPUTS))

    def _send(self, message: Message) -> None:
        frame = self._link.encode(message)
        for fault in self._daq.faults.on_frame(isinstance(message, messages.Data)):
            if fault.kind == "lost":
                frame = b""
            elif fault.kind == "repeated":
                frame *= 2
            elif fault.kind == "corrupt":
                frame = frame and self._daq.faults.corrupt(frame)
            elif fault.kind == "stall":
                self._stop.wait(fault.seconds)
            else:
                self._write(frame[: len(frame) // 2])
                raise ConnectionError("an injected disconnect")
        self._write(frame)

    def _write(self, frame: bytes) -> None:
        self._link.socket.settimeout(None)
        self._link.socket.sendall(frame)
