"""The extractors' rivals: the scripts that one would write on other libraries.

python -m benchmarks.feature_scripts SCRIPT SEGMENT_LENGTH RECORDING.npy TABLE.csv

Each takes samples along the last axis, and all but those in `ONE_AT_A_TIME` take many segments at
once. Slow imports are left to the scripts that need them, since whole processes are timed too.
"""

import functools
import sys
import warnings
from collections.abc import Callable

import numpy as np
import scipy

from cmsdk import Bearing

warnings.filterwarnings("ignore", category=UserWarning, module=r"emd\.")

Script = Callable[[np.ndarray, float], object]

FS = 12_000
RPM = 1797
BEARING = Bearing.of("6205")


def lines_of(bearing: Bearing, rpm: float) -> np.ndarray:
    """Three harmonics of the shaft, and of each fault."""
    return np.outer([rpm / 60, *bearing.fault_frequencies(rpm).values()], [1, 2, 3]).ravel()


_LINES = lines_of(BEARING, RPM)
_MARGINAL_EDGES = np.arange(802) / 2 - 0.25


def kurtosis(samples: np.ndarray, fs: float) -> object:
    return scipy.stats.kurtosis(samples, axis=-1, fisher=False)


def numpy_kurtosis(samples: np.ndarray, fs: float) -> object:
    squares = np.square(samples - samples.mean(axis=-1, keepdims=True))
    return np.square(squares).mean(axis=-1) / squares.mean(axis=-1) ** 2


@functools.cache
def _band_pass(fs: float) -> np.ndarray:
    return scipy.signal.butter(4, (2000, min(8000, 0.48 * fs)), "bandpass", fs=fs, output="sos")


def ses(samples: np.ndarray, fs: float) -> object:
    banded = scipy.signal.sosfiltfilt(
        _band_pass(fs), scipy.signal.detrend(samples, type="constant")
    )
    envelope = np.abs(scipy.signal.hilbert(banded)) ** 2
    levels = np.abs(scipy.fft.rfft(envelope - envelope.mean(axis=-1, keepdims=True)))
    bins = _LINES * samples.shape[-1] / fs
    return [levels[..., round(0.98 * k) : round(1.02 * k) + 1].max(axis=-1) for k in bins]


def _marginal(imfs: np.ndarray, fs: float) -> object:
    analytic = scipy.signal.hilbert(imfs[np.argsort(kurtosis(imfs, fs))[-3:]])
    hertz = np.diff(np.unwrap(np.angle(analytic))) * fs / (2 * np.pi)
    limits = (_MARGINAL_EDGES[0], _MARGINAL_EDGES[-1])
    weights = np.abs(analytic[:, 1:])
    return np.histogram(hertz, len(_MARGINAL_EDGES) - 1, limits, weights=weights)[0]


def pyemd_hht(samples: np.ndarray, fs: float) -> object:
    import PyEMD

    return _marginal(PyEMD.EMD().emd(samples, max_imf=8)[:-1], fs)


def emd_package_hht(samples: np.ndarray, fs: float) -> object:
    import emd

    return _marginal(emd.sift.sift(samples, max_imfs=8, return_residual=False).T, fs)


def wpd(samples: np.ndarray, fs: float) -> object:
    import pywt

    leaves = pywt.WaveletPacket(samples, "db5", "periodization", 3).get_level(3, "freq")
    energies = np.array([np.sum(leaf.data**2, axis=-1) for leaf in leaves])
    ratios = energies / energies.sum(axis=0)
    return -ratios * np.log(ratios)


def statistics(samples: np.ndarray, fs: float) -> object:
    maximum, minimum, mean = samples.max(axis=-1), samples.min(axis=-1), samples.mean(axis=-1)
    magnitude, variance = np.abs(samples), samples.var(axis=-1)
    rectified, peak = magnitude.mean(axis=-1), magnitude.max(axis=-1)
    rms = np.sqrt(np.mean(samples**2, axis=-1))
    power = np.abs(scipy.fft.rfft(samples - mean[..., np.newaxis])) ** 2
    hertz, total = scipy.fft.rfftfreq(samples.shape[-1], 1 / fs), power.sum(axis=-1)
    centroid, mean_square = power @ hertz / total, power @ hertz**2 / total
    spread = mean_square - centroid**2
    return (
        *(maximum, minimum, mean, maximum - minimum, rectified, rms, peak, variance, variance**0.5),
        *(scipy.stats.skew(samples, axis=-1), kurtosis(samples, fs)),
        *(rms / rectified, peak / rms, peak / rectified, peak / np.sqrt(magnitude).mean(-1) ** 2),
        *(centroid, mean_square, spread, mean_square**0.5, spread**0.5),
    )


def tsfel_statistics(samples: np.ndarray, fs: float) -> object:
    """The 11 of the 20 that TSFEL has."""
    import tsfel

    in_time = "calc_max calc_min calc_mean pk_pk_distance rms calc_var calc_std skewness kurtosis"
    return (
        [getattr(tsfel, name)(samples) for name in in_time.split()],
        (tsfel.spectral_centroid(samples, fs), tsfel.spectral_spread(samples, fs)),
    )


def fault_lines(samples: np.ndarray, fs: float, lines: np.ndarray = _LINES) -> np.ndarray:
    """The textbook diagnosis: a kurtogram's best band, and its envelope's lines over their floor.

    It searches one band where `FaultLines` searches many, and takes the speed as exact.
    """
    candidates = []
    for width in (8, 16, 32, 64):
        hertz, _, spectra = scipy.signal.stft(samples, fs, nperseg=width, boundary=None)
        power = np.abs(spectra[2:-2]) ** 2
        impulsive = np.mean(power**2, axis=1) / power.mean(axis=1) ** 2
        candidates.append((impulsive.max(), hertz[2 + impulsive.argmax()], fs / width))
    _, centre, reach = max(candidates)
    band = scipy.signal.butter(4, (centre - reach, centre + reach), "bandpass", fs=fs, output="sos")
    envelope = np.abs(scipy.signal.hilbert(scipy.signal.sosfiltfilt(band, samples))) ** 2
    levels = np.abs(scipy.fft.rfft(envelope - envelope.mean()))
    bins = lines * len(samples) / fs
    peaks = [levels[round(0.98 * k) : round(1.02 * k) + 1].max() for k in bins]
    return peaks / np.median(levels[: round(2 * bins.max())])


def fault_heights(lines: np.ndarray) -> np.ndarray:
    """From `fault_lines`, each fault's mean height over the floor."""
    return lines.reshape(5, 3)[1:].mean(axis=1)


def robust(samples: np.ndarray, fs: float) -> np.ndarray:
    """Those lines, and the spectrum's shape in 24 bands."""
    power = np.abs(scipy.fft.rfft(cut(samples, 48) * np.hanning(48))) ** 2
    shape = 10 * np.log10(power.mean(axis=0)[1:])
    return np.concatenate([np.log(fault_lines(samples, fs)), shape - shape.mean()])


ONE_AT_A_TIME = (pyemd_hht, emd_package_hht, tsfel_statistics, fault_lines, robust)


def cut(samples: np.ndarray, length: int) -> np.ndarray:
    return samples[: len(samples) // length * length].reshape(-1, length)


def table(script: Script, rows: np.ndarray) -> np.ndarray:
    """Segments x features."""
    if script in ONE_AT_A_TIME:
        return np.array([script(row, FS) for row in rows])
    return np.atleast_2d(script(rows, FS)).T


if __name__ == "__main__":
    name, length, recording, output = sys.argv[1:]
    np.savetxt(output, table(globals()[name], cut(np.load(recording), int(length))), delimiter=",")
