"""The classifiers as users make them: each model with its parameters and scikit-learn's contract.

The models stand apart because scikit-learn takes as long to import as a whole diagnosis does.
"""

from typing import Literal

from cmsdk_plugins.classifiers.bls import BroadNetwork
from cmsdk_plugins.classifiers.contract import OnlineEstimator
from cmsdk_plugins.classifiers.efb import EvolvingBelief
from cmsdk_plugins.classifiers.fbls import FuzzyBroadNetwork
from cmsdk_plugins.classifiers.sofbis import SelfOrganizingBelief


class EFB(EvolvingBelief, OnlineEstimator):
    """Evolving fuzzy belief classifier: prototype rules under a weighted Manhattan distance.

    It learns rows in any order and in calls of any size, and takes new classes at any time.
    `describe`, `rules`, `weights` and `plot` show what it has learned.

    Args:
        variant: "adaptive" needs no scaling, and copes with many useless features. "paper" is
            eq. 1 to 17 with the least repair that they need; scale its features to [0, 1].
        granularity: Each step up allows more and finer rules. "adaptive" starts to merge them at
            2 ** (granularity + 4) rows, and at 6 keeps about one rule for two rows.
        max_rules: The rule base never outgrows this, except to keep one rule for each class.
        chunk_size: How many rows "paper" finds prototypes among at a time.
    """

    def __init__(
        self,
        *,
        variant: Literal["adaptive", "paper"] = "adaptive",
        granularity: int = 6,
        max_rules: int = 20_000,
        chunk_size: int = 30,
    ) -> None:
        self.variant = variant
        self.granularity = granularity
        self.max_rules = max_rules
        self.chunk_size = chunk_size


class SOFBIS(SelfOrganizingBelief, OnlineEstimator):
    """Self-organizing fuzzy belief rules. All features count alike: scale them first.

    Args:
        granularity: Each step up gives smaller neighbourhoods and more rules.
        max_rules: The rule base never outgrows this, except to keep one rule for each class.
        chunk_size: How many rows prototypes are found among at a time.
    """

    def __init__(
        self, *, granularity: int = 6, max_rules: int = 4096, chunk_size: int = 30
    ) -> None:
        self.granularity = granularity
        self.max_rules = max_rules
        self.chunk_size = chunk_size


class FBLS(FuzzyBroadNetwork, OnlineEstimator):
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


class BLS(BroadNetwork, OnlineEstimator):
    """Broad learning system: sparse linear feature nodes, and random tanh nodes on top of them.

    It scales its features itself. `partial_fit` takes more rows and new classes.

    Args:
        windows: How many groups of feature nodes there are, each from its own autoencoder.
        window_nodes: The feature nodes of each window.
        enhancement_nodes: Random tanh nodes on top of the feature nodes.
        ridge: The penalty on the output weights.
        random_state: Seeds the nodes. None gives another model at each fit.
    """

    def __init__(
        self,
        *,
        windows: int = 10,
        window_nodes: int = 50,
        enhancement_nodes: int = 500,
        ridge: float = 1e-4,
        random_state: int | None = 0,
    ) -> None:
        self.windows = windows
        self.window_nodes = window_nodes
        self.enhancement_nodes = enhancement_nodes
        self.ridge = ridge
        self.random_state = random_state
