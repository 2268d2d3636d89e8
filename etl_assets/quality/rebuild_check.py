"""Compares a DWD or DWS table with its own SELECT, leaving aside the days that it owes."""

from collections import defaultdict
from datetime import date

from etl_assets.days import BusinessCalendar, DayRange, now, without
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.declared_checks import forget_results, passes, verdict_columns
from etl_assets.warehouse.sync import stage_difference, whole_periods, working_on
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
            if wrong_day and any(wrong_day in part for part in days):
                getattr(found[site_id, wrong_day], kind).update(keys)

        results = {(r.site_id, r.day): r for r in passes(connection, table, days, calendar)}
        for (site_id, wrong_day), discrepancy in found.items():
            result = CheckResult(table.name, site_id, wrong_day, MATCHES_INPUTS, now())
            results[site_id, wrong_day] = discrepancy.failing(result, DIFFERS)
        forget_results(connection, table, days, only=MATCHES_INPUTS)
        verdicts.record(connection, list(results.values()))
