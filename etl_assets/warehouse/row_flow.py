"""Counts the input rows that a build lost to a filter, and lost or gained in a join."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import psycopg

from etl_assets.days import BusinessCalendar, DayRange, now
from etl_assets.tables.row_flow import counted_steps
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.table_rows import parameters_for, queries_of

COUNTS = ("lost_in_joins", "gained_in_joins", "filtered_out")


class RowFlow(NamedTuple):
    table_name: str
    line: int
    source: str
    rows_in: int
    lost_in_joins: int
    gained_in_joins: int
    filtered_out: int

    @property
    def text(self) -> str:
        counts = {name.replace("_", " "): getattr(self, name) for name in COUNTS}
        changes = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        read = f"{self.rows_in:,} from {self.source}"
        return f"{self.table_name}, line {self.line}: {read}, {changes}."


def count_row_flow(
    connection: Connection, table: DerivedTable, days: list[DayRange], calendar: BusinessCalendar
) -> None:
    connection.execute("delete from etl_admin.row_flow where table_name = $1", [table.name])
    for step in (step for query in queries_of(table) for step in counted_steps(query)):
        # A count is only information. A step that cannot run apart from the rest of its query,
        # say because its filter guards a join against a bad cast, must not fail the build.
        with suppress(psycopg.ProgrammingError, psycopg.DataError), connection.transaction():
            parts = [connection.execute(step.sql, parameters_for(p, calendar)) for p in days]
            counts = [part.fetchall()[0] for part in parts] or [(0, 0, 0, 0)]
            read, matched, joined, kept = map(sum, zip(*counts, strict=True))
            changes = (read - matched, joined - matched, joined - kept)
            connection.execute(
                "insert into etl_admin.row_flow values ($1, $2, $3, $4, $5, $6, $7, $8)",
                [table.name, step.line, step.source, read, *changes, now()],
            )


def row_flows(
    connection: Connection, names: Iterable[str], since: datetime | None = None
) -> list[RowFlow]:
    """The steps that changed the number of rows, in each table's newest build."""
    rows = connection.execute(
        f"""
        select {", ".join(RowFlow._fields)} from etl_admin.row_flow
        where table_name = any($1) and built_at >= coalesce($2, built_at)
            and ({", ".join(COUNTS)}) <> (0, 0, 0)
        order by table_name, line
        """,
        [list(names), since],
    )
    return [RowFlow(*row) for row in rows]
