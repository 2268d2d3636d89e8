"""`etl init`: brings the database in line with the table files, in one transaction."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from etl_assets.days import ALL_DAYS, BusinessCalendar
from etl_assets.project import Project
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import (
    ClosedTable,
    ConfigTable,
    DerivedTable,
    ImportTable,
    OdsTable,
    SqlTable,
    Table,
)
from etl_assets.warehouse import ddl, ledger
from etl_assets.warehouse.connection import (
    SCHEMA_LOCK,
    Connection,
    advisory_lock,
    connect,
    warehouse_dsn,
)
from etl_assets.warehouse.definition import (
    Definition,
    definition_of,
    register,
    stored_definitions,
    unregister,
)
from etl_assets.warehouse.migrations import FORMAT_VERSION, migrate, stored_version
from etl_assets.warehouse.ods_rederive import doubt_moved_days, rederive
from etl_assets.warehouse.seeding import fill_empty_mappings
from etl_assets.warehouse.table_rows import validate


@contextmanager
def open_warehouse(project: Project, afresh: Collection[str] = ()) -> Iterator[Connection]:
    """A connection to a warehouse that is in line with the project's table files."""
    with connect(warehouse_dsn(project.settings)) as connection:
        apply_schema(connection, project.catalog, project.settings.calendar, afresh=afresh)
        yield connection


def apply_schema(
    connection: Connection,
    catalog: Catalog,
    calendar: BusinessCalendar,
    *,
    afresh: Collection[str] = (),
) -> list[str]:
    """Returns a line per change. Tables in `afresh` are treated as if their files had changed."""
    is_migrated = stored_version(connection) == FORMAT_VERSION
    if is_migrated and not afresh and not any(_pending(connection, catalog, calendar)):
        return []
    with advisory_lock(connection, SCHEMA_LOCK), connection.transaction():
        changes = [f"Applied migration {name}." for name in migrate(connection)]
        stale, retired = _pending(connection, catalog, calendar)
        stale |= set(afresh)
        changes += [_retire(connection, name) for name in sorted(retired)]

        with_views = catalog.of(SqlTable).values()
        views = [table for table in with_views if stale & {table.name, table.source}]
        for view in views:
            connection.execute(f"drop view if exists {view.relation}_ex")
        stored = stored_definitions(connection)
        for table in catalog:
            if table.name in stale:
                changes.append(_define(connection, table, calendar, stored.get(table.name)))
        # A table whose own file is unchanged may read a column that has just gone.
        for derived in catalog.of(DerivedTable).values():
            validate(connection, derived, calendar)
        for view in views:
            if view.source:
                ddl.define_ex_view(connection, view, catalog.of(OdsTable)[view.source])
        fill_empty_mappings(connection, catalog)
    return changes


def _pending(
    connection: Connection, catalog: Catalog, calendar: BusinessCalendar
) -> tuple[set[str], set[str]]:
    """The tables that are new, changed or dropped by hand, and those whose files are gone."""
    stored = stored_definitions(connection)
    query = "select name from unnest($1::text[]) as name where to_regclass(name) is null"
    absent = {name for (name,) in connection.execute(query, [[t.relation for t in catalog]])}
    stale = {
        table.name
        for table in catalog
        if table.relation in absent or stored.get(table.name) != definition_of(table, calendar)
    }
    return stale, stored.keys() - catalog.tables.keys()


def _define(
    connection: Connection, table: Table, calendar: BusinessCalendar, before: Definition | None
) -> str:
    wanted = definition_of(table, calendar)
    existed = ddl.exists(connection, table.relation)
    layout_changed = existed and (before is None or before.layout != wanted.layout)
    register(connection, table, wanted)
    if isinstance(table, OdsTable):
        ddl.define_ods(connection, table)
        if layout_changed:
            rederive(connection, table, calendar)
        if before and before.day_start_hour != calendar.start_hour and table.is_dated:
            doubt_moved_days(connection, table)
    elif isinstance(table, ImportTable):
        ddl.define_import(connection, table)
    elif isinstance(table, ConfigTable):
        ddl.define_config(connection, table)
    elif isinstance(table, ClosedTable):
        ddl.define_closed(connection, table)
    elif isinstance(table, DerivedTable):
        if layout_changed:
            connection.execute(f"drop table {table.relation}")
        if ddl.define_derived(connection, table) or layout_changed:
            ledger.note_change(connection, table.name, [ALL_DAYS])
        ledger.owe(connection, table.name, ALL_DAYS, "its definition")
    if before and not existed:
        ledger.note_change(connection, table.name, [ALL_DAYS])
    return f"{'Updated' if existed else 'Created'} {table.relation}."


def _retire(connection: Connection, name: str) -> str:
    """The rows stay: a forgotten ETL_TABLES_DIR looks just like a removed file."""
    unregister(connection, name)
    ledger.take_owed(connection, name)
    for record in ("check_result", "held_days", "row_flow"):
        connection.execute(f"delete from etl_admin.{record} where table_name = $1", [name])
    connection.execute(f"drop view if exists billiards_dwd.{name}_ex, billiards_dws.{name}_ex")
    return f"{name} has no file any more. Its rows are kept but no longer updated."
