"""The extractor of the no-training diagnosis."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

import cmsdk
from cmsdk_plugins.physics.findings import Findings, investigate
from cmsdk_plugins.physics.known_lines import KnownLine, as_entries
from cmsdk_plugins.physics.measures import measure
from cmsdk_plugins.physics.pictures import offer_evidence

# A smaller change of speed is reported without remark.
_NOTABLE_CHANGE = 0.005


@attrs.frozen
class FaultLines(cmsdk.FeatureExtractor):
    """How well a bearing's fault rates explain the envelope of each segment.

    All features are free of scale. A significance is -log10 of a chance, counting the search.
    For each of `inner_race`, `outer_race`, `ball` and `cage`, for the best family of lines that
    nothing explains (`unexplained`) and for the best at a whole shaft order (`locked`):

    - `<name>_significance`: against noise, a sound bearing's modulation and rival families.
    - `<name>_contested_significance`: the same without the rivals.
    - `<name>_faint_significance`: with little allowed for a sound bearing.
    - `<name>_prominence`: the log of its height over the noise; the smoothest one to train on.
    - `<name>_order`, `<name>_harmonics`, `<name>_depth`: its rate in shaft orders, how many of
      five harmonics stand out, and the deepest one's modulation of the band's power.

    And once each:

    - `shaft_prominence`: the log of the summed height of the shaft's harmonics.
    - `rhythm_significance`, `rhythm_order`: whether single impacts are spaced as a ball's are.
    - `impacts_per_revolution`, `loose_impact_share`: impacts in the most impulsive band, and
      the share of its power in those that keep step with neither shaft nor mains.
    - `cage_sharpness`: near 1 for one strike a cage turn, near 0 for a slow swell.
    - `revolutions`, `harmonics_in_reach`: the segment's length, and how many inner-race
      harmonics fit in its widest band (0 with no bearing).

    Args:
        ignore: Lines with a known cause, such as `"50Hz"` or `"7x"`. Harmonics go with them.
    """

    needs: ClassVar[tuple[str, ...]] = ("rpm",)

    ignore: tuple[str, ...] = attrs.field(default=(), converter=as_entries)

    def extract(self, segments: cmsdk.Segments) -> dict[str, np.ndarray]:
        return _columns([measure(findings) for findings in self._investigate(segments)])

    def examine(self, segments: cmsdk.Segments) -> cmsdk.Examination:
        rows = list(self._investigate(segments))
        given = _given_rpm(segments)
        measured = [row for row in rows if row.speed.measured]
        rpm = 60 * statistics.median_low(row.speed.shaft for row in measured or rows)
        notes = []
        if abs(rpm / given - 1) >= _NOTABLE_CHANGE:
            notes.append(
                f"The {'shaft' if measured else 'fault'} lines put the speed at {rpm:.5g} rpm, "
                f"{abs(rpm / given - 1):.1%} {'above' if rpm > given else 'below'} the "
                f"{given:.5g} rpm given."
            )
        return cmsdk.Examination(
            _columns([measure(row) for row in rows]),
            evidence=offer_evidence(rows),
            notes=notes,
            rpm=rpm if measured or notes else None,
        )

    def _investigate(self, segments: cmsdk.Segments) -> Iterator[Findings]:
        known = [KnownLine.parse(entry) for entry in self.ignore]
        nominal = _given_rpm(segments) / 60
        for samples in segments.samples:
            yield investigate(samples, segments.fs, nominal, segments.bearing, known)


def _given_rpm(segments: cmsdk.Segments) -> float:
    if segments.rpm is None:
        raise cmsdk.MissingInfoError("FaultLines needs the shaft speed. Pass rpm=.")
    return segments.rpm


def _columns(rows: Sequence[dict[str, float]]) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
