"""`cmsdk reset`."""

import click


@click.command("reset")
@click.argument("history_file")
@click.argument("name")
def command(history_file: str, name: str) -> None:
    """After a repair, clear alarms and learn the baseline anew.

    NAME is a point, or a machine for all of its points.
    """
    from cmsdk.plant import History, baselines

    with History(history_file) as history:
        for point in baselines.reset(history, name):
            click.echo(f"{point} is reset, and learns a new baseline.", err=True)
