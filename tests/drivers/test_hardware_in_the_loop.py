"""Run these with `--daq HOST:PORT` to point the device checks at a real DAQ."""

import collections
import csv
import time

import numpy as np
import pytest

import cmsdk
from cmsdk import Monitor, Signal
from cmsdk_drivers import ICP, WirelessDAQ

pytestmark = pytest.mark.hil

LINK_FAULTS = ["lost", "repeated", "corrupt", "stall", "disconnect"]
LASTING_FAULTS = ["open", "short", "clipping", "coerced_rate"]


class TestDevice:
    """For the mock, or a DAQ with a 100 mV/g accelerometer on input 0."""

    def sensor(self, address, **settings):
        return WirelessDAQ(address, channels={"a": ICP(100, settling=0)}, fs=10_240, **settings)

    def test_a_settled_sensor_gives_a_sound_capture(self, daq_address):
        (capture,) = WirelessDAQ(daq_address, channels="603C01", fs=10_240, seconds=0.2, captures=1)
        assert capture[0].fs >= 10_240
        assert capture[0].duration == pytest.approx(0.2, abs=1e-3)
        assert capture[0].problems == capture[0].gaps == ()
        assert capture[0].samples.std() > 0

    def test_a_stream_is_unbroken_and_no_faster_than_its_stated_rate(self, daq_address):
        begun = time.monotonic()
        sensor = self.sensor(daq_address, seconds=0.2, stream=True, captures=4, buffer=1000)
        signals = [capture[0] for capture in sensor]
        assert time.monotonic() - begun > 0.79
        assert [signal.gaps for signal in signals] == [()] * 4
        steps = [step.total_seconds() for step in np.diff([signal.start for signal in signals])]
        assert steps == pytest.approx([0.2] * 3, abs=1e-3)

    def test_it_serves_the_next_host_after_one_left_in_mid_stream(self, daq_address):
        for _ in range(3):
            with self.sensor(daq_address, seconds=0.05, stream=True) as sensor:
                assert next(iter(sensor))[0].duration == pytest.approx(0.05, abs=1e-3)

    def test_all_inputs_work_at_the_highest_rate(self, daq_address):
        channels = [ICP(100, settling=0)] * 4
        (capture,) = WirelessDAQ(
            daq_address, channels=channels, fs=100_000, seconds=0.2, captures=1
        )
        assert [signal.duration for signal in capture.values()] == pytest.approx(
            [0.2] * 4, abs=1e-3
        )


def cwru(data, number):
    with (data / "recordings.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["path"] == f"cwru/{number}.mat")
    known = {"fs": float(row["fs"]), "rpm": float(row["rpm"]), "bearing": row["bearing"]}
    return cmsdk.read(data / row["path"], unit="g", **known)[row["channel"]]


def replay(daq, signal):
    channels = {"drive-end": ICP.model("603C01")}
    sensor = WirelessDAQ(daq.address, fs=signal.fs, seconds=signal.duration, channels=channels)
    (diagnosis,) = Monitor.preset(
        "physics", sensor=sensor, rpm=signal.rpm, bearing=signal.bearing
    ).run()
    return diagnosis


@pytest.mark.parametrize("number", [97, 105, 109, 130, 135, 144, 169, 209, 222, 234, 236])
def test_a_real_recording_comes_back_with_its_samples_and_its_verdict(data, mock_daq, number):
    signal = cwru(data, number)
    ideal = mock_daq([signal], ideal=True)
    assert ideal.step == pytest.approx(20 / 2**24 / 0.1)
    assert np.abs(replay(ideal, signal).signal.samples - signal.samples).max() <= ideal.step
    assert replay(mock_daq([signal]), signal).verdict == cmsdk.diagnose(signal).verdict


@pytest.mark.slow
def test_a_thousand_injected_faults_never_pass_as_good_data(mock_daq, connect, eventually, caplog):
    caplog.set_level("ERROR")
    # Every value occurs once, so that a sample tells where in the recording it came from.
    order = np.random.default_rng(0).permutation(4000)
    place = np.argsort(order)
    daq = mock_daq(Signal((order - 2000) / 1000, fs=2000), ideal=True, loop=True)
    seen = collections.Counter()
    for seed in range(1000):
        random = np.random.default_rng(seed)
        kind = random.choice(LINK_FAULTS + LASTING_FAULTS)
        daq.heal()
        eventually(lambda: daq.connections == 0)  # Or the last one might take the next fault.
        struck = daq.faults.struck
        daq.inject(kind, after=0 if kind == "coerced_rate" else random.integers(10), seconds=0.05)
        if seed % 5 == 0:
            daq.inject(random.choice(LINK_FAULTS), chance=0.05, seconds=0.01)
        sensor = connect(
            daq,
            channels={"a": ICP(100, settling=0)},
            seconds=0.26,
            captures=3,
            stream=seed % 2 == 1,
            timeout=0.03,
            backoff=0,
            retries=10_000,
        )
        signals = [capture["a"] for capture in sensor]
        assert daq.faults.struck > struck, seed
        for signal in signals:
            assert signal.duration == pytest.approx(0.26), seed
            if signal.fs != 2000:
                assert (kind, signal.fs) == ("coerced_rate", 12_800), seed
            elif not signal.problems:
                codes = signal.samples * 1000 + 2000
                assert np.abs(codes - np.rint(codes)).max() < 0.02, seed
                for run in np.split(place[np.rint(codes).astype(int)], signal.gaps):
                    assert np.all(np.diff(run) == 1), seed
            seen["bad" if signal.problems else "gaps" if signal.gaps else "whole"] += 1
    assert min(seen["bad"], seen["gaps"], seen["whole"]) > 100
