"""Running a set of rules against a plugin, and what the rule sets share."""

import contextlib
import tempfile
import types
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cmsdk import registry
from cmsdk.errors import CmsdkError
from cmsdk.hookspecs import hookimpl
from cmsdk.monitor import Monitor
from cmsdk.signal import Signal


class ConformanceError(CmsdkError, AssertionError):
    """A plugin breaks its contract."""


def enforce(rules: Sequence[Callable[..., None]], plugin: Any, *arguments: Any) -> None:
    """Run every rule. A rule's docstring is what the author reads when it is broken."""
    broken = []
    for rule in rules:
        try:
            rule(plugin, *arguments)
        except Exception as error:
            broken.append((rule.__doc__, error))
    if broken:
        lines = [f"- {rule} {type(error).__name__}: {str(error).strip()}" for rule, error in broken]
        heading = f"{type(plugin).__name__} breaks {len(broken)} of {len(rules)} rules:"
        raise ConformanceError("\n".join([heading, *lines])) from broken[0][1]


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise AssertionError(complaint)


def require_close(actual: Any, expected: Any, complaint: str) -> None:
    """Equal but for rounding, single precision included."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    require(actual.shape == expected.shape, complaint)
    slack = 1e-4 * np.abs(expected).max(axis=0) + 1e-12
    require((np.abs(actual - expected) <= slack).all(), complaint)


@contextlib.contextmanager
def registered(kind: str, cls: type) -> Iterator[None]:
    """Let a plugin that is not installed yet be used by name."""
    offer = hookimpl(lambda: {f"{cls.__name__} under test": cls})
    plugin = types.SimpleNamespace(**{registry.HOOKS[kind]: offer})
    if not registry.registration_of(cls, kind):
        registry.register(plugin)
    try:
        yield
    finally:
        registry.unregister(plugin)


def saved_and_loaded(monitor: Monitor) -> Monitor:
    with tempfile.TemporaryDirectory() as folder:
        monitor.save(Path(folder, "monitor.cmsdk"))
        return Monitor.load(Path(folder, "monitor.cmsdk"))


def simulated(seed: int, *, strikes: float = 0, fs: float = 12_000, seconds: float = 4) -> Signal:
    """Noise and a shaft tone, with outer-race strikes of the given height."""
    time = np.arange(round(seconds * fs)) / fs
    since_strike = time % (1 / (3.5848 * 30))
    samples = (
        np.random.default_rng(seed).normal(scale=0.1, size=len(time))
        + 0.05 * np.sin(2 * np.pi * 30 * time)
        + strikes * np.exp(-900 * since_strike) * np.sin(2 * np.pi * 3000 * since_strike)
    )
    return Signal(samples, fs, rpm=1800, bearing="6205", unit="g")
