"""The words that a diagnosis answers with."""

from collections.abc import Hashable
from typing import Final

HEALTHY: Final = "healthy"
UNCERTAIN: Final = "uncertain"
BAD_DATA: Final = "bad_data"
FAULTS: Final = ("inner_race", "outer_race", "ball", "cage")

_SOUND_LABELS = frozenset({HEALTHY, "normal", "good", "ok", "baseline"})


def is_fault(label: Hashable) -> bool:
    """Whether a verdict or a user's label names a fault.

    `uncertain` and `bad_data` do not, nor do healthy, normal, good, ok and baseline in any case.
    """
    return str(label).casefold() not in {*_SOUND_LABELS, UNCERTAIN, BAD_DATA}
