"""Recognising a signal that holds nothing but mains hum."""

import numpy as np

from cmsdk.dsp.power import MAINS, PowerSpectrum
from cmsdk.signal import Signal

MAINS_TOLERANCE = 0.012

_HARMONICS = range(1, 13)
# Shares of the power.
_HUM_ON_WHITE_NOISE = 0.5
_HUM_ONLY = 0.97
_HUM_ONLY_AT_SHAFT_SPEED = 0.999  # Imbalance on a two-pole motor looks much like hum.


def hum_only(signal: Signal, spectrum: PowerSpectrum) -> str | None:
    """Why the machine seems stopped, if hum is all that there is."""
    if spectrum.step > 4:  # The harmonics' lobes would cover most of the spectrum.
        return None
    total = spectrum.power.sum()
    if spectrum.power[spectrum.bins(40, 740)].sum() <= _HUM_ON_WHITE_NOISE * total:
        return None
    for mains in MAINS:
        shaft = (signal.rpm or 0) / 60
        if _explains_all(mains, shaft, spectrum) and not _has_impacts(signal.samples):
            return (
                f"The signal is only {mains} Hz mains hum. The machine is stopped, or the sensor "
                "is disconnected."
            )
    return None


def _explains_all(mains: int, shaft: float, spectrum: PowerSpectrum) -> bool:
    total = spectrum.power.sum()
    # Without a plain line at mains frequency, or with a shaft that turns about as fast, lines
    # that are only roughly in place may well be the machine's.
    fundamental = spectrum.power[spectrum.line(mains, MAINS_TOLERANCE)].sum()
    plain = fundamental > 0.1 * total and abs(mains - shaft) >= 0.05 * shaft
    lobes = [spectrum.line(k * mains, MAINS_TOLERANCE if plain else 0.004) for k in _HARMONICS]
    powers = [spectrum.power[lobe].sum() for lobe in lobes]
    share = sum(powers) / total
    if abs(mains * (1 + int(np.argmax(powers))) - shaft) < 0.05 * shaft:
        return bool(share >= _HUM_ONLY_AT_SHAFT_SPEED)
    if share < (_HUM_ON_WHITE_NOISE if plain else _HUM_ONLY):
        return False
    rest = PowerSpectrum(spectrum.power.copy(), spectrum.step)
    for lobe in filter(lambda lobe: lobe.stop, lobes):
        # A strong line's skirt reaches beyond its main lobe.
        rest.power[max(0, lobe.start - 4) : lobe.stop + 4] = 0
    return not _shaft_turns(rest, shaft, sum(powers)) and (share >= _HUM_ONLY or _is_white(rest))


def _shaft_turns(rest: PowerSpectrum, shaft: float, hum: float) -> bool:
    if not 6 * rest.step < shaft < rest.step * len(rest.power):
        return False
    peak = rest.power[rest.line(shaft, 0.05)].max(initial=0)
    floor = np.median(rest.power[rest.bins(0.5 * shaft, 1.5 * shaft)])
    return bool(floor > 0 and peak > max(30 * floor, 1e-5 * hum))


def _is_white(rest: PowerSpectrum) -> bool:
    """Electrical noise is; a machine's has resonances and lines."""
    usable = rest.power[: len(rest.power) * 4 // 5 // 16 * 16]  # Below the anti-alias filter.
    if not len(usable):
        return False
    bands = usable.reshape(16, -1).mean(axis=1)
    return bool(bands.max() < 1.3 * np.median(bands) and usable.max() < 30 * usable.mean())


def _has_impacts(samples: np.ndarray) -> bool:
    """Differencing leaves what rides on the hum."""
    rest = np.square(np.diff(samples, 2))
    return bool(np.mean(rest**2) >= 3.5 * np.mean(rest) ** 2)
