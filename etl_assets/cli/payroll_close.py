"""`etl payroll close`: the check job, the closing itself, and the tables that read it."""

from datetime import date

from etl_assets.cli.terminal import err, out, print_troubles, progress_bar
from etl_assets.days import DayRange, month_end
from etl_assets.errors import EtlError
from etl_assets.files.import_file import counted
from etl_assets.payroll.closing import BUILD, close_month, days_to_recheck
from etl_assets.payroll.corrections import unpaid_corrections
from etl_assets.payroll.parts import Payslip
from etl_assets.payroll.sections import warning
from etl_assets.payroll.standing import Standing, month_standing, pay_tables
from etl_assets.payroll.statements import read_part
from etl_assets.payroll.wording import Words
from etl_assets.project import Project
from etl_assets.tables.spec import CLOSED_PAYROLL
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.ods_load import LoadPolicy
from etl_assets.warehouse.schema import open_warehouse


def close_and_report(project: Project, month: date) -> None:
    with open_warehouse(project) as connection:
        recheck = days_to_recheck(connection, project, month)
        closed, is_built = _check_and_close(project, month, recheck) if recheck else ([], True)
        for standing in month_standing(connection, project, month):
            if standing.closed_at and standing.site_id in project.settings.site_ids:
                _print_hall(connection, standing, is_new=standing.site_id in closed)
        for found in unpaid_corrections(connection):
            if found.held_count:
                err.print(
                    f"Warning: hall {found.site_id}, {found.month:%Y-%m}: "
                    f"{counted(found.held_count, 'correction')} cannot be known and will be "
                    "carried later. See held_reason in dws_assistant_salary_correction.",
                    style="yellow",
                )
    out.print(f"To write the payslips: etl report --month {month:%Y-%m}")
    if not is_built:
        raise EtlError(f"The month is closed, but not every table was built. To finish: {BUILD}")


def _check_and_close(
    project: Project, month: date, recheck: list[DayRange]
) -> tuple[list[int], bool]:
    """Returns the halls that were closed, and whether the tables that read them were built."""
    from etl_assets.orchestration.launch import launcher

    checked = [table.name for table in pay_tables(project) if project.is_checked(table)]
    readers = project.catalog.with_descendants([CLOSED_PAYROLL])[1:]
    with progress_bar(len({*checked, *readers})) as progress, launcher(project, progress) as jobs:
        for days in recheck:
            if print_troubles(project.catalog, [], jobs.check(checked, days)):
                raise EtlError(f"{month:%Y-%m} was not closed, since it could not be checked.")
        closed = close_month(jobs.connection, project, month)
        # Any one day will do, since a build also builds all that its table owes.
        report = jobs.load(readers, DayRange(month_end(month), month_end(month)), LoadPolicy())
    return closed, not (print_troubles(project.catalog, [], report.errors) or report.skipped)


def _print_hall(connection: Connection, standing: Standing, *, is_new: bool) -> None:
    payslips = read_part(connection, Payslip, standing, as_paid=True)
    paid = sum(payslip.net_pay or 0 for payslip in payslips)
    corrections = sum(payslip.correction_amount for payslip in payslips)
    state = "is closed" if is_new else f"was closed already, on {standing.closed_at:%Y-%m-%d %H:%M}"
    out.print(
        f"Hall {standing.site_id}: {standing.month:%Y-%m} {state}. "
        f"{counted(len(payslips), 'payslip')}, {paid:,.2f} yuan in all"
        + (f", with {corrections:+,.2f} of corrections." if corrections else ".")
    )
    for payslip in payslips if is_new else ():
        if text := warning(payslip, Words("en")):
            err.print(f"Warning: {text}", style="yellow")
