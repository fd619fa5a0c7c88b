"""`cmsdk diagnose`."""

from collections import Counter
from typing import Any

import click

import cmsdk
from cmsdk.cli import batch_options, options


@click.command("diagnose")
@batch_options.files
@options.recording
@batch_options.monitor
@click.option("--ignore", multiple=True, help="A known line, such as 50Hz or 7x; may repeat.")
@click.option("--false-alarm-rate", type=float, help="The chance that noise is named a fault.")
@click.option("--machine-class", help="For the ISO 20816-3 zone, such as group2-rigid.")
@click.option("--report", type=click.Path(dir_okay=False), help="Write an HTML report here.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False),
    help="Write a .csv or .parquet table here. An interrupted run then resumes.",
)
@batch_options.spreading
@options.as_json
def command(
    files: tuple[str, ...],
    report: str | None,
    output: str | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Say what is wrong with the bearing in each recording.

    FILES are recordings, or folders of them. No training is needed unless --model is given.
    The exit status is 1 if a file could not be diagnosed, whatever the verdicts.
    """
    from cmsdk.archives.files import work_through
    from cmsdk.archives.jobs import Job, Outcome
    from cmsdk.results import describe

    options.refuse_overwriting(report, given["model"])
    reading = batch_options.take_reading(given)
    job = Job(batch_options.make_monitor(**given), "diagnoses" if report else "records", reading)
    diagnoses = cmsdk.Diagnoses()
    verdicts: Counter[Any] = Counter()

    def show(outcome: Outcome) -> None:
        diagnoses.extend(outcome.diagnoses)
        if outcome.error:
            click.echo(f"Error: {outcome.error}", err=True)
        for record in outcome.records:
            verdicts[record["verdict"]] += 1
            if as_json:
                options.echo_json(record)
            elif not (output or outcome.error):
                click.echo(describe(record))

    work_through(
        files, job, output=output, jobs=jobs, scheduler=scheduler, report=report, show=show
    )
    if output:
        tally = (f"{n} {'failed' if name is None else name}" for name, n in verdicts.most_common())
        click.echo(f"Wrote {output}: {', '.join(tally)}.", err=True)
    if diagnoses:
        diagnoses.to_html(report)
        click.echo(f"Wrote {report}.", err=True)
    if None in verdicts:
        raise click.exceptions.Exit(1)
