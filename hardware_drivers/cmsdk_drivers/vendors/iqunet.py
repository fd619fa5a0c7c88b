"""iQunet wireless vibration sensors, through their server's OPC UA interface."""

from __future__ import annotations

import asyncio
import concurrent.futures
import re
import time
from collections.abc import Coroutine
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from cmsdk import Capture, SensorError, SettingError, Signal, import_extra
from cmsdk.checks import number, one_of
from cmsdk_drivers import integrity
from cmsdk_drivers.device import POLL, Device, Interrupted, logger
from cmsdk_drivers.settings import utc_moment

_NAMESPACE = "http://www.iqunet.com"
_AXES = ("x", "y", "z")
_FULL_SCALE_COUNTS = 512
_TRAILER = 6  # Values after the samples: rate, range, one unused, axis, two unused.
_LOOK_BACK = 12  # Stored waveforms among which to look for the latest of the wanted axis.
_SESSION_MILLISECONDS = 600_000  # Servers cut anything longer, and asyncua then warns.
_TICK = timedelta(microseconds=1)


class IQunet(Device):
    """One sensor's waveforms, as the server stores them. It needs the `opcua` extra.

    The sensor measures on its own schedule, one axis at a time. After opening, the first capture
    is the latest waveform not yet given; later ones follow as they arrive. This driver has been
    tested against an OPC UA server with iQunet's published layout, never on their hardware.

    Args:
        url: Such as "opc.tcp://host:4840/freeopcua/server".
        mac: The sensor's name on the server, such as "ab:cd:12:34".
        axis: "x", "y" or "z", which is also the channel's name. By default every axis.
        since: Give every stored waveform from this time on, not only the latest.
        captures: How many captures a loop gives; by default it has no end.
        poll: Seconds between looks for a new waveform.
        patience: Seconds without a new waveform after which the sensor counts as failed.
        timeout: Seconds that the server may take to answer.
        retries: New connections to try, without a capture between them, before giving up.
        backoff: Seconds before the first of them. It doubles each time, up to 10 s.
    """

    def __init__(
        self,
        url: str,
        *,
        mac: str,
        axis: str | None = None,
        since: datetime | str | None = None,
        captures: int | None = None,
        poll: float = 10,
        patience: float = 2 * 86_400,
        timeout: float = 15,
        retries: int = 4,
        backoff: float = 0.25,
    ) -> None:
        self._url = str(url)
        self.mac = str(mac).lower()
        if not re.fullmatch(r"([0-9a-f]{2}:){3}[0-9a-f]{2}", self.mac):
            raise SettingError(f"mac must be four bytes such as 'ab:cd:12:34', not {mac!r}.")
        source = f"iQunet {self.mac} on {_host(self._url)}"
        super().__init__(
            source, captures=captures, timeout=timeout, retries=retries, backoff=backoff
        )
        self.axes = _AXES if axis is None else (one_of(axis, "axis", _AXES),)
        self.since = None if since is None else utc_moment(since, "since")
        self.poll = number(poll, "poll", 0.001, 86_400)
        self.patience = number(patience, "patience", 0, 1e9)
        self._seen = (self.since or datetime(1970, 1, 1, tzinfo=UTC)) - _TICK

    def _connect(self, held: ExitStack) -> None:
        self._opcua = import_extra("asyncua", extra="opcua")
        thread = import_extra("asyncua.sync", extra="opcua").ThreadLoop()
        thread.daemon = True
        self._loop = held.enter_context(thread).loop
        held.callback(self._disconnect)
        self._client = None
        self._node = self._call(self._find_waveforms())

    async def _find_waveforms(self) -> Any:
        self._client = client = self._opcua.Client(self._url, timeout=self.timeout)
        client.session_timeout = _SESSION_MILLISECONDS
        await client.connect()
        try:
            space = await client.get_namespace_index(_NAMESPACE)
            path = [
                self._opcua.ua.QualifiedName(one, space) for one in (self.mac, "accelerationPack")
            ]
            return await client.nodes.objects.get_child(path)
        except (ValueError, self._opcua.ua.uaerrors.BadNoMatch):
            names = [
                (await one.read_browse_name()).Name
                for one in await client.nodes.objects.get_children()
            ]
            raise SensorError(
                f"{self.source} has no waveforms. The server's objects are {', '.join(names)}."
            ) from None

    def _disconnect(self) -> None:
        if self._client is not None:
            goodbye = asyncio.wait_for(self._client.disconnect(), 1)
            with suppress(Exception):  # The server may be gone, which is often why we are here.
                asyncio.run_coroutine_threadsafe(goodbye, self._loop).result()
            self._loop.call_soon_threadsafe(self._client.disconnect_socket)

    def _call(self, request: Coroutine[Any, Any, Any]) -> Any:
        future = asyncio.run_coroutine_threadsafe(request, self._loop)
        try:
            while not concurrent.futures.wait([future], POLL).done:
                self._check(self._closed)
            return future.result()
        except SensorError:
            raise
        except Exception as error:  # asyncua raises even bare Exception for a broken connection.
            raise Interrupted(str(error) or type(error).__name__) from error
        finally:
            future.cancel()

    def _take(self) -> Capture:
        deadline = time.monotonic() + self.patience
        if not (self._delivered or self.since):
            self._skip_to_latest()
        while True:
            # Two, in case a server with coarser time stamps repeats the last one.
            stored = self._history(self._seen + _TICK, 2)
            if stored:
                self._seen = _time_of(stored[0])
                if capture := self._capture(stored[0]):
                    return capture
            elif time.monotonic() < deadline:
                self._failures = 0  # Hours may pass between captures, and this look went well.
                self._pause(self.poll)
            else:
                raise SensorError(
                    f"{self.source} has sent no new waveform for {self.patience:g} s. Check its "
                    "battery and its measurement schedule, or raise patience."
                )

    def _skip_to_latest(self) -> None:
        for stored in self._history(None, _LOOK_BACK):  # Without a start, the newest comes first.
            if self._capture(stored):
                self._seen = _time_of(stored) - _TICK
                return

    def _history(self, start: datetime | None, count: int) -> list[Any]:
        """Stored values that have not been seen."""
        stored = self._call(self._node.read_raw_history(start, None, count, return_bounds=False))
        return [one for one in stored if one.SourceTimestamp and _time_of(one) > self._seen]

    def _capture(self, stored: Any) -> Capture | None:
        """None for a waveform of another axis, or a value that is no waveform."""
        try:
            pack = np.array(stored.Value.Value, dtype=float, ndmin=1)
            counts, (fs, full_scale, _, code, _, _) = pack[1:-_TRAILER], pack[-_TRAILER:]
            axis = dict(enumerate(_AXES))[code]
            samples = counts * (number(full_scale, "range", 1e-3, 1e6) / _FULL_SCALE_COUNTS)
            limit = full_scale * (1 - 1 / _FULL_SCALE_COUNTS)
            problems, notes = integrity.overload(samples, limit)
            signal = Signal(samples, fs=fs, unit="g", start=_time_of(stored), notes=notes)
        except (KeyError, TypeError, ValueError):
            logger.warning("%s: the value of %s is no waveform.", self.source, _time_of(stored))
            return None
        if pack[0] != len(counts):
            problems.append(f"The waveform has {len(counts)} of its {pack[0]:g} samples.")
        if not stored.StatusCode.is_good():
            problems.append(f"The server marks the waveform as {stored.StatusCode.name}.")
        if axis not in self.axes:
            return None
        return Capture({axis: signal.replace(problems=problems)}, source=self.source)


def _time_of(stored: Any) -> datetime:
    return utc_moment(stored.SourceTimestamp, "A time stamp")


def _host(url: str) -> str:
    """The host alone, since the rest of a URL may hold a password."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme == "opc.tcp" and parts.hostname and parts.port:
            return f"{parts.hostname}:{parts.port}"
    raise SettingError("url must have the form opc.tcp://HOST:4840/freeopcua/server.")
