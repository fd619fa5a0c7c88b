"""`cmsdk alarms`."""

import click

from cmsdk.cli import options


@click.command("alarms")
@click.argument("history_file")
@click.option("--open", "only_open", is_flag=True, help="Leave out the alarms that have cleared.")
@click.option("--acknowledge", type=int, metavar="ID", help="Mark this alarm as seen.")
@click.option("--note", default="", help="A remark to send with the acknowledgement.")
@options.as_json
def command(
    history_file: str, only_open: bool, acknowledge: int | None, note: str, as_json: bool
) -> None:
    """List a plant's alarms, or acknowledge one."""
    from cmsdk.plant import History, events

    with History(history_file) as history:
        if acknowledge is not None:
            events.acknowledge(history, acknowledge, note)
        alarms = history.alarms() if acknowledge is None else [history.alarm(acknowledge)]
        zone = history.timezone
    alarms = [alarm for alarm in alarms if not (only_open and alarm.cleared_at)]
    if not alarms:
        click.echo("No alarms.", err=True)
    for alarm in alarms:
        if as_json:
            options.echo_json(alarm.to_dict())
            continue
        also = f" Also seen at {', '.join(alarm.also_at)}." if alarm.also_at else ""
        click.echo(
            f"{alarm.id}  {alarm.raised_at.astimezone(zone):%Y-%m-%d %H:%M %Z}  {alarm.point}  "
            f"{alarm.verdict}  {alarm.severity}, {alarm.state}\n   {alarm.reason}{also}"
        )
