"""Shows a table's verdicts in the UI: one result for the run, and one for each day that informs."""

from collections.abc import Iterator
from datetime import date, datetime

import dagster as dg

from etl_assets.days import DayRange, as_ranges
from etl_assets.orchestration.dagster_internals import day_evaluation
from etl_assets.orchestration.naming import check_key
from etl_assets.project import Project
from etl_assets.tables.spec import Table
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.verdicts import KINDS, SHOWN, CheckResult

CheckEvent = dg.AssetCheckEvaluation | dg.AssetCheckResult
# Each day's event takes Dagster about 40 ms. The run's own result names the rest.
MOST_FAILED_DAYS = 60


def check_events(
    context: dg.AssetCheckExecutionContext,
    project: Project,
    table: Table,
    days: DayRange,
    started_at: datetime,
) -> Iterator[CheckEvent]:
    if not days:
        yield dg.AssetCheckResult(passed=True, description="The open day is not compared.")
        return
    connection, calendar = context.resources.warehouse, project.settings.calendar
    found = verdicts.findings(connection, [table], days, started_at, project.settings)
    newest = calendar.last_closed_day() if table.is_dated else calendar.today()
    span = days if table.is_dated else DayRange(newest, newest)
    failed = sorted({result.day for result in found if result.status == "failed"})
    failed = failed[-MOST_FAILED_DAYS:]
    recovered = _replace_shown_failures(connection, table, span, failed)

    for day in sorted({*failed, *recovered, *([newest] if newest in span else [])}):
        if context.has_partition_key and context.partition_key == str(day):
            continue  # Dagster files the closing result under a run's only day by itself.
        of_day = _result(table, [result for result in found if result.day == day])
        if event := day_evaluation(context.instance, check_key(table), str(day), of_day):
            yield event
    yield _result(table, found)


def _result(table: Table, found: list[CheckResult]) -> dg.AssetCheckResult:
    wrong = [result for result in found if result.status != "warning"]
    is_error = not table.is_tickets and any(result.status == "failed" for result in wrong)
    metadata: dict[str, str | int] = {}
    for status in ("failed", "unverified", "warning"):
        if ranges := as_ranges(result.day for result in found if result.status == status):
            metadata[f"{status} days"] = ", ".join(map(str, ranges))
    if keys := [key for result in wrong for key in result.sample_keys[:SHOWN]]:
        metadata["sample keys"] = ", ".join(keys[: 4 * SHOWN])
        metadata |= {kind: sum(getattr(result, kind) for result in wrong) for kind in KINDS}
    return dg.AssetCheckResult(
        passed=not wrong,
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        description="\n\n".join(f.text for f in verdicts.summarise(found)[:SHOWN]) or None,
        metadata=metadata,
    )


def _replace_shown_failures(
    connection: Connection, table: Table, days: DayRange, failed: list[date]
) -> list[date]:
    """Returns the days that were shown as failed until now."""
    with connection.transaction():
        before = connection.execute(
            "delete from etl_admin.shown_failure "
            "where table_name = $1 and day between $2 and $3 returning day",
            [table.name, days.first, days.last],
        ).fetchall()
        connection.execute(
            "insert into etl_admin.shown_failure select $1, unnest($2::date[]) "
            "on conflict do nothing",
            [table.name, failed],
        )
    return [day for (day,) in before]
