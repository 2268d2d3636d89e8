"""Check results per table, hall and day. The view `etl_admin.verdict` shows the worst of each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from typing import Literal, NamedTuple

import msgspec

from etl_assets.days import BusinessCalendar, DayRange, as_ranges
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection, quoted

Status = Literal["passed", "warning", "unverified", "failed"]
SAMPLE_SIZE = 5

# The checks that every table of a layer has. A DWD or DWS table's file may declare more.
MATCHES_API = "matches_api"
READABLE = "readable"
MATCHES_INPUTS = "matches_inputs"


@dataclass(frozen=True)
class CheckResult:
    table_name: str
    site_id: int | None
    day: date
    check_name: str
    checked_at: datetime
    status: Status = "passed"
    reason: str | None = None
    missing: int = 0
    changed: int = 0
    extra: int = 0
    sample_keys: Sequence[str] = field(default_factory=list)


NAMES = [column.name for column in fields(CheckResult)]
COLUMNS = quoted(NAMES)
RECORD = f"""
    insert into etl_admin.check_result as stored ({COLUMNS})
    select {COLUMNS} from json_populate_recordset(null::etl_admin.check_result, $1::json)
    on conflict (table_name, day, site_id, check_name) do update
    set ({COLUMNS}, recorded_at) = ({quoted(NAMES, "excluded.")}, default)
    where stored.checked_at <= excluded.checked_at
"""


def record(connection: Connection, results: Sequence[CheckResult]) -> None:
    """An older observation never replaces a newer one's result."""
    if results:
        connection.execute(RECORD, [msgspec.json.encode(results).decode()])


def forget_before(connection: Connection, table_name: str, site_id: int | None, day: date) -> None:
    """A table with no days has one verdict, which moves along with today."""
    connection.execute(
        "delete from etl_admin.check_result where table_name = $1 and check_name = $2 "
        "and site_id is not distinct from $3 and day < $4",
        [table_name, MATCHES_API, site_id, day],
    )


def refresh_set_aside(connection: Connection, table: OdsTable, calendar: BusinessCalendar) -> None:
    """Each set-aside record fails its day or, if that is unreadable, each day it may be from."""
    connection.execute(
        "delete from etl_admin.check_result "
        "where table_name = $1 and check_name = $2 and status <> 'passed'",
        [table.name, READABLE],
    )
    connection.execute(
        f"""
        insert into etl_admin.check_result
            (table_name, site_id, day, check_name, status, reason, changed, sample_keys, checked_at)
        select
            $1, site_id, day::date, $2, 'failed',
            'records are set aside, because ' || min(problem), count(*),
            (array_agg(record_key order by record_key))[:{SAMPLE_SIZE}], now()
        from {table.relation}, generate_series(
            coalesce(biz_date, asked_first_day, $3), coalesce(biz_date, asked_last_day, $3), '1 day'
        ) as day
        where is_latest and not is_gone and problem is not null
        group by site_id, day
        """,
        [table.name, READABLE, calendar.today()],
    )


def findings(
    connection: Connection,
    table_names: Iterable[str],
    days: DayRange,
    recorded_since: datetime | None = None,
) -> list[CheckResult]:
    """The results other than passes on these days, and on any day if recorded since that time."""
    rows = connection.execute(
        f"""
        select {COLUMNS} from etl_admin.check_result
        where status <> 'passed' and table_name = any($1)
            and (day between $2 and $3 or recorded_at >= $4)
        order by table_name, check_name, site_id, day
        """,
        [list(table_names), days.first, days.last, recorded_since],
    )
    return [CheckResult(*row) for row in rows]


class Finding(NamedTuple):
    table_name: str
    status: Status
    text: str


def summarise(results: Iterable[CheckResult]) -> list[Finding]:
    """One line for each thing that is wrong, however many days it is wrong on."""
    groups: dict[tuple[str, Status, str | None, int | None], list[CheckResult]] = defaultdict(list)
    for result in results:
        groups[result.table_name, result.status, result.reason, result.site_id].append(result)
    summary = []
    for (table_name, status, reason, site_id), group in groups.items():
        ranges = as_ranges(result.day for result in group)
        days = ", ".join(map(str, ranges[:SAMPLE_SIZE]))
        days += " and later" if len(ranges) > SAMPLE_SIZE else ""
        hall = f", hall {site_id}" if site_id else ""
        keys = [key for result in group for key in result.sample_keys][:SAMPLE_SIZE]
        sample = f" Keys include {', '.join(dict.fromkeys(keys))}." if keys else ""
        text = f"{table_name}{hall}, {days}: {(reason or status).rstrip('.')}.{sample}"
        summary.append(Finding(table_name, status, text))
    return summary
