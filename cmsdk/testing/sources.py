"""The contracts of sensors and file readers."""

import itertools
import os
import tempfile
from pathlib import Path

import numpy as np

import cmsdk
from cmsdk.errors import CmsdkError
from cmsdk.files.reading import choose_reader
from cmsdk.plugin_types import Sensor
from cmsdk.reader import Reader
from cmsdk.signal import Capture
from cmsdk.testing import rules
from cmsdk.testing.rules import require


def check_sensor(sensor: Sensor) -> None:
    """Check a sensor that is able to deliver captures. It is opened and closed several times."""
    rules.enforce((_is_a_sensor, _keeps_its_captures, _reopens, _stores_its_captures), sensor)


def check_reader(reader: type[Reader], example: str | os.PathLike[str], **facts: object) -> None:
    """Check a reader on an example file. `facts` are what `cmsdk.read` needs besides, as `fs=`."""
    reader = reader if isinstance(reader, type) else type(reader)
    with rules.registered("reader", reader):
        checks = (_is_chosen, _reads_alike, _never_invents_samples)
        rules.enforce(checks, reader(), Path(example), facts)


def _first(sensor: Sensor) -> Capture:
    with sensor:
        capture = next(iter(sensor), None)
    if not isinstance(capture, Capture):
        raise AssertionError(f"It yielded {capture!r}, not a Capture.")
    return capture


def _is_a_sensor(sensor: Sensor) -> None:
    """It is a Sensor whose `with` gives itself, and it yields Captures that hold samples."""
    require(isinstance(sensor, Sensor), "Subclass cmsdk.Sensor.")
    with sensor as opened:
        require(opened is sensor, "__enter__ must return the sensor.")
    require(all(len(signal) for signal in _first(sensor).values()), "A channel is empty.")


def _keeps_its_captures(sensor: Sensor) -> None:
    """A capture does not change when the next one is taken."""
    with sensor:
        taken = [(one, one[0].samples.copy()) for one in itertools.islice(sensor, 2)]
    for capture, samples in taken:
        require(np.array_equal(capture[0].samples, samples, equal_nan=True), "A buffer is reused.")


def _reopens(sensor: Sensor) -> None:
    """It can be closed twice, opened again, and lets errors in its `with` block through."""
    sensor.close()
    sensor.close()
    _first(sensor)
    try:
        with sensor:
            raise InterruptedError
    except InterruptedError:
        return
    raise AssertionError("__exit__ swallowed an error.")


def _stores_its_captures(sensor: Sensor) -> None:
    """Its captures come back whole from a file."""
    _require_round_trip(_first(sensor))


def _is_chosen(reader: Reader, example: Path, facts: dict) -> None:
    """Its `extensions` or `signature` claim the example."""
    name, chosen = choose_reader(example)
    require(chosen is type(reader), f"The {name} reader was chosen instead.")


def _reads_alike(reader: Reader, example: Path, facts: dict) -> None:
    """It leaves the file alone, and gives the same capture each time and after saving."""
    content = example.read_bytes()
    first, second = (cmsdk.read(example, **facts) for _ in range(2))
    require(example.read_bytes() == content, "The file changed.")
    _require_same(first, second)
    _require_round_trip(first)


def _never_invents_samples(reader: Reader, example: Path, facts: dict) -> None:
    """A file cut short is refused or reported, or gives only samples that it holds."""
    content, whole = example.read_bytes(), cmsdk.read(example, **facts)
    with tempfile.TemporaryDirectory() as folder:
        cut = Path(folder, example.name)
        cut.write_bytes(content[: len(content) * 2 // 3])
        try:
            capture = cmsdk.read(cut, **facts)
            sound = {name: s.samples for name, s in capture.items() if not s.problems}
        except CmsdkError:
            return
    for name, samples in sound.items():
        held = samples[:-1]  # The cut may fall inside the last number.
        same = np.array_equal(held, whole[name].samples[: len(held)], equal_nan=True)
        require(same, f"The channel {name!r} has samples that the file does not hold.")


def _require_round_trip(capture: Capture) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cmsdk.write_capture(Path(folder, "capture.npz"), capture)
        _require_same(cmsdk.read(Path(folder, "capture.npz")), capture)


def _require_same(first: Capture, second: Capture) -> None:
    require(list(first) == list(second), "The channels differ.")
    for name in first:
        same = np.array_equal(first[name].samples, second[name].samples, equal_nan=True)
        require(same, f"The samples of {name!r} differ.")
        for fact in ("fs", "rpm", "bearing", "unit", "start", "gaps"):
            same = getattr(first[name], fact) == getattr(second[name], fact)
            require(same, f"The {fact} of {name!r} differs.")
