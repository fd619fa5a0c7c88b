"""`cmsdk info`."""

from collections.abc import Iterator
from typing import Any

import click

from cmsdk.cli import options
from cmsdk.errors import CmsdkError

_COLUMNS = {
    "channel": "{}",
    "samples": "{:,}",
    "fs": "{:g} Hz",
    "duration": "{:.4g} s",
    "unit": "{}",
    "rpm": "{:g}",
    "bearing": "{}",
    "quality": "{}",
}


@click.command("info")
@click.argument("files", nargs=-1, required=True, type=click.Path())
@options.recording
@options.as_json
def command(files: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Show what is understood of each file: channels, rate, unit, duration and quality."""
    from cmsdk.cli.file_summary import summarise

    failed = False
    for path in files:
        try:
            records = summarise(path, **given)
        except CmsdkError as error:
            click.echo(f"Error: {error}", err=True)
            failed = True
            continue
        if as_json:
            for record in records:
                options.echo_json(record)
        else:
            click.echo("\n  ".join([_title(records[0]), *_table(records), *_remarks(records)]))
    if failed:
        raise click.exceptions.Exit(1)


def _title(record: dict[str, Any]) -> str:
    known = (f", {key} {record[key]}" for key in ("start", "label") if record[key])
    return f"{record['file']}: {record['format']} format{''.join(known)}"


def _table(records: list[dict[str, Any]]) -> Iterator[str]:
    rows = [["rate" if key == "fs" else key for key in _COLUMNS]] + [
        ["-" if one[key] is None else form.format(one[key]) for key, form in _COLUMNS.items()]
        for one in records
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _remarks(records: list[dict[str, Any]]) -> Iterator[str]:
    """Each remark once, with its channels in front unless it holds for all."""
    channels: dict[str, list[str]] = {}
    for record in records:
        remarks = record["problems"] + record["notes"]
        if record["tach"]:
            remarks.append("This is the tachometer.")
        if record["fs"] is None:
            remarks.append("The file states no sample rate. Give it in Hz with --fs.")
        for remark in remarks:
            channels.setdefault(remark, []).append(record["channel"])
    for remark, names in channels.items():
        yield remark if len(names) == len(records) else f"{', '.join(names)}: {remark}"
