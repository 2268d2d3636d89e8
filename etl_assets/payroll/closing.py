"""Closes a month: refuses unless its pay is certain, and then stores it for good."""

from collections.abc import Iterator
from datetime import date

from etl_assets.days import ONE_DAY, DayRange, merged, month_end
from etl_assets.errors import EtlError, UsageError
from etl_assets.payroll.corrections import unpaid_corrections
from etl_assets.payroll.parts import SOURCES
from etl_assets.payroll.standing import (
    Reason,
    ReasonKind,
    Standing,
    failed_checks,
    month_standing,
)
from etl_assets.payroll.statements import require_shipped_payslips, snapshot
from etl_assets.project import Project
from etl_assets.tables.spec import CLOSED_PAYROLL, ClosedTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection, quoted, scalar
from etl_assets.warehouse.definition import table_lock

BUILD = "`etl run --layer dwd --layer dws`"
REMEDIES: dict[ReasonKind, str] = {
    "unfinished": "Close it once its last business day has ended.",
    "not_configured": "Add it to STORE_ID.",
    "disabled": "Take it out of DISABLED_TABLES.",
    "not_loaded": (
        "Load them with `etl run {days}`, with HISTORY_START no later than that. "
        "Give a hall that opened later its first day in STORE_ID, as in 7@2026-05-01."
    ),
    "owed": f"Build them with {BUILD}.",
    "unnamed": "Load them with `etl run`.",
    "unverified": "Cure any failed check or outage, then run `etl check --repair {days}`.",
    "differs": "Take in the changes with `etl check --repair {days}`.",
    "set_aside": "`etl rejects` lists them. Correct them at the till, then `etl run {days}`.",
    "unmapped": f"`etl rejects` lists them. Map them with `etl seed DIR`, then {BUILD}.",
    "rank_in_doubt": "It is settled once no payslip is withheld.",
    "failed_check": "Correct what the check names, then `etl run {days}`.",
    "withheld": f"Load any missing rule with `etl seed DIR`, then {BUILD}.",
    "example_rules": (
        "Write the hall's own with `etl seed --template DIR`, set is_example to false, "
        f"and load them with `etl seed DIR` and {BUILD}."
    ),
}
# No comparison with the API can lift these, so they are refused before any request is made.
SETTLED_WITHOUT_API: set[ReasonKind] = {"unfinished", "disabled", "not_loaded", "owed", "unnamed"}


def days_to_recheck(connection: Connection, project: Project, month: date) -> list[DayRange]:
    """What to compare with the API before `close_month`. Empty if every hall has closed it."""
    with snapshot(connection):
        halls = _open_halls(connection, project, month)
        _refuse(
            month,
            [
                _objection(hall, reason)
                for hall in halls
                for reason in hall.reasons
                if SETTLED_WITHOUT_API & {found.kind for found in hall.reasons}
            ],
        )
        months = {m for hall in halls for m in (month, *_corrected_months(connection, hall))}
    return merged(DayRange(m, month_end(m)) & project.settings.history for m in months)


def close_month(connection: Connection, project: Project, month: date) -> list[int]:
    """Closes it for every configured hall that has yet to, or for none. Returns those halls.

    What is judged is what is stored, since both see one snapshot. A load that commits meanwhile
    is not in it, and so becomes a correction.
    """
    lock = table_lock(connection, project.catalog[CLOSED_PAYROLL], project.settings.calendar)
    with lock, snapshot(connection):
        halls = _open_halls(connection, project, month)
        _refuse(month, [text for hall in halls for text in _objections(connection, project, hall)])
        for hall in halls:
            _store(connection, project, hall)
    return [hall.site_id for hall in halls]


def _open_halls(connection: Connection, project: Project, month: date) -> list[Standing]:
    require_shipped_payslips(project)
    halls = [
        hall
        for hall in month_standing(connection, project, month)
        if hall.site_id in project.settings.site_ids
    ]
    if not halls:
        raise UsageError(f"No hall in STORE_ID was open in {month:%Y-%m}.")
    halls = [hall for hall in halls if not hall.closed_at]
    _refuse(month, [text for hall in halls for text in _out_of_order(connection, hall)])
    return halls


def _newest_closed(connection: Connection, hall: Standing) -> date | None:
    query = "select max(salary_month) from billiards_dws.closed_payroll where site_id = $1"
    newest: date | None = scalar(connection, query, hall.site_id)
    return newest


def _out_of_order(connection: Connection, hall: Standing) -> Iterator[str]:
    """Corrections show on the month after the newest closed one, so that one cannot be skipped."""
    newest = _newest_closed(connection, hall)
    if newest and hall.month > (due := month_end(newest) + ONE_DAY):
        yield (
            f"Hall {hall.site_id}: {due:%Y-%m} is still open. "
            f"Close it first, with `etl payroll close {due:%Y-%m}`."
        )


def _corrected_months(connection: Connection, hall: Standing) -> list[date]:
    """The closed months that this one corrects, and the last, where late changes are likeliest."""
    newest = _newest_closed(connection, hall)
    if not newest or newest > hall.month:
        return []
    unpaid = unpaid_corrections(connection)
    return sorted({newest, *(found.month for found in unpaid if found.site_id == hall.site_id)})


def _objections(connection: Connection, project: Project, hall: Standing) -> Iterator[str]:
    for reason in hall.reasons:
        yield _objection(hall, reason)
    # Other faults in a closed month only hold back its corrections, and need not delay wages.
    for month in _corrected_months(connection, hall):
        days = DayRange(month, month_end(month))
        for reason in failed_checks(connection, project, hall.site_id, days):
            if reason.kind in ("differs", "unverified"):
                yield _objection(hall, reason)


def _objection(hall: Standing, reason: Reason) -> str:
    first, last = (reason.days[0].first, reason.days[-1].last) if reason.days else (None, None)
    remedy = REMEDIES[reason.kind].format(days=f"--start {first} --end {last}")
    return "\n    ".join([f"Hall {hall.site_id}: {reason.text('en')}.", *reason.details, remedy])


def _refuse(month: date, objections: list[str]) -> None:
    if objections:
        raise EtlError("\n  ".join([f"{month:%Y-%m} was not closed.", *objections]))


def _store(connection: Connection, project: Project, hall: Standing) -> None:
    place = [hall.site_id, hall.month]
    # The readers of carried corrections go by the month that was corrected.
    months = [hall.month, *_corrected_months(connection, hall)]
    connection.execute(
        """
        insert into billiards_dws.closed_payroll (
            site_id, salary_month, shop_name, closed_at,
            service_version_id, import_id, config_version
        )
        values (
            $1, $2, $3, now(),
            (select coalesce(max(version_id), 0) from billiards_ods.assistant_service_records),
            (select coalesce(max(import_id), 0) from etl_admin.imports),
            (select coalesce(max(version), 0) from etl_admin.config_history)
        )
        """,
        [*place, hall.shop_name],
    )
    tables = project.catalog.of(ClosedTable)
    for source in SOURCES.values():
        table = tables[source.closed_table]
        names = quoted(c.name for c in table.columns if c.name not in ("site_id", "salary_month"))
        connection.execute(
            f"insert into {table.relation} (site_id, salary_month, {names}) "
            f"select $1, $2, {names} from ({source.open_query}) as part",
            place,
        )
    for name in tables:
        ledger.note_change(connection, name, [DayRange(m, month_end(m)) for m in months])
