"""Simulated machines, varied widely and written apart from the product's own simulated rig."""

import numpy as np
from scipy import fft

import cmsdk

RATES = (12_000, 20_000, 20_480, 25_600, 48_000, 51_200)


def random_machine(
    seed: int, fault: str | None = None, *, strength: float = 1.0, longest: float = 13.0
) -> cmsdk.Signal:
    """A machine with noise and any of shaft harmonics, knocks, gears, hum and a wandering speed.

    The signal's speed is up to 3% off. A fault's ringing has `strength` times the noise's RMS.
    """
    random = np.random.default_rng(seed)
    fs = float(random.choice(RATES))
    time = np.arange(int(fs * _log_uniform(random, 1, longest))) / fs
    shaft = random.uniform(600, 3000) / 60
    wander = random.choice([0, 0.0005, 0.002])
    sway = np.sin(2 * np.pi * random.uniform(0.05, 0.5) * time + random.uniform(0, 7))
    turns = np.cumsum(shaft * (1 + wander * sway)) / fs
    elements = int(random.integers(7, 19))
    bearing = cmsdk.Bearing.from_geometry(
        elements=elements, element_diameter=random.uniform(1.5, 2.1), pitch_diameter=elements
    )
    resonances = random.uniform(1500, min(0.4 * fs, 12_000), 3)

    def ring(drive: np.ndarray, at: np.ndarray) -> np.ndarray:
        return _ring(drive, fs, at, random.uniform(0.02, 0.08))

    noise = random.standard_normal(len(time))
    samples = _unit(noise + random.uniform(0, 2) * ring(noise, resonances))
    if random.random() < 0.3:  # Imbalance loads the bearing unevenly, which modulates its noise.
        samples *= 1 + random.uniform(0, 0.5) * np.cos(2 * np.pi * turns)
    if random.random() < 0.9:
        samples += _harmonics(random, turns, int(random.integers(1, 13)), 10)
    if random.random() < 0.2:  # Something loose knocks once a revolution.
        knocks = _strikes(turns, np.arange(turns[-1]) + random.normal(0, 0.003, int(turns[-1]) + 1))
        samples += random.uniform(0.2, 1) * ring(knocks, resonances[1:])
    if random.random() < 0.5:
        samples += _gears(random, turns, fs / shaft)
    if random.random() < 0.5:
        samples += _harmonics(
            random, random.choice([50, 60]) * time, int(random.integers(1, 16)), 3
        )
    if random.random() < 0.5:
        count = int(random.integers(1, 13))
        knocks = _strikes(
            turns, random.uniform(0, turns[-1], count), random.lognormal(0, 0.7, count)
        )
        stray = ring(knocks, resonances[2:])
        samples += random.uniform(5, 40) * stray / np.abs(stray).max()
    rpm = 60 * shaft * (1 + random.choice([0, 1]) * random.uniform(-0.03, 0.03))
    if fault:
        samples += strength * ring(_defect(random, turns, bearing, fault), resonances[:1])
    return cmsdk.Signal(samples, fs=fs, rpm=rpm, bearing=bearing)


def with_inverter(signal: cmsdk.Signal, seed: int) -> cmsdk.Signal:
    """Add the tones of a drive's switching, at one to five times the signal's RMS.

    They lie at multiples of the supply frequency beside each multiple of the switching rate, and
    so beat at twice the supply frequency: just above 2, 4 or 6 times the shaft's rate.
    """
    random = np.random.default_rng(seed)
    time = np.arange(len(signal.samples)) / signal.fs
    supply = random.integers(1, 4) * random.uniform(1.003, 1.04) * (signal.rpm or 0) / 60
    switching = random.choice([2000, 3000, 4000, 5000])
    tones = np.zeros_like(time)
    for number in range(1, min(int(0.45 * signal.fs / switching), 3) + 1):
        for side in range(-6 + number % 2, 7, 2):
            height = random.lognormal(0, 0.6) / number / (2 + abs(side))
            tones += height * _wave(random, (number * switching + side * supply) * time)
    loudness = _log_uniform(random, 1, 5) * signal.samples.std()
    return signal.replace(samples=signal.samples + loudness * _unit(tones))


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _unit(samples: np.ndarray) -> np.ndarray:
    return samples / samples.std()


def _ring(drive: np.ndarray, fs: float, resonances: np.ndarray, damping: float) -> np.ndarray:
    length = fft.next_fast_len(len(drive), real=True)
    ratios = fft.rfftfreq(length, 1 / fs) / resonances[:, None]
    response = (1j * ratios / (1 - ratios**2 + 2j * damping * ratios)).sum(axis=0)
    return _unit(fft.irfft(fft.rfft(drive, length) * response, length)[: len(drive)])


def _strikes(turns: np.ndarray, angles: np.ndarray, forces: np.ndarray | float = 1.0) -> np.ndarray:
    drive = np.zeros(len(turns) + 1)
    np.add.at(drive, np.searchsorted(turns, angles), forces)
    return drive[:-1]


def _wave(random: np.random.Generator, cycles: np.ndarray) -> np.ndarray:
    return np.cos((2 * np.pi * ((cycles + random.random()) % 1)).astype(np.float32))


def _harmonics(
    random: np.random.Generator, cycles: np.ndarray, count: int, level: float
) -> np.ndarray:
    heights = _log_uniform(random, level / 30, level) * random.lognormal(0, 0.7, count)
    waves = (height / n * _wave(random, n * cycles) for n, height in enumerate(heights, 1))
    return sum(waves, np.zeros_like(cycles))


def _gears(random: np.random.Generator, turns: np.ndarray, samples_per_turn: float) -> np.ndarray:
    """A mesh and its harmonics, modulated in height and phase by both of its shafts."""
    teeth, other_teeth = random.integers(13, 70, 2)
    runout = sum(
        random.uniform(0, 0.3) / n * _wave(random, n * ratio * turns)
        for ratio in (1, teeth / other_teeth)
        for n in (1, 2, 3)
    )
    count = int(min(random.integers(1, 6), 0.45 * samples_per_turn / teeth))
    return (1 + runout) * _harmonics(random, teeth * turns + 0.1 * runout, count, 10)


def _defect(
    random: np.random.Generator, turns: np.ndarray, bearing: cmsdk.Bearing, fault: str
) -> np.ndarray:
    """Strikes whose mean rate slips by up to 2%, and whose spacing varies by up to 2%."""
    order = bearing.fault_orders[fault] * (1 + random.uniform(-0.02, 0.01))
    jitter = random.choice([0, 0.005, 0.01, 0.02])
    angles = np.cumsum(random.normal(1, jitter, int(turns[-1] * order) + 9)) / order
    carried = {"inner_race": 1, "ball": bearing.ftf}.get(fault, 0)
    load = 1 + random.uniform(0.4, 1) * np.cos(2 * np.pi * carried * angles)
    return _strikes(turns, angles, load * random.lognormal(0, 0.2, len(angles)))
