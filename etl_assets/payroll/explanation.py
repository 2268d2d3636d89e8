"""How one assistant's payslip came about, and what has happened to it since it was paid."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from psycopg.rows import class_row

from etl_assets.errors import EtlError, UsageError
from etl_assets.files.cells import CellError
from etl_assets.files.directory import Roll
from etl_assets.files.sheet import Cell
from etl_assets.payroll.changes import Change, changes_since_closing
from etl_assets.payroll.parts import Payslip
from etl_assets.payroll.standing import Standing, month_standing
from etl_assets.payroll.statements import (
    HallPayroll,
    Statement,
    read_part,
    read_payroll,
    require_shipped_payslips,
    snapshot,
)
from etl_assets.project import Project
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.import_directory import ASSISTANTS


@dataclass(frozen=True)
class Correction:
    """A row of dws_assistant_salary_correction."""

    correction_amount: Decimal | None
    carried_amount: Decimal
    unpaid_amount: Decimal | None
    last_carried_month: date | None
    held_reason: str | None


@dataclass(frozen=True)
class SinceClosing:
    changes: list[Change]
    # As the month would be calculated today.
    payslip_now: Payslip | None
    correction: Correction | None


@dataclass(frozen=True)
class Explanation:
    standing: Standing
    statement: Statement
    since_closing: SinceClosing | None


def explain(
    connection: Connection, project: Project, assistant: str, month: date
) -> list[Explanation]:
    """One for each configured hall at which the assistant has anything in that month."""
    require_shipped_payslips(project)
    configured = project.settings.site_ids
    with snapshot(connection):
        payrolls = [
            read_payroll(connection, standing)
            for standing in month_standing(connection, project, month)
            if not configured or standing.site_id in configured
        ]
        assistant_id = _identify(connection, payrolls, assistant)
        found = []
        for payroll in payrolls:
            statement = payroll.statement(assistant_id)
            since = _since_closing(connection, project, payroll, statement)
            if statement.payslip or statement.services or (since and since.payslip_now):
                found.append(Explanation(payroll.standing, statement, since))
    if not found:
        raise EtlError(f"Assistant {assistant_id} has no payslip or service in {month:%Y-%m}.")
    return found


def _identify(connection: Connection, payrolls: list[HallPayroll], assistant: str) -> int:
    """By today's names or those on the month's payslips, as in spreadsheets."""
    names: dict[int, list[str | None]] = defaultdict(list)
    halls = {payroll.standing.site_id for payroll in payrolls}
    for site_id, assistant_id, *known in connection.execute(ASSISTANTS):
        if site_id in halls:
            names[assistant_id] += known
    for payslip in (payslip for payroll in payrolls for payslip in payroll.payslips):
        names[payslip.assistant_id] += [payslip.nickname, payslip.job_num]
    try:
        roll = Roll((assistant_id, *known) for assistant_id, known in names.items())
        return roll.find(Cell(assistant), "is no assistant's id, job number or nickname.")
    except CellError as error:
        raise UsageError(f"{assistant!r} {error}") from None


def _since_closing(
    connection: Connection, project: Project, payroll: HallPayroll, paid: Statement
) -> SinceClosing | None:
    standing = payroll.standing
    if not standing.closed_at:
        return None
    today = {p.assistant_id: p for p in read_part(connection, Payslip, standing, as_paid=False)}
    now = today.get(paid.assistant_id)
    # A rank depends on everyone's hours, so a colleague's service may be the cause.
    is_reranked = paid.payslip and now and paid.payslip.hours_rank != now.hours_rank
    colleagues = list(today) if is_reranked else []
    correction = connection.cursor(row_factory=class_row(Correction)).execute(
        """
        select correction_amount, carried_amount, unpaid_amount, last_carried_month, held_reason
        from billiards_dws.dws_assistant_salary_correction
        where site_id = $1 and salary_month = $2 and assistant_id = $3
        """,
        [standing.site_id, standing.month, paid.assistant_id],
    )
    changes = changes_since_closing(connection, project.catalog, standing, paid, colleagues)
    return SinceClosing(changes, now, correction.fetchone())
