"""How the broad networks bring each feature to about [0, 1]."""

import numpy as np

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.weights import CLEAN_GAP, FEWEST_ROWS

# Scaled features stop this many ranges away, so that one glitch cannot swamp the sums.
_FARTHEST = 10.0
# A clean gap between classes that is under the first share of the range is raised by the second.
_HIDDEN = 0.1
_RISE = 0.25


def unit_range(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and gains that map each column to [0, 1]; a constant column maps to 0."""
    low, high = values.min(axis=0), values.max(axis=0)
    varying = high - low > 1e-13 * np.abs(high) + 1e-150
    return low, 1 / np.where(varying, high - low, np.inf)


def learn_scale(rows: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Offsets, gains and ramps for `scale`.

    One far class, such as a severe fault, squeezes the others together. A ramp widens the gap
    between two of them again. It is a row of four: the feature, start, width and rise.
    """
    offsets, gains = unit_range(rows)
    classes = [rows[labels == k] for k in np.flatnonzero(np.bincount(labels) >= FEWEST_ROWS)]
    if len(classes) < 3:
        return offsets, gains, np.zeros((0, 4))
    means = np.array([one.mean(axis=0) for one in classes])
    spreads = np.array([one.std(axis=0, ddof=1) for one in classes])
    order = means.argsort(axis=0)
    means, spreads = (np.take_along_axis(one, order, axis=0) for one in (means, spreads))
    gaps = np.diff(means, axis=0)
    hidden = (gaps * gains > 1e-9) & (gaps * gains < _HIDDEN)
    hidden &= gaps > CLEAN_GAP * (spreads[1:] + spreads[:-1])
    shrink, features = 1 / (1 + _RISE * hidden.sum(axis=0)), hidden.nonzero()[1]
    ramps = [features, means[:-1][hidden], gaps[hidden], _RISE * shrink[features]]
    return offsets, gains * shrink, np.column_stack(ramps)


@kernel
def scale(
    rows: np.ndarray, offsets: np.ndarray, gains: np.ndarray, ramps: np.ndarray
) -> np.ndarray:
    """The rows on the scale that `learn_scale` found."""
    scaled = np.empty(rows.shape)
    for row in range(len(rows)):
        for feature in range(len(gains)):
            value = (rows[row, feature] - offsets[feature]) * gains[feature]
            scaled[row, feature] = min(max(value, -_FARTHEST), 1 + _FARTHEST)
        for ramp in range(len(ramps)):
            feature = int(ramps[ramp, 0])
            climbed = (rows[row, feature] - ramps[ramp, 1]) / ramps[ramp, 2]
            scaled[row, feature] += ramps[ramp, 3] * min(max(climbed, 0.0), 1.0)
    return scaled
