"""The answer: what is wrong, how sure we are, and what shows it."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from cmsdk.bearing import Bearing
from cmsdk.channel_names import match_channel
from cmsdk.evidence import Evidence, Offer, Spectrum
from cmsdk.results import describe, table_row
from cmsdk.signal import Signal

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

E = TypeVar("E", bound=Evidence)


@attrs.frozen
class WindowVerdict:
    """What one window of a long recording showed, from `start` to `end` in seconds."""

    start: float
    end: float
    verdict: Any
    confidence: float


@attrs.frozen(eq=False, kw_only=True, slots=False, repr=False)
class Diagnosis:
    """The result for one channel, or for one group of channels.

    Attributes:
        verdict: `healthy`, a fault, `uncertain` or `bad_data`. A trained monitor answers with
            its own labels in place of the first two.
        faults: Every fault found, strongest first.
        scores: Label to score; higher is likelier.
        confidence: From 0 to 1.
        reasons: Why, in plain sentences.
        notes: Remarks on the measurement.
        indicators: Condition indicators by name, such as `rms`.
        channel: The channel's or the group's name.
        source: The file or device.
        time: When the recording began.
        rpm: The shaft speed, as measured or refined where that was possible.
        bearing: The bearing that was assumed.
        stopped: Whether the machine seems to have been at rest.
        signal: The samples behind the verdict; of a long recording, the most telling window.
        windows: Each window's verdict, if the recording had several.
    """

    verdict: Any
    faults: list[Any] = attrs.field(factory=list)
    scores: Mapping[Any, float] = attrs.field(factory=dict)
    confidence: float = 0.0
    reasons: Sequence[str] = ()
    notes: Sequence[str] = ()
    indicators: Mapping[str, float | str] = attrs.field(factory=dict)
    channel: str | None = None
    source: str | None = None
    time: datetime | None = None
    rpm: float | None = None
    bearing: Bearing | None = None
    stopped: bool = False
    signal: Signal | None = None
    windows: Sequence[WindowVerdict] = ()
    _offers: Sequence[Offer] = ()

    @functools.cached_property
    def evidence(self) -> list[Evidence]:
        """Spectra, marked lines and fired rules; that behind the verdict comes first."""
        return self._ranked([offer() if callable(offer) else offer for offer in self._offers])

    @property
    def envelope_spectrum(self) -> Spectrum | None:
        """The envelope spectrum behind the verdict, if there is one."""
        ready = [offer for offer in self._offers if isinstance(offer, Spectrum)]
        return next(iter(self._ranked([item for item in ready if item.kind == "envelope"])), None)

    def _ranked(self, items: list[E]) -> list[E]:
        order = [*(self.faults or [self.verdict]), None]
        ranks = {label: rank for rank, label in enumerate(order)}
        return sorted(items, key=lambda item: ranks.get(item.supports, len(order)))

    @property
    def explanation(self) -> str:
        """The reasons and the notes as one paragraph."""
        return " ".join([*self.reasons, *self.notes])

    def __str__(self) -> str:
        return describe(self.to_dict())

    def __repr__(self) -> str:
        return (
            f"Diagnosis(verdict={self.verdict!r}, confidence={self.confidence:.2f}, "
            f"channel={self.channel!r})"
        )

    def __getstate__(self) -> dict[str, Any]:
        # Deferred evidence is a closure, which cannot go to another process.
        return vars(self) | {"_offers": self.evidence}

    def to_dict(self) -> dict[str, Any]:
        """All but the samples and the evidence, as JSON values."""
        return {
            "source": self.source,
            "channel": self.channel,
            "time": self.time and self.time.isoformat(),
            "verdict": self.verdict,
            "confidence": float(self.confidence),
            "faults": list(self.faults),
            "rpm": self.rpm,
            "bearing": self.bearing and str(self.bearing),
            "unit": None if self.signal is None else self.signal.unit,
            "stopped": self.stopped,
            "scores": {str(label): float(score) for label, score in self.scores.items()},
            "indicators": {name: _plain(value) for name, value in self.indicators.items()},
            "reasons": list(self.reasons),
            "notes": list(self.notes),
            "windows": [attrs.asdict(window) for window in self.windows],
        }

    def to_frame(self) -> pd.DataFrame:
        """A pandas table of one row."""
        return Diagnoses([self]).to_frame()

    def plot(self) -> Figure:
        """A matplotlib figure of the waveform, the spectrum and the evidence."""
        from cmsdk.report import plot_diagnosis

        return plot_diagnosis(self)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page, written to `path` if that is given."""
        return Diagnoses([self]).to_html(path)

    def _repr_html_(self) -> str:
        return Diagnoses([self])._repr_html_()


def _plain(value: float | str) -> float | str | None:
    if isinstance(value, str):
        return value
    return float(value) if math.isfinite(value) else None


class Diagnoses(list[Diagnosis]):
    """A list of diagnoses, one a channel. A channel's name also works as an index.

    A list of one has that diagnosis's attributes too, such as `verdict`.
    """

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in {*attrs.fields_dict(Diagnosis), *vars(Diagnosis)}:
            raise AttributeError(name)
        if len(self) != 1:
            raise AttributeError(
                f"These are {len(self)} diagnoses, of the channels {[d.channel for d in self]}. "
                f"Take one, as in diagnoses[0].{name}, or choose one with channel=."
            )
        return getattr(self[0], name)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            named = {str(diagnosis.channel): diagnosis for diagnosis in self}
            return named[match_channel(named, key, self[0].source if self else None)]
        return super().__getitem__(key)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))

    def to_frame(self) -> pd.DataFrame:
        """A pandas table with a row for each diagnosis."""
        import pandas as pd

        return pd.DataFrame([table_row(diagnosis.to_dict()) for diagnosis in self])

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page for all of them, written to `path` if that is given."""
        from cmsdk.report import diagnosis_page

        return diagnosis_page(self, path)

    def _repr_html_(self) -> str:
        from cmsdk.report import notebook_view

        return notebook_view(self)
