"""What a restored warehouse has loaded, and what it has yet to."""

from collections.abc import Iterable
from datetime import date

from etl_assets.days import ONE_DAY, DayRange
from etl_assets.project import Project
from etl_assets.tables.spec import OdsTable, Table
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.verdicts import MATCHES_API

# Records arrive late and are edited, mostly within days.
DAYS_READ_AGAIN = 7


def loaded_days(connection: Connection, project: Project, table: Table) -> list[date]:
    """A table that is read by day has its own. All others follow the bills."""
    if isinstance(table, OdsTable) and table.is_dated:
        rows = connection.execute(
            f"""
            select day from etl_admin.check_result
            where table_name = $1 and check_name = $2 and status <> 'unverified'
            union select biz_date from billiards_ods.loaded_days
            where biz_date in (select biz_date from {table.relation}_current)
            """,
            [table.name, MATCHES_API],
        )
    else:
        rows = connection.execute("select distinct biz_date from billiards_ods.loaded_days")
    history = project.settings.history
    return sorted(day for (day,) in rows if day in history)


def days_to_catch_up(
    connection: Connection, project: Project, unread: Iterable[DayRange]
) -> DayRange:
    """Up to today, from the backup's last week or from the first gap in what it had loaded."""
    history, loaded = project.settings.history, ledger.loaded_span(connection)
    if not loaded:
        return history
    gaps = [days.first for days in unread if days & loaded]
    first = min([loaded.last - (DAYS_READ_AGAIN - 1) * ONE_DAY, *gaps])
    return DayRange(max(first, loaded.first), history.last) & history
