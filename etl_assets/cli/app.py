"""The `etl` command: its subcommands, and how a failure reaches the terminal."""

import signal
import sys

import typer

from etl_assets import collector  # noqa: F401
from etl_assets.cli import (
    alerts,
    archive,
    backup,
    check,
    cutoff,
    database,
    demo,
    doctor,
    examples,
    imports,
    ingest,
    init,
    lineage,
    payroll,
    profile,
    rejects,
    report,
    restore,
    run,
    runs,
    seed,
    table,
    up,
    worker,
)
from etl_assets.cli.options import Env
from etl_assets.errors import EtlError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables would show the token.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    up.up,
    init.init,
    seed.seed,
    run.run,
    archive.archive,
    ingest.ingest,
    check.check,
    cutoff.cutoff,
    doctor.doctor,
    rejects.rejects,
    runs.runs,
    alerts.alerts,
    backup.backup,
    restore.restore,
    worker.worker,
    profile.profile,
    examples.test,
    report.report,
):
    app.command()(command)
app.command("import")(imports.import_)
app.add_typer(payroll.app, name="payroll")
app.add_typer(lineage.app, name="lineage")
app.add_typer(database.app, name="db")
app.add_typer(table.app, name="table")


@app.callback()
def etl(_env: Env = None) -> None:
    """A data warehouse for billiards halls on the Feiqiu point-of-sale service."""


def main() -> None:
    # Being terminated unwinds like Ctrl-C, so that child processes are stopped too. Dagster copies
    # SIGINT's handler to SIGTERM, and a shell's background jobs start with SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        app()
    except Exception as error:
        known = _explained(error)
        if known is None:
            raise
        print(f"Error: {known}", file=sys.stderr)
        sys.exit(known.exit_status)


def _explained(error: Exception) -> EtlError | None:
    """None for a bug of ours, whose traceback is worth seeing."""
    import psycopg

    if isinstance(error, EtlError):
        return error
    if isinstance(error, psycopg.Error):
        detail = error.diag.message_detail or ""
        return EtlError(
            f"The database says: {error.diag.message_primary or error}. {detail}".strip()
        )
    if isinstance(error, OSError) and error.filename:
        return EtlError(f"{error.filename}: {error.strerror}.")
    return None
