"""Compares a DWD or DWS table with its own SELECT, leaving aside days that are owed or held."""

from collections import defaultdict
from datetime import date

from etl_assets.days import BusinessCalendar, DayRange, now, without
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import declared_checks, holds, ledger, verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.declared_checks import forget_results, passes, verdict_columns
from etl_assets.warehouse.difference import stage_difference
from etl_assets.warehouse.holds import Hold
from etl_assets.warehouse.reach import whole_periods
from etl_assets.warehouse.sync import working_on
from etl_assets.warehouse.verdicts import MATCHES_INPUTS, CheckResult, Discrepancy

DIFFERS = "the table differs from what its inputs give"


def check_against_inputs(
    connection: Connection, table: DerivedTable, asked: DayRange, calendar: BusinessCalendar
) -> None:
    with working_on(connection, table, calendar):
        owed = whole_periods(table, ledger.owed(connection).get(table.name, []))
        days = without(whole_periods(table, [asked]), owed)
        if not days:
            return
        held = holds.stored_holds(connection, [table.name])[table.name]
        _judge_stored_rows(connection, table, days, held, calendar)
        stage_difference(connection, table, days, calendar)
        site, day, key = verdict_columns(table, calendar)
        found: dict[tuple[int | None, date], Discrepancy] = defaultdict(Discrepancy)
        rows = connection.execute(f"""
            select {site}, {day}, array_agg({key}), case
                when stored_at is null then 'missing' when is_wanted then 'changed' else 'extra'
            end
            from difference group by 1, 2, 4
        """)
        for site_id, wrong_day, keys, kind in rows:
            is_asked = wrong_day and any(wrong_day in part for part in days)
            if is_asked and not holds.is_frozen(held, site_id, wrong_day):
                getattr(found[site_id, wrong_day], kind).update(keys)

        results = {(r.site_id, r.day): r for r in passes(connection, table, days, calendar)}
        for (site_id, wrong_day), discrepancy in found.items():
            result = CheckResult(table.name, site_id, wrong_day, MATCHES_INPUTS, now())
            results[site_id, wrong_day] = discrepancy.failing(result, DIFFERS)
        forget_results(connection, table, days, only=MATCHES_INPUTS)
        verdicts.record(connection, list(results.values()))


def _judge_stored_rows(
    connection: Connection,
    table: DerivedTable,
    days: list[DayRange],
    held: list[Hold],
    calendar: BusinessCalendar,
) -> None:
    """A frozen day keeps its results: they are about the rows that were refused, not these."""
    found = declared_checks.bad_rows(connection, table, table.checks, days, calendar)
    found, _ = declared_checks.split_undecided(connection, table, found)
    results = [r for r in found if not holds.is_frozen(held, r.site_id, r.day)]
    if held:
        recorded = verdicts.findings(connection, [table])
        results += [r for r in recorded if holds.is_frozen(held, r.site_id, r.day)]
    for check in table.checks:
        forget_results(connection, table, days, only=check.name)
    verdicts.record(connection, results)
