"""`etl check`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from etl_assets.cli import options
from etl_assets.days import DayRange, now
from etl_assets.errors import UsageError
from etl_assets.operations.chosen_days import chosen_days

if TYPE_CHECKING:
    from etl_assets.orchestration.launch import Launcher
    from etl_assets.project import Project


def _switch(flag: str, about: str) -> Any:
    return typer.Option(flag, help=about)


def check(
    start: options.Start = None,
    end: options.End = None,
    tables: options.Tables = None,
    counts: Annotated[
        bool, _switch("--counts", "Compare totals only: cheap, but blind to edits.")
    ] = False,
    repair: Annotated[bool, _switch("--repair", "Load the wrong days again, and recheck.")] = False,
    missing_only: Annotated[
        bool, _switch("--missing-only", "Repair only by adding what ODS lacks.")
    ] = False,
    accept_deletes: options.AcceptDeletes = False,
    as_json: options.Json = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Compare the API with ODS, and DWD and DWS with their inputs. By default, every closed day."""
    if (missing_only or accept_deletes) and not repair:
        raise UsageError("--missing-only and --accept-deletes say how to repair. Add --repair.")
    project = options.load_project()
    settings, catalog = project.settings, project.catalog
    days = chosen_days(settings, start or settings.history_start, end)
    names = _checked_tables(project, tables or [])
    from etl_assets.orchestration.process_server import start_early_if_large

    start_early_if_large(settings, len(names), len(days))
    from etl_assets.cli.terminal import out, print_troubles, progress_bar
    from etl_assets.orchestration.launch import launcher
    from etl_assets.orchestration.repair_now import repair_and_recheck
    from etl_assets.quality.repairs import repairable
    from etl_assets.quality.report import integrity_report, split_warnings
    from etl_assets.warehouse.ods_load import LoadPolicy
    from etl_assets.warehouse.verdicts import findings

    checked = [catalog[name] for name in names]
    with progress_bar(len(names)) as progress, launcher(project, progress) as jobs:
        errors = jobs.check(names, days, counts=counts)
        found = remaining = findings(jobs.connection, checked, days, settings=settings)
        if repair:
            failures = repairable(found, accept_deletes=accept_deletes)
            failures = [result for result in failures if result.missing or not missing_only]
            errors |= repair_and_recheck(jobs, failures, LoadPolicy(accept_deletes, missing_only))
            remaining = findings(jobs.connection, checked, days, settings=settings)
        notes = _notes(jobs, names, days, counts=counts)

    mode = "window" if start or end else "history"
    report = {"mode": mode, "start": str(days.first), "end": str(days.last)}
    report |= integrity_report(catalog, found, remaining, errors, notes)
    document = json.dumps(report, indent=2, ensure_ascii=False)
    path = settings.home / "reports" / f"data_integrity_{mode}_{now():%Y%m%d_%H%M%S_%f}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(document, encoding="utf-8")
    if as_json:
        typer.echo(document)
    else:
        if repair and report["problems"]:
            print_troubles(catalog, split_warnings(catalog, found)[0], {})
            out.print("After the repair:")
        print_troubles(catalog, remaining, errors)
        for note in notes:
            out.print(f"Note: {note}")
        outcome = "All is well" if report["ok"] else "Not all is well"
        out.print(f"{outcome}: {len(names)} tables, {days}. The report is {path}")
    raise typer.Exit(0 if report["ok"] else 1)


def _checked_tables(project: "Project", names: list[str]) -> list[str]:
    from etl_assets.cli.run import chosen_tables

    tables = [project.catalog[name] for name in chosen_tables(project, names, [])]
    for table in tables:
        if table.name in names and not project.is_checked(table):
            raise UsageError(f"{table.name} is imported, so there is nothing to compare it with.")
    if any(table.layer == "ods" for table in tables):
        project.settings.require_api()
    return [table.name for table in tables if project.is_checked(table)]


def _notes(jobs: "Launcher", names: list[str], days: DayRange, *, counts: bool) -> list[str]:
    """What the check did not look at."""
    from etl_assets.quality.count_check import BLIND_SPOTS
    from etl_assets.warehouse import ledger

    notes = [BLIND_SPOTS] if counts else []
    owed = ledger.owed(jobs.connection)
    if owing := [name for name in names if any(part & days for part in owed.get(name, ()))]:
        notes.append(
            f"Days still owed by {len(owing)} tables were not compared. "
            "`etl run --layer dwd --layer dws` builds them."
        )
    if jobs.project.settings.calendar.today() in days:
        notes.append("The open day was not compared with the API.")
    return notes
