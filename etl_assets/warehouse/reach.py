"""Which days of a table its inputs affect, and which of them wait for work that is under way."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from functools import cache

from etl_assets.days import ALL_DAYS, DayRange, merged
from etl_assets.tables.spec import DerivedTable, Reach
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, scalar

# Is there another live run that has changed one of the ODS tables $1, and has neither loaded them
# all nor built $2? A live run holds an advisory lock that is named after it.
LOAD_IS_MIDWAY = """
    select exists (
        select from etl_admin.table_run
        where hashtextextended(run_id, 0) in (
            select (classid::bigint << 32) | objid::bigint from pg_locks
            where locktype = 'advisory' and pid <> pg_backend_pid()
        )
        group by run_id
        having bool_or(table_name = any($1) and added + changed + deleted > 0)
            and not array_agg(table_name) filter (where ended_at is not null) @> $1
            and not bool_or(table_name = $2)
    )
"""


def reached(reach: Reach, changes: Iterable[DayRange]) -> list[DayRange]:
    return merged(
        {
            "days": DayRange(days.first, days.last + timedelta(days=reach.following_days)),
            "month": days.whole_months(),
            "later": DayRange(days.first, ALL_DAYS.last),
            "all": ALL_DAYS,
        }[reach.kind]
        & ALL_DAYS
        for days in changes
    )


def whole_periods(table: DerivedTable, days: list[DayRange]) -> list[DayRange]:
    if not table.day:
        return [ALL_DAYS] if days else []
    return merged(part.whole_months() if table.grain == "month" else part for part in days)


def shared(some: Iterable[DayRange], others: list[DayRange]) -> list[DayRange]:
    return merged(days & other for days in some for other in others)


def only_checked(table: DerivedTable) -> set[str]:
    """The inputs from which no row of the table is made."""
    return {item.table for check in table.checks for item in check.inputs if item.is_only_checked}


def unsettled_days(connection: Connection, table: DerivedTable) -> list[DayRange]:
    """The days on which the table's inputs may disagree only because some are behind the others."""
    inputs: dict[str, dict[str, Reach]] = defaultdict(dict)
    for reader, name, kind, following in connection.execute(
        "select table_name, input_name, reach, following_days from etl_admin.table_input"
    ):
        inputs[reader][name] = Reach(kind, following)
    owed = ledger.owed(connection)
    ancestors: list[str] = []

    @cache
    def behind(name: str) -> list[DayRange]:
        ancestors.append(name)
        return merged([*owed.get(name, ()), *inherited(name)])

    def inherited(name: str) -> list[DayRange]:
        return [
            days for item, reach in inputs[name].items() for days in reached(reach, behind(item))
        ]

    days = whole_periods(table, inherited(table.name))
    fetched = connection.execute(
        "select name from unnest($1::text[]) as name where not starts_with(name, 'import_') "
        "and to_regclass('billiards_ods.' || name || '_current') is not null",
        [ancestors],
    )
    is_midway = scalar(connection, LOAD_IS_MIDWAY, [name for (name,) in fetched], table.name)
    return [ALL_DAYS] if is_midway else days
