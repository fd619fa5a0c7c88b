"""The extractors' rivals: the scripts that one would write on other libraries.

Each takes samples along the last axis. All but the two HHT scripts and TSFEL's also take many
segments at once. Slow imports are left to the scripts that need them, since whole processes are
timed too.
"""

import functools
import warnings

import numpy as np
import pywt
from scipy import fft, signal, stats

from cmsdk import Bearing

warnings.filterwarnings("ignore", category=UserWarning, module=r"emd\.")

RPM = 1797
BEARING = Bearing.of("6205")
_LINES = np.outer([RPM / 60, *BEARING.fault_frequencies(RPM).values()], [1, 2, 3]).ravel()
_MARGINAL_EDGES = np.arange(802) / 2 - 0.25


def kurtosis(samples: np.ndarray, fs: float) -> object:
    return stats.kurtosis(samples, axis=-1, fisher=False)


def numpy_kurtosis(samples: np.ndarray, fs: float) -> object:
    squares = np.square(samples - samples.mean(axis=-1, keepdims=True))
    return np.square(squares).mean(axis=-1) / squares.mean(axis=-1) ** 2


@functools.cache
def _band_pass(fs: float) -> np.ndarray:
    return signal.butter(4, (2000, min(8000, 0.48 * fs)), "bandpass", fs=fs, output="sos")


def ses(samples: np.ndarray, fs: float) -> object:
    banded = signal.sosfiltfilt(_band_pass(fs), signal.detrend(samples, type="constant"))
    envelope = np.abs(signal.hilbert(banded)) ** 2
    levels = np.abs(fft.rfft(envelope - envelope.mean(axis=-1, keepdims=True)))
    bins = _LINES * samples.shape[-1] / fs
    return [levels[..., round(0.98 * k) : round(1.02 * k) + 1].max(axis=-1) for k in bins]


def _marginal(imfs: np.ndarray, fs: float) -> object:
    analytic = signal.hilbert(imfs[np.argsort(kurtosis(imfs, fs))[-3:]])
    hertz = np.diff(np.unwrap(np.angle(analytic))) * fs / (2 * np.pi)
    limits = (_MARGINAL_EDGES[0], _MARGINAL_EDGES[-1])
    return np.histogram(hertz, len(_MARGINAL_EDGES) - 1, limits, weights=np.abs(analytic[:, 1:]))


def pyemd_hht(samples: np.ndarray, fs: float) -> object:
    import PyEMD

    return _marginal(PyEMD.EMD().emd(samples, max_imf=8)[:-1], fs)


def emd_package_hht(samples: np.ndarray, fs: float) -> object:
    import emd

    return _marginal(emd.sift.sift(samples, max_imfs=8, return_residual=False).T, fs)


def wpd(samples: np.ndarray, fs: float) -> object:
    leaves = pywt.WaveletPacket(samples, "db5", "periodization", 3).get_level(3, "freq")
    energies = np.array([np.sum(leaf.data**2, axis=-1) for leaf in leaves])
    ratios = energies / energies.sum(axis=0)
    return -ratios * np.log(ratios)


def statistics(samples: np.ndarray, fs: float) -> object:
    maximum, minimum, mean = samples.max(axis=-1), samples.min(axis=-1), samples.mean(axis=-1)
    magnitude, variance = np.abs(samples), samples.var(axis=-1)
    rectified, peak = magnitude.mean(axis=-1), magnitude.max(axis=-1)
    rms = np.sqrt(np.mean(samples**2, axis=-1))
    power = np.abs(fft.rfft(samples - mean[..., np.newaxis])) ** 2
    hertz, total = fft.rfftfreq(samples.shape[-1], 1 / fs), power.sum(axis=-1)
    centroid, mean_square = power @ hertz / total, power @ hertz**2 / total
    spread = mean_square - centroid**2
    return (
        (maximum, minimum, mean, maximum - minimum, rectified, rms, peak, variance, variance**0.5),
        (stats.skew(samples, axis=-1), kurtosis(samples, fs)),
        (rms / rectified, peak / rms, peak / rectified, peak / np.sqrt(magnitude).mean(-1) ** 2),
        (centroid, mean_square, spread, mean_square**0.5, spread**0.5),
    )


def tsfel_statistics(samples: np.ndarray, fs: float) -> object:
    """The 11 of the 20 that TSFEL has."""
    import tsfel

    in_time = "calc_max calc_min calc_mean pk_pk_distance rms calc_var calc_std skewness kurtosis"
    return (
        [getattr(tsfel, name)(samples) for name in in_time.split()],
        (tsfel.spectral_centroid(samples, fs), tsfel.spectral_spread(samples, fs)),
    )
