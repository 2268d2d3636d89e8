"""Builds the tables that read an import, and says what has yet to show in them."""

from etl_assets.cli.terminal import err, out, print_troubles, progress_bar
from etl_assets.days import DayRange
from etl_assets.errors import EtlError
from etl_assets.files.import_file import counted
from etl_assets.orchestration.launch import launcher
from etl_assets.project import Project
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import scalar
from etl_assets.warehouse.importing import Outcome
from etl_assets.warehouse.ods_load import LoadPolicy

CATCH_UP = "etl run --layer dwd --layer dws"


def build_readers(project: Project, outcome: Outcome) -> None:
    """A verdict is about the figures, whatever made them, so here it is only a warning."""
    names = project.catalog.with_descendants([outcome.table.name])
    with progress_bar(len(names)) as progress, launcher(project, progress) as jobs:
        loaded = ledger.loaded_span(jobs.connection)
        report = jobs.load(names, _partitions(project, outcome, loaded), LoadPolicy())
        is_owing = bool(ledger.owed(jobs.connection))
        waiting = scalar(
            jobs.connection,
            f"select count(*) from {outcome.table.relation}_current "
            "where biz_date = any($1::date[])",
            [day for day in outcome.days if not loaded or day > loaded.last],
        )
    if print_troubles(project.catalog, [], report.errors) or report.skipped:
        raise EtlError(f"The change is saved, but not every table was built. To finish: {CATCH_UP}")
    out.print(f"Built {counted(len(names) - 1, 'table')} (run {report.run_id[:8]}).")
    if waiting:
        limit = f"The last loaded day is {loaded.last}" if loaded else "No day is loaded yet"
        out.print(f"{limit}, so {counted(waiting, 'row')} will count only after a later load.")
    if findings := verdicts.summarise(report.findings):
        err.print("The change is saved. The checks of those tables say:")
        for finding in findings:
            err.print(f"  Warning: {finding.text}", style="yellow")
    if is_owing:
        out.print(f"Other changes are waiting to be built: {CATCH_UP}")


def _partitions(project: Project, outcome: Outcome, loaded: DayRange | None) -> DayRange:
    """The days that the run is filed under. The ledger sees to any others."""
    history = project.settings.history
    known = (loaded and loaded & history) or DayRange(history.last, history.last)
    changed = DayRange(min(outcome.days), max(outcome.days))
    return (changed & known) or DayRange(known.last, known.last)
