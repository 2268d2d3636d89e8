"""`etl report`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from etl_assets.cli import options
from etl_assets.cli.payroll_options import Lang, LanguageName, parse_month


def report(
    month: Annotated[
        date | None,
        typer.Option(
            parser=parse_month,
            metavar="MONTH",
            help="As in 2026-03. By default the month that has just ended.",
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="DIR", file_okay=False, help="By default reports/ under ETL_HOME."
        ),
    ] = None,
    language: Lang = LanguageName.ZH,
    _env: options.Env = None,
    _dsn: options.PgDsn = None,
    _token: options.ApiToken = None,
    _halls: options.StoreId = None,
) -> None:
    """Write a month's report for the owner, as one HTML file, and its payroll workbook."""
    from etl_assets.cli.terminal import err, out
    from etl_assets.reports.publish import publish
    from etl_assets.warehouse.schema import open_warehouse

    project = options.load_project()
    folder = folder.expanduser() if folder else project.settings.home / "reports"
    with open_warehouse(project) as connection:
        published = publish(connection, project, month, folder, language.value)
    for notice in published.warnings:
        halls = f" ({', '.join(notice.halls)})" if notice.halls else ""
        err.print(f"Warning: {notice.text}{halls}", style="yellow")
    out.print(f"Report: {published.page}")
    out.print(f"Payroll: {published.workbook}")
