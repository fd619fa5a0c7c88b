"""`cmsdk run`."""

import signal
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from cmsdk.plant import Service


@click.command("run")
@click.argument("plant_file")
@click.option("--once", is_flag=True, help="Handle what is there now, and exit.")
def command(plant_file: str, once: bool) -> None:
    """Watch a plant: measure, keep a history and raise alarms.

    Runs until SIGTERM or Ctrl-C.
    """
    services: list[Service] = []

    def stop(*_: object) -> None:
        if not services:  # Nothing has begun, so there is nothing to finish.
            raise SystemExit(0)
        services[0].stop()

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        from cmsdk import plant

        services.append(plant.Service(plant_file))
        stored = services[0].run(once=once)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
    click.echo(f"Stored {stored} new {'diagnosis' if stored == 1 else 'diagnoses'}.", err=True)
