"""The vibration of a bearing housing: strikes that ring a structure, shaft tones and noise."""

from collections.abc import Sequence

import attrs
import numpy as np
from scipy import fft

from cmsdk import Bearing

_REFERENCE_SPEED = 30.0  # Revolutions a second at which the amplitudes below hold.
_STRIKE_G = 2.0  # Ringing of the first resonance after a strike of severity 1.
_SHAFT_HARMONICS_G = (0.04, 0.015, 0.008)
_DAMPING = 0.04
_SINC_OFFSETS = np.arange(-15, 17)


@attrs.frozen
class Shaft:
    """A shaft whose speed, in revolutions a second, changes evenly from `first` to `last`."""

    first: float
    last: float
    seconds: float

    def speed(self, time: np.ndarray) -> np.ndarray:
        return self.first + (self.last - self.first) * time / self.seconds

    def revolutions(self, time: np.ndarray) -> np.ndarray:
        return (self.first + self.speed(time)) / 2 * time

    def time_of(self, revolutions: np.ndarray) -> np.ndarray:
        """The inverse of `revolutions`."""
        acceleration = (self.last - self.first) / self.seconds
        speed = np.sqrt(np.maximum(self.first**2 + 2 * acceleration * revolutions, 0))
        return 2 * revolutions / (self.first + speed)


def strikes(
    fault: str, bearing: Bearing, shaft: Shaft, slip: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """When a defect of severity 1 is struck, in seconds, and how hard, in g."""
    spacing = 1 / bearing.fault_orders[fault]
    total = (shaft.first + shaft.last) / 2 * shaft.seconds
    # Slip adds up from strike to strike, which smears the higher harmonics as on a real bearing.
    steps = spacing * (1 + slip * random.standard_normal(int(1.1 * total / spacing) + 3))
    angles = np.cumsum(np.abs(steps))
    angles -= angles[0] * random.uniform()
    angles = angles[angles < total]
    times = shaft.time_of(angles)
    force = _STRIKE_G * shaft.speed(times) / _REFERENCE_SPEED
    force *= random.lognormal(sigma=0.15, size=len(times))
    if fault == "inner_race":  # The defect turns with the shaft, in and out of the load zone.
        force *= _load_zone(angles + random.uniform())
    elif fault == "ball":  # The defect rides with the cage and strikes the two races in turn.
        force *= _load_zone(angles * bearing.ftf + random.uniform())
        force[::2] *= 0.75
    return times, force


def _load_zone(revolutions: np.ndarray) -> np.ndarray:
    """Stribeck's load on a ball by its angle, over a light preload."""
    return 0.2 + 0.8 * np.clip((1 + 2 * np.cos(2 * np.pi * revolutions)) / 3, 0, None) ** 1.5


def strike_train(times: np.ndarray, force: np.ndarray, count: int, fs: float) -> np.ndarray:
    """The strikes as samples. Each is a short sinc, so that it can fall between two samples."""
    positions = times[:, None] * fs
    indices = positions.astype(np.int64) + _SINC_OFFSETS
    distance = indices - positions
    weights = force[:, None] * fs * np.sinc(distance) * np.cos(np.pi * distance / 32) ** 2
    inside = (indices >= 0) & (indices < count)
    return np.bincount(indices[inside], weights[inside], minlength=count)


def housing_response(
    train: np.ndarray,
    fs: float,
    resonances: Sequence[float],
    noise: float,
    random: np.random.Generator,
) -> np.ndarray:
    """The ringing that the strikes cause, plus `noise` g rms, behind an anti-alias filter."""
    ring_down = 10 / (2 * np.pi * _DAMPING * min(resonances))
    length = fft.next_fast_len(len(train) + int(ring_down * fs) + 64, real=True)
    frequencies = fft.rfftfreq(length, 1 / fs)
    s = 2j * np.pi * frequencies
    structure = np.zeros_like(s)
    for rank, resonance in enumerate(2 * np.pi * np.asarray(resonances)):
        structure += 0.5**rank * s / (s * s + 2 * _DAMPING * resonance * s + resonance**2)
    anti_alias = np.clip((0.5 - frequencies / fs) / 0.05, 0, 1)
    # Rolling noise passes through the same structure, so a sound bearing shows resonances too.
    colour = (1 + 2 * np.abs(structure) / np.abs(structure).max()) * anti_alias
    colour *= noise * np.sqrt(length / 2 / np.mean(colour**2))
    background = colour * random.standard_normal(2 * len(s)).view(np.complex128)
    spectrum = fft.rfft(train, length) * structure * anti_alias + background
    return fft.irfft(spectrum, length)[: len(train)]


def shaft_tones(
    shaft: Shaft, time: np.ndarray, fs: float, random: np.random.Generator
) -> np.ndarray:
    """Residual imbalance and misalignment, which grow with the square of the speed."""
    angle = 2 * np.pi * shaft.revolutions(time)
    tones = np.zeros_like(time)
    for order, amplitude in enumerate(_SHAFT_HARMONICS_G, start=1):
        if order * max(shaft.first, shaft.last) < 0.45 * fs:
            tones += amplitude * np.sin(order * angle + random.uniform(0, 2 * np.pi))
    return tones * (shaft.speed(time) / _REFERENCE_SPEED) ** 2


def tach_pulses(shaft: Shaft, time: np.ndarray) -> np.ndarray:
    """5 V for a tenth of each revolution, with edges that slope as an optical pickup's do."""
    distance = np.abs(shaft.revolutions(time) % 1 - 0.5)
    return 5 * np.clip(0.5 + (0.05 - distance) / 0.02, 0, 1)
