"""Whether there is a recent backup, and whether it would outlive the database's disk."""

import os
from datetime import timedelta
from pathlib import Path

from etl_assets.days import now
from etl_assets.doctor.report import Finding, Report
from etl_assets.errors import EtlError
from etl_assets.settings import Settings
from etl_assets.warehouse.backup_folder import BackupFolder
from etl_assets.warehouse.connection import Connection, scalar
from etl_assets.warehouse.embedded import EmbeddedCluster
from etl_assets.warehouse.programs import find_program

# A day, and time for the schedule to try again.
OLD = timedelta(hours=30)
USUAL_DATA_FOLDER = "/var/lib/postgresql"


def examine_backups(connection: Connection, settings: Settings, report: Report) -> None:
    folder = BackupFolder.of(connection, settings)
    newest = folder.newest()
    state = f"the last was made {newest:%Y-%m-%d %H:%M} Shanghai time" if newest else "none yet"
    report.summary["backups"] = f"in {folder.path}; {state}"
    created_at = scalar(connection, "select min(applied_at) from etl_admin.migration")
    if (newest or created_at) < now() - OLD:
        message = (
            f"This warehouse has no recent backup: {state}. Run `etl backup`. "
            "`etl up` makes one daily."
        )
        report.findings.append(Finding("warning", "backup_age", message))
    try:
        find_program("pg_dump", connection.info.server_version // 10000)
    except EtlError as error:
        report.findings.append(Finding("warning", "pg_dump", f"Backups will fail. {error}"))
    data = _data_folder(connection, settings)
    if data and _device(data) == _device(folder.path):
        message = (
            f"Backups in {folder.path} share a disk with the database, taken to be in {data}, "
            "so one failure would lose both. Set BACKUP_DIR to a folder on another disk or machine."
        )
        report.findings.append(Finding("warning", "backup_disk", message))


def _data_folder(connection: Connection, settings: Settings) -> Path | None:
    """None if the server is on another machine."""
    if settings.pg_dsn is None:
        return EmbeddedCluster(settings.home).data
    if not scalar(connection, "select inet_server_addr() is not distinct from inet_client_addr()"):
        return None
    # An ordinary role is not told.
    told = scalar(connection, "select setting from pg_settings where name = 'data_directory'")
    return Path(told or USUAL_DATA_FOLDER)


def _device(path: Path) -> int:
    """That of the nearest folder that exists and that we may look at."""
    nearest = next(filter(os.path.exists, (path, *path.parents)))
    return nearest.stat().st_dev
