"""`cmsdk evaluate`."""

from pathlib import Path
from typing import Any

import click

import cmsdk
from cmsdk.cli import manifest_options, options
from cmsdk.evaluation import SPLITS

_PICTURES = (".png", ".svg", ".pdf")


@click.command("evaluate")
@manifest_options.manifest
@manifest_options.monitor
@click.option(
    "--model", type=click.Path(), help="Test this saved monitor. With --split, retrain it."
)
@click.option("--split", type=click.Choice(SPLITS), help="What is held out. Default: bearing.")
@click.option("--folds", type=int, help="For bearing, recording and random. Default: 5.")
@click.option("--gap", type=float, help="For chronological: the share skipped. Default: 0.1.")
@click.option("--train-only", multiple=True, help="A label to learn but not test; may repeat.")
@click.option("--seed", type=int, help="Decides what goes into which fold. Default: 0.")
@click.option("--plot", type=click.Path(dir_okay=False), help="Draw the confusion matrix here.")
@options.as_json
def command(
    manifest: str, model: str | None, plot: str | None, as_json: bool, **given: Any
) -> None:
    """Measure how often a monitor is right on bearings that it has not seen.

    MANIFEST is as for `train`. Its column specimen names the physical bearing; load and set are
    for those splits. A verdict is wrong if it names a fault that is not the label, and missed if
    it calls a fault healthy. With --preset physics, nothing is trained or held out.
    """
    if plot and Path(plot).suffix.lower() not in _PICTURES:
        raise click.UsageError(f"--plot must end in {', '.join(_PICTURES)}, unlike {plot}.")
    rows = manifest_options.take_rows(manifest, given, plot)
    keys = ("split", "folds", "gap", "train_only", "seed")
    splitting = options.given(**{key: given.pop(key) for key in keys})
    if model:
        monitor = _saved_monitor(model, **given)
        splitting.setdefault("split", "none")
    else:
        monitor = manifest_options.make_monitor(**given)
    evaluation = cmsdk.evaluate(rows, monitor, **splitting)
    if as_json:
        options.echo_json(evaluation.to_dict())
    else:
        click.echo(evaluation)
    if plot:
        with cmsdk.atomic_write(plot) as file:
            evaluation.plot().savefig(file, format=Path(plot).suffix[1:], dpi=150)
        click.echo(f"Wrote {plot}.", err=True)


def _saved_monitor(path: str, *, familiarity: bool, sensitivity: float | None, **rest: Any) -> Any:
    if fixed := [*options.given(**rest), *([] if familiarity else ["no-familiarity"])]:
        raise click.UsageError(f"Give --model or --{fixed[0]}, not both.")
    return cmsdk.Monitor.load(path, **options.given(sensitivity=sensitivity))
