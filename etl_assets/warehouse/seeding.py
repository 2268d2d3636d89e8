"""Writes configuration rows, and owes the days on which they change anything."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from etl_assets.errors import UsageError
from etl_assets.files.rules import Rule
from etl_assets.files.seed_files import read_shipped_rules
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import ConfigTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.config_changes import affected_days, describe, same_rules
from etl_assets.warehouse.config_history import (
    current_rules,
    newest_versions,
    record_version,
    recorded_rules,
)
from etl_assets.warehouse.connection import SCHEMA_LOCK, Connection, advisory_lock, copy_rows

SHIPPED_ORIGIN = "the shipped files"
UNRECORDED_ORIGIN = "edits made directly in the database"


def seed(
    connection: Connection, catalog: Catalog, rules: Mapping[str, list[Rule]], origin: str
) -> list[str]:
    """Replaces each named table with rules from `read_seed_folder`. Returns what changed."""
    with _only_writer(connection, catalog):
        return _replace(connection, catalog, rules, origin)


def seed_example(connection: Connection, catalog: Catalog) -> list[str]:
    """Loads the shipped pay rules, unless the hall has any of its own."""
    tables = [table for table in catalog.of(ConfigTable).values() if table.is_pay_rule]
    shipped = {table.name: read_shipped_rules(table) for table in tables}
    with _only_writer(connection, catalog):
        if own := [t.name for t in tables if _is_halls_own(connection, t, shipped[t.name])]:
            raise UsageError(
                f"The example was not loaded: it would replace the hall's own rules in "
                f"{', '.join(own)}. To change those, edit the files that "
                "`etl seed --template DIR` writes and load them with `etl seed DIR`."
            )
        rules = _missing_mappings(connection, catalog) | shipped
        return _replace(connection, catalog, rules, SHIPPED_ORIGIN)


def fill_empty_mappings(connection: Connection, catalog: Catalog) -> None:
    with _only_writer(connection, catalog):
        _replace(connection, catalog, _missing_mappings(connection, catalog), SHIPPED_ORIGIN)


def rules_to_edit(connection: Connection, catalog: Catalog) -> dict[str, list[Rule]]:
    """Each table's rules or, where it has none and was not emptied on purpose, the shipped ones."""
    with connection.transaction():
        connection.execute("set transaction isolation level repeatable read")
        seeded = newest_versions(connection)
        return {
            name: current_rules(connection, table)
            or ([] if table.may_be_empty and name in seeded else read_shipped_rules(table))
            for name, table in catalog.of(ConfigTable).items()
        }


@contextmanager
def _only_writer(connection: Connection, catalog: Catalog) -> Iterator[None]:
    """Builds read on meanwhile. One that misses this change also misses its ledger entries."""
    relations = ", ".join(table.relation for table in catalog.of(ConfigTable).values())
    with advisory_lock(connection, SCHEMA_LOCK, shared=True), connection.transaction():
        connection.execute(f"lock table {relations} in exclusive mode")
        yield


def _missing_mappings(connection: Connection, catalog: Catalog) -> dict[str, list[Rule]]:
    return {
        name: read_shipped_rules(table)
        for name, table in catalog.of(ConfigTable).items()
        if not table.is_pay_rule and not current_rules(connection, table)
    }


def _is_halls_own(connection: Connection, table: ConfigTable, shipped: list[Rule]) -> bool:
    """Rules that the hall edited or removed are its own even if it left `is_example` set."""
    stored = current_rules(connection, table)
    version = newest_versions(connection).get(table.name)
    edited = version and version.origin != SHIPPED_ORIGIN and not same_rules(stored, shipped)
    return bool(edited) or not all(rule["is_example"] for rule in stored)


def _replace(
    connection: Connection, catalog: Catalog, rules: Mapping[str, list[Rule]], origin: str
) -> list[str]:
    tables = [catalog.of(ConfigTable)[name] for name in rules]
    stored = {table.name: current_rules(connection, table) for table in tables}
    newest = newest_versions(connection)
    recorded = {
        t.name: recorded_rules(connection, t, newest[t.name].number) if t.name in newest else []
        for t in tables
    }
    if edited := [t for t in tables if not same_rules(stored[t.name], recorded[t.name])]:
        record_version(connection, edited, UNRECORDED_ORIGIN)
        for table in edited:
            days = affected_days(recorded[table.name], stored[table.name])
            ledger.note_change(connection, table.name, days)

    lines = [line for t in tables for line in describe(t, stored[t.name], rules[t.name])]
    # A first seeding is recorded even if it has no rows: it says that there are to be none.
    written = [
        t for t in tables if t.name not in newest or not same_rules(stored[t.name], rules[t.name])
    ]
    for table in written:
        _write(connection, table, stored[table.name], rules[table.name])
    if written:
        lines.append(f"Saved as version {record_version(connection, written, origin)}.")
    return lines


def _write(
    connection: Connection, table: ConfigTable, before: list[Rule], after: list[Rule]
) -> None:
    names = [column.name for column in table.columns]
    # Not TRUNCATE, which would empty the table for builds whose snapshot is older, too.
    connection.execute(f"delete from {table.relation}")
    copy_rows(connection, table.relation, names, ([rule[name] for name in names] for rule in after))
    ledger.note_change(connection, table.name, affected_days(before, after))
