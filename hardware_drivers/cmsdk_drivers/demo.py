"""`cmsdk demo`."""

from __future__ import annotations

import itertools
import os
import tempfile
from pathlib import Path

import click

import cmsdk
import cmsdk_drivers

_FS, _SECONDS, _BEARING = 12_000, 5, "6205"

# What the channel is called, the rig's fault, and a fault of the measurement.
_SCENES = (
    ("sound bearing", "healthy", None),
    ("outer-race defect", "outer_race", None),
    ("inner-race defect", "inner_race", None),
    ("ball defect", "ball", None),
    ("broken sensor cable", "outer_race", "open"),
)


@click.command("demo")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the HTML report here. Default: a new file, cmsdk-demo.html.",
)
def command(report: Path | None) -> None:
    """Diagnose simulated bearings through a mock DAQ, and write a report."""
    click.echo(
        f"All of this data is simulated: a {_BEARING} bearing, an accelerometer and a tachometer "
        "on a mock DAQ.\nThe driver and the no-training diagnosis are the real ones.\n"
    )
    diagnoses = cmsdk.Diagnoses()
    for scene in _SCENES:
        diagnoses.append(_diagnose(*scene))
        click.echo(f"{diagnoses[-1]}\n")
    report = report or _unused_name()
    diagnoses.to_html(report)
    click.echo(f"Wrote {report}. Next, try your own recording: cmsdk diagnose --help", err=True)


def _diagnose(name: str, fault: str, sensor_fault: str | None) -> cmsdk.Diagnosis:
    rig = cmsdk_drivers.SimulatedRig(fault, bearing=_BEARING, fs=_FS, seconds=_SECONDS, tach=True)
    with cmsdk_drivers.MockDAQ(rig) as daq:
        if sensor_fault:
            daq.inject(sensor_fault)
        sensor = cmsdk_drivers.WirelessDAQ(
            daq.address, channels={name: "603C01"}, fs=_FS, seconds=_SECONDS, tach=True
        )
        sensor.source = "Simulated"
        (diagnosis,) = cmsdk.Monitor.preset("physics", sensor=sensor, bearing=_BEARING).run()
    return diagnosis


def _unused_name() -> Path:
    folder = Path() if os.access(".", os.W_OK) else Path(tempfile.mkdtemp(prefix="cmsdk-"))
    numbered = (f"cmsdk-demo-{number}.html" for number in itertools.count(2))
    names = itertools.chain(["cmsdk-demo.html"], numbered)
    return next(folder / name for name in names if not os.path.lexists(folder / name))
