"""The self-organizing fuzzy belief inference system, which EFB builds on."""

from cmsdk_plugins.classifiers.belief import BeliefClassifier
from cmsdk_plugins.classifiers.chunks import Method


class SOFBIS(BeliefClassifier):
    """Self-organizing fuzzy belief rules. All features count alike: scale them first.

    Args:
        granularity: Each step up gives smaller neighbourhoods and more rules.
        max_rules: The rule base never outgrows this, except to keep one rule for each class.
        chunk_size: How many rows prototypes are found among at a time.
    """

    method = Method(weighted=False, inverse_distance=False, efb_prototypes=False)

    def __init__(
        self, *, granularity: int = 6, max_rules: int = 4096, chunk_size: int = 30
    ) -> None:
        self.granularity = granularity
        self.max_rules = max_rules
        self.chunk_size = chunk_size
