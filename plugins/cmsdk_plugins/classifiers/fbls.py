"""The fuzzy broad learning system."""

import numpy as np

from cmsdk.dsp import kernel
from cmsdk_plugins.classifiers.broad import BroadClassifier, unit_range
from cmsdk_plugins.classifiers.kmeans import closeness, kmeans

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
        self.consequents_ = random.random(self.centres_.shape)
        self.node_offsets_, self.node_gains_ = unit_range(self._rule_outputs(scaled))
        nodes = len(self.node_gains_)
        self.enhancement_weights_ = random.random((nodes + 1, self.enhancement_nodes))

    def _feature_nodes(self, scaled: np.ndarray) -> np.ndarray:
        nodes = self._rule_outputs(scaled)
        nodes -= self.node_offsets_
        nodes *= self.node_gains_
        return nodes

    def _rule_outputs(self, scaled: np.ndarray) -> np.ndarray:
        """Eq. 6 and 7: each rule's share of its subsystem's firing, times its linear output."""
        subsystems = []
        for centres, consequents in zip(self.centres_, self.consequents_, strict=True):
            exponents = closeness(scaled, centres)
            _below_strongest(exponents)
            outputs = scaled @ consequents.T
            _weigh_by_share(outputs, np.exp(exponents, out=exponents))
            subsystems.append(outputs)
        return np.hstack(subsystems)


@kernel
def _below_strongest(exponents: np.ndarray) -> None:
    """Shift each row's largest exponent to 0, so that wide rows do not underflow to 0 / 0."""
    for row in range(len(exponents)):
        strongest = -np.inf
        for rule in range(exponents.shape[1]):
            strongest = max(strongest, exponents[row, rule])
        for rule in range(exponents.shape[1]):
            exponents[row, rule] = max(exponents[row, rule] - strongest, _FAINTEST)


@kernel
def _weigh_by_share(outputs: np.ndarray, firing: np.ndarray) -> None:
    for row in range(len(outputs)):
        total = 0.0
        for rule in range(outputs.shape[1]):
            total += firing[row, rule]
        for rule in range(outputs.shape[1]):
            outputs[row, rule] *= firing[row, rule] / total
