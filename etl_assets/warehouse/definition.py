"""Which version of each table's file the database follows, and the lock that writers hold."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from etl_assets.days import BusinessCalendar
from etl_assets.errors import EtlError
from etl_assets.tables.spec import DerivedTable, OdsTable, PythonTable, SqlTable, Table
from etl_assets.warehouse.connection import SCHEMA_LOCK, Connection, advisory_lock, scalar
from etl_assets.warehouse.migrations import stored_version

PROGRAM_VERSION = version("feiqiu-warehouse")


class Definition(NamedTuple):
    fingerprint: str
    # The part whose change invalidates stored rows: how ODS columns are derived, or a key.
    layout: str
    day_start_hour: int


def definition_of(table: Table, calendar: BusinessCalendar) -> Definition:
    layout: object = None
    if isinstance(table, OdsTable):
        layout = (
            (table.shape, table.scope, table.unwrap, table.site_field, table.key, table.time),
            [
                (f.name, f.source, f.formerly, f.kind, f.required, f.may_be_null, f.positive)
                for f in table.fields
            ],
            table.volatile,
            calendar.start_hour,
        )
    elif isinstance(table, DerivedTable):
        types = {column.name: column.type for column in table.columns}
        is_scd2 = isinstance(table, SqlTable) and table.is_scd2
        layout = ([(name, types[name]) for name in table.key], table.day, is_scd2)
    # A Python table may call code of ours that its own text does not show.
    code = PROGRAM_VERSION if isinstance(table, PythonTable) else None
    whole = (replace(table, file=Path(table.file.name)), calendar, code)
    return Definition(_digest(whole), _digest(layout), calendar.start_hour)


def stored_definitions(connection: Connection) -> dict[str, Definition]:
    rows = connection.execute(
        "select table_name, fingerprint, layout, day_start_hour from etl_admin.table_definition"
    )
    return {name: Definition(*rest) for name, *rest in rows}


def register(connection: Connection, table: Table, definition: Definition) -> None:
    unregister(connection, table.name)
    connection.execute(
        "insert into etl_admin.table_definition values ($1, $2, $3, $4)", [table.name, *definition]
    )
    if isinstance(table, DerivedTable):
        connection.cursor().executemany(
            "insert into etl_admin.table_input values ($1, $2, $3, $4)",
            [(name, table.name, r.kind, r.following_days) for name, r in table.inputs.items()],
        )


def unregister(connection: Connection, table_name: str) -> None:
    connection.execute("delete from etl_admin.table_definition where table_name = $1", [table_name])


@contextmanager
def table_lock(connection: Connection, table: Table, calendar: BusinessCalendar) -> Iterator[None]:
    """One writer per table, none during `etl init`, and none that works from an outdated file."""
    with advisory_lock(connection, SCHEMA_LOCK, shared=True), advisory_lock(connection, table.name):
        stored_version(connection)
        query = "select fingerprint from etl_admin.table_definition where table_name = $1"
        if scalar(connection, query, table.name) != definition_of(table, calendar).fingerprint:
            raise EtlError(
                f"The file of {table.name} or BUSINESS_DAY_START_HOUR changed while this run was "
                "under way. Run it again."
            )
        yield


def _digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()
