"""`cmsdk acquire`."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

import click

import cmsdk
from cmsdk.checks import keywords_for
from cmsdk.cli import options


@click.command("acquire")
@click.argument("kind")
@click.argument("settings", nargs=-1, metavar="[NAME=VALUE]...")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .npz file to write.",
)
@click.option("--rpm", type=float, help="Shaft speed to store, where the sensor gives none.")
@options.bearing
@click.option("--force", is_flag=True, help="Replace the output if it exists.")
def command(kind: str, settings: tuple[str, ...], output: Path, force: bool, **given: Any) -> None:
    """Save one capture from a sensor, for `cmsdk diagnose` or `cmsdk.read`.

    KIND is a sensor that `cmsdk plugins` lists. Its settings are those of a plant file:

    \b
      cmsdk acquire simulated-rig fault=ball -o ball.npz
      cmsdk acquire wireless-daq address=127.0.0.1:5750 tach=true \\
          channels.drive-end=603C01 -o pump.npz
    """
    if output.exists() and not force:
        raise click.UsageError(f"{output} exists. Choose another name, or give --force.")
    if not os.access(output.parent, os.W_OK):
        raise click.UsageError(f"{output.parent} is not a folder that you can write to.")
    stated = cmsdk.Signal([], fs=1, **given)  # Checks them before the device is touched.
    with _make_sensor(kind, _parse(settings)) as sensor:
        capture = next(iter(sensor), None)
    if capture is None:
        raise cmsdk.SensorError(f"The {kind} sensor ended without a capture.")
    signals = {
        name: signal.replace(
            rpm=stated.rpm if signal.rpm is None else signal.rpm,
            bearing=stated.bearing or signal.bearing,
        )
        for name, signal in capture.items()
    }
    cmsdk.write_capture(output, cmsdk.Capture(signals, tach=capture.tach, label=capture.label))
    for name, signal in signals.items():
        speed = "" if signal.rpm is None else f", {signal.rpm:.0f} rpm"
        gaps = f", gaps: {len(signal.gaps)}" if signal.gaps else ""
        summary = f"{name}: {signal.duration:.3g} s at {signal.fs:g} Hz{speed}{gaps}."
        click.echo(" ".join([summary, *signal.problems, *signal.notes]), err=True)
    click.echo(f"Wrote {output}.", err=True)


def _make_sensor(kind: str, settings: dict[str, Any]) -> cmsdk.Sensor:
    sensor_type = cmsdk.find_plugin("sensor", kind)
    keywords_for(sensor_type, settings, f"The sensor {kind!r}")
    sensor: cmsdk.Sensor = sensor_type(**settings)
    return sensor


def _parse(pairs: tuple[str, ...]) -> dict[str, Any]:
    """A dot in a name makes a table, as in TOML."""
    settings: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        *tables, key = name.split(".")
        table = settings
        for part in tables:
            table = table.setdefault(part, {}) if isinstance(table, dict) else table
        if not (equals and key and isinstance(table, dict)) or key in table:
            raise click.UsageError(f"Give each setting once, as NAME=VALUE, not {pair!r}.")
        table[key] = _value(text)
    return settings


def _value(text: str) -> Any:
    """A TOML number, truth value, list or table, or else the text itself."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    return value if isinstance(value, int | float | str | list | dict) else text
