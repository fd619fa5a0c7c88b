"""`cmsdk mock-daq`."""

import signal
import time
from typing import Any

import click

import cmsdk
import cmsdk_drivers
from cmsdk.cli import options

_FAULT_SETTINGS = ("after", "chance", "input", "seconds")


@click.command("mock-daq")
@click.argument("recording", required=False, type=click.Path(dir_okay=False))
@click.option("--fault", help="The simulated rig's fault, or healthy. Default: outer_race.")
@options.fs
@options.rpm
@click.option("--bearing", help="The simulated rig's bearing. Default: 6205.")
@options.unit
@click.option("--channel", multiple=True, help="A channel of RECORDING to play; may repeat.")
@options.tach
@click.option("--sensor", default="603C01", show_default=True, help="A model, or mV/g.")
@click.option("--ideal", is_flag=True, help="Leave out the sensor's response, noise and range.")
@click.option("--full-speed", is_flag=True, help="Send as fast as the host reads.")
@click.option(
    "--inject",
    multiple=True,
    metavar="KIND[,NAME=VALUE...]",
    help="lost, repeated, corrupt, stall, disconnect, open, short, clipping or coerced_rate, "
    f"with any of {', '.join(_FAULT_SETTINGS)}, as in lost,chance=0.01; may repeat.",
)
@click.option("--seed", default=0, help="Seed of the noise and the faults.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Interface to listen on.")
@click.option("--port", default=5750, show_default=True, help="0 for any free port.")
def command(
    recording: str | None,
    sensor: str,
    ideal: bool,
    full_speed: bool,
    inject: tuple[str, ...],
    seed: int,
    host: str,
    port: int,
    **given: Any,
) -> None:
    """Serve a simulated rig, or RECORDING over and over, as a wireless DAQ would.

    Prints the address to connect to, then runs until it is interrupted.
    """
    source = _source(recording, seed, options.given(**given))
    daq = cmsdk_drivers.MockDAQ(
        source,
        sensor=sensor,
        ideal=ideal,
        realtime=not full_speed,
        loop=True,
        seed=seed,
        host=host,
        port=port,
    )
    for text in inject:
        kind, *pairs = text.split(",")
        settings: dict[str, Any] = dict(pair.strip().partition("=")[::2] for pair in pairs)
        if not settings.keys() <= set(_FAULT_SETTINGS):
            raise click.UsageError(f"--inject takes {', '.join(_FAULT_SETTINGS)}, not {text!r}.")
        daq.inject(kind, **settings)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with daq:
            click.echo(daq.address)
            click.echo(f"Playing {recording or 'a simulated rig'}. Ctrl-C stops it.", err=True)
            while True:
                time.sleep(3600)
    except KeyboardInterrupt:
        click.echo("Stopped.", err=True)


def _source(recording: str | None, seed: int, given: dict[str, Any]) -> Any:
    misplaced = given.keys() & ({"fault"} if recording else {"unit", "channel", "tach"})
    if misplaced:
        applies = "the simulated rig" if recording else "a RECORDING"
        raise click.UsageError(f"--{min(misplaced)} is only for {applies}.")
    if recording:
        return cmsdk.read(recording, **given)
    from cmsdk_drivers.mock.daq import endless_rig

    return endless_rig(seed=seed, **given)
