"""`cmsdk confirm`."""

from __future__ import annotations

from datetime import UTC, datetime, time
from typing import TYPE_CHECKING

import click

from cmsdk.cli import options

if TYPE_CHECKING:
    from cmsdk.plant import History
    from cmsdk.plant.records import Confirmation


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise click.BadParameter(
            f"write it as 2027-01-31 or 2027-01-31T14:00, not {text}"
        ) from None
    whole_day = option.name == "until" and len(text) <= len("2027-01-31")
    return datetime.combine(moment, time.max) if whole_day else moment


@click.command("confirm")
@click.argument("history_file")
@click.argument("finding", required=False)
@click.option("--alarm", type=int, metavar="ID", help="The alarm that led to the inspection.")
@click.option("--point", help="Without an alarm: the point that was inspected.")
@click.option("--since", callback=_moment, help="With --point: when the condition began.")
@click.option("--until", callback=_moment, help="When it ended; by default now.")
@click.option("--note", default="", help="A remark to keep with it.")
@click.option("--withdraw", type=int, metavar="ID", help="Take back a confirmation.")
@click.option("--list", "listing", is_flag=True, help="List the confirmations.")
@options.as_json
def command(
    history_file: str,
    finding: str | None,
    alarm: int | None,
    point: str | None,
    since: datetime | None,
    until: datetime | None,
    note: str,
    withdraw: int | None,
    listing: bool,
    as_json: bool,
) -> None:
    """Record what an inspection found, for the point to learn from.

    FINDING is healthy, inner_race, outer_race, ball, cage, or a name of your own.
    """
    choices = [alarm is not None, point is not None, withdraw is not None, listing]
    if sum(choices) != 1 or bool(finding) != any(choices[:2]) or bool(since or until) > bool(point):
        raise click.UsageError(
            "Give FINDING --alarm ID, or FINDING --point NAME --since TIME, or --withdraw ID, "
            "or --list."
        )
    if point and not since:
        raise click.UsageError("--point needs --since, the time at which the condition began.")
    from cmsdk.plant import History, feedback

    with History(history_file) as history:
        if finding and alarm is not None:
            shown = [feedback.confirm_alarm(history, alarm, finding, note=note)]
        elif finding and point and since:
            until = until or datetime.now(UTC)
            shown = [feedback.confirm_period(history, point, since, until, finding, note=note)]
        else:
            if withdraw is not None:
                feedback.withdraw(history, withdraw)
            shown = [one for one in history.confirmations() if withdraw in (None, one.id)]
        for one in shown:
            options.echo_json(one.to_dict()) if as_json else click.echo(_line(history, one))
        if not listing:
            click.echo(_model_state(history, shown[0].point), err=True)


def _line(history: History, one: Confirmation) -> str:
    since, until = (
        f"{t.astimezone(history.timezone):%Y-%m-%d %H:%M}" for t in (one.since, one.until)
    )
    state = ", withdrawn" if one.withdrawn_at else ""
    return (
        f"{one.id}  {one.point}  {one.label}  {since} to {until}  "
        f"{one.captures} capture(s){state}  {one.note}"
    ).rstrip()


def _model_state(history: History, point: str) -> str:
    for model in history.models():
        if model.point == point and model.in_effect:
            examples = ", ".join(f"{count} {label}" for label, count in model.examples.items())
            return f"{point} now also uses a model learned from these captures: {examples}."
    return f"{point} uses no learned model; that takes both healthy and faulty captures."
