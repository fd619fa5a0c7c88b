"""The fuzzy broad learning system."""

import numpy as np

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.broad import BroadClassifier
from cmsdk_plugins.classifiers.input_scale import unit_range
from cmsdk_plugins.classifiers.kmeans import kmeans

# Firing below exp(-50) of the strongest rule's adds nothing, and underflow is slow.
_FAINTEST = -50.0


class FuzzyBroadNetwork(BroadClassifier):
    """What `FBLS` learns: feature nodes that are Takagi-Sugeno rules on k-means centres."""

    rules: int
    subsystems: int

    def _check_settings(self) -> None:
        super()._check_settings()
        self._require_counts("rules", "subsystems")

    def _lay_out(self, scaled: np.ndarray, random: np.random.Generator) -> None:
        runs = [kmeans(scaled, self.rules, random) for _ in range(self.subsystems)]
        self.centres_ = np.stack(runs)
        self.centre_squares_ = np.square(self.centres_).sum(axis=2)
        self.consequents_ = random.random(self.centres_.shape)
        nodes = self.subsystems * self.centres_.shape[1]
        self.node_offsets_, self.node_gains_ = np.zeros(nodes), np.ones(nodes)
        self.node_offsets_, self.node_gains_ = unit_range(self._feature_nodes(scaled))
        self.enhancement_weights_ = random.random((nodes + 1, self.enhancement_nodes))

    def _feature_nodes(self, scaled: np.ndarray) -> np.ndarray:
        """Eq. 6 and 7: each rule's share of its subsystem's firing, times its linear output."""
        every_rule = (-1, scaled.shape[1])
        exponents = scaled.dot(self.centres_.reshape(every_rule).T)
        _to_exponents(exponents, self.centre_squares_)
        nodes: np.ndarray = scaled.dot(self.consequents_.reshape(every_rule).T)
        firing, rules = np.exp(exponents, out=exponents), self.centres_.shape[1]
        _weigh_by_share(nodes, firing, rules, self.node_offsets_, self.node_gains_)
        return nodes


@kernel
def _to_exponents(products: np.ndarray, squares: np.ndarray) -> None:
    """Minus the squared distances, less each subsystem's largest, so that none gives 0 / 0."""
    rules = squares.shape[1]
    for row in range(len(products)):
        for subsystem in range(len(squares)):
            own, strongest = products[row, subsystem * rules :], -np.inf
            for rule in range(rules):
                own[rule] = 2 * own[rule] - squares[subsystem, rule]
            for rule in range(rules):
                strongest = max(strongest, own[rule])
            for rule in range(rules):
                own[rule] = max(own[rule] - strongest, _FAINTEST)


@kernel
def _weigh_by_share(
    outputs: np.ndarray, firing: np.ndarray, rules: int, offsets: np.ndarray, gains: np.ndarray
) -> None:
    for row in range(len(outputs)):
        for first in range(0, len(gains), rules):
            own, strengths, total = outputs[row, first:], firing[row, first:], 0.0
            for rule in range(rules):
                total += strengths[rule]
            for rule in range(rules):
                own[rule] *= strengths[rule] / total
        for node in range(len(gains)):
            outputs[row, node] = (outputs[row, node] - offsets[node]) * gains[node]
