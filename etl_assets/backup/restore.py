"""Puts a verified backup in the warehouse's place, in one transaction."""

import time

from etl_assets.backup.backup_file import Backup, meaningful_settings
from etl_assets.backup.dump import WAREHOUSE_SCHEMAS, run_dump, stored_rows, stored_tables
from etl_assets.backup.table_files import placing_table_files
from etl_assets.errors import EtlError, UsageError
from etl_assets.settings import Settings, env_file
from etl_assets.tables.spec import CLOSED_PAYROLL
from etl_assets.warehouse.connection import (
    SCHEMA_LOCK,
    Connection,
    advisory_lock,
    analyze,
    connect,
    scalar,
    warehouse_dsn,
)
from etl_assets.warehouse.ddl import exists
from etl_assets.warehouse.migrations import migrate
from etl_assets.warehouse.reader_role import admit_reader
from etl_assets.warehouse.seeding import SHIPPED_ORIGIN

DAY_START = "BUSINESS_DAY_START_HOUR"
SECONDS_FOR_RUNS_TO_END = 5
# A run holds one from start to end, and so does anything else while it writes.
OTHERS_HOLD_LOCKS = """
    select true from pg_locks inner join pg_database on pg_database.oid = database
    where locktype = 'advisory' and datname = current_database() and pid <> pg_backend_pid()
"""
OUTSIDE_RELATIONS = """
    select format('%I.%I', nspname, relname)
    from pg_class inner join pg_namespace on pg_namespace.oid = relnamespace
    where nspname <> all($1) and nspname !~ '^pg_' and relkind in ('r', 'v', 'm')
"""


def restore_backup(backup: Backup, settings: Settings, *, overwrite: bool = False) -> list[str]:
    """Returns what the operator should know. If it raises, nothing has changed."""
    warnings = _compare_settings(backup, settings)
    with (
        placing_table_files(settings.etl_tables_dir, backup.table_files) as clashes,
        connect(warehouse_dsn(settings)) as connection,
    ):
        _wait_for_runs(connection)
        with advisory_lock(connection, SCHEMA_LOCK), connection.transaction():
            if not overwrite and (table := _table_with_data(connection)):
                raise UsageError(
                    f"The warehouse holds data, in {table} for one. Restore into an empty "
                    "database, or add --overwrite to lose all that it holds."
                )
            closed = _closed_months(connection)
            _drop_warehouse(connection)
            with backup.dump() as lines:
                run_dump(connection, lines)
            backup.require_rows(stored_rows(connection))
            notes = [f"Applied migration {name}." for name in migrate(connection)]
            if reopened := closed - _closed_months(connection):
                warnings.append(
                    f"What was paid for {', '.join(sorted(reopened))} is not in this backup, so "
                    "that is open again. Closing it anew records today's figures as paid: compare "
                    "them with the workbook that you paid from."
                )
            notes += filter(None, [admit_reader(connection)])
            analyze(connection, stored_tables(connection))
    return notes + [f"Warning: {warning}" for warning in warnings + clashes]


def _compare_settings(backup: Backup, settings: Settings) -> list[str]:
    current = meaningful_settings(settings)
    differing = {
        name: f"{name}={value}"
        for name, value in backup.manifest.settings.items()
        if current.get(name) != value
    }
    # With another hour, every record would be dated afresh and every figure would move.
    if DAY_START in differing:
        raise UsageError(
            f"The backup's days begin at another hour. It was made with these settings; put them "
            f"in {env_file().name}: {' '.join(differing.values())}"
        )
    return [f"The backup was made with {line}, unlike now." for line in differing.values()]


def _wait_for_runs(connection: Connection) -> None:
    deadline = time.monotonic() + SECONDS_FOR_RUNS_TO_END
    while scalar(connection, OTHERS_HOLD_LOCKS):
        if time.monotonic() > deadline:
            raise EtlError(
                "A run is using the warehouse. Stop `etl up`, let other commands end, and try "
                "again. Nothing was changed."
            )
        time.sleep(0.1)


def _table_with_data(connection: Connection) -> str | None:
    """What `etl init` writes is not data: bookkeeping, and the shipped configuration."""
    for name in stored_tables(connection):
        is_data = not name.startswith("etl_admin.") and ".cfg_" not in name
        if is_data and scalar(connection, f"select true from {name} limit 1"):
            return name
    if not exists(connection, "etl_admin.config_history"):
        return None
    query = "select min(table_name) from etl_admin.config_history where origin <> $1"
    seeded: str | None = scalar(connection, query, SHIPPED_ORIGIN)
    return seeded


def _closed_months(connection: Connection) -> set[str]:
    relation = f"billiards_dws.{CLOSED_PAYROLL}"
    if not exists(connection, relation):
        return set()
    rows = connection.execute(f"select salary_month, site_id from {relation}")
    return {f"{month:%Y-%m} in hall {site_id}" for month, site_id in rows}


def _drop_warehouse(connection: Connection) -> None:
    def outside() -> set[str]:
        return {name for (name,) in connection.execute(OUTSIDE_RELATIONS, [WAREHOUSE_SCHEMAS])}

    before = outside()
    connection.execute(f"drop schema if exists {', '.join(WAREHOUSE_SCHEMAS)} cascade")
    if lost := before - outside():
        raise UsageError(
            f"Restoring would drop {', '.join(sorted(lost))}, built on the warehouse's tables and "
            "in no backup. Save their definitions and drop them first."
        )
