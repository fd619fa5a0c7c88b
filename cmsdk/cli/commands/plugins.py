"""`cmsdk plugins`."""

from __future__ import annotations

import inspect
import itertools
from typing import TYPE_CHECKING, Any

import click

from cmsdk.cli import options
from cmsdk.errors import PluginError

if TYPE_CHECKING:
    from cmsdk.registry import Plugin


@click.command("plugins")
@click.option("--check", is_flag=True, help="Import every plugin too; exit with 1 if one fails.")
@options.as_json
def command(check: bool, as_json: bool) -> None:
    """List the plugins with their origins, parameters and errors."""
    from cmsdk import registry
    from cmsdk.cli.plugin_source import reading_sources

    kinds = [*registry.HOOKS, "entry point"]
    entries = sorted(registry.everything(), key=lambda entry: (kinds.index(entry.kind), entry.name))
    with reading_sources():
        records = [_record(entry, load=check) for entry in entries]
    if as_json:
        for record in records:
            options.echo_json(record)
    else:
        click.echo(_listing(records), nl=False)
    if check and any(record["error"] for record in records):
        raise click.exceptions.Exit(1)


def _record(entry: Plugin, *, load: bool) -> dict[str, Any]:
    parameters, error = [], entry.error
    try:
        parameters = [] if error else _parameters(entry, load=load)
    except PluginError as failure:
        error = str(failure)
    facts = {key: getattr(entry, key) for key in ("kind", "name", "origin", "version")}
    return facts | {"parameters": parameters, "error": error}


def _parameters(entry: Plugin, *, load: bool) -> list[str]:
    from cmsdk.cli.plugin_source import declared_parameters

    if isinstance(entry.target, str) and not load:
        return declared_parameters(entry.target)
    loaded = entry.load()
    return [
        name if parameter.default is parameter.empty else f"{name}={parameter.default!r}"
        for name, parameter in inspect.signature(loaded).parameters.items()
        if parameter.kind not in {parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD}
    ]


def _listing(records: list[dict[str, Any]]) -> str:
    lines = []
    for kind, of_kind in itertools.groupby(records, key=lambda record: record["kind"]):
        lines.append(f"{kind.capitalize()}s")
        for record in of_kind:
            lines.append(f"  {record['name']:<22} {record['origin']} {record['version']}".rstrip())
            row = ""
            for parameter in record["parameters"]:
                if len(row) + len(parameter) > 90:
                    lines.append(f"     {row}")
                    row = ""
                row += f" {parameter},"
            if row:
                lines.append(f"     {row[:-1]}")
            if record["error"]:
                lines.append(f"      Error: {record['error']}")
        lines.append("")
    return "\n".join(lines)
