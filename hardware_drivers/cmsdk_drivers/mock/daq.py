"""The mock DAQ's server."""

from __future__ import annotations

import contextlib
import socket
import socketserver
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from cmsdk import Capture, Sensor, SensorError, SettingError, Signal
from cmsdk.checks import flag, number, one_of, whole
from cmsdk_drivers.icp import ICP
from cmsdk_drivers.mock.faults import KINDS, LINK_FAULTS, Fault, Faults
from cmsdk_drivers.mock.front_end import FrontEnd, Playback, accelerometers
from cmsdk_drivers.mock.session import STEP_VOLTS, Session
from cmsdk_drivers.rig import SimulatedRig
from cmsdk_drivers.wireless.messages import INPUTS

Source = Signal | Sequence[Signal] | Mapping[str, Signal] | Sequence[Capture] | Sensor


class MockDAQ:
    """A server that behaves as the wireless DAQ does. It runs inside a `with` block.

    Args:
        source: What the accelerometers feel: a Signal for each input, a Capture, a list of
            Captures or a Sensor. Each connection plays recordings from their beginning, and a
            signal without a unit is played as g. By default an endless simulated rig with an
            outer-race fault. Inputs with nothing to play are open.
        sensor: The accelerometer on every input, as `ICP.of` takes it.
        ideal: Whether to leave out its frequency response, noise, range and settling.
        realtime: Whether to send samples at their own pace instead of at full speed.
        loop: Whether to start again when the source ends. The seam is reported as a gap.
        bias: Whether the DAQ reports bias voltages.
        battery: The charge that it reports, in percent.
        seed: Seed of the noise and of the injected faults.
        host: The interface to listen on. The protocol has no authentication.
        port: The port to listen on; 0 for any free one.
    """

    def __init__(
        self,
        source: Source | None = None,
        *,
        sensor: Any = "603C01",
        ideal: bool = False,
        realtime: bool = False,
        loop: bool = False,
        bias: bool = True,
        battery: int = 100,
        seed: int = 0,
        host: str = "127.0.0.1",
        port: int = 0,
    ) -> None:
        self.seed = whole(seed, "seed")
        self._source = _playable(source, self.seed)
        self.front_end = FrontEnd(ICP.of(sensor), flag(ideal, "ideal"))
        self.realtime = flag(realtime, "realtime")
        self.loop = flag(loop, "loop")
        self.reports_bias = flag(bias, "bias")
        self.battery = whole(battery, "battery", 0, 100)
        self.faults = Faults(self.seed)
        self._listen_on = (host, whole(port, "port", 0, 65_535))
        self._server: _Server | None = None
        self._connections: set[socket.socket] = set()

    @property
    def address(self) -> str:
        """The "host:port" to give to `WirelessDAQ`."""
        if self._server is None:
            raise SensorError("The mock DAQ is not running. Use it in a `with` block.")
        host, port = self._server.socket.getsockname()
        return f"{host}:{port}"

    @property
    def step(self) -> float:
        """One step of the converter, in g."""
        return float(self.front_end.sensor.to_g(STEP_VOLTS))

    @property
    def connections(self) -> int:
        """How many hosts are connected."""
        return len(self._connections)

    def inject(
        self,
        kind: str,
        *,
        after: int | None = None,
        chance: float = 0.0,
        input: int = 0,
        seconds: float = 10.0,
    ) -> None:
        """Make something go wrong.

        Args:
            kind: A fault of the link (lost, repeated, corrupt, stall, disconnect), which strikes
                one frame. Or open, short, clipping or coerced_rate, which last until `heal`.
            after: Data frames, of 50 ms each, to send first. By default one for a single fault
                of the link, so that it falls inside a capture, and otherwise none.
            chance: Have a fault of the link strike every frame with this probability instead.
            input: The input whose sensor is open, shorted or clipping.
            seconds: Length of a stall.
        """
        kind, chance = one_of(kind, "A fault", KINDS), number(chance, "chance", 0, 1)
        if after is None:
            after = int(kind in LINK_FAULTS and not chance)
        after, input = whole(after, "after"), whole(input, "input", 0, INPUTS - 1)
        self.faults.add(Fault(kind, after, chance, input, number(seconds, "seconds", 0, 86_400)))

    def heal(self) -> None:
        """End every injected fault."""
        self.faults.clear()

    def __enter__(self) -> Self:
        if self._server is not None:
            raise SensorError(f"The mock DAQ is already running on {self.address}.")
        self._stop = threading.Event()
        try:
            self._server = _Server(self._listen_on, self._serve)
        except OSError as error:
            raise SensorError(
                "The mock DAQ cannot listen on {}:{}".format(*self._listen_on)
                + f" ({error}). Choose another host or port."
            ) from error
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        server, self._server = self._server, None
        if server is None:
            return
        self._stop.set()
        server.shutdown()
        server.server_close()
        for connection in list(self._connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _serve(self, connection: socket.socket, *_: object) -> Any:
        self._connections.add(connection)
        try:
            playback = Playback(self._captures(), self.front_end, np.random.default_rng(self.seed))
            with contextlib.suppress(OSError):  # Hosts hang up whenever they like.
                Session(self, playback, connection, self._stop).run()
        finally:
            self._connections.discard(connection)

    def _captures(self) -> Iterator[Capture]:
        while True:
            capture = None
            for capture in self._source:
                yield from _unbroken_runs(capture)
            if capture is None or not self.loop:
                return


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # There it would let two servers share a port.
    request_queue_size = 64


def endless_rig(**settings: Any) -> SimulatedRig:
    """A simulated rig that feeds every input and the tachometer, and never ends."""
    return SimulatedRig(seconds=10, captures=None, channels="a,b,c,d", tach=True, **settings)


def _playable(source: Any, seed: int) -> Iterable[Capture]:
    if source is None:
        return endless_rig(seed=seed)
    if isinstance(source, Sensor):
        return source
    if isinstance(source, Mapping):
        source = source if isinstance(source, Capture) else Capture(source)
    items = list(source) if isinstance(source, Sequence) else [source]
    if items and all(isinstance(item, Signal) for item in items):
        items = [Capture({str(place): signal for place, signal in enumerate(items)})]
    if not items or not all(isinstance(item, Capture) for item in items):
        raise SettingError(
            "The mock DAQ plays Signals, Captures or a Sensor, "
            f"not {type(items[0] if items else source).__name__} values."
        )
    for capture in items:
        accelerometers(capture)
    return items


def _unbroken_runs(capture: Capture) -> Iterator[Capture]:
    """The parts between a recording's own gaps, so that a replay does not join them."""
    cuts = sorted(
        {gap / one.fs for one in capture.values() for gap in one.gaps if 0 < gap < len(one)}
    )
    if not cuts:
        yield capture
        return
    for first, stop in zip([0, *cuts], [*cuts, capture[0].duration], strict=True):
        parts = {
            name: one.window(round(first * one.fs), round(stop * one.fs))
            for name, one in capture.items()
        }
        yield Capture(parts, tach=capture.tach)
