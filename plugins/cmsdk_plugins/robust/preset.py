"""The `robust` preset."""

from collections.abc import Sequence
from typing import Any

import cmsdk_plugins as builtin


def robust(*, ignore: Sequence[str] = ()) -> dict[str, Any]:
    """For bearings and machines not trained on: the no-training evidence, into FBLS."""
    return {
        "extractors": [builtin.Robust(ignore=ignore)],
        # Few rules and a stiff ridge: a handful of bearings supports only a smooth boundary.
        "classifier": builtin.FBLS(rules=20, ridge=1.0),
        "transfer": True,
    }
