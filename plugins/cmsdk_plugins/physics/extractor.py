"""The extractor of the no-training diagnosis."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence
from typing import ClassVar

import attrs
import numpy as np

import cmsdk
from cmsdk_plugins.physics.families import SLIP
from cmsdk_plugins.physics.faults import NOTABLE
from cmsdk_plugins.physics.findings import Findings, investigate
from cmsdk_plugins.physics.known_lines import KnownLine, as_entries
from cmsdk_plugins.physics.measures import measure
from cmsdk_plugins.physics.pictures import offer_evidence
from cmsdk_plugins.physics.sentences import PARTS

# A smaller change of speed is reported without remark.
_NOTABLE_CHANGE = 0.005


@attrs.frozen
class FaultLines(cmsdk.FeatureExtractor):
    """How well a bearing's fault rates explain the envelope of each segment.

    All features are free of scale. A significance is -log10 of a chance, counting the search.
    For each of `inner_race`, `outer_race`, `ball` and `cage`, for the best family of lines that
    nothing explains (`unexplained`) and for the best at a whole shaft order (`locked`):

    - `<name>_significance`: against noise, a sound bearing's modulation and rival families.
    - `<name>_contested_significance`: the same, though it may be part of a finer comb.
    - `<name>_faint_significance`: with little allowed for a sound bearing.
    - `<name>_prominence`: the log of its height over the noise; the smoothest one to train on.
    - `<name>_order`, `<name>_harmonics`, `<name>_depth`: its rate in shaft orders, how many of
      five harmonics stand out, and the deepest one's modulation of the band's power.

    And once each:

    - `shaft_prominence`: the log of the summed height of the shaft's harmonics.
    - `rhythm_significance`, `rhythm_order`: whether single impacts are spaced as a ball's are.
    - `impacts_per_revolution`, `loose_impact_share`: impacts in the most impulsive band, and
      the largest share of a band's power in those that keep step with neither shaft nor mains.
    - `cage_sharpness`: near 1 for one strike a cage turn, near 0 for a slow swell.
    - `revolutions`, `bandwidth`, `harmonics_in_reach`: the segment's length, its widest band in
      Hz, and how many inner-race harmonics fit in that (0 with no bearing).

    Attributes:
        ignore: Lines with a known cause, such as `"50Hz"` or `"7x"`. Harmonics go with them.
    """

    needs: ClassVar[tuple[str, ...]] = ("rpm",)
    thread_safe = True

    ignore: tuple[str, ...] = attrs.field(default=(), converter=as_entries)

    def extract(self, segments: cmsdk.Segments) -> dict[str, np.ndarray]:
        return _columns([measure(findings) for findings in self._investigate(segments)])

    def examine(self, segments: cmsdk.Segments) -> cmsdk.Examination:
        rows = list(self._investigate(segments))
        rpm, notes = _refined_speed(rows, _given_rpm(segments))
        return cmsdk.Examination(
            _columns([measure(row) for row in rows]),
            evidence=offer_evidence(rows),
            notes=[*notes, *_blind_spots(rows)],
            rpm=rpm,
        )

    def _investigate(self, segments: cmsdk.Segments) -> Iterator[Findings]:
        known = [KnownLine.parse(entry) for entry in self.ignore]
        nominal = _given_rpm(segments) / 60
        for samples in segments.samples:
            yield investigate(samples, segments.fs, nominal, segments.bearing, known)


def _given_rpm(segments: cmsdk.Segments) -> float:
    if segments.rpm is None:
        raise cmsdk.MissingInfoError("FaultLines needs the shaft speed. Pass rpm=.")
    if segments.rpm / 60 > segments.fs / 2:
        raise cmsdk.SettingError(
            f"At {segments.rpm:g} rpm the shaft turns faster than samples at {segments.fs:g} Hz "
            "can show. Check both: fs is in Hz, not kHz."
        )
    return segments.rpm


def _refined_speed(rows: Sequence[Findings], given: float) -> tuple[float | None, list[str]]:
    """The speed that the shaft's lines show, or else the one that a fault's lines demand."""
    measured = [row for row in rows if row.speed.measured]
    faulty = [row for row in rows if any(f.significance >= NOTABLE for f in row.families.values())]
    if not (measured or faulty):
        return None, []
    rpm = float(f"{60 * statistics.median_low(row.speed.shaft for row in measured or faulty):.5g}")
    change = rpm / given - 1
    if abs(change) < _NOTABLE_CHANGE:
        return rpm if measured else None, []
    note = (
        f"The {'shaft' if measured else 'fault'}'s lines put the speed at {rpm:.5g} rpm, "
        f"{abs(change):.1%} {'above' if change > 0 else 'below'} the {given:.5g} rpm given."
    )
    if not measured:
        note += " No line of the shaft confirms it, and at another speed they fit another part."
    return rpm, [note]


def _blind_spots(rows: Sequence[Findings]) -> Iterator[str]:
    """Say where an ignored line lies on a fault's rate."""
    row = rows[0]
    rates = row.bearing.fault_frequencies(60 * row.speed.shaft) if row.bearing else {}
    for fault, rate in rates.items():
        if np.any(np.abs(row.ignored_lines.frequencies / rate - 1) < SLIP):
            yield f"An ignored line is close to the {PARTS[fault]}'s rate and could hide its fault."


def _columns(rows: Sequence[dict[str, float]]) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
