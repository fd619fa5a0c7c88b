"""`cmsdk train`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

import cmsdk
from cmsdk.cli import manifest_options, options


@click.command("train")
@manifest_options.manifest
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False), help="Save the monitor here."
)
@manifest_options.monitor
@options.as_json
def command(manifest: str, output: str, as_json: bool, **given: Any) -> None:
    """Train a monitor on labelled recordings, for `diagnose --model`.

    MANIFEST is a CSV file with the columns path and label. It may also give channel, tach, fs,
    rpm, bearing and unit; the options of those names fill its empty cells.
    """
    from cmsdk.evaluation.recordings import read_rows

    rows = manifest_options.take_rows(manifest, given, output)
    if not Path(output).absolute().parent.is_dir():
        raise click.UsageError(f"The folder of {output} does not exist.")
    monitor = manifest_options.make_monitor(**given)
    monitor.new_model()  # Refuses a monitor that cannot learn before any file is read.
    labels = [row.label for row in rows]
    monitor.fit([recording.data for recording in read_rows(rows)], labels).save(output)
    counts = dict(sorted(Counter(labels).items()))
    if all(map(cmsdk.is_fault, counts)):
        click.echo(
            "Every label counts as a fault. If one is a sound bearing, rename it healthy.", err=True
        )
    if as_json:
        options.echo_json({"model": output, "fs": monitor.fs_, "labels": counts})
    else:
        tally = ", ".join(f"{count} {label}" for label, count in counts.items())
        click.echo(f"Wrote {output}, trained at {monitor.fs_:g} Hz on these recordings: {tally}.")
