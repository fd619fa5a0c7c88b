"""A simulated test rig, for demonstrations and tests."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from cmsdk import FAULTS, HEALTHY, Bearing, Capture, Sensor, SettingError, Signal
from cmsdk.checks import flag, number, one_of, whole
from cmsdk_drivers import vibration_model as model
from cmsdk_drivers.settings import sample_count, several, utc_moment

Span = float | Sequence[float] | str


class SimulatedRig(Sensor):
    """A shaft on one bearing, with the faults that you choose. All of its data is simulated.

    A loop that is left early goes on where it stopped, and a loop after the last capture starts
    the run again with fresh noise. Rigs with equal settings give equal samples.

    Args:
        fault: "healthy", one of `cmsdk.FAULTS`, or several. The first is the capture's label.
        severity: From 0 (no defect) to 1 (strikes of about 2 g at 1800 rpm). A pair
            `(first, last)` grows over the captures.
        rpm: The shaft speed; 0 is at rest. A pair `(first, last)` ramps within each capture,
            whose signals then carry the mean speed.
        bearing: Anything that `Bearing.of` takes.
        fs: Sample rate in Hz. What lies above half of it is filtered out, resonances included.
        seconds: Length of a capture.
        captures: Captures in a run; None for no end.
        seed: Seed of everything random.
        noise: Background vibration in g rms.
        slip: Standard deviation of the spacing between strikes, as a fraction of it.
        resonances: Frequencies in Hz that the strikes ring, each half as hard as the one before.
        channels: Names of the accelerometers on the housing. Each has its own noise.
        tach: Whether to add the channel "tach", with one 5 V pulse a revolution.
        start: Time of the first capture, in UTC unless it has a zone. By default each capture
            carries the time at which it was made.
        interval: Seconds from one capture's start to the next; by default `seconds`.
    """

    def __init__(
        self,
        fault: str | Sequence[str] = "outer_race",
        *,
        severity: Span = 0.5,
        rpm: Span = 1797,
        bearing: Any = "6205",
        fs: float = 12_000,
        seconds: float = 5,
        captures: int | None = 1,
        seed: int = 0,
        noise: float = 0.05,
        slip: float = 0.01,
        resonances: Span = (3300, 1500, 7400),
        channels: str | Sequence[str] = "vibration",
        tach: bool = False,
        start: datetime | str | None = None,
        interval: float | None = None,
    ) -> None:
        named = [one_of(one, "fault", (HEALTHY, *FAULTS)) for one in several(fault)]
        self.faults = [one for one in named if one != HEALTHY]
        self.severity = _span(severity, "severity", 1)
        self.rpm = _span(rpm, "rpm", 100_000)
        self.bearing = Bearing.of(bearing)
        self.fs = number(fs, "fs", 1, 1e6)
        self.seconds = number(seconds, "seconds", 0, 86_400)
        self._count = sample_count(self.seconds, self.fs)
        self.captures = None if captures is None else whole(captures, "captures", 1)
        self.seed = whole(seed, "seed")
        self.noise = number(noise, "noise", 0, 1000)
        self.slip = number(slip, "slip", 0, 0.1)
        self.resonances = [number(one, "resonances", 50, 1e5) for one in several(resonances)]
        self.channels = [str(name) for name in several(channels)]
        self.tach = flag(tach, "tach")
        self.interval = self.seconds if interval is None else number(interval, "interval", 0, 1e9)
        if start is None and interval is not None:
            start = datetime.now(UTC)
        self.start = None if start is None else utc_moment(start, "start")
        if not self.resonances or not self.channels or "tach" in self.channels:
            raise SettingError("Give at least one resonance, and one channel not named 'tach'.")
        if self.captures is None and self.severity[0] != self.severity[1]:
            raise SettingError("A severity that grows needs a number of captures to grow over.")
        self._taken = 0
        self._times_closed = 0

    def close(self) -> None:
        self._times_closed += 1

    def __iter__(self) -> Iterator[Capture]:
        times_closed = self._times_closed
        while self._times_closed == times_closed:
            self._taken += 1
            yield self.capture(self._taken - 1)
            if self.captures and self._taken % self.captures == 0:
                return

    def signal(self, index: int = 0) -> Signal:
        """The first accelerometer's signal in capture number `index`."""
        return self.capture(index)[0]

    def capture(self, index: int = 0) -> Capture:
        """Capture number `index`, counted from 0. It does not move the run on."""
        random = np.random.default_rng([self.seed, whole(index, "index")])
        shaft = model.Shaft(self.rpm[0] / 60, self.rpm[1] / 60, self._count / self.fs)
        severity = self._severity_at(index)
        time = np.arange(self._count) / self.fs
        train = np.zeros(self._count)
        for fault in self.faults:
            times, force = model.strikes(fault, self.bearing, shaft, self.slip, random)
            train += model.strike_train(times, severity * force, self._count, self.fs)
        start = self.start + timedelta(seconds=index * self.interval) if self.start else None
        known: dict[str, Any] = {"fs": self.fs, "start": start or datetime.now(UTC)}
        signals = {}
        for name in self.channels:
            samples = model.housing_response(train, self.fs, self.resonances, self.noise, random)
            samples += model.shaft_tones(shaft, time, self.fs, random)
            signals[name] = Signal(
                samples, rpm=sum(self.rpm) / 2, bearing=self.bearing, unit="g", **known
            )
        if self.tach:
            signals["tach"] = Signal(model.tach_pulses(shaft, time), unit="V", **known)
        label = self.faults[0] if self.faults and severity > 0 else HEALTHY
        return Capture(
            signals, tach="tach" if self.tach else None, source="simulated rig", label=label
        )

    def _severity_at(self, index: int) -> float:
        first, last = self.severity
        if not self.captures or self.captures == 1:
            return first
        return first + (last - first) * (index % self.captures) / (self.captures - 1)


def _span(value: Span, name: str, most: float) -> tuple[float, float]:
    values = [number(one, name, 0, most) for one in several(value)]
    if len(values) not in (1, 2):
        raise SettingError(f"{name} must be one number or a pair (first, last), not {value!r}.")
    return values[0], values[-1]
