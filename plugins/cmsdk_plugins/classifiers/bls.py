"""The broad learning system."""

import numpy as np

from cmsdk_plugins.classifiers.broad import BIAS_INPUT, BroadClassifier
from cmsdk_plugins.classifiers.input_scale import unit_range

_SPARSITY = 1e-3
_ADMM_STEPS = 50


class BroadNetwork(BroadClassifier):
    """What `BLS` learns: feature nodes from sparse autoencoders."""

    windows: int
    window_nodes: int

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_counts("windows", "window_nodes")

    def _lay_out(self, scaled: np.ndarray, random: np.random.Generator) -> None:
        inputs = np.column_stack([scaled, np.full(len(scaled), BIAS_INPUT)])
        draws = random.uniform(-1, 1, (self.windows, inputs.shape[1], self.window_nodes))
        mapping = np.hstack(list(sparse_decoders(inputs @ draws, inputs).mT))
        offsets, gains = unit_range(inputs @ mapping)
        mapping[-1] -= offsets / BIAS_INPUT
        # Feature nodes are linear, so hundreds of them span no more directions than the inputs.
        # Keeping an orthonormal basis of those leaves every output the same.
        self.feature_mapping_ = np.linalg.qr((mapping * gains).T).R.T
        # Seen in that basis, random orthonormal weights are a corner of a random rotation.
        size = max(len(gains) + 1, self.enhancement_nodes)
        rotation = np.linalg.qr(random.normal(size=(size, self.feature_mapping_.shape[1] + 1)))[0]
        self.enhancement_weights_ = rotation[: self.enhancement_nodes].T

    def _feature_nodes(self, scaled: np.ndarray) -> np.ndarray:
        return scaled @ self.feature_mapping_[:-1] + BIAS_INPUT * self.feature_mapping_[-1]


def sparse_decoders(codes: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """For each window of `codes`, the sparse weights that give `inputs` back (lasso by ADMM)."""
    low, span = codes.min(axis=2, keepdims=True), np.ptp(codes, axis=2, keepdims=True)
    codes = 2 * (codes - low) / np.where(span > 0, span, 1) - 1
    inverse = np.linalg.inv(codes.mT @ codes + np.eye(codes.shape[2]))
    ridge_solution = inverse @ (codes.mT @ inputs)
    sparse = dual = np.zeros_like(ridge_solution)
    for _ in range(_ADMM_STEPS):
        dense = ridge_solution + inverse @ (sparse - dual) + dual
        dual = dense.clip(-_SPARSITY, _SPARSITY)
        sparse = dense - dual
    return sparse
