"""`cmsdk report`."""

from pathlib import Path

import click


@click.command("report")
@click.argument("history", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The page to write. For plant.db the default is plant-report.html, beside it.",
)
def command(history: Path, output: Path | None) -> None:
    """Write a page that shows a plant's points, worst first.

    The page holds each point's trends, envelope waterfall and alarms with their evidence, and
    works offline. Its path is printed.
    """
    from cmsdk.report import write_fleet_report

    output = output or history.parent / f"{history.stem}-report.html"
    write_fleet_report(history, output)
    click.echo(click.format_filename(output))
