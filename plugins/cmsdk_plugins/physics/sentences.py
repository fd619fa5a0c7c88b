"""What the rules found, in plain words. A row maps `FaultLines`' feature names to values."""

from __future__ import annotations

import math
from collections.abc import Mapping

Row = Mapping[str, float]

PARTS = {"inner_race": "inner race", "outer_race": "outer race", "ball": "ball", "cage": "cage"}
RATE_NAMES = {"inner_race": "BPFI", "outer_race": "BPFO", "ball": "2xBSF", "cage": "FTF"}


def _chance(significance: float) -> str:
    if significance >= 9:
        return "in fewer than one record in a billion"
    return f"in no more than about one record in {float(f'{10**significance:.1g}'):,.0f}"


def lines(fault: str, row: Row, significance: float) -> str:
    return (
        f"Impacts repeat {row[f'{fault}_order']:.3f} times a revolution, the rate of a fault on "
        f"{'a' if fault == 'ball' else 'the'} {PARTS[fault]} ({RATE_NAMES[fault]}). "
        f"{row[f'{fault}_harmonics']:.0f} of its first 5 harmonics stand out of the envelope "
        f"spectrum. Noise would do that {_chance(significance)}."
    )


def rhythm(fault: str, row: Row, significance: float) -> str:
    return (
        f"Impacts come in runs at {row['rhythm_order']:.2f} times a revolution, the rate of a "
        f"fault on a ball ({RATE_NAMES[fault]}). Random knocks would be as evenly spaced "
        f"{_chance(significance)}."
    )


def swell(fault: str, row: Row, significance: float) -> str:
    return (
        f"Impacts swell and fade with the cage, {row['cage_order']:.3f} times a revolution, as "
        f"when a damaged {PARTS[fault]} is carried through the load. Noise would do that "
        f"{_chance(significance)}. A damaged cage can look the same."
    )


def no_bearing(row: Row) -> str:
    return "No bearing was given, so no fault can be named or ruled out. Give its name or geometry."


def too_short(row: Row, least: float) -> str:
    return (
        f"The record covers {row['revolutions']:.1f} revolutions, too few to name or rule out a "
        f"fault. Record at least {least:.0f}, and 100 or more if you can."
    )


def too_slow(row: Row) -> str:
    return (
        "The sample rate is too low to show this bearing's impacts at this speed, so a fault "
        "cannot be ruled out. Sample at 10 kHz or more if you can."
    )


def unexplained(row: Row) -> str:
    for fault in PARTS:
        if math.isclose(row["unexplained_order"], row[f"{fault}_order"], rel_tol=0.01):
            return contested(fault, row)
    return (
        f"Something repeats {row['unexplained_order']:.3f} times a revolution, which is none of "
        "this bearing's rates. Check the speed and the bearing; if the cause is known, such as "
        "a belt or another shaft, declare it with ignore."
    )


def strongest(row: Row) -> str:
    if not row["unexplained_harmonics"]:
        return "The envelope has no line that the shaft does not explain."
    return (
        f"The strongest unexplained envelope line is at {row['unexplained_order']:.3f} times "
        f"shaft speed, with {row['unexplained_harmonics']:.0f} of 5 harmonics."
    )


def locked(row: Row) -> str:
    return (
        f"Impacts repeat {row['locked_order']:.2f} times a revolution, in step with the shaft or "
        "the mains. Vanes, a coupling or a drive can do that, and so can a bearing fault that "
        "this record cannot tell from them. Check the speed, record for longer, or declare the "
        "cause with ignore."
    )


def faint(fault: str, row: Row) -> str:
    return (
        f"There are lines at the {PARTS[fault]}'s rate ({row[f'{fault}_order']:.3f} times a "
        "revolution), but a sound bearing or the tones of a drive can show as much. Measure "
        "again later and compare."
    )


def contested(fault: str, row: Row) -> str:
    return (
        f"There are lines at the {PARTS[fault]}'s rate ({row[f'{fault}_order']:.3f} times a "
        "revolution), but they are too weak to name or could be part of another source's "
        "pattern. A longer record would tell more."
    )


def impulsive(row: Row) -> str:
    return (
        f"There are about {row['impacts_per_revolution']:.2g} impacts a revolution at no steady "
        "rate. A damaged ball, dirt, poor lubrication or a varying speed can cause that."
    )


def healthy(row: Row) -> str:
    return (
        f"No bearing fault was found in {row['revolutions']:.0f} revolutions: the envelope shows "
        "no more at the rates of the races, balls and cage than a sound bearing's can. That does "
        "not rule out a light defect, imbalance or misalignment."
    )
