"""`etl ingest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etl_assets.cli import options
from etl_assets.errors import EtlError

if TYPE_CHECKING:
    from etl_assets.archive.ingest import Outcome

COUNTS = ("fetched", "added", "changed", "unchanged", "set_aside", "deleted", "held_back")


def ingest(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Archives, folders, zips or files.")
    ],
    include: Annotated[
        list[str] | None, typer.Option(metavar="T,...", help="Only these tables.")
    ] = None,
    observed_at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="When files with no manifest were fetched, in Shanghai time. "
            "Without it they only add records that ODS lacks.",
        ),
    ] = None,
    accept_deletes: options.AcceptDeletes = False,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _halls: options.StoreId = None,
) -> None:
    """Load saved JSON pages into ODS, with no API."""
    project = options.load_project()
    from etl_assets.archive.ingest import checked_request
    from etl_assets.cli.terminal import err, out, print_troubles, progress_bar
    from etl_assets.orchestration.ingest_job import IngestConfig
    from etl_assets.orchestration.launch import launcher
    from etl_assets.warehouse import ledger

    request = checked_request(project, paths, include or (), observed_at)
    config = IngestConfig(
        paths=list(map(str, paths)),
        include=sorted(request.tables),
        observed_at=observed_at,
        accept_deletes=accept_deletes,
    )
    tables = len(request.tables or project.entities)
    with progress_bar(tables) as progress, launcher(project, progress) as jobs:
        run_id, outcome = jobs.ingest(config)
        is_owed = bool(ledger.owed(jobs.connection))

    _print_counts(outcome)
    for name, problem in outcome.failures.items():
        err.print(f"Error: {name} {problem}.", style="red")
    is_troubled = print_troubles(project.catalog, outcome.findings, {}) or bool(outcome.failures)
    if not outcome.tallies and not is_troubled and request.tables:
        raise EtlError(f"None of the files is of {', '.join(config.include)}.")
    _print_notes(outcome)
    if is_owed and outcome.tallies:
        out.print("Next, `etl run --layer dwd --layer dws` builds the figures. It needs no API.")
    out.print(f"{'Not all is well' if is_troubled else 'Done'} (run {run_id[:8]}).")
    if is_troubled:
        raise typer.Exit(1)


def _print_counts(outcome: "Outcome") -> None:
    from etl_assets.cli.terminal import print_grid

    if outcome.tallies:
        print_grid(
            ["table", *(count.replace("_", " ") for count in COUNTS)],
            (
                [name, *(f"{getattr(tally, count):,}" for count in COUNTS)]
                for name, tally in sorted(outcome.tallies.items())
            ),
        )


def _print_notes(outcome: "Outcome") -> None:
    from etl_assets.cli.terminal import out
    from etl_assets.files.import_file import counted

    if untimed := outcome.held_back_untimed:
        out.print(
            f"Held back {counted(untimed, 'difference')} from ODS, because loose files do not say "
            "when they were fetched. To apply what they hold, give that time with --observed-at."
        )
    if older := sum(tally.held_back for tally in outcome.tallies.values()) - untimed:
        out.print(f"Held back {counted(older, 'difference')}, because ODS is as recent or more so.")
    if outcome.loose_files:
        out.print(
            "Files with no manifest delete nothing and verify no day. "
            "The days of their bills count as loaded."
        )
