"""The fuzzy broad learning system."""

import numpy as np

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.broad import BroadClassifier
from cmsdk_plugins.classifiers.input_scale import unit_range
from cmsdk_plugins.classifiers.kmeans import kmeans

# Firing below exp(-50) of the strongest rule's adds nothing, and underflow is slow.
_FAINTEST = -50.0


class FBLS(BroadClassifier):
    """Fuzzy broad learning system: Takagi-Sugeno rules as the feature nodes of a broad network.

    It scales its features itself. `partial_fit` takes more rows and new classes.

    Args:
        rules: The rules of each fuzzy subsystem; fewer if there are fewer distinct rows.
        subsystems: How many sets of rules there are, each from its own k-means run.
        enhancement_nodes: Random tanh nodes on top of the rules.
        ridge: The penalty on the output weights.
        random_state: Seeds the rules and nodes. None gives another model at each fit.

    Attributes:
        centres_: Subsystems x rules x features, on the scale where the training rows span 0 to 1.
    """

    def __init__(
        self,
        *,
        rules: int = 80,
        subsystems: int = 1,
        enhancement_nodes: int = 6,
        ridge: float = 1e-3,
        random_state: int | None = 0,
    ) -> None:
        self.rules = rules
        self.subsystems = subsystems
        self.enhancement_nodes = enhancement_nodes
        self.ridge = ridge
        self.random_state = random_state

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
        exponents = scaled @ self.centres_.reshape(every_rule).T
        _to_exponents(exponents, self.centre_squares_)
        nodes: np.ndarray = scaled @ self.consequents_.reshape(every_rule).T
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
