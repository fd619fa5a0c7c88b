"""The no-training diagnosis in one call."""

import os
from typing import Any

from cmsdk.checks import positive
from cmsdk.errors import SettingError
from cmsdk.files.reading import read
from cmsdk.monitor import Monitor
from cmsdk.signal import Capture, Signal


def diagnose(source: Any, *, fs: float | None = None, **keywords: Any) -> Any:
    """Diagnose with no training: `Monitor.preset("physics", **keywords)` in one call.

    Args:
        source: A Signal, a Capture, a file's path, or samples.
        fs: The sample rate of samples, or of a file that states none.
        **keywords: `rpm`, `bearing` and `unit` supply what the source lacks. `ignore` lists known
            lines, such as "50Hz" or "7x". Monitor's other keywords apply too.

    Returns:
        A Diagnosis; for a Capture or a file, a list with one for each channel.
    """
    monitor = Monitor.preset("physics", **keywords)
    if isinstance(source, str | os.PathLike):
        source = read(source, fs=fs, rpm=monitor.rpm, bearing=monitor.bearing, unit=monitor.unit)
    elif not isinstance(source, Signal | Capture):
        source = Signal(source, fs)
    elif fs is not None:
        signals = source.values() if isinstance(source, Capture) else [source]
        if rates := [one.fs for one in signals if abs(one.fs / positive(fs, "fs") - 1) > 1e-3]:
            raise SettingError(
                f"The signal was sampled at {rates[0]:g} Hz, but fs is {fs}. Leave out fs=."
            )
    return monitor.diagnose(source)
