"""`etl alerts`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli import options
from etl_assets.cli.json_output import echo_json, failure_as_json
from etl_assets.errors import EtlError, UsageError

if TYPE_CHECKING:
    from etl_assets.operations.alerts.watch import Watch


def alerts(
    test: Annotated[bool, typer.Option("--test", help="Send a message to each channel.")] = False,
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Look for trouble now, send what is unsent, and list the open incidents."""
    from etl_assets.cli.terminal import err, out
    from etl_assets.operations.alerts.watch import Watch

    with failure_as_json(as_json):
        watch = Watch(options.load_project())
        problems = _send_test(watch) if test else _look(watch)
    incidents = watch.incidents.open
    if as_json:
        listed = [{"title": i.title, "detail": i.detail, "since": i.began_at} for i in incidents]
        echo_json({"ok": not incidents and not problems, "incidents": listed, "problems": problems})
    else:
        for incident in incidents:
            out.print(f"{incident.title}, since {incident.began_at:%Y-%m-%d %H:%M}", style="red")
            out.print(f"{incident.detail}\n")
        for problem in problems:
            err.print(problem, style="red")
        if not incidents and not problems:
            out.print("Each channel accepted the message." if test else "No incident is open.")
        if not watch.channels:
            err.print("Warning: ALERT_URLS is not set, so nobody is told.", style="yellow")
    if incidents or problems:
        raise typer.Exit(1)


def _look(watch: "Watch") -> list[str]:
    from etl_assets.orchestration.instance import open_instance
    from etl_assets.orchestration.upkeep import tidy

    problems = []
    # A database that cannot be opened is an incident, which the look finds.
    with suppress(EtlError), open_instance(watch.project.settings) as instance:
        problems = tidy(watch.project, instance)
    return problems + watch.look()


def _send_test(watch: "Watch") -> list[str]:
    from etl_assets.operations.alerts.watch import sender

    if not watch.channels:
        raise UsageError("There is no channel to test. Set ALERT_URLS.")
    title = f"{sender(watch.project.settings)}: A test"
    return [
        f"Alert {channel.name} did not accept the message."
        for channel in watch.channels
        if not channel.send(title, "Alerts will reach you here.", is_good_news=True)
    ]
