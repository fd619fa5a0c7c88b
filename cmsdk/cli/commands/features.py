"""`cmsdk features`."""

from typing import Any

import click

from cmsdk.cli import batch_options, options


@click.command("features")
@batch_options.files
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False),
    help="The .csv or .parquet table to write. An interrupted run resumes.",
)
@options.recording
@batch_options.monitor
@batch_options.spreading
def command(
    files: tuple[str, ...], output: str, jobs: int | None, scheduler: str | None, **given: Any
) -> None:
    """Write the features of each segment to a table.

    FILES are recordings, or folders of them. The features are those of --preset or --model.
    """
    from cmsdk.archives.files import work_through
    from cmsdk.archives.jobs import Job, Outcome

    reading = batch_options.take_reading(given)
    job = Job(batch_options.make_monitor(**given), "features", reading)
    segments = failures = 0

    def show(outcome: Outcome) -> None:
        nonlocal segments, failures
        if outcome.error:
            failures += 1
            click.echo(f"Error: {outcome.error}", err=True)
        else:
            segments += len(outcome.records)

    work_through(files, job, output=output, jobs=jobs, scheduler=scheduler, show=show)
    click.echo(f"Wrote {output}: {segments} segments, {failures} files failed.", err=True)
    if failures:
        raise click.exceptions.Exit(1)
