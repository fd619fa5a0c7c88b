"""What `diagnose` and `features` share: choosing the monitor, and spreading the work."""

from __future__ import annotations

from typing import Any

import click

import cmsdk
from cmsdk.cli import options

files = click.argument("files", nargs=-1, required=True, type=click.Path())

monitor = options.together(
    click.option(
        "--channel", multiple=True, help="A name, or a position from 0; may repeat. Default: all."
    ),
    click.option(
        "--group", multiple=True, help="Channels of one bearing, as x,y or NAME=x,y; may repeat."
    ),
    options.tach,
    click.option("--tach-pulses", type=int, help="The tachometer's pulses a turn, if not one."),
    options.sensitivity,
    click.option("--model", type=click.Path(), help="A monitor that `cmsdk train` saved."),
    click.option("--preset", help="A preset, as `cmsdk plugins` lists them."),
)

spreading = options.together(
    click.option(
        "--jobs", type=click.IntRange(min=1), help="The most processes. Default: one a core."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster."),
)


def take_reading(given: dict[str, Any]) -> dict[str, Any]:
    """Move the keywords of `cmsdk.read` out of the options."""
    reading = options.given(**{key: given.pop(key) for key in ("fs", "rpm", "bearing", "unit")})
    if "bearing" in reading:
        reading["bearing"] = cmsdk.Bearing.of(reading["bearing"])
    return reading


def make_monitor(
    *, model: str | None, preset: str | None, group: tuple[str, ...], **given: Any
) -> cmsdk.Monitor:
    if model and preset:
        raise click.UsageError("Give --model or --preset, not both.")
    groups = {}
    for text in group:
        name, _, members = text.rpartition("=")
        groups[name or members.replace(",", "+")] = [one.strip() for one in members.split(",")]
    settings = options.given(groups=groups or None, **given)
    if model:
        return cmsdk.Monitor.load(model, learning=False, **settings)
    return cmsdk.Monitor.preset(preset or "physics", **settings)
