import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cmsdk import Signal
from cmsdk_drivers import WirelessDAQ


@pytest.fixture
def connect():
    """A driver for a mock, with short captures and quick retries."""

    def make(daq, **settings):
        usual = {"channels": {"a": "603C01"}, "fs": 2000, "seconds": 0.5, "backoff": 0.001}
        return WirelessDAQ(getattr(daq, "address", daq), **usual | {"timeout": 30} | settings)

    return make


@pytest.fixture
def ramp():
    """At 2000 Hz, with each sample's value in mg equal to its index."""
    return Signal(np.arange(40_000) / 1000, fs=2000, unit="g")


@pytest.fixture
def indices():
    """Where in the ramp a signal's samples came from."""
    return lambda signal: np.rint(signal.samples * 1000).astype(int)


@pytest.fixture
def closed_while_reading():
    """Close an open sensor from another thread, and return what its loop gave."""

    def run(sensor):
        captures, begun = iter(sensor), threading.Event()

        def read():
            begun.set()
            return list(captures)

        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(read)
            begun.wait()
            time.sleep(0.2)
            assert not reading.done()
            sensor.close()
            return reading.result(60)

    return run
