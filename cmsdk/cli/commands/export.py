"""`cmsdk export`."""

import click

from cmsdk.cli import options


@click.command("export")
@click.argument("history_file")
@click.option("-o", "--output", required=True, help="The file to write: .csv or .parquet.")
@click.option("--alarms", is_flag=True, help="Export the alarms instead of the diagnoses.")
def command(history_file: str, output: str, alarms: bool) -> None:
    """Write a plant's history to CSV or Parquet."""
    from cmsdk.plant import History
    from cmsdk.plant.export import export

    options.refuse_overwriting(output, history_file)
    with History(history_file) as history:
        export(history, output, alarms=alarms)
