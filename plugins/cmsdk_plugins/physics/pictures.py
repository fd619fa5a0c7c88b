"""The evidence: the spectra behind the features with their lines marked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

import cmsdk
from cmsdk.dsp.kurtogram import band_counts, spectral_kurtosis
from cmsdk_plugins.physics.families import EXACT, HARMONIC_LEVEL, Family
from cmsdk_plugins.physics.faults import NOTABLE, sideband_order
from cmsdk_plugins.physics.findings import SHARP_STRIKE, Findings
from cmsdk_plugins.physics.lines import LINE_LEVEL, Lines
from cmsdk_plugins.physics.measures import has_ball_rhythm
from cmsdk_plugins.physics.sentences import PARTS, RATE_NAMES

# A test that noise passes more than once in ten records gets no picture.
_WORTH_SHOWING = 1.0
_SIDEBANDS = (-2, -1, 1, 2)
_MARKED_SHAFT_ORDERS = 12
_KURTOGRAM_BANDS = 64
_KURTOGRAM_LEAST_BINS = 128


def offer_evidence(rows: Sequence[Findings]) -> list[cmsdk.Offer]:
    """Each kind of evidence, from the row that shows it best.

    The envelope spectra are made at once, since a history stores one with every reading.
    """
    ranked: list[tuple[float, cmsdk.Offer]] = []
    for fault in rows[0].families:
        best = max(rows, key=lambda row: row.families[fault].significance)
        family = best.families[fault]
        swells = fault == "cage" and best.loose_impact_share and family.faint_significance > NOTABLE
        if family.significance > _WORTH_SHOWING or swells:
            ranked.append((family.significance, fault_spectrum(best, fault)))
    if rhythmic := list(filter(has_ball_rhythm, rows)):
        best = max(rhythmic, key=lambda row: row.rhythm.significance)
        if best.rhythm.significance > _WORTH_SHOWING:
            ranked.append((best.rhythm.significance, partial(rhythm_spectrum, best)))
    offers = [offer for _, offer in sorted(ranked, key=lambda offer: -offer[0])]

    telling = max(rows, key=lambda row: max(map(_rank, _all_families(row)), default=(0, 0)))
    leader = max(_all_families(telling), key=_rank, default=None)
    if not (leader and leader.significance >= NOTABLE and leader in telling.families.values()):
        offers.append(overview_spectrum(telling, leader))
        if any(stray.found.any() for stray in telling.strays):
            offers.append(partial(stray_table, telling))
    return [*offers, partial(kurtogram, telling)]


def fault_spectrum(findings: Findings, fault: str) -> cmsdk.Spectrum:
    family = findings.families[fault]
    marks = list(_harmonic_marks(findings, fault))
    caption = (
        f"The {PARTS[fault]}'s rate, {RATE_NAMES[fault]}, is found at {family.rate:.1f} Hz. Of its "
        f"first {len(family.found)} harmonics, {family.found.sum()} count as evidence."
    )
    if shared := sum(mark.found for mark in marks) - family.found.sum():
        caption += f" Not counted: {shared} that the shaft or another cause could also explain."
    marks += _sideband_marks(findings, fault)
    swell = fault == "cage" and findings.cage_sharpness < SHARP_STRIKE
    return _envelope_spectrum(findings, family.row, marks, caption, "ball" if swell else fault)


def overview_spectrum(findings: Findings, leader: Family | None) -> cmsdk.Spectrum:
    """The band that comes closest to showing a fault, with the places where one would be."""
    row = leader.row if leader else 0
    shaft = findings.speed.shaft
    orders = findings.bearing.fault_orders if findings.bearing else {}
    marks = [
        cmsdk.Mark(number * order * shaft, _multiple(number, fault), fault, found=False)
        for fault, order in orders.items()
        for number in (1, 2, 3)
    ]
    marks += [
        cmsdk.Mark(stray.rate, f"{stray.rate / shaft:.2f}x", "unexplained")
        for stray in findings.strays
        if _level(findings, row, stray.rate) >= LINE_LEVEL
    ]
    caption = (
        f"Of {len(findings.survey.bands)} bands, the one that comes closest to showing a fault. "
        "A fault gives a run of tall lines at even steps; those of the shaft or the mains, "
        "however tall, are no sign of one."
    )
    return _envelope_spectrum(findings, row, marks, caption, None)


def rhythm_spectrum(findings: Findings) -> cmsdk.Spectrum:
    rhythm = findings.rhythm
    races = [
        cmsdk.Mark(family.rate, RATE_NAMES[fault], fault, found=False)
        for fault, family in findings.families.items()
        if fault != "ball" and rhythm.rates[0] < family.rate < rhythm.rates[-1]
    ]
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
        marks=[cmsdk.Mark(rhythm.rate, RATE_NAMES["ball"], "ball"), *races],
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
        "knock can light up a band, so the best of them is only one of those searched.",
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
            if stray.found.any()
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


def _multiple(number: int, fault: str) -> str:
    if number == 1:
        return RATE_NAMES[fault]
    return f"{2 * number}xBSF" if fault == "ball" else f"{number}x{RATE_NAMES[fault]}"


def _harmonic_marks(findings: Findings, fault: str) -> Iterator[cmsdk.Mark]:
    """A harmonic that was found is marked at its top, which slip may have moved a little."""
    family, survey = findings.families[fault], findings.survey
    for number, counted in enumerate(family.found.tolist(), 1):
        frequency = number * family.rate
        found = counted or _level(findings, family.row, frequency) >= LINE_LEVEL
        if found:
            first = round(frequency * (1 - EXACT) / survey.step)
            near = survey.levels[
                family.row, first : round(frequency * (1 + EXACT) / survey.step) + 1
            ]
            frequency = (first + int(near.argmax())) * survey.step if len(near) else frequency
        yield cmsdk.Mark(frequency, _multiple(number, fault), fault, found=found)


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
                label = f"{_multiple(number, fault)}{side:+d}{unit}"
                yield cmsdk.Mark(frequency, label, fault, "sideband")
