"""The evidence: the spectra behind the features with their lines marked, drawn only on demand."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

import cmsdk
from cmsdk.dsp.kurtogram import band_counts, spectral_kurtosis
from cmsdk_plugins.physics.families import HARMONIC_LEVEL, Family
from cmsdk_plugins.physics.findings import SHARP_STRIKE, Findings
from cmsdk_plugins.physics.lines import LINE_LEVEL, Lines
from cmsdk_plugins.physics.measures import has_ball_rhythm
from cmsdk_plugins.physics.sentences import PARTS, RATE_NAMES
from cmsdk_plugins.physics.speed import sideband_order

_SIDEBANDS = (-2, -1, 1, 2)
_MARKED_SHAFT_ORDERS = 12
_KURTOGRAM_BANDS = 64
_KURTOGRAM_LEAST_BINS = 128


def offer_evidence(rows: Sequence[Findings]) -> list[Callable[[], cmsdk.Evidence]]:
    """Each kind of evidence, from the row that shows it best."""
    offers: list[tuple[float, Callable[[], cmsdk.Evidence]]] = []
    for fault in rows[0].families:
        best = max(rows, key=lambda row: row.families[fault].significance)
        if significance := best.families[fault].significance:
            offers.append((significance, partial(fault_spectrum, best, fault)))
    for best in sorted(filter(has_ball_rhythm, rows), key=lambda row: row.rhythm.significance)[-1:]:
        if best.rhythm.significance > 1:
            offers.append((best.rhythm.significance, partial(rhythm_spectrum, best)))
    offers.sort(key=lambda offer: -offer[0])
    telling = max(rows, key=lambda row: max(map(_rank, _all_families(row)), default=(0, 0)))
    general = [overview_spectrum, kurtogram, *[stray_table] * bool(telling.strays)]
    return [offer for _, offer in offers] + [partial(draw, telling) for draw in general]


def fault_spectrum(findings: Findings, fault: str) -> cmsdk.Spectrum:
    family = findings.families[fault]
    caption = (
        f"The {PARTS[fault]}'s rate, {RATE_NAMES[fault]}, is found at {family.rate:.1f} Hz, with "
        f"{family.found.sum()} of {len(family.found)} harmonics clear of the noise."
    )
    marks = [*_harmonic_marks(family, RATE_NAMES[fault], fault), *_sideband_marks(findings, fault)]
    swell = fault == "cage" and findings.cage_sharpness < SHARP_STRIKE
    return _envelope_spectrum(findings, family.row, marks, caption, "ball" if swell else fault)


def overview_spectrum(findings: Findings) -> cmsdk.Spectrum:
    """The band with the most to show, with every place where a fault was looked for."""
    best = max(_all_families(findings), key=_rank, default=None)
    row = best.row if best else 0
    marks = [
        cmsdk.Mark(frequency, _multiple(n, RATE_NAMES[fault]), fault, found=False)
        for fault, family in findings.families.items()
        for n, frequency in enumerate(family.rate * np.arange(1, 4), 1)
    ]
    marks += [
        cmsdk.Mark(stray.rate, f"{stray.rate / findings.speed.shaft:.2f}x", "unexplained")
        for stray in findings.strays
        if _level(findings, row, stray.rate) >= LINE_LEVEL
    ]
    caption = f"Of the {len(findings.survey.bands)} spectra searched, the one with most to show."
    return _envelope_spectrum(findings, row, marks, caption, None)


def rhythm_spectrum(findings: Findings) -> cmsdk.Spectrum:
    rhythm = findings.rhythm
    return cmsdk.Spectrum(
        title=f"Spacing of impacts, {rhythm.band}",
        caption=f"How well the gaps between {rhythm.count} impacts fit each rate. A damaged ball "
        "strikes in short runs, which show here even when they leave no line in a spectrum.",
        supports="ball",
        frequencies=rhythm.rates,
        levels=np.maximum(rhythm.scores, 0),
        level_label="Standard deviations above chance",
        kind="envelope",
        band=(rhythm.band.low, rhythm.band.high),
        marks=[cmsdk.Mark(rhythm.rate, RATE_NAMES["ball"], "ball")],
    )


def kurtogram(findings: Findings) -> cmsdk.Heatmap:
    survey = findings.survey
    nyquist = (len(survey.spectrum) - 1) / survey.seconds
    counts = band_counts(min(_KURTOGRAM_BANDS, len(survey.spectrum) // _KURTOGRAM_LEAST_BINS))
    columns = int(np.lcm.reduce(counts))
    rows = [np.repeat(spectral_kurtosis(survey.whitened, n), columns // n) for n in counts]
    return cmsdk.Heatmap(
        title="Kurtogram",
        caption="How impulsive the prewhitened signal is in each band; noise gives 0. One stray "
        "knock can light up a band, so the verdict does not rest on this.",
        values=np.array(rows),
        frequency_range=(0.0, nyquist),
        row_labels=[f"{nyquist / count:.0f}" for count in counts],
        row_title="Bandwidth (Hz)",
        value_label="Spectral kurtosis",
    )


def stray_table(findings: Findings) -> cmsdk.Table:
    return cmsdk.Table(
        title="Strongest unexplained envelope lines",
        columns=["Order", "Hz", "Harmonics", "Modulation (%)", "Band"],
        rows=[
            [
                round(stray.rate / findings.speed.shaft, 3),
                round(stray.rate, 1),
                int(stray.found.sum()),
                round(100 * float(stray.depths.max())),
                str(findings.survey.bands[stray.row]),
            ]
            for stray in findings.strays
        ],
    )


def _all_families(findings: Findings) -> list[Family]:
    return [*findings.families.values(), *findings.strays, *filter(None, [findings.locked])]


def _rank(family: Family) -> tuple[float, float]:
    return family.significance, family.faint_significance


def _envelope_spectrum(
    findings: Findings, row: int, marks: list[cmsdk.Mark], caption: str, supports: str | None
) -> cmsdk.Spectrum:
    survey, shaft = findings.survey, findings.speed.shaft
    band = survey.bands[row]
    marks += [
        cmsdk.Mark(frequency, f"{frequency / shaft:.0f}x", "shaft")
        for frequency in _visible(findings, row, findings.shaft_lines)
        if frequency < (_MARKED_SHAFT_ORDERS + 0.5) * shaft
    ]
    marks += [
        cmsdk.Mark(frequency, label, "ignored")
        for label, lines in (("known", findings.ignored_lines), ("mains", findings.hum_lines))
        for frequency in _visible(findings, row, lines)
    ]
    return cmsdk.Spectrum(
        title=f"Squared envelope spectrum, {band}",
        caption=caption,
        supports=supports,
        frequencies=survey.step * np.arange(survey.levels.shape[1]),
        levels=np.sqrt(survey.levels[row]),
        level_label="Amplitude over the noise floor",
        kind="envelope",
        band=(band.low, band.high),
        threshold=HARMONIC_LEVEL**0.5,
        marks=marks,
    )


def _level(findings: Findings, row: int, frequency: float) -> float:
    """The highest level within a point of the frequency; zero beyond the spectrum's ends."""
    point = round(frequency / findings.survey.step)
    return float(findings.survey.levels[row, max(point - 1, 0) : max(point + 2, 0)].max(initial=0))


def _visible(findings: Findings, row: int, lines: Lines) -> list[float]:
    return [f for f in lines.frequencies.tolist() if _level(findings, row, f) >= LINE_LEVEL]


def _multiple(number: int, name: str) -> str:
    if number == 1:
        return name
    return f"{2 * number}xBSF" if name == RATE_NAMES["ball"] else f"{number}x{name}"


def _harmonic_marks(family: Family, name: str, fault: str) -> Iterator[cmsdk.Mark]:
    for number, found in enumerate(family.found.tolist(), 1):
        yield cmsdk.Mark(number * family.rate, _multiple(number, name), fault, found=found)


def _sideband_marks(findings: Findings, fault: str) -> Iterator[cmsdk.Mark]:
    if findings.bearing is None or fault == "cage":
        return
    family = findings.families[fault]
    spacing = sideband_order(fault, findings.bearing) * findings.speed.shaft
    unit = "FTF" if fault == "ball" else "x"
    for number in (np.flatnonzero(family.found) + 1).tolist():
        for side in _SIDEBANDS:
            frequency = number * family.rate + side * spacing
            if _level(findings, family.row, frequency) >= LINE_LEVEL:
                label = f"{_multiple(number, RATE_NAMES[fault])}{side:+d}{unit}"
                yield cmsdk.Mark(frequency, label, fault, "sideband")
