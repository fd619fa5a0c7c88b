"""The self-organizing fuzzy belief inference system, which EFB builds on."""

from cmsdk_plugins.classifiers.belief import BeliefClassifier
from cmsdk_plugins.classifiers.chunks import Method


class SelfOrganizingBelief(BeliefClassifier):
    """What `SOFBIS` learns: the paper's method without its three additions."""

    method = Method(weighted=False, inverse_distance=False, efb_prototypes=False)
