import functools
import itertools
import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from threading import get_ident

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import cmsdk
from cmsdk import Capture, Monitor, Signal
from cmsdk.pipeline.segmenting import Segmenting
from cmsdk_drivers import SimulatedRig


@pytest.mark.parametrize(
    ("length", "count"),
    [({"revolutions": 20}, 7), ({"seconds": 0.3}, 16), ({"samples": 1024}, 58), ({}, 1)],
)
def test_segments_are_consecutive(level, noise, length, count):
    signal = noise(seconds=5, rpm=1797)
    features = Monitor(extractors=[level(), level(power=1)], **length).features(signal)
    size = {7: 20 * 401, 16: 3600, 58: 1024, 1: 60_000}[count]
    rows = signal.samples[: count * size].reshape(count, size)
    assert features.names == ["level", "level_2"]
    np.testing.assert_allclose(features["level"], np.sqrt((rows**2).mean(axis=1)))
    assert np.asarray(features).shape == features.to_frame().shape == (count, 2)


@given(
    st.integers(100, 90_000), st.lists(st.integers(0, 90_000), max_size=5), st.integers(64, 5000)
)
def test_windows_lose_no_segment_and_cross_no_gap(length, gaps, size):
    signal = Signal(np.zeros(length), fs=1000, gaps=gaps)
    spans = Segmenting(samples=size).windows(signal, 1000)
    edges = sorted({0, length, *(gap for gap in gaps if gap < length)})
    possible = sum((stop - first) // size for first, stop in itertools.pairwise(edges))
    assert sum((stop - first) // size for first, stop in spans) == possible
    assert not any(first < gap < stop for first, stop in spans for gap in gaps)


@pytest.mark.parametrize("classifier", ["efb", "fbls", GaussianNB(), LinearSVC()])
def test_any_classifier_fits(trained, noise, classifier):
    monitor = trained(classifier)
    healthy, rough = monitor.diagnose(noise(1)), monitor.diagnose(noise(3))
    assert (healthy.verdict, healthy.faults) == ("healthy", [])
    assert (rough.verdict, rough.faults) == ("rough", ["rough"])
    assert rough.scores["rough"] > rough.scores["healthy"]


def test_partial_fit_learns_classes_one_after_another(level, noise):
    monitor = Monitor(extractors=[level()], classifier="efb", seconds=0.1)
    for scale in (1, 2, 4):
        monitor.partial_fit([noise(scale)], [scale])
    assert [monitor.diagnose(noise(scale)).verdict for scale in (1, 2, 4)] == [1, 2, 4]


def test_the_rate_cannot_stand_in_for_a_label(level, noise):
    monitor = Monitor(extractors=[level()], classifier="efb", seconds=0.1)
    monitor.fit([noise(fs=48_000), noise(fs=12_000)], ["healthy", "rough"])
    assert monitor.fs_ == 12_000
    # A quarter of white noise's power lies in a quarter of its band.
    assert monitor.features(noise(fs=48_000))["level"].mean() == pytest.approx(0.5, rel=0.02)
    with pytest.raises(cmsdk.DataError, match=r"8000 .* 12000"):
        monitor.diagnose(noise(fs=8000))


def test_signals_are_converted_to_the_trained_unit(trained, noise):
    monitor = trained(unit="g")
    assert monitor.diagnose(noise(9.81, unit="m/s2")).verdict == "healthy"
    with pytest.raises(cmsdk.SettingError, match="sensitivity"):
        monitor.diagnose(noise(unit="V"))


def test_a_failed_fit_names_the_signal_and_keeps_the_monitor(trained, noise):
    monitor = trained()
    with pytest.raises(cmsdk.DataError, match=r"Signal 2.*dead"):
        monitor.fit([noise(3), noise(0)], ["a", "b"])
    assert monitor.diagnose(noise(3)).verdict == "rough"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: Monitor.preset("efb").diagnose(s), "not trained"),
        (lambda s: Monitor.preset("efb").features(s), "shaft speed"),
        (lambda s: Monitor.preset("efb", rpm=1800).features(s), "SES needs the bearing"),
        (lambda s: Monitor.preset("efb").fit([s], ["a", "b"]), "1 signals and 2 labels"),
        (lambda s: Monitor.preset("efb").fit([], []), "no signals"),
        (lambda s: Monitor.preset("efb").features(s.samples), "Wrap samples"),
        (lambda s: Monitor.preset("efb", seconds=1, samples=9), "one of"),
        (lambda s: Monitor.preset("efb", seconds=-1), "positive"),
        (lambda s: Monitor.preset("efb", speed=1), "no option speed"),
        (lambda s: Monitor.preset("efg"), "efb, fe-fbls"),
        (lambda s: Monitor.preset("physics").fit([s], ["a"]), "cannot be trained"),
        (lambda s: Monitor.preset("physics").run(), "no sensor"),
        (lambda s: Monitor(extractors=[np.mean]), "FeatureExtractor"),
        (lambda s: cmsdk.diagnose(s), "shaft speed"),
        (lambda s: cmsdk.diagnose(s.samples, rpm=1800), "sample rate"),
    ],
)
def test_mistakes_get_clear_errors(noise, call, message):
    with pytest.raises(cmsdk.CmsdkError, match=message):
        call(noise())


@pytest.mark.parametrize("samples", [[], np.ones(50), np.zeros(9000), [np.nan, *range(9000)]])
def test_unusable_samples_are_bad_data(trained, samples):
    signal = Signal(samples, 12_000, rpm=1797, bearing="6205")
    assert trained().diagnose(signal).verdict == cmsdk.diagnose(signal).verdict == "bad_data"


def test_a_machine_at_rest_gets_no_verdict(noise):
    diagnosis = cmsdk.diagnose(noise(rpm=0, bearing="6205"))
    assert (diagnosis.verdict, diagnosis.stopped) == ("uncertain", True)


def test_each_channel_or_group_gets_a_diagnosis(trained, noise):
    capture = Capture({"x": noise(3), "motor": noise(1), "y": noise(3), "z": noise(0)})
    results = trained().diagnose(capture)
    assert [one.verdict for one in results] == ["rough", "healthy", "rough", "bad_data"]
    assert results.to_frame()["channel"].tolist() == list(capture)
    grouped = trained(groups={"pump": ["x", "y", "z"]}).diagnose(capture)
    assert [(one.channel, one.verdict) for one in grouped] == [
        ("pump", "rough"),
        ("motor", "healthy"),
    ]
    assert "z was left out" in grouped["pump"].explanation
    assert [one.channel for one in trained(channel=1).diagnose(capture)] == ["motor"]


@pytest.mark.parametrize("fault", ["healthy", "inner_race", "outer_race"])
def test_a_tachometer_gives_the_speed_and_undoes_a_ramp(fault):
    ramp = SimulatedRig(fault, rpm=(1600, 1920), tach=True).capture(0)
    capture = Capture({name: signal.replace(rpm=None) for name, signal in ramp.items()})
    [diagnosis] = cmsdk.diagnose(capture, tach="tach")
    assert diagnosis.verdict == fault
    assert diagnosis.rpm == pytest.approx(1760, rel=0.003)
    assert "order-tracked" in diagnosis.explanation


def test_a_scrap_between_gaps_is_left_out():
    whole = SimulatedRig("healthy", seconds=6, tach=True).capture(0)
    capture = Capture({n: s.replace(gaps=[36_000, 71_400]) for n, s in whole.items()}, tach="tach")
    [diagnosis] = cmsdk.diagnose(capture)
    assert [window.verdict for window in diagnosis.windows] == ["healthy", "healthy"]
    assert "2 gap(s)" in diagnosis.explanation


def test_a_silent_tachometer_is_not_healthy(noise):
    capture = Capture({"x": noise(bearing="6205"), "key": noise(0)}, tach="key")
    [diagnosis] = cmsdk.diagnose(capture)
    assert (diagnosis.verdict, diagnosis.stopped) == ("bad_data", True)


def test_run_releases_the_sensor_when_the_loop_is_left(trained, noise):
    class Endless(cmsdk.Sensor):
        events = ()

        def require_rate(self, fs):
            self.events += (fs,)

        def open(self):
            self.events += ("open",)

        def close(self):
            self.events += ("close",)

        def __iter__(self):
            while True:
                yield Capture({"x": noise(3)})

    monitor = trained(sensor=Endless())
    assert [one.verdict for one in itertools.islice(monitor.run(), 3)] == ["rough"] * 3
    assert monitor.sensor.events == (12_000, "open", "close")


class Stored(cmsdk.StoredSamples):
    """Noise whose level changes every 20 s."""

    def __init__(self, levels):
        self.levels = np.array(levels)

    def __len__(self):
        return len(self.levels) * 240_000

    def read(self, first, stop):
        noise = np.random.default_rng(first).normal(size=stop - first)
        return noise * self.levels[np.arange(first, stop) // 240_000]


@pytest.mark.parametrize(
    ("levels", "verdict"),
    [
        ([1] * 8, "healthy"),
        ([1] * 6 + [3, 3], "rough"),
        ([1, 1, 3, 1, 1, 1, 1, 1], "uncertain"),
        ([1, 1, np.nan, 1], "bad_data"),
        ([3, 3, np.nan, 3], "rough"),
    ],
)
def test_long_recordings_are_judged_by_window(trained, levels, verdict):
    diagnosis = trained().diagnose(Signal(Stored(levels), 12_000))
    assert diagnosis.verdict == verdict
    assert [window.start for window in diagnosis.windows] == [20 * k for k in range(len(levels))]


@pytest.mark.parametrize("safe", [False, True])
def test_only_thread_safe_extractors_meet_threads(trained, level, monkeypatch, safe):
    monitor, signal = trained(), Signal(Stored([1, 3, 3, 1, 1, 1, np.nan, 1, 3, 1, 1]), 12_000)
    expected = monitor.diagnose(signal).to_dict(), monitor.features(signal.window(0, 6 * 240_000))
    threads, extract = set(), level.extract
    monkeypatch.setenv("NUMBA_NUM_THREADS", "4")
    monkeypatch.setattr(level, "thread_safe", safe)
    monkeypatch.setattr(level, "extract", lambda *a: threads.add(get_ident()) or extract(*a))
    assert monitor.diagnose(signal).to_dict() == expected[0]
    assert np.array_equal(monitor.features(signal.window(0, 6 * 240_000)), expected[1])
    assert (len(threads) > 1) == safe
    with pytest.raises(cmsdk.DataError, match="not finite"):
        monitor.features(signal)


@pytest.mark.parametrize("preset", ["physics", "robust", "efb", "fe-fbls"])
def test_a_prime_length_meets_no_slow_transform(monkeypatch, preset):
    lengths = []

    def counted(transform, values, n=None, axis=-1, **options):
        lengths.append(n or values.shape[axis])
        return transform(values, n, axis, **options)

    for name in ("fft", "ifft", "rfft", "irfft"):
        monkeypatch.setattr(scipy.fft, name, functools.partial(counted, getattr(scipy.fft, name)))
    signal = SimulatedRig().signal().window(0, 49_999)
    assert not cmsdk.check_quality(signal).problems
    Monitor.preset(preset, samples=49_999).features(signal)
    assert len(lengths) > 2
    assert lengths == list(map(scipy.fft.next_fast_len, lengths))


def test_memory_does_not_grow_with_a_recordings_length(trained):
    monitor, peaks = trained(), []
    for windows in (3, 30):
        tracemalloc.start()
        monitor.diagnose(Signal(Stored([1] * windows), 12_000))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_diagnosis_travels_as_json_and_between_processes():
    diagnosis = cmsdk.diagnose(SimulatedRig("inner_race").signal())
    record = json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))
    assert (record["verdict"], record["bearing"]) == ("inner_race", "6205")
    copy = pickle.loads(pickle.dumps(diagnosis))
    assert [item.title for item in copy.evidence] == [item.title for item in diagnosis.evidence]
    assert diagnosis.evidence[0] is diagnosis.envelope_spectrum
    assert diagnosis.evidence[0].supports == "inner_race"


@pytest.mark.parametrize("number", [97, 105, 130, 209, 234])
def test_real_recordings_keep_their_verdict_on_a_ramp(data, number):
    steady = cmsdk.read(data / "cwru" / f"{number}.mat")[0]
    time = np.arange(len(steady)) / steady.fs
    played = 0.9 * time + 0.1 * time**2 / steady.duration
    fine = scipy.signal.resample(steady.samples, 8 * len(steady))
    ramp = np.interp(played * 8 * steady.fs, np.arange(len(fine)), fine)
    pulses = played * steady.rpm / 60 % 1 < 0.05
    capture = Capture({"x": Signal(ramp, steady.fs), "key": Signal(pulses, steady.fs)})
    [diagnosis] = cmsdk.diagnose(capture, tach="key", bearing="6205")
    assert diagnosis.verdict == cmsdk.diagnose(steady).verdict != "uncertain"


def test_facts_that_contradict_the_signal_are_not_dropped_silently(noise):
    signal = noise(rpm=1800, bearing="6205", unit="counts")
    assert not cmsdk.diagnose(signal, rpm=1780, fs=12_000).notes
    said = cmsdk.diagnose(signal, rpm=900, unit="V", sensitivity=100).explanation
    for part in ("1800, was used and not 900", "counts, was used and not V", "not applied"):
        assert part in said
    with pytest.raises(cmsdk.SettingError, match=r"12000 .* 48000"):
        cmsdk.diagnose(signal, fs=48_000)


def test_the_diagnoses_of_one_channel_read_like_one(trained, noise):
    capture = Capture({"X105_DE_time": noise(3), "fan": noise(1)})
    assert trained(channel=np.array([0, 0])).diagnose(capture).verdict == "rough"
    both = trained(channel=[]).diagnose(capture)
    assert (both["DE"].verdict, both["FAN"].verdict) == ("rough", "healthy")
    with pytest.raises(AttributeError, match="channel="):
        both.verdict  # noqa: B018


def test_one_signal_and_one_numpy_label(level, noise):
    monitor = Monitor(extractors=[level()], classifier="efb", seconds=0.1)
    diagnosis = monitor.partial_fit(noise(), np.int64(7)).diagnose(noise(name=3))
    assert str(diagnosis).startswith("3: 7")


def test_threads_share_a_monitor():
    monitor = Monitor.preset("physics")
    signals = [SimulatedRig(seconds=1 + seed / 7, seed=seed).signal() for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = [one.to_dict() for one in pool.map(monitor.diagnose, signals)]
    assert together == [monitor.diagnose(signal).to_dict() for signal in signals]


def test_what_is_wrong_with_other_windows_is_said(trained, noise):
    samples = noise(3, seconds=100).samples.copy()
    samples[0], samples[470_000:490_000] = np.nan, 0
    diagnosis = trained().diagnose(Signal(samples, 12_000))
    assert diagnosis.verdict == "rough"
    assert "In the window from 0 s: 1 of 240000 samples are missing" in diagnosis.explanation
    assert diagnosis.explanation.count("of silence") == 1


def test_a_fault_that_rings_above_the_trained_band_is_not_healthy():
    labels = ["healthy", "outer_race"]
    monitor = Monitor.preset("robust").fit([SimulatedRig(one).signal() for one in labels], labels)
    sound = SimulatedRig("healthy", fs=48_000, seed=1).signal()
    since_strike = np.arange(len(sound)) / sound.fs % (60 / 1797 / 3.5848)
    ringing = 0.3 * np.exp(-600 * since_strike) * np.sin(2 * np.pi * 15_000 * since_strike)
    ringing = scipy.signal.sosfilt(scipy.signal.butter(8, 0.4, "highpass", output="sos"), ringing)
    diagnosis = monitor.diagnose(sound.replace(samples=sound.samples + ringing))
    assert (monitor.diagnose(sound).verdict, diagnosis.verdict) == ("healthy", "uncertain")
    assert "above the 6000 Hz" in diagnosis.explanation


@pytest.mark.parametrize("label", ["Normal_0", "N", "No fault", "healthy bearing", "bad_data"])
def test_names_for_a_sound_bearing(label):
    assert not cmsdk.is_fault(label)
    assert all(map(cmsdk.is_fault, ["abnormal", "not ok", "unhealthy", "OR_007", 1]))
