"""The steps that a Monitor takes with one point's signals, from quality check to diagnosis."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator, Sequence

import attrs

from cmsdk.diagnosis import Diagnosis
from cmsdk.errors import DataError, MissingInfoError
from cmsdk.features import Features, Segments
from cmsdk.pipeline import conditioning, indicators
from cmsdk.pipeline.channels import Point
from cmsdk.pipeline.extraction import run_extractors
from cmsdk.pipeline.long_recordings import Span, diagnose_windows, each_window
from cmsdk.pipeline.quality import Quality, check_quality, unusable_values
from cmsdk.pipeline.segmenting import Segmenting, longest_window
from cmsdk.plugin_types import FeatureExtractor, Judgement
from cmsdk.signal import Signal
from cmsdk.verdicts import BAD_DATA, UNCERTAIN

Judge = Callable[[Features], Judgement]

_AT_REST = "The shaft speed is 0: a stopped machine shows no bearing faults."
_UNCHECKED = Quality()
_REMEDIES = {
    "rpm": "the shaft speed. Give rpm= (--rpm), or name a tachometer channel with tach= (--tach)",
    "bearing": "the bearing. Give bearing= (--bearing): a catalogue name, geometry or fault orders",
    "unit": "the unit. Give unit= (--unit), such as g or m/s2",
}


@attrs.frozen(eq=False)
class _Window:
    """One channel's window; if it is usable, its segments and its form before order tracking."""

    signal: Signal
    quality: Quality
    segments: Segments | None = None
    measured: Signal | None = None


@attrs.frozen(kw_only=True)
class Pipeline:
    """A Monitor's settings for one call. `fs` and `unit` are those of its training data."""

    extractors: Sequence[FeatureExtractor]
    segmenting: Segmenting
    sensitivity: float | None
    machine_class: str | None
    tach_pulses: int
    fs: float | None
    unit: str | None
    shows_fault: Callable[[Features], bool] | None  # The model's.
    # Windows may run in threads, but no reader or classifier has to allow for that.
    _turn: threading.Lock = attrs.field(factory=threading.Lock)

    def features(self, point: Point, *, check: bool) -> Features:
        """The features of every segment. With `check`, bad data is refused, as in training."""

        def extract(span: Span) -> Features:
            parts = []
            for window in self._windows(point, span, check=check):
                if window.segments is None:
                    raise DataError(" ".join(window.quality.problems))
                parts.append(run_extractors(self.extractors, window.segments, evidence=False)[0])
            return Features.stack(parts)

        return Features.stack([*each_window(extract, self._spans(point), threads=self._threads)])

    def diagnose(self, point: Point, judge: Judge) -> Diagnosis:
        lead = point.signals[0]
        one_window = functools.partial(self._diagnose_window, point, judge)
        diagnosis = diagnose_windows(one_window, self._spans(point), lead.fs, threads=self._threads)
        notes = list(diagnosis.notes)
        if gaps := [gap for gap in lead.gaps if 0 < gap < len(lead)]:
            notes.append(
                f"The recording has {len(gaps)} gap(s), the first at "
                f"{gaps[0] / lead.fs:.4g} s. No segment spans one."
            )
        return attrs.evolve(
            diagnosis, channel=point.name, source=point.source, time=lead.start, notes=notes
        )

    @property
    def _threads(self) -> bool:
        return all(extractor.thread_safe for extractor in self.extractors)

    def _spans(self, point: Point) -> list[Span]:
        for signal in point.signals:
            self._require_information(signal, has_tach=point.tach is not None)
            conditioning.require_rate(signal, self.fs)
        lead = point.signals[0]
        if point.tach is None and len(point.signals) == 1:
            return self.segmenting.windows(lead, self.fs or lead.fs)
        if len({(signal.fs, len(signal)) for signal in point.signals}) > 1:
            raise DataError(
                f"The channels of the group {point.name!r} differ in rate or length: "
                f"{', '.join(map(repr, point.signals))}. Group only simultaneous channels."
            )
        gaps = [gap for signal in point.signals for gap in signal.gaps]
        if point.tach is not None:
            gaps += [round(gap * lead.fs / point.tach.fs) for gap in point.tach.gaps]
            if not lead.rpm and len(lead) > longest_window(lead):  # Slow shafts need long windows.
                lead = lead.replace(rpm=conditioning.rough_rpm(point.tach, self.tach_pulses))
        return self.segmenting.windows(lead.replace(gaps=gaps), self.fs or lead.fs)

    def _require_information(self, signal: Signal, *, has_tach: bool) -> None:
        needs = {need: type(one).__name__ for one in self.extractors for need in one.needs}
        if self.segmenting.revolutions:
            needs["rpm"] = "Segmenting by revolutions"
        supplied = {"rpm": has_tach, "unit": self.sensitivity}
        missing = [
            f"{asker} needs {_REMEDIES[need]}."
            for need, asker in needs.items()
            if getattr(signal, need) is None and not supplied.get(need)
        ]
        if missing:
            raise MissingInfoError(" ".join(missing))

    def _windows(self, point: Point, span: Span, *, check: bool) -> Iterator[_Window]:
        for signal in point.signals:
            with self._turn:
                window = _cut(signal, point.tach, *span)
            yield self._prepare(*window, check=check)

    def _prepare(self, signal: Signal, tach: Signal | None, *, check: bool) -> _Window:
        signal = conditioning.volts_to_g(signal, self.sensitivity)
        if signal.rpm == 0 and tach is None and not signal.problems:
            return _Window(signal, Quality((_AT_REST,), stopped=True))
        quality = check_quality(signal) if check else _check_values(signal)
        if quality.problems:
            return _Window(signal, quality)
        if quality.span:
            signal, tach = _cut(signal, tach, *quality.span)
        checked = measured = signal
        try:
            if tach is not None:
                measured, signal = conditioning.follow_tachometer(signal, tach, self.tach_pulses)
                if signal.samples is not checked.samples:
                    quality = attrs.evolve(quality, spectrum=None)
            working = conditioning.at_rate(conditioning.in_unit(signal, self.unit), self.fs)
            return _Window(signal, quality, self.segmenting.cut(working), measured)
        except DataError as error:
            stopped = isinstance(error, conditioning.NoPulsesError)
            return _Window(signal, Quality((str(error),), stopped=stopped))

    def _diagnose_window(self, point: Point, judge: Judge, span: Span) -> Diagnosis:
        windows = list(self._windows(point, span, check=True))
        usable = {window: window.segments for window in windows if window.segments is not None}
        if not usable:
            return _refusal(windows)
        extracted = [run_extractors(self.extractors, s, evidence=True) for s in usable.values()]
        with self._turn:
            judgement = judge(Features.stack([features for features, _ in extracted]))
            alone = [judge(features) for features, _ in extracted] if len(usable) > 1 else []
        judgement = self._beyond_trained_rate(judgement, list(usable))

        # Of a group, the channel that shows the verdict best is the one described.
        shows = [one.scores.get(judgement.verdict, 0) for one in alone] or [0]
        best = shows.index(max(shows))
        shown, examinations = list(usable)[best], extracted[best][1]
        refined = next((found.rpm for found in examinations if found.rpm), None)
        signal = shown.signal.replace(rpm=refined) if refined else shown.signal
        levels = indicators.measure(
            signal, shown.measured or signal, shown.quality.spectrum, self.machine_class
        )
        examinations = [*examinations, levels]

        notes = [*signal.notes, *shown.quality.notes]
        notes += [note for found in examinations for note in found.notes]
        if len(windows) > 1:
            notes.append(f"The evidence and indicators are those of the channel {signal.name}.")
        notes += [
            f"The channel {window.signal.name} was left out. {' '.join(window.quality.problems)}"
            for window in windows
            if window not in usable
        ]
        return Diagnosis(
            verdict=judgement.verdict,
            faults=list(judgement.faults),
            scores=dict(judgement.scores),
            confidence=float(judgement.confidence),
            reasons=list(judgement.reasons),
            notes=notes,
            indicators={k: v for found in examinations[::-1] for k, v in found.indicators.items()},
            rpm=signal.rpm,
            bearing=signal.bearing,
            signal=signal,
            offers=[*judgement.evidence, *(one for f in examinations for one in f.evidence)],
        )

    def _beyond_trained_rate(self, judgement: Judgement, windows: Sequence[_Window]) -> Judgement:
        """A fault may ring in the band that resampling took away; `healthy` answers for that."""
        faster = [one.signal for one in windows if self.fs and one.signal.fs > 1.1 * self.fs]
        if not (self.fs and faster) or judgement.faults or judgement.verdict == UNCERTAIN:
            return judgement
        band = f"the {self.fs / 2:g} Hz up to which the monitor was trained"
        if self.shows_fault is None:
            reason = f"Vibration above {band} was not examined."
            return attrs.evolve(judgement, reasons=[*judgement.reasons, reason])
        for signal in faster:
            whole = Segmenting().cut(signal)
            if self.shows_fault(run_extractors(self.extractors, whole, evidence=False)[0]):
                reason = (
                    f"A fault's lines show above {band}. Use the no-training diagnosis, or train "
                    "on faster recordings."
                )
                return attrs.evolve(judgement, verdict=UNCERTAIN, confidence=0.0, reasons=[reason])
        return judgement


def _cut(
    signal: Signal, tach: Signal | None, first: int, stop: int
) -> tuple[Signal, Signal | None]:
    if tach is not None:
        tach = tach.window(*(round(edge * tach.fs / signal.fs) for edge in (first, stop)))
    return signal.window(first, stop), tach


def _check_values(signal: Signal) -> Quality:
    if not len(signal):
        return Quality(("The signal has no samples.",))
    problem = unusable_values(signal)
    return Quality((problem,)) if problem else _UNCHECKED


def _refusal(windows: Sequence[_Window]) -> Diagnosis:
    signal = windows[0].signal
    reasons = [problem for window in windows for problem in window.quality.problems]
    at_rest = set(reasons) == {_AT_REST}
    return Diagnosis(
        verdict=UNCERTAIN if at_rest else BAD_DATA,
        confidence=0.0 if at_rest else 1.0,
        reasons=list(dict.fromkeys(reasons)),
        notes=list(signal.notes),
        rpm=signal.rpm,
        bearing=signal.bearing,
        stopped=all(window.quality.stopped for window in windows),
        signal=signal,
    )
