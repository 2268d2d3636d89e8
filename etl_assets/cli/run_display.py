"""Shows a run on the terminal: progress while it lasts, then what it did to each table."""

import time
from collections import defaultdict

from rich import box
from rich import progress as bars
from rich.console import Console
from rich.table import Table as Grid

from etl_assets.days import DayRange
from etl_assets.orchestration.launch import RunReport, run_tables
from etl_assets.orchestration.project import Project
from etl_assets.tables.spec import Table
from etl_assets.warehouse.tally import Tally

# Markup is off, because messages quote text from the API and from users' files.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
COUNTS = ("fetched", "added", "changed", "deleted", "set_aside", "held_back")


def run_with_display(
    project: Project,
    names: list[str],
    days: DayRange,
    *,
    accept_deletes: bool = False,
    console: Console = out,
) -> RunReport:
    began = time.monotonic()
    columns = (bars.BarColumn(20), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(
        *columns, "{task.description}", console=err, transient=True, disable=not err.is_terminal
    ) as bar:
        task = bar.add_task("starting", total=len(names))
        begun: set[str] = set()

        def show(table: Table, tally: Tally) -> None:
            begun.add(table.name)
            fetched = f" ({tally.fetched:,} fetched)" if tally.fetched else ""
            bar.update(task, completed=len(begun) - 1, description=table.name + fetched)

        report = run_tables(project, names, days, accept_deletes=accept_deletes, progress=show)
    _print_tallies(console, project, report)
    _print_troubles(report)
    outcome = "Done" if report.ok else "Not all is well"
    console.print(
        f"{outcome}: {days}, in {time.monotonic() - began:.1f} s (run {report.run_id[:8]})."
    )
    return report


def _print_tallies(console: Console, project: Project, report: RunReport) -> None:
    tallies = {
        name: report.tallies[name]
        for name in project.catalog.tables
        if name in report.tallies and (name not in report.errors or report.tallies[name].fetched)
    }
    shown = COUNTS if any(tally.held_back for tally in tallies.values()) else COUNTS[:-1]
    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    grid.add_column("table", overflow="fold")
    for count in shown:
        grid.add_column(count.replace("_", " "), justify="right", no_wrap=True)
    for name, tally in tallies.items():
        grid.add_row(name, *(f"{getattr(tally, count):,}" for count in shown))
    if tallies:
        console.print(grid, soft_wrap=False)


def _print_troubles(report: RunReport) -> None:
    for finding in report.warnings:
        err.print(f"Warning: {finding.text}", style="yellow")
    for finding in report.problems:
        err.print(f"{finding.status.capitalize()}: {finding.text}", style="red")
    by_message: dict[str, list[str]] = defaultdict(list)
    for name, message in report.errors.items():
        by_message[message].append(name)
    for message, names in by_message.items():
        where = names[0] if len(names) == 1 else f"{len(names)} tables"
        err.print(f"Error in {where}: {message}", style="red")
    if report.skipped:
        err.print(f"Not run as a result: {len(report.skipped)} tables. They keep what they owe.")
