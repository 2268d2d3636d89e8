"""`etl restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli import options
from etl_assets.errors import EtlError, UsageError

if TYPE_CHECKING:
    from etl_assets.project import Project


def restore(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A file that `etl backup` wrote.")
    ],
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a warehouse that holds data.")
    ] = False,
    catch_up: Annotated[
        bool, typer.Option(help="Then load the days since the backup, up to today.")
    ] = True,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Restore a backup into an empty database, all or nothing, and catch up."""
    from etl_assets.backup.backup_file import Backup
    from etl_assets.backup.restore import restore_backup
    from etl_assets.cli.terminal import err, out
    from etl_assets.days import SHANGHAI
    from etl_assets.operations.alerts.channels import channels
    from etl_assets.settings import load_settings
    from etl_assets.warehouse.schema import open_warehouse

    settings = load_settings()
    if catch_up:
        # A bad ALERT_URLS is refused before anything has changed.
        channels(settings)
    with err.status("Restoring"):
        backup = Backup.verified(file)
        notes = restore_backup(backup, settings, overwrite=overwrite)
    for note in notes:
        out.print(note)
    made_at = backup.manifest.made_at.astimezone(SHANGHAI)
    out.print(f"Restored the warehouse as it was at {made_at:%Y-%m-%d %H:%M} Shanghai time.")

    from etl_assets.orchestration.backup_now import show_restored_days

    try:
        project = options.load_project()
        with open_warehouse(project):
            pass
    except UsageError as error:
        raise EtlError(
            f"The data is restored, but this stops it from being used: {error} "
            "Correct that, and restore again with --overwrite."
        ) from None
    with err.status("Showing the loaded days in the UI"):
        show_restored_days(project)
    if catch_up:
        _catch_up(project)


def _catch_up(project: "Project") -> None:
    from etl_assets.backup.catch_up import days_to_catch_up
    from etl_assets.cli.run import chosen_tables
    from etl_assets.cli.run_display import run_with_display
    from etl_assets.quality.agenda import unread_days
    from etl_assets.warehouse.schema import open_warehouse

    with open_warehouse(project) as connection:
        unread = [load.days for load in unread_days(connection, project)]
        days = days_to_catch_up(connection, project, unread)
    command = f"etl run --start {days.first} --end {days.last}"
    try:
        project.settings.require_api()
    except UsageError as error:
        raise EtlError(f"The data is restored. {error} To catch up then: {command}") from None
    if not run_with_display(project, chosen_tables(project, [], []), days):
        raise EtlError(f"The data is restored, but see above. To catch up again: {command}")
    typer.echo("`etl check --repair` finds any older day that was edited since the backup.")
