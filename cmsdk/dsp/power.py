"""The power spectrum that the quality check and the indicators read."""

import functools

import attrs
import numpy as np
import scipy.fft

from cmsdk.dsp.envelope import power_of
from cmsdk.dsp.fourier import rfft

# Hz. Cables pick up hum at these, and magnets and rectifiers modulate vibration at them.
MAINS = (50, 60)


@attrs.frozen(eq=False)
class PowerSpectrum:
    """Mean square in each bin of `step` Hz. The bins add up to the signal's variance."""

    power: np.ndarray
    step: float

    @classmethod
    def of(cls, samples: np.ndarray, fs: float) -> "PowerSpectrum":
        """Hann-windowed, of finite samples that are not all equal."""
        length = scipy.fft.prev_fast_len(len(samples), real=True)
        centred = samples[:length] - samples[:length].mean()
        scale = max(centred.max(), -centred.min()) or 1.0  # Keeps float32 in range.
        windowed = np.multiply(centred, 1 / scale, out=centred).astype(np.float32)
        windowed *= _hann(length)
        gain = 2 * scale**2 / (0.375 * length**2)
        return cls(np.multiply(power_of(rfft(windowed)), gain, dtype=np.float64), fs / length)

    @property
    def frequencies(self) -> np.ndarray:
        return np.arange(len(self.power)) * self.step

    def bins(self, low: float, high: float) -> slice:
        """The bins from `low` to `high` Hz."""
        return slice(max(0, int(np.ceil(low / self.step))), int(high / self.step) + 1)

    def line(self, frequency: float, tolerance: float) -> slice:
        """The main lobe of the strongest line within a share `tolerance` of `frequency`."""
        reach = max(frequency * tolerance, self.step / 2)
        near = self.bins(frequency - reach, frequency + reach)
        if not len(self.power[near]):
            return slice(0, 0)
        peak = near.start + int(self.power[near].argmax())
        return slice(max(0, peak - 2), peak + 3)


@functools.lru_cache(maxsize=2)
def _hann(length: int) -> np.ndarray:
    return np.square(np.sin(np.arange(length, dtype=np.float32) * np.float32(np.pi / length)))
