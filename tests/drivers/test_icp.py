import numpy as np
import pytest

import cmsdk
from cmsdk import Monitor, Signal
from cmsdk_drivers import ICP, SimulatedRig, integrity

RIG = {"fs": 12_000, "seconds": 2}


def verdicts(sensor):
    return list(Monitor.preset("physics", sensor=sensor, rpm=1797, bearing="6205").run())


@pytest.mark.parametrize(
    "given", [98.7, "98.7", {"sensitivity": 98.7}, {"model": "603c01", "sensitivity": "98.7"}]
)
def test_a_calibration_sheet_sets_the_scale(given):
    assert ICP.of(given).to_g(0.987) == pytest.approx(10)


def test_the_603c01_preset():
    sensor = ICP.model("603C01")
    assert (sensor.sensitivity, sensor.range, sensor.band) == (100, 50, (0.5, 10_000))
    assert ICP.of("603C01") == sensor
    assert ICP(10).range == 500


@pytest.mark.parametrize(
    "given",
    [
        "604X",
        0,
        -1,
        None,
        True,
        {},
        {"sensitivity": 1, "colour": 2},
        {"model": "603C01", "band": 5},
    ],
)
def test_a_bad_sensor_is_refused(given):
    with pytest.raises(cmsdk.SettingError):
        ICP.of(given)


@pytest.mark.parametrize(
    ("volts", "word"), [(0.2, "shorted"), (4, "overloaded"), (14, "overloaded"), (17.5, "open")]
)
def test_the_bias_names_the_fault(volts, word):
    assert word in ICP(100).bias_problem(volts)
    assert ICP(100).bias_problem(8.1) is ICP(100).bias_problem(12.2) is None


@pytest.mark.parametrize("bias", [True, False], ids=["bias", "no bias"])
@pytest.mark.parametrize("after", [0, 25], ids=["throughout", "part way"])
@pytest.mark.parametrize("fault", ["open", "short", "clipping"])
def test_a_sensor_fault_is_bad_data_on_its_own_channel(mock_daq, connect, fault, after, bias):
    daq = mock_daq(SimulatedRig(channels="a,b", **RIG), bias=bias)
    daq.inject(fault, input=1, after=after)
    sound, broken = verdicts(connect(daq, channels=["603C01"] * 2, housings="ch0,ch1", **RIG))
    assert (sound.verdict, broken.verdict) == ("outer_race", "bad_data")


def quiet_input(microvolts, hum=0):
    """Simulated: a converter's noise, and mains hum with a third harmonic."""
    turns = 2 * np.pi * 50.05 * np.arange(24_000) / 12_000
    noise = np.random.default_rng(0).normal(0, microvolts, len(turns))
    return Signal(
        1e-6 * (noise + hum * (np.sin(turns) + 0.3 * np.sin(3 * turns))), fs=12_000, unit="V"
    )


@pytest.mark.parametrize("bias", [True, False], ids=["bias", "no bias"])
@pytest.mark.parametrize("sensor", ["603C01", 100, 10])
@pytest.mark.parametrize(("microvolts", "hum"), [(10, 0), (100, 0), (70, 400), (70, 20_000)])
def test_electrical_noise_is_a_stop_and_never_healthy(
    mock_daq, connect, microvolts, hum, sensor, bias
):
    daq = mock_daq(quiet_input(microvolts, hum), bias=bias, ideal=True)
    (diagnosis,) = verdicts(connect(daq, channels=[sensor], **RIG))
    assert (diagnosis.verdict, diagnosis.stopped) == ("bad_data", True)


def test_silence_while_the_shaft_turns_is_a_sensor_fault(mock_daq, connect):
    daq = mock_daq(quiet_input(30).replace(rpm=1797), bias=False)
    (diagnosis,) = verdicts(connect(daq, tach=True, **RIG))
    assert (diagnosis.verdict, diagnosis.stopped) == ("bad_data", False)


def test_silence_beside_a_vibrating_sensor_is_a_sensor_fault(mock_daq, connect):
    daq = mock_daq([SimulatedRig(**RIG).signal(), quiet_input(30)], bias=False)
    sound, silent = verdicts(connect(daq, channels=["603C01"] * 2, housings="ch0,ch1", **RIG))
    assert (sound.verdict, silent.verdict, silent.stopped) == ("outer_race", "bad_data", False)


def test_smooth_vibration_at_a_high_rate_is_not_silence(mock_daq, connect):
    tone = Signal(0.02 * np.sin(2 * np.pi * 137 * np.arange(50_000) / 1e5), fs=1e5)
    (capture,) = connect(mock_daq(tone, bias=False), fs=1e5)
    assert not capture[0].problems


@pytest.mark.parametrize(
    ("pattern", "gain", "facts"),
    [
        ("cwru/*.mat", 1, {}),
        ("mfpt/*.mat", 1, {}),
        ("adi/*", 10, {"fs": 20_000}),
        ("ims/*", 1e-3, {"fs": 20_480}),
    ],
)
def test_no_running_machine_is_taken_for_a_sensor_fault(data, pattern, gain, facts):
    sensor = ICP.model("603C01")
    paths = [path for path in data.glob(pattern) if not path.name.startswith(("982", "983"))]
    assert len(paths) >= 4
    for path in paths:
        capture = cmsdk.read(path, **facts)
        signals = {
            name: one.replace(samples=gain * (one.samples - one.samples.mean()))
            for name, one in capture.items()
        }
        for signal in integrity.cross_check(signals).values():
            assert not signal.problems, path
            assert not integrity.silence_problems(sensor, signal, turning=True), path
            assert not integrity.cut_out_problems(sensor, signal.samples), path
            assert not integrity.overload(signal.samples, sensor.range)[0], path


def test_an_input_with_nothing_on_it_is_open(mock_daq, connect, ramp):
    channels = {"a": {"model": "603C01", "input": 3}}
    (capture,) = connect(mock_daq(ramp), channels=channels, captures=1)
    assert "open" in capture["a"].problems[0]


def test_the_driver_waits_for_the_sensor_to_settle(mock_daq, connect):
    daq = mock_daq([SimulatedRig("healthy", **RIG).signal()])
    (settled,) = connect(daq, **RIG)
    (hasty,) = connect(daq, channels={"a": ICP.model("603C01", settling=0.4)}, **RIG)
    assert abs(settled[0].samples[:1200].mean()) < 0.02
    assert not settled[0].problems
    assert "settling" in " ".join(hasty[0].problems)


def test_a_few_samples_at_the_range_are_only_noted(mock_daq, connect):
    samples = SimulatedRig(**RIG).signal().samples.copy()
    samples[1000:8000:1000] = 70
    (capture,) = connect(mock_daq(Signal(samples, fs=12_000)), **RIG)
    assert capture[0].notes == ("7 of 24,000 samples reach the 50 g range.",)
    assert not capture[0].problems


@pytest.mark.parametrize(
    ("gain", "spike", "agree"), [(0.4, 0, True), (0.03, 0, False), (1, 30, False)]
)
def test_two_sensors_on_a_housing_check_each_other(mock_daq, connect, gain, spike, agree):
    first, second = SimulatedRig("healthy", channels="a,b", **RIG).capture().values()
    samples = second.samples * gain
    samples[::5000] += spike
    daq = mock_daq([first, second.replace(samples=samples)])
    channels = {"up": "603C01", "across": "603C01"}
    (capture,) = connect(daq, channels=channels, housings=[["up", "across"]], **RIG)
    assert [not signal.problems for signal in capture.values()] == [agree, agree]


def test_the_modelled_sensor_has_its_data_sheets_response_and_noise(mock_daq, connect):
    time = np.arange(50_000) / 50_000
    tones = [Signal(np.sin(2 * np.pi * hertz * time), fs=50_000) for hertz in (100, 10_000)]
    daq = mock_daq([*tones, Signal(0 * time, fs=50_000)])
    (capture,) = connect(daq, channels=["603C01"] * 3, fs=50_000, seconds=1)
    low, high, silent = (signal.samples[25_000:] for signal in capture.values())
    assert low.std() * 2**0.5 == pytest.approx(1, rel=0.001)
    assert high.std() * 2**0.5 == pytest.approx(1 / (1 - (10 / 25) ** 2), rel=0.005)
    assert np.diff(silent).std() / 2**0.5 == pytest.approx(350e-6, rel=0.05)
    assert "not calibrated" in capture[0].notes[0]
