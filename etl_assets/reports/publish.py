"""Writes a month's page and payroll workbook, from one snapshot of the warehouse."""

from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from etl_assets.days import DayRange
from etl_assets.errors import EtlError, UsageError
from etl_assets.payroll.statements import require_shipped_payslips, snapshot
from etl_assets.payroll.wording import Language
from etl_assets.project import Project
from etl_assets.reports.figures import month_before, month_of
from etl_assets.reports.halls import read_halls
from etl_assets.reports.notices import Notice, notices
from etl_assets.reports.page import render_page
from etl_assets.reports.page_words import PageWords
from etl_assets.reports.view import View
from etl_assets.reports.workbook import write_workbook
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import SCHEMA_LOCK, Connection, advisory_lock


class Published(NamedTuple):
    page: Path
    workbook: Path
    # The serious notices of the page's first tab, in English.
    warnings: list[Notice]


def publish(
    connection: Connection, project: Project, month: date | None, folder: Path, language: Language
) -> Published:
    """Files of the same month and language are replaced, once both new ones are whole."""
    require_shipped_payslips(project)
    # The lock keeps out a rebuild, whose new tables would look empty to an older snapshot.
    with advisory_lock(connection, SCHEMA_LOCK, shared=True), snapshot(connection):
        days = _chosen_month(connection, project, month)
        halls = read_halls(connection, project, days)
        stem = f"{days.first:%Y-%m}_{language}"
        page, workbook = folder / f"report_{stem}.html", folder / f"payroll_{stem}.xlsx"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".draft-") as name:
            drafts = Path(name)
            (drafts / page.name).write_text(
                render_page(halls, PageWords(language)), encoding="utf-8"
            )
            write_workbook(connection, project, days.first, drafts / workbook.name, language)
            for path in (workbook, page):
                (drafts / path.name).chmod(0o600)
                (drafts / path.name).replace(path)
    found = notices(View(halls), PageWords("en"))
    return Published(page, workbook, [notice for notice in found if notice.is_serious])


def _chosen_month(connection: Connection, project: Project, asked: date | None) -> DayRange:
    """By default the month that has just ended or, if it is not loaded, the nearest that is."""
    current = month_of(project.settings.calendar.today())
    if asked and asked > current.last:
        raise UsageError(f"{asked:%Y-%m} is in the future. This month is {current.first:%Y-%m}.")
    loaded = ledger.loaded_span(connection)
    if not loaded:
        raise EtlError("Nothing is loaded yet, so there is nothing to report. Run `etl run` first.")
    return month_of(asked or max(loaded.first, min(loaded.last, month_before(current).last)))
