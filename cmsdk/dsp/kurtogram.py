"""Antoni's fast kurtogram: how impulsive a signal is in each band of a tree of bands."""

from __future__ import annotations

import numpy as np
import scipy.fft

from cmsdk.dsp.envelope import FADED_SHARE, squared_envelope


def band_counts(most: int) -> list[int]:
    """Into how many bands each level splits the spectrum: 1, 2, 3, 4, 6, 8, 12, ... `most`."""
    counts = (base << shift for base in (1, 3) for shift in range(max(most, 1).bit_length()))
    return sorted(count for count in counts if count <= max(most, 1))


def spectral_kurtosis(spectrum: np.ndarray, count: int) -> np.ndarray:
    """The kurtosis of the complex envelope in `count` equal bands of a `tapered_spectrum`.

    It is 0 for Gaussian noise, -1 for a tone and large for impacts.
    """
    size = len(spectrum) // count
    length = scipy.fft.next_fast_len(size)
    faded = int(FADED_SHARE * length)
    envelopes = squared_envelope(spectrum[: count * size].reshape(count, size), length)
    envelopes = envelopes[:, faded : length - faded]
    envelopes /= envelopes.mean(axis=1, keepdims=True) + np.finfo(envelopes.dtype).tiny
    return np.square(envelopes).mean(axis=1) - 2
