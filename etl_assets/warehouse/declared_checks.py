"""Gives each day that was just built its verdict, from the checks in the table's header."""

from datetime import date

from etl_assets.days import BusinessCalendar, DayRange, now
from etl_assets.tables.spec import DerivedTable, SqlTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection, quoted
from etl_assets.warehouse.verdicts import MATCHES_INPUTS, SAMPLE_SIZE, CheckResult

# Joins a day column to the ranges whose first and last days are in $1 and $2.
WITHIN = """
    unnest($1::date[], $2::date[]) as built (built_from, built_to)
    on {} between built_from and built_to
"""


def run_declared_checks(
    connection: Connection, table: DerivedTable, days: list[DayRange], calendar: BusinessCalendar
) -> None:
    at = now()
    forget_results(connection, table, days)
    results = passes(connection, table, days, calendar)
    site, day, key = verdict_columns(table, calendar)
    only_current = (
        "and scd2_is_current = 1" if isinstance(table, SqlTable) and table.is_scd2 else ""
    )
    for check in table.checks:
        rows = connection.execute(
            f"""
            select {site}, {day}, count(*), (array_agg({key} order by {key}))[:{SAMPLE_SIZE}]
            from {table.relation} inner join {WITHIN.format(day)}
            where ({check.where}\n) {only_current}
            group by 1, 2
            """,
            _ends(days),
        )
        results += [
            CheckResult(
                table_name=table.name,
                site_id=site_id,
                day=bad_day,
                check_name=check.name,
                checked_at=at,
                status="warning" if check.warning else "failed",
                reason=check.about,
                changed=count,
                sample_keys=keys,
            )
            for site_id, bad_day, count, keys in rows
        ]
    verdicts.record(connection, results)


def forget_results(
    connection: Connection, table: DerivedTable, days: list[DayRange], only: str | None = None
) -> None:
    connection.execute(
        f"""
        delete from etl_admin.check_result where ctid = any(array(
            select result.ctid from etl_admin.check_result as result
            inner join {WITHIN.format("result.day")}
            where result.table_name = $3 and result.check_name = coalesce($4, result.check_name)
        ))
        """,
        [*_ends(days), table.name, only],
    )


def passes(
    connection: Connection, table: DerivedTable, days: list[DayRange], calendar: BusinessCalendar
) -> list[CheckResult]:
    """A passed result for each loaded hall and day among these, or for today if it has no days."""
    at = now()
    if not table.day:
        return [CheckResult(table.name, None, calendar.today(), MATCHES_INPUTS, at)]
    rows = connection.execute(
        f"select distinct {verdict_columns(table, calendar)[0]}, biz_date "
        f"from billiards_ods.loaded_days inner join {WITHIN.format('biz_date')}",
        _ends(days),
    )
    return [CheckResult(table.name, site_id, day, MATCHES_INPUTS, at) for site_id, day in rows]


def verdict_columns(table: DerivedTable, calendar: BusinessCalendar) -> tuple[str, str, str]:
    """SQL for the hall and the day whose verdict a row counts towards, and for its key as text."""
    has_hall = table.day and any(column.name == "site_id" for column in table.columns)
    return (
        "site_id" if has_hall else "null::bigint",
        f'"{table.day}"' if table.day else f"date '{calendar.today()}'",
        f"concat_ws(':', {quoted(table.key)})",
    )


def _ends(days: list[DayRange]) -> list[list[date]]:
    return [[part.first for part in days], [part.last for part in days]]
