"""The `cmsdk` program: its own commands, and those of plugins, each imported when used."""

import importlib
import logging
import pkgutil
from typing import Any

import click

from cmsdk.cli import commands
from cmsdk.errors import CmsdkError, PluginError

_OWN = sorted(module.name for module in pkgutil.iter_modules(commands.__path__))


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from cmsdk.registry import plugins

        return sorted({*_OWN, *(entry.name for entry in plugins("command"))})

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _OWN:
            own: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
            return own
        return _plugin_command(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has had enough.
        except (CmsdkError, OSError) as error:
            raise click.ClickException(str(error)) from error


def _plugin_command(name: str) -> click.Command:
    from cmsdk.registry import find_plugin

    try:
        command = find_plugin("command", name)
        if isinstance(command, click.Command):
            return command
        message = f"The command {name!r} is not a click command."
    except PluginError as error:
        message = str(error)

    def fail() -> None:
        raise click.ClickException(message)

    return click.Command(name, callback=fail, help="Fails to load; run it to see why.")


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.format(record), err=True)


_MESSAGES = _StandardError()


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="condition-monitoring-sdk", prog_name="cmsdk")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Diagnose rolling-element bearings from vibration."""
    logger = logging.getLogger("cmsdk")
    logger.setLevel(logging.INFO)
    logger.addHandler(_MESSAGES)
    ctx.call_on_close(lambda: logger.removeHandler(_MESSAGES))
