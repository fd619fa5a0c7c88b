from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy import signal as dsp
from scipy.stats import kurtosis

import cmsdk
from cmsdk_drivers import SimulatedRig

# The 6205's orders as the Case Western Reserve University Bearing Data Center publishes them.
ORDERS = {"outer_race": 3.5848, "inner_race": 5.4152, "ball": 4.7135, "cage": 0.39828}


def envelope_line(signal, order):
    """The envelope spectrum's height near an order, over its median."""
    spectrum = np.abs(np.fft.rfft(np.abs(dsp.hilbert(signal.samples)) ** 2))
    orders = np.fft.rfftfreq(len(signal), 1 / signal.fs) / (signal.rpm / 60)
    return spectrum[np.abs(orders - order) < 0.02].max() / np.median(spectrum[orders < 20])


@pytest.mark.parametrize("fault", ORDERS)
def test_a_fault_strikes_at_its_published_order(fault):
    capture = SimulatedRig(fault).capture()
    assert capture.label == fault
    assert envelope_line(capture[0], ORDERS[fault]) > 10
    assert envelope_line(SimulatedRig("healthy").signal(), ORDERS[fault]) < 5


def test_only_defects_that_move_through_the_load_zone_have_sidebands():
    def sideband(fault, spacing):
        signal = SimulatedRig(fault).signal()
        return envelope_line(signal, ORDERS[fault] + spacing) / envelope_line(signal, ORDERS[fault])

    assert sideband("inner_race", 1) > 0.4
    assert sideband("ball", ORDERS["cage"]) > 0.4
    assert sideband("outer_race", 1) < 0.1


def test_several_faults_show_together():
    signal = SimulatedRig("inner_race, outer_race").signal()
    assert min(envelope_line(signal, ORDERS[one]) for one in ("inner_race", "outer_race")) > 30


def test_slip_smears_the_higher_harmonics():
    exact, slipping = (SimulatedRig(slip=slip).signal() for slip in (0, 0.03))
    fourth = 4 * ORDERS["outer_race"]
    assert envelope_line(exact, fourth) > 3 * envelope_line(slipping, fourth)


@pytest.mark.parametrize("fs", [12_000, 48_000])
def test_ringing_has_the_same_frequency_and_level_at_any_rate(fs):
    signal = SimulatedRig(fs=fs, resonances=2000, noise=0).signal()
    frequencies, power = dsp.welch(signal.samples, fs, nperseg=fs // 50)
    assert frequencies[power.argmax()] == pytest.approx(2000, abs=50)
    # A 1 g strike that decays at 0.04 x 2 pi x 2000 a second, 107 times a second.
    assert signal.samples.var() == pytest.approx(107.4 / (4 * 0.04 * 2 * np.pi * 2000), rel=0.15)


def test_a_resonance_above_nyquist_does_not_alias():
    samples = SimulatedRig(fs=12_000, resonances=9000, noise=0).signal().samples
    frequencies, power = dsp.welch(samples, 12_000, nperseg=48)
    assert power[frequencies == 3000] < power[frequencies == 4500]


def test_a_machine_at_rest_gives_noise_of_the_stated_level():
    samples = SimulatedRig(rpm=0, noise=0.2).signal().samples
    assert samples.std() == pytest.approx(0.2, rel=0.02)
    assert abs(kurtosis(samples)) < 0.1


def test_the_tachometer_follows_a_ramp():
    capture = SimulatedRig(rpm=(1200, 2400), seconds=4, tach=True).capture()
    edges = np.flatnonzero(np.diff((capture[capture.tach].samples > 2.5).astype(int)) == 1)
    speeds = 60 * 12_000 / np.diff(edges)
    assert len(edges) == 120
    assert (speeds[0], speeds[-1]) == pytest.approx((1200, 2400), rel=0.02)
    assert capture[0].rpm == 1800


def test_severity_grows_over_a_dated_run():
    rig = SimulatedRig(severity=(0, 1), captures=4, seconds=1, start="2026-03-01", interval=600)
    run = list(rig)
    assert [one.label for one in run] == ["healthy", *["outer_race"] * 3]
    assert np.all(np.diff([one[0].samples.std() for one in run]) > 0.05)
    assert run[3][0].start == datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=30)


def test_one_capture_at_a_time_is_the_same_run():
    whole, stepped = (SimulatedRig(severity="0,1", captures=3, seconds=0.1) for _ in range(2))
    for expected in whole:
        with stepped:
            assert np.array_equal(next(iter(stepped))[0].samples, expected[0].samples)
    other = SimulatedRig(severity=0, seconds=0.1, seed=1).signal()
    assert not np.array_equal(other.samples, whole.signal().samples)


def test_closing_ends_an_endless_run():
    rig = SimulatedRig(captures=None, seconds=0.01)
    captures = iter(rig)
    assert next(captures)[0].start.tzinfo
    rig.close()
    assert list(captures) == []


@pytest.mark.parametrize(
    "setting",
    [
        {"fault": "rust"},
        {"severity": 2},
        {"rpm": (1, 2, 3)},
        {"fs": float("nan")},
        {"seconds": 0},
        {"seconds": 80_000},
        {"captures": 1.5},
        {"tach": "perhaps"},
        {"start": "noon"},
        {"channels": []},
        {"severity": (0, 1), "captures": None},
    ],
    ids=str,
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(cmsdk.SettingError):
        SimulatedRig(**setting)
