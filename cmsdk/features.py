"""What goes into a feature extractor, and what comes out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from cmsdk.bearing import Bearing
from cmsdk.errors import PluginError
from cmsdk.signal import as_bearing, as_rpm

if TYPE_CHECKING:
    import pandas as pd


def _as_rows(samples: Any) -> np.ndarray:
    rows = np.atleast_2d(np.ascontiguousarray(samples, dtype=np.float64)).view()
    rows.flags.writeable = False
    return rows


@attrs.frozen(eq=False)
class Segments:
    """Equal stretches of one recording, one a row: read-only, finite float64."""

    samples: np.ndarray = attrs.field(converter=_as_rows)
    fs: float = attrs.field(converter=float)
    rpm: float | None = attrs.field(default=None, converter=as_rpm)
    bearing: Bearing | None = attrs.field(default=None, converter=as_bearing)
    unit: str | None = None

    def __len__(self) -> int:
        return len(self.samples)


@attrs.frozen(eq=False)
class Features:
    """Segments x features, for `numpy.asarray`. `features["kurtosis"]` is one column."""

    values: np.ndarray = attrs.field(repr=False)
    names: list[str] = attrs.field(repr=False)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.values)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __getitem__(self, key: Any) -> np.ndarray:
        if not isinstance(key, str):
            return self.values[key]
        if key not in self.names:
            raise KeyError(key)
        return self.values[:, self.names.index(key)]

    def __repr__(self) -> str:
        return f"Features({len(self)} segments x {len(self.names)} features)"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @classmethod
    def stack(cls, parts: Sequence[Features]) -> Features:
        """The rows of several results with the same names, in order."""
        if len(parts) == 1:
            return parts[0]
        if other := next((part for part in parts if part.names != parts[0].names), None):
            raise PluginError(
                f"An extractor changed its feature names from {parts[0].names!r:.80} to "
                f"{other.names!r:.80}. It must give the same, in one order, on every call."
            )
        return cls(np.concatenate([part.values for part in parts]), parts[0].names)

    def to_frame(self) -> pd.DataFrame:
        """A pandas table with a row for each segment."""
        import pandas as pd

        return pd.DataFrame(self.values, columns=self.names).rename_axis("segment")
