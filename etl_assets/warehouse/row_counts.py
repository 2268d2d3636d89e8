"""How many live rows a table holds."""

from datetime import date

from etl_assets.days import DayRange
from etl_assets.project import Project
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


def silent_halls(connection: Connection, project: Project) -> list[int]:
    """The configured halls for which the API has never returned a record."""
    tables = [table for table in project.entities if table.scope == "hall"]
    # Snapshots first: a real hall has tables and goods, and those are found at once.
    tables.sort(key=lambda table: table.is_dated)
    query = "select true from {} where asked_site_id = $1 limit 1"
    return [
        site_id
        for site_id in project.settings.site_ids
        if not any(scalar(connection, query.format(table.relation), site_id) for table in tables)
    ]


def _live(table: Table) -> str:
    return f"{table.relation}_current" if table.layer == "ods" else table.relation
