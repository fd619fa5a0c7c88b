"""The Monitor: the one way from a sensor or a file to a diagnosis."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, overload

import attrs

from cmsdk.bearing import Bearing
from cmsdk.checks import listed, positive, whole
from cmsdk.diagnosis import Diagnoses, Diagnosis
from cmsdk.errors import DataError, ModelFileError, NotFittedError, PluginError, SettingError
from cmsdk.features import Features
from cmsdk.learning.model import Model
from cmsdk.learning.transfer import TransferModel
from cmsdk.pipeline.channels import Channel, Groups, Point, as_channels, as_groups, points_of
from cmsdk.pipeline.indicators import as_machine_class
from cmsdk.pipeline.segmenting import LENGTHS, Segmenting
from cmsdk.pipeline.steps import Judge, Pipeline
from cmsdk.plugin_types import FeatureExtractor, Sensor
from cmsdk.progress_bar import progress
from cmsdk.registry import find_plugin, registration_of
from cmsdk.signal import Capture, Signal, as_bearing, as_rpm
from cmsdk.units import standard_unit, unit_kind


def _as_extractors(extractors: Any) -> list[FeatureExtractor]:
    given = listed(extractors)
    made = [find_plugin("extractor", one)() if isinstance(one, str) else one for one in given]
    if not made or not all(isinstance(one, FeatureExtractor) for one in made):
        raise SettingError(
            "extractors must be one or more FeatureExtractor objects or plugin names, as in "
            f'[Kurtosis(), "ses"], not {extractors!r}.'
        )
    for one in made:
        if not set(one.needs) <= {"rpm", "bearing", "unit"}:
            raise PluginError(
                f'{type(one).__name__}.needs must be a tuple of "rpm", "bearing" and "unit", '
                f"not {one.needs!r}."
            )
    return made


def _as_classifier(classifier: Any) -> Any:
    made = find_plugin("classifier", classifier)() if isinstance(classifier, str) else classifier
    if isinstance(made, type) or not (hasattr(made, "predict") or hasattr(made, "judge")):
        raise SettingError(
            f'classifier must be an object such as EFB() or a name such as "efb", not {made!r}.'
        )
    return made


def _as_sensitivity(value: Any) -> float | None:
    return None if value is None else positive(value, "sensitivity")


def _as_pulse_count(value: Any) -> int:
    return whole(value, "tach_pulses", 1)


@attrs.define(kw_only=True, eq=False)
class Monitor:
    """Extractors and a classifier, with everything around them.

    Attributes:
        extractors: `FeatureExtractor` objects, or plugin names.
        classifier: Any scikit-learn classifier, a `Classifier`, or a plugin name.
        revolutions: Segment length in shaft revolutions.
        seconds: Segment length in seconds.
        samples: Segment length in samples. With no length given, a recording is one segment.
        screening: A `Screening`, which drops poor features in training.
        familiarity: Whether a trained monitor answers `uncertain` on unfamiliar data.
        transfer: Whether to learn for other bearings and machines too, as `robust` does.
        sensor: What `run` reads.
        rpm: Shaft speed, for signals that carry none.
        bearing: Likewise the bearing.
        unit: Likewise the unit.
        sensitivity: In mV/g; converts signals in volts to g.
        machine_class: For the ISO 20816-3 zone: "group1-rigid", "group1-flexible",
            "group2-rigid" or "group2-flexible".
        channel: The channel or channels of a capture to diagnose; all by default.
        tach: The tachometer's channel.
        tach_pulses: How many pulses it gives a revolution.
        groups: Names, each with the channels of one bearing, which get one diagnosis together.
        model_: What was learned; None before `fit`.
        fs_: The lowest sample rate of the training data, at which the monitor works.
        unit_: The unit of the training data, if it was known.
    """

    extractors: list[FeatureExtractor] = attrs.field(converter=_as_extractors)
    classifier: Any = attrs.field(default=None, converter=attrs.converters.optional(_as_classifier))
    revolutions: float | None = None
    seconds: float | None = None
    samples: int | None = None
    screening: Any = None
    familiarity: Any = True
    transfer: bool = False
    sensor: Sensor | None = None
    rpm: float | None = attrs.field(default=None, converter=as_rpm)
    bearing: Bearing | None = attrs.field(default=None, converter=as_bearing)
    unit: str | None = attrs.field(default=None, converter=standard_unit)
    sensitivity: float | None = attrs.field(default=None, converter=_as_sensitivity)
    machine_class: str | None = attrs.field(default=None, converter=as_machine_class)
    channel: Channel | Sequence[Channel] | None = attrs.field(default=None, converter=as_channels)
    tach: Channel | None = None
    tach_pulses: int = attrs.field(default=1, converter=_as_pulse_count)
    groups: Groups = attrs.field(default=None, converter=as_groups)
    model_: Model | None = attrs.field(default=None, init=False, repr=False)
    fs_: float | None = attrs.field(default=None, init=False, repr=False)
    unit_: str | None = attrs.field(default=None, init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        self._pipeline(None, None)  # A wrong segment length is refused now.

    @classmethod
    def preset(cls, name: str, **keywords: Any) -> Monitor:
        """A ready-made monitor: "physics", "robust", "efb", "fe-fbls" or a plugin's.

        Takes Monitor's keywords, and the preset's own options.
        """
        preset = find_plugin("preset", name)
        own = inspect.signature(preset).parameters.keys()
        allowed = {*own, *_keywords()}
        if unknown := keywords.keys() - allowed:
            raise SettingError(
                f"The preset {name!r} has no option {', '.join(sorted(unknown))}. "
                f"It takes {', '.join(sorted(allowed))}."
            )
        settings = dict(preset(**{key: keywords.pop(key) for key in own if key in keywords}))
        if any(keywords.get(key) is not None for key in LENGTHS):
            settings = {key: value for key, value in settings.items() if key not in LENGTHS}
        return cls(**settings | keywords)

    @property
    def needs_training(self) -> bool:
        """False if the classifier goes by fixed rules."""
        return bool(getattr(self.classifier, "needs_training", True))

    def features(self, signal: Signal | Capture) -> Features:
        """Segments x features, before screening and scaling."""
        return self._pipeline(self.fs_, self.unit_).features(self._sole_point(signal), check=False)

    def features_by_channel(self, capture: Capture) -> dict[str | None, Features]:
        """The same for each channel or group of a capture."""
        pipeline = self._pipeline(self.fs_, self.unit_)
        return {p.name: pipeline.features(p, check=False) for p in self._points(capture)}

    def training_extractor(
        self, signals: Iterable[Signal | Capture]
    ) -> Callable[[Signal | Capture], Features]:
        """Gives any of these signals' features as `fit` would: at one rate, and in one unit."""
        pipeline = self._pipeline(*self._common_ground([self._sole_point(s) for s in signals]))
        return lambda signal: pipeline.features(self._sole_point(signal), check=True)

    def new_model(self) -> Model:
        """An untrained copy of the steps that learn."""
        self._require_learning()
        kind = TransferModel if self.transfer else Model
        return kind.untrained(self.classifier, self.screening, self.familiarity)

    def fit(self, signals: Iterable[Signal | Capture], labels: Iterable[Any]) -> Monitor:
        """Learn afresh from signals and a label for each."""
        model = self.new_model()
        points, labels = self._labelled(signals, labels)
        fs, unit = self._common_ground(points)
        model.fit(self._extract(points, fs, unit), labels)
        return self._adopt(model, fs, unit)

    def partial_fit(
        self,
        signals: Iterable[Signal | Capture],
        labels: Iterable[Any],
        classes: Sequence[Any] | None = None,
    ) -> Monitor:
        """Go on learning. `classes` is for classifiers that must know every label at the start."""
        self._require_learning()
        model = self.model_ or self.new_model()
        points, labels = self._labelled(signals, labels)
        fs, unit = (self.fs_, self.unit_) if self.model_ else self._common_ground(points)
        model.partial_fit(self._extract(points, fs, unit), labels, classes)
        return self._adopt(model, fs, unit)

    def judge(self) -> Judge:
        """What gives the verdict on a recording's features: the model, or the fixed rules."""
        if self.model_:
            return self.model_.judge
        if self.needs_training:
            raise NotFittedError(
                "The monitor is not trained. Call fit(signals, labels), load a saved one, or use "
                'Monitor.preset("physics"), which needs no training.'
            )
        judge: Judge = self.classifier.judge
        return judge

    @overload
    def diagnose(self, signal: Signal) -> Diagnosis: ...

    @overload
    def diagnose(self, signal: Capture) -> Diagnoses: ...

    def diagnose(self, signal: Signal | Capture) -> Diagnosis | Diagnoses:
        """A Signal's diagnosis, or a list with one for each channel or group of a Capture."""
        judge = self.judge()
        pipeline = self._pipeline(self.fs_, self.unit_)
        results = Diagnoses(pipeline.diagnose(point, judge) for point in self._points(signal))
        return results if isinstance(signal, Capture) else results[0]

    def run(self) -> Iterator[Diagnosis]:
        """Diagnose each capture of the sensor, which is released when the loop ends."""
        if not isinstance(self.sensor, Sensor):
            raise SettingError("The monitor has no sensor to run on. Give sensor= a Sensor.")
        self.judge()
        if self.fs_:
            self.sensor.require_rate(self.fs_)
        return self._run(self.sensor)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the monitor, without its sensor, as data. The file is replaced atomically."""
        from cmsdk.storage.archive import write_archive

        self._refuse_predictor()
        settings = {key: getattr(self, key) for key in sorted(_keywords() - {"sensor"})}
        learned = {"model": self.model_, "fs": self.fs_, "unit": self.unit_}
        write_archive(path, {"settings": settings, "learned": learned})

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, learning: bool = True, **keywords: Any
    ) -> Monitor:
        """Open a saved monitor. Keywords such as `sensor` and `rpm` replace the saved ones.

        Without `learning` it only diagnoses, and opens sooner by not importing scikit-learn.
        """
        from cmsdk.storage.archive import read_archive

        content = read_archive(path, learning=learning)
        try:
            monitor = cls(**content["settings"])
            if content["learned"]["model"] is not None:
                monitor._adopt(**content["learned"])
                positive(monitor.fs_, "fs")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ModelFileError(f"{path} is damaged ({error!r}). Restore a copy.") from error
        fixed = {"extractors", "classifier", "screening", "familiarity", "transfer", *LENGTHS}
        if refused := keywords.keys() - (_keywords() - fixed):
            raise SettingError(
                f"A saved monitor takes {', '.join(sorted(_keywords() - fixed))}, "
                f"not {', '.join(sorted(refused))}."
            )
        for key, value in keywords.items():
            setattr(monitor, key, value)
        return monitor

    def _run(self, sensor: Sensor) -> Iterator[Diagnosis]:
        with sensor:
            for capture in sensor:
                yield from self.diagnose(capture)

    def _require_learning(self) -> None:
        self._refuse_predictor()
        if self.classifier is None or not self.needs_training:
            raise SettingError(
                f"This monitor's classifier, {self.classifier!r}, cannot be trained. "
                'Use one that learns, as Monitor.preset("robust") does.'
            )

    def _refuse_predictor(self) -> None:
        if registration_of(type(self.classifier), "predictor"):
            raise SettingError("This monitor only diagnoses. Load it without learning=False.")

    def _adopt(self, model: Model, fs: float | None, unit: str | None) -> Monitor:
        self.model_, self.fs_, self.unit_ = model, fs, unit
        self.classifier, self.screening = model.classifier, model.screening
        return self

    def _pipeline(self, fs: float | None, unit: str | None) -> Pipeline:
        return Pipeline(
            extractors=self.extractors,
            segmenting=Segmenting(self.revolutions, self.seconds, self.samples),
            sensitivity=self.sensitivity,
            machine_class=self.machine_class,
            tach_pulses=self.tach_pulses,
            fs=fs,
            unit=unit,
            shows_fault=self.model_.shows_fault if self.model_ else None,
        )

    def _points(self, source: Signal | Capture) -> list[Point]:
        facts = {"rpm": self.rpm, "bearing": self.bearing, "unit": self.unit}
        return points_of(source, facts, self.channel, self.tach, self.groups)

    def _sole_point(self, source: Signal | Capture) -> Point:
        points = self._points(source)
        if len(points) > 1:
            names = ", ".join(repr(point.name) for point in points)
            raise DataError(f"The capture has the channels {names}. Choose one with channel=.")
        return points[0]

    def _labelled(self, signals: Any, labels: Any) -> tuple[list[Point], list[Any]]:
        signals, labels = listed(signals), listed(labels)
        if len(signals) != len(labels):
            raise DataError(
                f"Got {len(signals)} signals and {len(labels)} labels; give one each, in two lists."
            )
        return [self._sole_point(signal) for signal in signals], labels

    def _common_ground(self, points: Sequence[Point]) -> tuple[float, str | None]:
        signals = [signal for point in points for signal in point.signals]
        if not signals:
            raise DataError("There are no signals to learn from.")
        unit = next((signal.unit for signal in signals if signal.unit), None)
        if self.sensitivity and (unit is None or unit_kind(unit) == "voltage"):
            unit = "g"
        return min(signal.fs for signal in signals), unit

    def _extract(
        self, points: Sequence[Point], fs: float | None, unit: str | None
    ) -> list[Features]:
        pipeline = self._pipeline(fs, unit)
        extracted = []
        for number, point in enumerate(progress(points, "Features"), start=1):
            try:
                extracted.append(pipeline.features(point, check=True))
            except DataError as error:
                where = ", ".join(filter(None, [f"Signal {number}", point.source, point.name]))
                raise type(error)(f"{where}: {error}") from error
        return extracted


def _keywords() -> set[str]:
    return {field.name for field in attrs.fields(Monitor) if field.init}
