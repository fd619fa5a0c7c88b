"""`emd` and the papers' extractors against scripts on scipy, PyEMD, emd, PyWavelets and TSFEL.

`FaultLines` and `Robust` are nearly all of their presets' time, and are timed in `presets`.
"""

import functools
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import PyEMD
from scipy.io import loadmat
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from benchmarks import feature_scripts as scripts
from benchmarks.commands import CMSDK, FACTS, process
from benchmarks.feature_scripts import BEARING, FS, RPM, Script, cut
from benchmarks.harness import DATA, SIZES, Bench, Job, best_times
from cmsdk import FeatureExtractor, Features, Monitor, Segments, Signal
from cmsdk_plugins import EFB, FBLS, HHT, SES, WPD, Kurtosis, TimeFrequencyStats, emd
from examples import fe_fbls_paper

SEGMENT = 8192
RIVALS: dict[FeatureExtractor, dict[str, Script]] = {
    Kurtosis(): {"scipy": scripts.kurtosis},
    SES(): {"scipy": scripts.ses},
    HHT(): {"emd": scripts.emd_package_hht, "PyEMD": scripts.pyemd_hht},
    WPD(): {"PyWavelets": scripts.wpd},
    TimeFrequencyStats(): {"scipy": scripts.statistics, "TSFEL": scripts.tsfel_statistics},
}


def run(bench: Bench) -> None:
    for extractor, rivals in RIVALS.items():
        _sizes(bench, extractor, rivals)
        _command(bench, extractor, next(iter(rivals.values())))
        _scaling(bench, extractor)
    _bare_numpy(bench)
    if DATA.exists():
        _sifting(bench)
        _papers_features(bench)
        _papers_accuracy(bench)


@functools.cache
def _vibration(length: int) -> np.ndarray:
    """Simulated: noise, a shaft tone, and a resonance that rings at the outer-race rate."""
    time = np.arange(length) / FS
    since_impact = time % (1 / BEARING.fault_frequencies(RPM)["outer_race"])
    ringing = 4 * np.exp(-800 * since_impact) * np.sin(2 * np.pi * 3300 * since_impact)
    shaft = np.sin(2 * np.pi * RPM / 60 * time)
    return ringing + shaft + np.random.default_rng(0).standard_normal(length)


def _cwru(number: int) -> np.ndarray:
    return loadmat(DATA / f"cwru/{number}.mat")[f"X{number:03}_DE_time"].ravel()


def _extracting(extractor: FeatureExtractor, rows: np.ndarray) -> Job:
    return functools.partial(extractor.extract, Segments(rows, FS, RPM, BEARING))


def _monitoring(extractor: FeatureExtractor, samples: np.ndarray, length: int) -> Job:
    monitor = Monitor(extractors=[extractor], samples=length)
    signal = Signal(samples, fs=FS, rpm=RPM, bearing=BEARING)
    return lambda: monitor.features(signal)


def _each(steps: Sequence[Script], recordings: Sequence[np.ndarray], fs: float = FS) -> Job:
    return lambda: [step(row, fs) for rows in recordings for row in rows for step in steps]


def _rival_jobs(rivals: Mapping[str, Script], rows: np.ndarray) -> dict[str, Job]:
    jobs = {}
    for name, script in rivals.items():
        if name == "PyEMD" and rows.size > 1000:
            continue  # It is the slower of the two on 1,000 samples, and falls further behind.
        jobs[name] = _each([script], [rows])
        if script not in scripts.ONE_AT_A_TIME and len(rows) > 1:
            jobs[f"{name} batched"] = functools.partial(script, rows, FS)
    return jobs


def _sizes(bench: Bench, extractor: FeatureExtractor, rivals: Mapping[str, Script]) -> None:
    kind = type(extractor).__name__
    for size in SIZES:
        samples, length = _vibration(size), min(size, SEGMENT)
        whole = samples[np.newaxis]
        bench.race(
            f"{kind}, {size:,} samples as one segment, extract",
            _extracting(extractor, whole),
            _rival_jobs(rivals, whole),
        )
        bench.race(
            f"{kind}, {size:,} samples in segments of {length:,}, Monitor.features",
            _monitoring(extractor, samples, length),
            _rival_jobs(rivals, cut(samples, length)),
        )


def _command(bench: Bench, extractor: FeatureExtractor, script: Script) -> None:
    for size in SIZES:
        length = min(size, SEGMENT)
        name = f"{type(extractor).__name__}, {size:,} samples, `cmsdk features`"
        with tempfile.TemporaryDirectory() as folder:
            model, recording, table = (Path(folder, one) for one in ("model", "a.npy", "a.csv"))
            Monitor(extractors=[extractor], samples=length).save(model)
            np.save(recording, _vibration(size))
            ours = process(CMSDK, "features", recording, "--model", model, "-o", table, *FACTS)
            rival = [sys.executable, "-m", scripts.__name__, script.__name__, length, recording]
            bench.race(name, ours, {"script": process(*rival, table)})


def _scaling(bench: Bench, extractor: FeatureExtractor) -> None:
    kind = type(extractor).__name__
    small, large = _vibration(1_000_000), _vibration(10_000_000)
    bench.overhead(
        f"{kind}, segments of a prime length",
        _extracting(extractor, cut(large, 49_999)),
        {"50,000 samples": _extracting(extractor, cut(large, 50_000))},
    )
    bench.growth(
        f"{kind}, growth from 1 to 10 million samples, Monitor.features",
        _monitoring(extractor, small, SEGMENT),
        _monitoring(extractor, large, SEGMENT),
    )
    bench.growth(
        f"{kind}, growth from 1 to 10 million samples, extract",
        _extracting(extractor, cut(small, SEGMENT)),
        _extracting(extractor, cut(large, SEGMENT)),
    )
    # Only the smaller segment fits in the cache, so a bare sum is timed beside it.
    name = f"{kind}, growth from 1 to 10 million samples as one segment: time"
    if bench.wants(name):
        jobs = {"small": _extracting(extractor, small), "large": _extracting(extractor, large)}
        times = best_times(jobs | {"small sum": small.sum, "large sum": large.sum})
        detail = f"numpy's sum {times['large sum'] / times['small sum']:.1f}x"
        bench.figure(name, times["large"] / times["small"], "x", at_most=12, detail=detail)


def _bare_numpy(bench: Bench) -> None:
    """Kurtosis is two lines of numpy, which check nothing and so are set against `extract`."""
    for size in SIZES:
        samples = _vibration(size)
        bench.race(
            f"Kurtosis, {size:,} samples as one segment, extract, against bare numpy",
            _extracting(Kurtosis(), samples),
            {"numpy": functools.partial(scripts.numpy_kurtosis, samples, FS)},
        )


def _sifting(bench: Bench) -> None:
    for number in (105, 109):
        _sift_against_pyemd(bench, f"emd, 8 IMFs x 10 sifts, CWRU {number}", _cwru(number)[:32_000])


def _sift_against_pyemd(bench: Bench, name: str, samples: np.ndarray) -> None:
    ours = functools.partial(emd, samples, max_imfs=8, sifts=10)
    theirs = functools.partial(PyEMD.EMD(FIXE=10).emd, samples, max_imf=8)
    bench.race(name, ours, {"PyEMD": theirs}, target=15)
    if bench.wants(name):
        lowest = np.corrcoef(ours()[:3], theirs()[:3]).diagonal(3).min()
        bench.figure(f"{name}: correlation of the first three", lowest, at_least=0.99)


def _efb_signals() -> list[Signal]:
    return [Signal(_cwru(n), fs=48_000, rpm=RPM, bearing=BEARING) for n in (97, 109, 122, 135)]


def _papers_features(bench: Bench) -> None:
    signals, efb = _efb_signals(), Monitor.preset("efb")
    recordings = [cut(signal.samples, round(20 * 60 / RPM * 48_000)) for signal in signals]
    for rival, hht, target in (
        ("PyEMD", scripts.pyemd_hht, 50),
        ("emd", scripts.emd_package_hht, 10),
    ):
        bench.race(
            f"Kurtosis + SES + HHT, CWRU 97, 109, 122 and 135, against scipy and {rival}",
            lambda: [efb.features(signal) for signal in signals],
            {rival: _each([scripts.kurtosis, scripts.ses, hht], recordings, 48_000)},
            target=target,
        )
    signal = Signal(_cwru(105), fs=FS)
    fe_fbls = Monitor.preset("fe-fbls", samples=2048)
    bench.race(
        "The 28 features, CWRU 105 in segments of 2,048",
        lambda: fe_fbls.features(signal),
        {"script": _each([scripts.wpd, scripts.statistics], [cut(_cwru(105), 2048)])},
        target=15,
    )


def _papers_accuracy(bench: Bench) -> None:
    name = "efb accuracy, CWRU 97, 109, 122 and 135, 10 x 5-fold"
    if bench.wants(name):
        recordings = [Monitor.preset("efb").features(signal) for signal in _efb_signals()]
        labels = np.repeat(range(len(recordings)), [len(one) for one in recordings])
        model = make_pipeline(MinMaxScaler(), EFB())
        folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=10, random_state=0)
        scores = cross_val_score(model, Features.stack(recordings).values, labels, cv=folds)
        bench.figure(name, 100 * scores.mean(), "%", at_least=97, detail="paper 87.2%")
    name = "fe-fbls accuracy, seven CWRU classes, 8:2, six runs"
    if bench.wants(name):
        paths = [DATA / f"cwru/{number}.mat" for number in fe_fbls_paper.FILES]
        features, labels = fe_fbls_paper.measure(paths)
        accuracy, _ = fe_fbls_paper.score(FBLS, features.values, labels, screened=True)
        bench.figure(name, accuracy, "%", at_least=99.7, detail="paper 100%")
