"""What `train` and `evaluate` share: a manifest, and the monitor to use on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import cmsdk
from cmsdk.cli import batch_options, options

if TYPE_CHECKING:
    from cmsdk.files.manifest import ManifestRow

manifest = options.together(
    click.argument("manifest", type=click.Path(dir_okay=False)),
    options.recording,
    click.option("--channel", help="A name, or a position from 0, where a row names none."),
    options.tach,
)

monitor = options.together(
    click.option("--preset", help="A preset, as `cmsdk plugins` lists them. Default: robust."),
    click.option("--classifier", help="A classifier plugin, in place of the preset's."),
    click.option("--revolutions", type=float, help="Segment length, in place of the preset's."),
    click.option("--seconds", type=float, help="Likewise in seconds."),
    click.option("--samples", type=int, help="Likewise in samples."),
    click.option(
        "--familiarity/--no-familiarity",
        default=True,
        help="Answer uncertain on data unlike the training data. Default: on.",
    ),
    options.sensitivity,
)


def take_rows(path: str, given: dict[str, Any], output: str | None) -> list[ManifestRow]:
    """The manifest's rows, with the options for reading moved into their empty cells."""
    import attrs

    cells = batch_options.take_reading(given)
    cells |= options.given(channel=given.pop("channel"), tach=given.pop("tach"))
    rows = cmsdk.read_manifest(path)
    options.refuse_overwriting(output, path, *(row.path for row in rows))
    return [
        attrs.evolve(row, **{key: cells[key] for key in cells if getattr(row, key) is None})
        for row in rows
    ]


def make_monitor(*, preset: str | None, familiarity: bool, **given: Any) -> cmsdk.Monitor:
    settings = options.given(**given) | ({} if familiarity else {"familiarity": False})
    return cmsdk.Monitor.preset(preset or "robust", **settings)
