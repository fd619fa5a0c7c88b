import numpy as np
import pytest

import cmsdk


@pytest.fixture
def strikes():
    """Decaying strikes at `order` times shaft speed, at unit RMS, straight from the textbook."""

    def make(order, *, rpm=1500, fs=20_000, seconds=2, carried=0.0, jitter=0.0, seed=0):
        time = np.arange(int(fs * seconds)) / fs
        steps = np.random.default_rng(seed).normal(1, jitter, int(order * seconds * rpm / 55) + 2)
        turns = np.concatenate([[0], np.cumsum(steps)]) / order
        last = turns[np.searchsorted(turns, time * rpm / 60, side="right") - 1]
        since = time - last * 60 / rpm
        load = 1 + 0.7 * np.cos(2 * np.pi * carried * last)
        samples = load * np.exp(-900 * since) * np.sin(2 * np.pi * 3100 * since)
        return samples / samples.std()

    return make


@pytest.fixture
def defect(strikes):
    """The strikes of one fault on a bearing."""

    def make(fault, bearing="6205", *, slip=0.0, **keywords):
        bearing = cmsdk.Bearing.of(bearing)
        carried = {"inner_race": 1, "ball": bearing.ftf}.get(fault, 0)
        return strikes(bearing.fault_orders[fault] * (1 - slip), carried=carried, **keywords)

    return make


@pytest.fixture
def machine():
    """Unit noise and the first shaft harmonics, plus whatever is given."""

    def make(extra=0.0, *, rpm=1500, fs=20_000, seconds=2, bearing="6205", seed=1):
        angle = 2 * np.pi * rpm / 60 * np.arange(int(fs * seconds)) / fs
        noise = np.random.default_rng(seed).standard_normal(len(angle))
        samples = noise + np.sin(angle) + 0.4 * np.sin(2 * angle) + extra
        return cmsdk.Signal(samples, fs=fs, rpm=rpm, bearing=bearing)

    return make
