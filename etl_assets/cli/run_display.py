"""Runs tables, showing progress meanwhile and what was done to each table afterwards."""

import time

from etl_assets.cli.terminal import err, out, print_grid, print_troubles, progress_bar
from etl_assets.days import DayRange, now
from etl_assets.operations.runs import Run
from etl_assets.orchestration.launch import LoadReport, launcher
from etl_assets.project import Project
from etl_assets.tables.catalog import SHIPPED_TABLES
from etl_assets.warehouse.ods_load import LoadPolicy
from etl_assets.warehouse.row_counts import silent_halls
from etl_assets.warehouse.row_flow import row_flows

COUNTS = ("fetched", "added", "changed", "deleted", "set_aside", "held_back")


def run_with_display(
    project: Project,
    names: list[str],
    days: DayRange,
    *,
    accept_deletes: bool = False,
    resumes: Run | None = None,
) -> bool:
    """Returns whether all is well."""
    began, started_at = time.monotonic(), now()
    with progress_bar(len(names)) as progress, launcher(project, progress) as jobs:
        if resumes:
            policy = LoadPolicy(accept_deletes or resumes.accept_deletes, resumes.missing_only)
            report = jobs.load(names, days, policy, resumes.site_ids, resumes.run_id)
        else:
            report = jobs.load(names, days, LoadPolicy(accept_deletes))
        has_read = any(table.name in report.tallies for table in project.entities)
        silent = silent_halls(jobs.connection, project) if has_read and not report.errors else []
        # Our own joins that drop or multiply rows are meant to, and do so every day.
        own = [
            name for name in names if not project.catalog[name].file.is_relative_to(SHIPPED_TABLES)
        ]
        flows = row_flows(jobs.connection, own, started_at)
    _print_tallies(names, report)
    for flow in flows:
        if flow.lost_in_joins or flow.gained_in_joins:
            out.print(flow.text)
    is_troubled = print_troubles(project.catalog, report.findings, report.errors)
    for site_id in silent:
        err.print(f"Warning: hall {site_id} has never returned a record. Check STORE_ID.")
    if report.skipped:
        err.print(f"Not run as a result: {len(report.skipped)} tables. They keep what they owe.")
    if report.failures:
        err.print(f"To resume: {report.failures[0].resume}")
    is_well = not is_troubled and not report.skipped
    seconds = time.monotonic() - began
    outcome = "Done" if is_well else "Not all is well"
    out.print(f"{outcome}: {days} and what was owed, {seconds:.1f} s (run {report.run_id[:8]}).")
    return is_well


def _print_tallies(names: list[str], report: LoadReport) -> None:
    tallies = {
        name: report.tallies[name]
        for name in names
        if name in report.tallies and (name not in report.errors or report.tallies[name].fetched)
    }
    shown = COUNTS if any(tally.held_back for tally in tallies.values()) else COUNTS[:-1]
    if tallies:
        print_grid(
            ["table", *(count.replace("_", " ") for count in shown)],
            ([name, *(f"{getattr(t, count):,}" for count in shown)] for name, t in tallies.items()),
        )
