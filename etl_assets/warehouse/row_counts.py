"""How many live rows a table holds."""

from datetime import date

from etl_assets.days import DayRange
from etl_assets.tables.spec import DerivedTable, Table
from etl_assets.warehouse.connection import Connection, scalar


def live_rows(connection: Connection, table: Table) -> int:
    count: int = scalar(connection, f"select count(*) from {_live(table)}")
    return count


def live_rows_by_day(connection: Connection, table: Table, days: DayRange) -> dict[date, int]:
    """Empty for a table whose rows belong to no day."""
    if not table.is_dated:
        return {}
    day = table.day if isinstance(table, DerivedTable) else "biz_date"
    rows = connection.execute(
        f'select "{day}", count(*) from {_live(table)} where "{day}" between $1 and $2 group by 1',
        [days.first, days.last],
    )
    return dict.fromkeys(days, 0) | dict(rows.fetchall())


def _live(table: Table) -> str:
    return f"{table.relation}_current" if table.layer == "ods" else table.relation
