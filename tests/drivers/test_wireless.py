import itertools
import logging
import signal as signals
import socket
import struct
import threading
import time
import tracemalloc
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import cmsdk
from cmsdk import Monitor, Signal
from cmsdk_drivers import ICP, MockDAQ, SimulatedRig, WirelessDAQ
from cmsdk_drivers.wireless import messages
from cmsdk_drivers.wireless.framing import Frame

both_modes = pytest.mark.parametrize("stream", [False, True], ids=["single", "stream"])
STATUS = messages.Status(0, 100, 0x0F).frame(0).encode()


@pytest.fixture
def scripted():
    """A server that sends some bytes, then calls `then` for more until the host hangs up."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve(first, then):
            with server.accept()[0] as link:
                try:
                    link.sendall(first)
                    for number in itertools.count(1):
                        link.sendall(then(number))
                        time.sleep(0.002)
                except OSError:
                    return

        def start(first, then=lambda _: b"\0"):
            threading.Thread(target=serve, args=(first, then), daemon=True).start()
            return server.getsockname()

        yield start


@both_modes
def test_captures_follow_one_another_until_the_replay_ends(
    mock_daq, connect, ramp, indices, stream
):
    captures = list(connect(mock_daq(ramp, ideal=True), seconds=3.31, stream=stream, buffer=9))
    assert np.array_equal(np.concatenate([indices(c["a"]) for c in captures]), np.arange(6 * 6620))
    assert {(c["a"].fs, c["a"].unit, c["a"].gaps, c["a"].notes) for c in captures} == {
        (2000, "g", (), ())
    }


def test_streamed_captures_are_dated_by_the_sample_clock(mock_daq, connect, ramp):
    before = datetime.now(UTC)
    first, second = connect(mock_daq(ramp), seconds=0.33, stream=True, captures=2)
    assert before - timedelta(seconds=1) < first[0].start < datetime.now(UTC)
    assert (second[0].start - first[0].start).total_seconds() == pytest.approx(0.33, abs=1e-5)


def test_channels_keep_their_inputs_units_and_sensitivities(mock_daq, connect):
    wave = np.sin(np.arange(1000))
    daq = mock_daq([Signal(wave, 2000, unit=unit) for unit in ("g", "m/s2", "V")], ideal=True)
    channels = {
        "volts": {"sensitivity": 500, "input": 2},
        "si": 100,
        "g": {"sensitivity": 50, "input": 0},
    }
    (capture,) = connect(daq, channels=channels)
    assert list(capture) == ["volts", "si", "g"]
    for signal, scale in zip(capture.values(), [2, 1 / 9.80665, 2], strict=True):
        assert signal.samples == pytest.approx(scale * wave, abs=3e-5)


def test_a_coerced_rate_is_the_rate_on_the_signal(mock_daq, connect):
    daq = mock_daq(Signal(np.sin(2 * np.pi * 1000 * np.arange(24_000) / 12_000), fs=12_000))
    daq.inject("coerced_rate")
    (capture,) = connect(daq, fs=12_000, seconds=1, captures=1)
    assert (capture[0].fs, capture[0].duration) == (12_800, 1)
    assert np.abs(np.fft.rfft(capture[0].samples)).argmax() == 1000


@both_modes
@pytest.mark.parametrize("fault", ["lost", "corrupt"])
def test_a_missing_frame_is_a_gap(mock_daq, connect, ramp, indices, fault, stream):
    daq = mock_daq(ramp, ideal=True, seed=1)
    daq.inject(fault, after=3)
    (capture,) = connect(daq, captures=1, stream=stream)
    assert capture[0].gaps[0] == 300
    assert list(indices(capture[0])[299:301]) in ([299, 400], [299, 500])  # If it was cut short.
    assert len(capture[0]) == 1000


def test_a_gap_between_streamed_captures_is_noted(mock_daq, connect, ramp):
    daq = mock_daq(ramp, ideal=True)
    daq.inject("lost", after=10)
    first, second = connect(daq, captures=2, stream=True)
    assert first[0].notes == second[0].gaps == ()
    assert "between" in second[0].notes[0]
    assert (second[0].start - first[0].start).total_seconds() == pytest.approx(0.55, abs=1e-5)


def test_no_segment_spans_a_gap(mock_daq, connect, ramp):
    class LargestStep(cmsdk.FeatureExtractor):
        def extract(self, segments):
            return {"step": np.diff(segments.samples).max(axis=1)}

    daq = mock_daq(ramp, ideal=True)
    daq.inject("lost", after=3)
    (capture,) = connect(daq, captures=1, stream=True)
    steps = np.asarray(Monitor(extractors=[LargestStep()], samples=128).features(capture))
    assert np.diff(capture[0].samples).max() > 0.1
    assert steps.ravel() == pytest.approx([0.001] * 7, abs=3e-5)


@both_modes
@pytest.mark.parametrize("fault", ["repeated", "disconnect", "stall"])
def test_a_capture_survives_other_link_faults_whole(
    mock_daq, connect, ramp, indices, fault, stream
):
    daq = mock_daq(ramp, ideal=True)
    daq.inject(fault, seconds=600)
    (capture,) = connect(daq, captures=1, stream=stream, timeout=0.2, retries=100)
    assert daq.faults.struck == 1
    assert np.array_equal(indices(capture[0]), np.arange(1000))


def test_a_looped_or_broken_recording_is_not_joined_up(mock_daq, connect, ramp):
    daq = mock_daq(ramp.window(0, 700).replace(gaps=[250]), loop=True)
    (capture,) = connect(daq, captures=1)
    assert capture[0].gaps == (250, 700, 950)


def test_a_replay_shorter_than_a_capture_says_so(mock_daq, connect, ramp):
    (capture,) = connect(mock_daq(ramp.window(0, 600), ideal=True))
    assert capture[0].notes == ("The source ended after 0.3 of the 0.5 s.",)


@both_modes
def test_it_backs_off_gives_up_and_can_be_used_again(
    mock_daq, connect, ramp, eventually, caplog, stream
):
    daq = mock_daq(ramp)
    daq.inject("disconnect", chance=0.5)
    sensor = connect(daq, seconds=10, retries=3, captures=1, stream=stream)
    with caplog.at_level(logging.WARNING), pytest.raises(cmsdk.SensorError, match="3 retries"):
        list(sensor)
    assert [record.args[-1] for record in caplog.records][-3:] == [0.001, 0.002, 0.004]
    eventually(lambda: daq.connections == 0)
    daq.heal()
    assert len(list(sensor)) == 1


def test_it_reconnects_to_a_daq_that_was_restarted(connect, ramp):
    with MockDAQ(ramp) as daq:
        sensor = connect(daq, captures=1)
        sensor.open()
    with MockDAQ(ramp, port=sensor.address[1]), sensor:
        assert len(list(sensor)) == 1


def test_an_absent_daq_is_a_clear_error(connect):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        sensor = connect(deaf.getsockname())
        with pytest.raises(cmsdk.SensorError, match=r"127\.0\.0\.1.*refused"):
            sensor.open()


def data(sequence, **changes):
    fields = {"request": 1, "first": 0, "millihertz": 2_000_000, "full_scale_microvolts": 10**7}
    fields |= {"count": 1, "inputs": 1, "bias": struct.pack("<4H", *[10_000] * 4), "tail": b"abc"}
    return messages.Data(**fields | changes).frame(sequence).encode()


@pytest.mark.parametrize(
    ("first", "then", "words"),
    [
        (b"", lambda n: b"HTTP/1.1 400\r\n", "nothing usable"),
        (STATUS, lambda n: messages.Status(0, 9, 15).frame(n).encode(), "nothing usable"),
        (STATUS, lambda n: data(n), "nothing usable"),
        (STATUS, lambda n: data(n, first=n, request=7), "nothing usable"),
        (STATUS, lambda n: data(n, count=2), "do not hold"),
        (STATUS, lambda n: data(n, millihertz=0), "0 Hz"),
        (STATUS, lambda n: data(n, inputs=2), "not those"),
        (STATUS, lambda n: data(n, first=2**63), "not those"),
        (STATUS, lambda n: data(n, first=n, millihertz=10**6 + n), "rate changed"),
        (STATUS, lambda n: messages.End(1, 0).frame(n).encode(), "without any samples"),
        (b"", lambda n: Frame(0x81, n, b"", version=2).encode(), "version 2"),
        (b"", lambda n: messages.Status(0, 9, 2).frame(n).encode(), r"inputs \[1\]"),
        (b"", lambda n: messages.Error(1, b"too fast\xff").frame(n).encode(), "refuses.*too fast"),
        (b"", lambda n: messages.Error(2, b"busy").frame(n).encode(), "busy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faulty_firmware_gives_an_error_not_a_hang(scripted, connect, first, then, words):
    timeout = 0.2 if words == "nothing usable" else 30
    channels = {"a": ICP(100, settling=0)}
    with pytest.raises(cmsdk.SensorError, match=words):
        list(connect(scripted(first, then), channels=channels, timeout=timeout, retries=0))


@both_modes
def test_closing_unblocks_a_read(mock_daq, connect, ramp, closed_while_reading, eventually, stream):
    daq = mock_daq(ramp, realtime=True)
    with connect(daq, seconds=600, timeout=600, stream=stream) as sensor:
        assert closed_while_reading(sensor) == []
        eventually(lambda: daq.connections == 0)


@both_modes
def test_a_signal_handler_may_close_it(mock_daq, connect, ramp, eventually, stream):
    daq = mock_daq(ramp, realtime=True)
    with connect(daq, seconds=600, timeout=600, stream=stream) as sensor:
        before = signals.signal(signals.SIGINT, lambda *_: sensor.close())
        try:
            captures = iter(sensor)
            threading.Timer(0.3, signals.raise_signal, [signals.SIGINT]).start()
            assert list(captures) == []
        finally:
            signals.signal(signals.SIGINT, before)
        eventually(lambda: daq.connections == 0)


@both_modes
def test_leaving_a_loop_early_releases_the_daq(mock_daq, connect, ramp, eventually, stream):
    daq = mock_daq(ramp, loop=True)
    for _ in connect(daq, stream=stream):
        assert daq.connections == 1
        break
    eventually(lambda: daq.connections == 0)
    eventually(lambda: "cmsdk-stream" not in [thread.name for thread in threading.enumerate()])


def test_a_slow_reader_is_told_what_it_missed(mock_daq, connect, ramp, indices):
    daq = mock_daq(ramp, ideal=True, realtime=True)
    channels = {"a": ICP(100, settling=0)}
    with connect(daq, channels=channels, seconds=0.02, stream=True, buffer=2) as sensor:
        for taken, capture in enumerate(sensor):
            assert indices(capture[0])[0] == 40 * (taken + sensor.dropped)
            if sensor.dropped:
                break
            time.sleep(0.2)
    assert capture[0].notes[-1].endswith(f"too slowly: {sensor.dropped}.")


def test_memory_does_not_grow_with_the_length_of_a_stream(mock_daq, connect, ramp):
    held = []
    tracemalloc.start()
    try:
        for taken, _ in enumerate(connect(mock_daq(ramp, loop=True), stream=True, captures=200)):
            if taken in (40, 199):
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    # The 160 captures between the two readings are 1.3 MB; one socket read is up to 0.5 MB.
    assert held[1] - held[0] < 0.9e6


@pytest.mark.parametrize(
    ("rpm", "fs"), [(300, 10_240), (1000, 10_240), (1797, 20_480), (2500, 30_720), (4200, 51_200)]
)
def test_the_tachometer_gives_the_speed_and_the_speed_the_rate(mock_daq, connect, rpm, fs):
    daq = mock_daq(SimulatedRig(rpm=rpm, seconds=1, tach=True))
    (capture,) = connect(daq, fs=None, seconds=1, tach=True)
    assert (capture[0].fs, capture.tach) == (fs, "tach")
    assert capture[0].rpm == pytest.approx(rpm, rel=1e-3)


def test_a_recordings_stated_speed_drives_the_mocks_tachometer(mock_daq, connect, ramp):
    (capture,) = connect(mock_daq(ramp.replace(rpm=1500)), tach=True, captures=1)
    assert capture[0].rpm == pytest.approx(1500, rel=2e-3)


def test_a_gap_does_not_bend_the_speed(mock_daq, connect):
    daq = mock_daq(SimulatedRig(tach=True))
    daq.inject("lost", after=9)
    (capture,) = connect(daq, fs=12_000, seconds=1, tach=True, captures=1)
    assert capture["tach"].gaps == capture[0].gaps != ()
    assert capture[0].rpm == pytest.approx(1797, rel=1e-3)


@both_modes
def test_the_rate_follows_the_speed_without_dithering(mock_daq, connect, stream):
    run = [SimulatedRig(rpm=rpm, seconds=3, tach=True).capture() for rpm in (1990, 2010, 2900)]
    daq = mock_daq(run + run[-1:] * 500)  # At full speed it runs far ahead of the reader.
    sensor = connect(daq, fs=None, tach=True, stream=stream, buffer=99, captures=20)
    rates = [(round(capture[0].rpm, -1), capture[0].fs) for capture in sensor]
    assert rates[0] == (1990, 20_480)
    assert (2010, 30_720) not in rates
    assert [fs for fs, _ in itertools.groupby(fs for _, fs in rates)] == [20_480, 30_720]


def test_the_rate_is_never_below_a_trained_monitors(mock_daq, connect):
    def rig(fault, seed=0):
        return SimulatedRig(fault, rpm=900, fs=25_600, seconds=1, seed=seed, tach=True)

    sensor = connect(mock_daq(rig("ball", 1)), fs=None, seconds=1, tach=True)
    monitor = Monitor(
        extractors=["kurtosis"],
        classifier=KNeighborsClassifier(1),
        sensor=sensor,
        familiarity=False,
    )
    monitor.fit([rig("healthy").signal(), rig("ball").signal()], ["healthy", "ball"])
    (diagnosis,) = monitor.run()
    assert (diagnosis.verdict, diagnosis.signal.fs) == ("ball", 25_600)
    with pytest.raises(cmsdk.SettingError, match="200000"):
        sensor.require_rate(200_000)


def test_no_rate_is_guessed(mock_daq, connect, ramp):
    with pytest.raises(cmsdk.MissingInfoError, match="fs="):
        list(connect(mock_daq(ramp), fs=None))


def test_a_low_battery_is_noted(mock_daq, connect, ramp):
    sensor = connect(mock_daq(ramp, ideal=True, battery=7), captures=1)
    assert [capture[0].notes for capture in sensor] == [("The DAQ's battery is at 7%.",)]
    assert sensor.battery == 7


@pytest.mark.parametrize(
    "setting",
    [
        {"address": "nowhere"},
        {"address": "127.0.0.1:99999"},
        {"address": 5},
        {"channels": {}},
        {"channels": [100] * 5},
        {"channels": {"a": 100, "b": {"sensitivity": 100, "input": 0}}},
        {"fs": 100_001},
        {"fs": 100_000, "seconds": 3600},
        {"housings": [["ch0", "other"]]},
        {"housings": [["ch0"]]},
        {"second": 5},
    ],
    ids=str,
)
def test_bad_settings_are_refused_before_any_connection(setting):
    with pytest.raises(cmsdk.SettingError):
        WirelessDAQ(**{"address": "127.0.0.1:1", "channels": 100} | setting)


@pytest.mark.parametrize(
    "source",
    [[], np.zeros(9), Signal([np.nan], 1), Signal([1], 1, unit="mm/s"), [Signal([1], 1)] * 5],
)
def test_the_mock_refuses_what_it_cannot_play(source):
    with pytest.raises(cmsdk.CmsdkError):
        MockDAQ(source)
