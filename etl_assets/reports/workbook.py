"""The payroll workbook: a summary of every hall, then a sheet for each payslip."""

import io
import tempfile
from collections.abc import Sequence
from datetime import UTC, date
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

import xlsxwriter

from etl_assets.days import now
from etl_assets.payroll.lines import EARNINGS, signed_amount
from etl_assets.payroll.parts import Payslip
from etl_assets.payroll.sections import Value, assistant_name, facts, sections, warning
from etl_assets.payroll.standing import Standing, month_standing
from etl_assets.payroll.statements import (
    HallPayroll,
    read_payroll,
    require_shipped_payslips,
    snapshot,
)
from etl_assets.payroll.wording import Language, Words
from etl_assets.project import Project
from etl_assets.reports import workbook_sheet as style
from etl_assets.reports.workbook_sheet import Sheet, narrowest_widths, sheet_name
from etl_assets.warehouse.connection import Connection

AMOUNTS = (*EARNINGS, "gross_salary", "correction_amount", "total_pay")
# In the summary only when someone's net pay is not their total.
DEBT_AMOUNTS = ("debt_change", "net_pay")
FACTS = ("nickname", "job_num", "assistant_id", "effective_hours", "tier_name", "hours_rank")
# Two decimals would show 119:59:59 as 120.00 hours, beside the tier that is below 120.
SUMMARY_FORMATS = [
    "0.0000" if name == "effective_hours" else style.MONEY
    for name in (*FACTS, *AMOUNTS, *DEBT_AMOUNTS)
]
PAYSLIP_WIDTHS = (20, 19, 19, 7, 12, 19, 16)
# How many of those columns each cell of a section takes, where that is not one each.
SPANS = {"lines": (1, 5, 1), "rules": (1, 5, 1), "imports": (1, 2, 1, 1, 1, 1)}


def write_workbook(
    connection: Connection, project: Project, month: date, path: Path, language: Language
) -> None:
    """`month` is its 1st. A month that every hall has closed gives the same bytes each time."""
    require_shipped_payslips(project)
    with snapshot(connection):
        standings = month_standing(connection, project, month)
        payrolls = [read_payroll(connection, standing) for standing in standings]
    words, content = Words(language), io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        as_of = max((standing.closed_at or now() for standing in standings), default=now())
        title = words("summary_title", month=month)
        book.set_properties({"title": title, "created": as_of.astimezone(UTC)})
        _write_summary(book, title, payrolls, words)
        payslips = [(payroll, payslip) for payroll in payrolls for payslip in payroll.payslips]
        for number, (payroll, payslip) in enumerate(payslips, 1):
            _write_payslip(book, number, payroll, payslip, words)
    _replace_privately(path, content.getvalue())


def _write_summary(book: Any, title: str, payrolls: list[HallPayroll], words: Words) -> None:
    payslips = [payslip for payroll in payrolls for payslip in payroll.payslips]
    names = AMOUNTS + (DEBT_AMOUNTS if any(payslip.debt_change for payslip in payslips) else ())
    headings = [words.term(name) for name in (*FACTS, *names)]
    overall = _total_row(words("all_halls"), payslips, names, words)
    rows = [_summary_row(payslip, names, words) for payslip in payslips]
    sheet = Sheet(book, words("summary"), narrowest_widths(headings, [*rows, overall]))
    sheet.page.set_landscape()
    # Every printed page has these two rows.
    if any(payroll.standing.reasons for payroll in payrolls):
        sheet.line(words("not_final_title", title=title), style.WARNING | style.TITLE)
    else:
        sheet.line(title, style.TITLE)
    sheet.row(headings, style.HEADING)
    sheet.page.repeat_rows(0, 1)
    sheet.page.freeze_panes(2, 0)
    for payroll in payrolls:
        sheet.line(payroll.standing.hall_name(words.language), style.SUBTITLE)
        _write_standing(sheet, payroll.standing, words)
        for payslip in payroll.payslips:
            sheet.row(_summary_row(payslip, names, words), style.CELL, (), SUMMARY_FORMATS)
            _write_warning(sheet, payslip, words)
        total = _total_row(words("total"), payroll.payslips, names, words)
        sheet.row(total, style.TOTAL, (), SUMMARY_FORMATS)
        sheet.gap()
    if len(payrolls) > 1:
        sheet.row(overall, style.TOTAL, (), SUMMARY_FORMATS)


def _summary_row(payslip: Payslip, names: Sequence[str], words: Words) -> list[Value]:
    amounts = (signed_amount(payslip, name) for name in names)
    return [
        assistant_name(payslip),
        payslip.job_num,
        str(payslip.assistant_id),
        _hours(payslip.effective_seconds),
        payslip.tier_name,
        payslip.hours_rank,
        *(words("withheld") if amount is None else amount for amount in amounts),
    ]


def _total_row(
    label: str, payslips: Sequence[Payslip], names: Sequence[str], words: Words
) -> list[Value]:
    def total(name: str) -> Value:
        """A total that left out a withheld payslip would pass for the whole."""
        amounts = [signed_amount(payslip, name) for payslip in payslips]
        return words("withheld") if None in amounts else sum(filter(None, amounts), Decimal(0))

    hours = _hours(sum(payslip.effective_seconds for payslip in payslips))
    return [label, None, None, hours, None, None, *map(total, names)]


def _write_payslip(
    book: Any, number: int, payroll: HallPayroll, payslip: Payslip, words: Words
) -> None:
    name, standing = assistant_name(payslip), payroll.standing
    sheet = Sheet(book, sheet_name(number, name), PAYSLIP_WIDTHS)
    hall = standing.hall_name(words.language)
    sheet.line(words("payslip_title", name=name, month=standing.month, hall=hall), style.TITLE)
    _write_standing(sheet, standing, words)
    # Every printed page then says whose it is, and whether it may be paid from.
    sheet.page.repeat_rows(0, 1)
    _write_warning(sheet, payslip, words)
    for fact in facts(payslip, words):
        sheet.line(fact)
    for section in sections(payroll.statement(payslip.assistant_id), words):
        spans = SPANS.get(section.name, ())
        sheet.gap()
        sheet.line(words(f"section.{section.name}"), style.SUBTITLE)
        sheet.row([words.term(heading) for heading in section.headings], style.HEADING, spans)
        for row in section.rows:
            sheet.row(row.cells, style.TOTAL if row.is_total else style.CELL, spans)


def _write_standing(sheet: Sheet, standing: Standing, words: Words) -> None:
    sheet.line(standing.text(words.language), style.WARNING if standing.reasons else style.PLAIN)


def _write_warning(sheet: Sheet, payslip: Payslip, words: Words) -> None:
    if text := warning(payslip, words):
        sheet.line(text, style.WARNING)


def _hours(seconds: int) -> Decimal:
    return (Decimal(seconds) / 3600).quantize(Decimal("0.0001"), ROUND_HALF_UP)


def _replace_privately(path: Path, content: bytes) -> None:
    """Nobody else can read the file at any moment, and nobody sees half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        draft.replace(path)
