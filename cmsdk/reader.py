"""What a file reader is, and what it returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import attrs

if TYPE_CHECKING:
    from cmsdk.bearing import BearingLike


@attrs.frozen(eq=False)
class Channel:
    """What a file holds for one channel: the fields of a `Signal`, of which any may be unknown.

    Attributes:
        samples: An array, or `StoredSamples` for a channel too long to hold in memory.
        fs_tolerance: By what fraction a rate that the user gives may differ from `fs`.
        fs_alternatives: Other rates that the file could mean, which the user may choose.
    """

    samples: Any
    fs: float | None = None
    rpm: float | None = attrs.field(default=None, kw_only=True)
    bearing: BearingLike | None = attrs.field(default=None, kw_only=True)
    unit: str | None = attrs.field(default=None, kw_only=True)
    start: datetime | str | None = attrs.field(default=None, kw_only=True)
    gaps: Sequence[int] = attrs.field(default=(), kw_only=True)
    problems: Sequence[str] = attrs.field(default=(), kw_only=True)
    notes: Sequence[str] = attrs.field(default=(), kw_only=True)
    fs_tolerance: float = attrs.field(default=1e-3, kw_only=True)
    fs_alternatives: Sequence[float] = attrs.field(default=(), kw_only=True)


@attrs.frozen(eq=False)
class FileContents:
    """A file's channels by name, in file order.

    Attributes:
        tach: The channel that carries one pulse a revolution.
        label: The known condition, where the file states it.
        main_channel: The channel that the label is about. A manifest row without one takes it.
    """

    channels: Mapping[str, Channel]
    tach: str | None = attrs.field(default=None, kw_only=True)
    label: str | None = attrs.field(default=None, kw_only=True)
    main_channel: str | None = attrs.field(default=None, kw_only=True)


class Reader(ABC):
    """Opens one file format. Import its library inside `read`, so that other formats never do.

    Attributes:
        extensions: The format's file name endings, such as `(".wav",)`.
        signature: A regular expression that matches the start of such a file, whatever its name.
    """

    extensions: ClassVar[tuple[str, ...]] = ()
    signature: ClassVar[bytes | None] = None

    @abstractmethod
    def read(self, path: Path) -> FileContents:
        """Return what the file states and guess nothing.

        Raise ReadError with the cause and the remedy; `cmsdk.read` puts the path in front.
        """
