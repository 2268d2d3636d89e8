"""Shows a table's verdicts in the UI: one result for the run, and one for each day that informs."""

from collections.abc import Iterator, Set
from datetime import date, datetime

import dagster as dg

from etl_assets.days import DayRange, as_ranges
from etl_assets.orchestration.dagster_internals import day_evaluation
from etl_assets.orchestration.naming import asset_key, check_key
from etl_assets.project import Project
from etl_assets.tables.checks import Check
from etl_assets.tables.spec import DerivedTable, Table
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.row_flow import COUNTS, row_flows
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
        yield dg.AssetCheckResult(
            check_name=check_key(table).name,
            passed=True,
            description="The open day is not compared.",
        )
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


def declared_key(table: Table, check: Check) -> dg.AssetCheckKey:
    return dg.AssetCheckKey(asset_key(table), check.name)


def declared_events(
    connection: Connection, table: DerivedTable, planned: Set[dg.AssetCheckKey] = frozenset()
) -> Iterator[CheckEvent]:
    """Each check's state over all days, so that a good day never hides an older bad one.

    Dagster expects a result for a check that the run planned. That costs three events, so runs
    plan as few as they can, and report the others as evaluations, which cost one.
    """
    every = verdicts.findings(connection, [table]) if table.checks else []
    for check in table.checks:
        key = declared_key(table, check)
        found = [result for result in every if result.check_name == check.name]
        is_error = any(result.status == "failed" for result in found)
        yield (dg.AssetCheckResult if key in planned else dg.AssetCheckEvaluation)(
            asset_key=key.asset_key,
            check_name=key.name,
            passed=not found,
            severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
            description=_description(found),
            metadata={"bad rows": sum(r.changed for r in found), **_whereabouts(found, found)},
        )


def show_build(
    context: dg.AssetExecutionContext, connection: Connection, table: Table, started_at: datetime
) -> None:
    """Reports, within the asset's own step, what its checks found and what became of its rows."""
    if not isinstance(table, DerivedTable):
        return
    for event in declared_events(connection, table):
        assert isinstance(event, dg.AssetCheckEvaluation)
        context.log_event(event)
    if flows := row_flows(connection, [table.name], started_at):
        totals = {f"run/{name}": sum(getattr(flow, name) for flow in flows) for name in COUNTS}
        context.add_asset_metadata({name: count for name, count in totals.items() if count})
        context.log.info("\n".join(flow.text for flow in flows))


def _result(table: Table, found: list[CheckResult]) -> dg.AssetCheckResult:
    wrong = [result for result in found if result.status != "warning"]
    is_error = not table.is_tickets and any(result.status == "failed" for result in wrong)
    metadata = _whereabouts(found, wrong)
    if "sample keys" in metadata:
        metadata |= {kind: sum(getattr(result, kind) for result in wrong) for kind in KINDS}
    return dg.AssetCheckResult(
        check_name=check_key(table).name,
        passed=not wrong,
        severity=dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        description=_description(found),
        metadata=metadata,
    )


def _whereabouts(found: list[CheckResult], sampled: list[CheckResult]) -> dict[str, str | int]:
    metadata: dict[str, str | int] = {}
    for status in ("failed", "unverified", "warning"):
        if ranges := as_ranges(result.day for result in found if result.status == status):
            metadata[f"{status} days"] = ", ".join(map(str, ranges))
    if keys := [key for result in sampled for key in result.sample_keys[:SHOWN]]:
        metadata["sample keys"] = ", ".join(keys[: 4 * SHOWN])
    return metadata


def _description(found: list[CheckResult]) -> str | None:
    return "\n\n".join(finding.text for finding in verdicts.summarise(found)[:SHOWN]) or None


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
