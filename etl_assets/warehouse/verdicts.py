"""Check results per table, hall and day. The view `etl_admin.verdict` shows the worst of each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date, datetime
from typing import Literal, NamedTuple

import msgspec

from etl_assets.days import ALL_DAYS, BusinessCalendar, DayRange, as_ranges
from etl_assets.settings import Settings
from etl_assets.tables.spec import DerivedTable, OdsTable, Table
from etl_assets.warehouse.connection import Connection, quoted

Status = Literal["passed", "warning", "unverified", "failed"]
# Enough to tell whether the same keys still differ after a repair. Messages show fewer.
SAMPLE_SIZE = 100
SHOWN = 5
KINDS = ("missing", "changed", "extra")

# The checks that every table of a layer has. A DWD or DWS table's file may declare more.
MATCHES_API = "matches_api"
READABLE = "readable"
# Only ever unverified. It stands beside the last real result, which an outage must not erase.
COMPLETE_READ = "complete_read"
MATCHES_INPUTS = "matches_inputs"
# Only ever unverified: a blocking check failed in a table that this one is built from.
INPUTS_PASSED = "inputs_passed"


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


@dataclass
class Discrepancy:
    """The keys on which two sides disagree, for one hall and day."""

    missing: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    extra: set[str] = field(default_factory=set)

    @property
    def keys(self) -> set[str]:
        return self.missing | self.changed | self.extra

    def failing(self, result: CheckResult, reason: str) -> CheckResult:
        return replace(
            result,
            status="failed",
            reason=reason,
            missing=len(self.missing),
            changed=len(self.changed),
            extra=len(self.extra),
            sample_keys=sorted(self.keys)[:SAMPLE_SIZE],
        )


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


def record_observed(
    connection: Connection, table: OdsTable, results: Sequence[CheckResult]
) -> None:
    """Records what reads of the API showed, and removes the results that this makes obsolete."""
    record(connection, results)
    # A snapshot has one verdict, which moves along with today.
    same_day = "and newer.day = old.day and old.status <> 'passed'" if table.is_dated else ""
    connection.execute(
        f"""
        delete from etl_admin.check_result as old using etl_admin.check_result as newer
        where old.table_name = $1 and newer.table_name = $1 {same_day}
            and old.check_name in ($2, $3) and newer.check_name in ($2, old.check_name)
            and newer.site_id is not distinct from old.site_id and newer.checked_at > old.checked_at
        """,
        [table.name, MATCHES_API, COMPLETE_READ],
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
    tables: Iterable[Table],
    days: DayRange = ALL_DAYS,
    recorded_since: datetime | None = None,
    settings: Settings | None = None,
) -> list[CheckResult]:
    """The results other than passes on these days, and on any day if recorded since that time.

    With `settings`, comparisons of halls and days that are no longer read are left out.
    """
    spans = {table.name: days_sharing_verdicts(table, days) for table in tables}
    rows = connection.execute(
        f"""
        select {COLUMNS} from etl_admin.check_result
        inner join unnest($1::text[], $2::date[], $3::date[])
            as asked (table_name, first_day, last_day) using (table_name)
        where status <> 'passed' and (day between first_day and last_day or recorded_at >= $4)
        order by table_name, check_name, site_id, day
        """,
        [
            list(spans),
            [span.first for span in spans.values()],
            [span.last for span in spans.values()],
            recorded_since,
        ],
    )
    results = [CheckResult(*row) for row in rows]
    return [result for result in results if not settings or _is_still_read(result, settings)]


def _is_still_read(result: CheckResult, settings: Settings) -> bool:
    if result.check_name not in (MATCHES_API, COMPLETE_READ) or not settings.store_id:
        return True
    halls = settings.halls([result.site_id] if result.site_id else [])
    return any(result.day >= max(hall.first_day, settings.history_start) for hall in halls)


def days_sharing_verdicts(table: Table, days: DayRange) -> DayRange:
    if not table.is_dated:
        return ALL_DAYS
    is_monthly = isinstance(table, DerivedTable) and table.grain == "month"
    return days.whole_months() if is_monthly else days


class Finding(NamedTuple):
    table_name: str
    status: Status
    # Where and why, ready to follow the name of the table.
    detail: str

    @property
    def text(self) -> str:
        return self.table_name + self.detail


def summarise(results: Iterable[CheckResult]) -> list[Finding]:
    """One line for each thing that is wrong, however many days it is wrong on."""
    groups: dict[tuple[str, Status, str | None, int | None], list[CheckResult]] = defaultdict(list)
    for result in results:
        groups[result.table_name, result.status, result.reason, result.site_id].append(result)
    summary = []
    for (table_name, status, reason, site_id), group in groups.items():
        ranges = as_ranges(result.day for result in group)
        days = ", ".join(map(str, ranges[:SHOWN])) + (" and later" if ranges[SHOWN:] else "")
        hall = f", hall {site_id}" if site_id else ""
        counts = {kind: sum(getattr(result, kind) for result in group) for kind in KINDS}
        if group[0].check_name in (MATCHES_API, MATCHES_INPUTS):
            amount = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        else:
            amount = f"{counts['changed']:,} in all" if counts["changed"] else ""
        keys = list(dict.fromkeys(key for result in group for key in result.sample_keys))[:SHOWN]
        such_as = f", such as {', '.join(keys)}" if keys else ""
        sample = f" ({amount}{such_as})" if keys or counts["changed"] else ""
        detail = f"{hall}, {days}: {(reason or status).rstrip('.')}{sample}."
        summary.append(Finding(table_name, status, detail))
    return summary
