"""Options that several commands share, for plugins' commands too."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


fs = click.option("--fs", type=float, help="Sample rate in Hz, where the file states none.")
rpm = click.option("--rpm", type=float, help="Shaft speed in rpm; up to 5% off will do.")
bearing = click.option(
    "--bearing",
    help="A catalogue name (6205), FILE.csv:NAME, bpfo=,bpfi=,bsf=,ftf= in orders, "
    "or elements=,element_diameter=,pitch_diameter=.",
)
unit = click.option("--unit", help="Unit of the samples, such as g, m/s2, mm/s or V.")
recording = together(fs, rpm, bearing, unit)
"""The keywords of `cmsdk.read`: fs, rpm, bearing and unit."""

tach = click.option("--tach", help="The channel with one pulse a revolution.")
sensitivity = click.option("--sensitivity", type=float, help="In mV/g, for samples in volts.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave."""
    return {key: value for key, value in options.items() if value is not None and value != ()}


def echo_json(record: dict[str, Any]) -> None:
    click.echo(json.dumps(record, allow_nan=False))


def refuse_overwriting(output: str | Path | None, *inputs: str | Path | None) -> None:
    """Stop before a result is written over a file that the command reads."""
    if output and Path(output).exists():
        for given_path in filter(None, inputs):
            if Path(given_path).exists() and Path(output).samefile(given_path):
                raise click.UsageError(f"{output} is also an input. Choose another output name.")
