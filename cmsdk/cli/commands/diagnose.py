"""`cmsdk diagnose`."""

from typing import Any

import click

import cmsdk
from cmsdk.cli import options


@click.command("diagnose")
@click.argument("files", nargs=-1, required=True)
@options.recording
@click.option("--channel")
@options.tach
@click.option("--model")
@click.option("--report")
@options.as_json
def command(
    files: Any, channel: Any, tach: Any, model: Any, report: Any, as_json: bool, **facts: Any
) -> None:
    """Say what is wrong with the bearing in each recording."""
    settings = options.given(channel=channel, tach=tach)
    monitor = (
        cmsdk.Monitor.load(model, **settings)
        if model
        else cmsdk.Monitor.preset("physics", **settings)
    )
    results = cmsdk.Diagnoses()
    for file in files:
        results += monitor.diagnose(cmsdk.read(file, **options.given(**facts)))
    for diagnosis in results:
        options.echo_json(diagnosis.to_dict()) if as_json else click.echo(diagnosis)
    if report:
        results.to_html(report)
