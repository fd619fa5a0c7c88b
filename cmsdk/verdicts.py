"""The words that a diagnosis answers with."""

import re
from collections.abc import Hashable
from typing import Final

HEALTHY: Final = "healthy"
UNCERTAIN: Final = "uncertain"
BAD_DATA: Final = "bad_data"
FAULTS: Final = ("inner_race", "outer_race", "ball", "cage")

_SOUND = "healthy normal good ok baseline sound undamaged nofault faultfree n h"
_NO_FAULT = frozenset({*_SOUND.split(), "uncertain", "baddata"})


def is_fault(label: Hashable) -> bool:
    """Whether a verdict or a user's label names a fault.

    `uncertain` and `bad_data` do not. Nor do healthy, normal, good, ok, baseline, sound, undamaged,
    no fault, fault-free, N and H, in any letter case and with digits or "bearing" added.
    """
    return re.sub(r"[\W\d_]|bearing", "", str(label).casefold()) not in _NO_FAULT
