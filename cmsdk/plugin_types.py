"""The base classes of sensors, feature extractors and classifiers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs

if TYPE_CHECKING:
    import numpy as np

    from cmsdk.evidence import Offer
    from cmsdk.features import Features, Segments
    from cmsdk.signal import Capture


class Sensor(ABC):
    """A source of captures: a context manager that holds the device, and an iterable."""

    def open(self) -> None:  # noqa: B027
        """Take hold of the device."""

    def close(self) -> None:  # noqa: B027
        """Release the device. Safe to call twice, and `open` may follow."""

    def require_rate(self, fs: float) -> None:  # noqa: B027
        """Hear, before `open`, the least rate that a trained monitor accepts."""

    @abstractmethod
    def __iter__(self) -> Iterator[Capture]:
        """Yield captures until the source ends. Raise SensorError if it fails for good."""

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@attrs.frozen(eq=False)
class Examination:
    """An extractor's features, with what else it can tell a person.

    Attributes:
        features: As `FeatureExtractor.extract` returns them.
        evidence: Spectra and the like.
        notes: Remarks for the diagnosis, in plain sentences.
        indicators: Named figures for people and trends; the classifier does not see them.
        rpm: The shaft speed, if the extractor measured it better than it was given.
    """

    features: Mapping[str, np.ndarray]
    evidence: Sequence[Offer] = attrs.field(default=(), kw_only=True)
    notes: Sequence[str] = attrs.field(default=(), kw_only=True)
    indicators: Mapping[str, float | str] = attrs.field(factory=dict, kw_only=True)
    rpm: float | None = attrs.field(default=None, kw_only=True)


class FeatureExtractor(ABC):
    """Turns segments into named numbers. Write one as an attrs class or a dataclass.

    Attributes:
        needs: Which of "rpm", "bearing" and "unit" the segments must carry.
        thread_safe: Whether calls may overlap, so that a long recording uses several cores.
    """

    needs: ClassVar[tuple[str, ...]] = ()
    thread_safe: ClassVar[bool] = False

    @abstractmethod
    def extract(self, segments: Segments) -> Mapping[str, np.ndarray]:
        """One finite value a segment for each feature, under the same names on every call."""

    def examine(self, segments: Segments) -> Examination:
        """The same features with their evidence. A diagnosis calls this instead of `extract`."""
        return Examination(self.extract(segments))


@attrs.frozen(eq=False, kw_only=True)
class Judgement:
    """A classifier's answer for all rows of one recording. `Diagnosis` describes the fields."""

    verdict: Any
    scores: Mapping[Any, float]
    confidence: float
    reasons: Sequence[str]
    faults: Sequence[Any] = ()
    evidence: Sequence[Offer] = ()


class Classifier:
    """What a classifier can add to scikit-learn's `fit` and `predict`. All of it is optional.

    A saved monitor holds the constructor's parameters and every attribute that ends in `_`, so
    those must be JSON values or numpy arrays.

    Attributes:
        needs_training: False for fixed rules, which implement `judge` instead of `fit`.
        state_version: Raise it when the learned attributes change, and see `upgrade_state`.
    """

    needs_training: ClassVar[bool] = True
    state_version: ClassVar[int] = 1

    def judge(self, features: Features) -> Judgement:
        """Decide by fixed rules, from unscaled features. Rows are segments or grouped channels."""
        raise NotImplementedError

    def explain(self, scaled: Features, measured: Features) -> Sequence[Offer]:
        """Evidence for the prediction on `scaled`. `measured` is the same rows before scaling."""
        return ()

    @classmethod
    def upgrade_state(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """Convert the learned attributes that an earlier `state_version` saved."""
        raise NotImplementedError
