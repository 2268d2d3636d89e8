"""Whether a month's payroll is closed, final or not final in each hall, and why not."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

from etl_assets.days import DayRange, as_ranges, merged, month_end, without
from etl_assets.payroll.wording import Language, Words
from etl_assets.project import Project
from etl_assets.quality.coverage import coverage, known_halls
from etl_assets.quality.cutoff import cutoffs
from etl_assets.settings import Hall
from etl_assets.tables.spec import DerivedTable, OdsTable, Table
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection, scalar
from etl_assets.warehouse.verdicts import CheckResult

PAYSLIPS = "dws_assistant_salary_calc"
NAMES = "dim_assistant"

ReasonKind = Literal[
    "unfinished",
    "not_configured",
    "disabled",
    "not_loaded",
    "owed",
    "unnamed",
    "unverified",
    "differs",
    "set_aside",
    "unmapped",
    "rank_in_doubt",
    "failed_check",
    "withheld",
    "example_rules",
]
FAILURES: dict[str, ReasonKind] = {
    verdicts.MATCHES_API: "differs",
    verdicts.MATCHES_INPUTS: "differs",
    verdicts.READABLE: "set_aside",
    "codes_are_mapped": "unmapped",
    "rank_bonus_is_certain": "rank_in_doubt",
    "nothing_is_withheld": "withheld",
}


class Reason(NamedTuple):
    kind: ReasonKind
    days: tuple[DayRange, ...] = ()
    # For whoever runs the warehouse, in English: tables, counts and sample keys.
    details: tuple[str, ...] = ()

    def text(self, language: Language) -> str:
        """A short phrase for the owner."""
        words = Words(language)
        return words(f"reason.{self.kind}", days=words.days(self.days))


@dataclass(frozen=True)
class Standing:
    site_id: int
    # For a closed month, the name at closing.
    shop_name: str | None
    month: date
    closed_at: datetime | None
    # Why it is not final. A closed month has none.
    reasons: tuple[Reason, ...]

    @property
    def state(self) -> Literal["closed", "final", "not_final"]:
        return "closed" if self.closed_at else "not_final" if self.reasons else "final"

    @property
    def is_example(self) -> bool:
        return any(reason.kind == "example_rules" for reason in self.reasons)

    def hall_name(self, language: Language) -> str:
        return self.shop_name or Words(language)("unnamed_hall", site_id=self.site_id)

    def text(self, language: Language) -> str:
        """One sentence for the owner, with any reasons."""
        words = Words(language)
        reasons = words.listed(reason.text(language) for reason in self.reasons)
        return words(f"state.{self.state}", closed_at=self.closed_at, reasons=reasons)


def month_standing(connection: Connection, project: Project, month: date) -> list[Standing]:
    """For each hall that was open in the month, or has payslips in it, by id."""
    halls = {hall.site_id: hall for hall in known_halls(connection, project.settings)}
    rows = connection.execute(
        f"""
        select
            site_id, case when closed_at is null then site.shop_name else closed.shop_name end,
            closed_at
        from (
            select unnest($2::bigint[]) as site_id
            union select site_id from billiards_dws.closed_payroll where salary_month = $1
            union select site_id from billiards_dws.{PAYSLIPS} where salary_month = $1
        ) as hall
        left join (select * from billiards_dws.closed_payroll where salary_month = $1) as closed
            using (site_id)
        left join (select * from billiards_dwd.dim_site where scd2_is_current = 1) as site
            using (site_id)
        order by site_id
        """,
        [month, [site_id for site_id, hall in halls.items() if hall.first_day <= month_end(month)]],
    ).fetchall()
    return [
        Standing(
            site_id,
            shop_name,
            month,
            closed_at,
            () if closed_at else _reasons(connection, project, site_id, halls.get(site_id), month),
        )
        for site_id, shop_name, closed_at in rows
    ]


def pay_tables(project: Project) -> list[Table]:
    """The payslips and all that they read. Bills are not among them: they only date the loads."""
    names = {PAYSLIPS}
    for table in reversed(project.catalog.of(DerivedTable).values()):
        if table.name in names:
            names.update(table.inputs)
    return [table for table in project.catalog if table.name in names]


def failed_checks(
    connection: Connection, project: Project, site_id: int, days: DayRange
) -> list[Reason]:
    found: dict[ReasonKind, list[CheckResult]] = defaultdict(list)
    tables = pay_tables(project)
    for result in verdicts.findings(connection, tables, days, settings=project.settings):
        if result.site_id in (None, site_id) and result.status != "warning":
            kind = FAILURES.get(result.check_name, "failed_check")
            found["unverified" if result.status == "unverified" else kind].append(result)
    return [
        Reason(
            kind,
            tuple(as_ranges(result.day for result in results)),
            tuple(finding.text for finding in verdicts.summarise(results)),
        )
        for kind, results in found.items()
    ]


def _reasons(
    connection: Connection, project: Project, site_id: int, hall: Hall | None, month: date
) -> tuple[Reason, ...]:
    days = DayRange(month, month_end(month))
    found = [
        *(_incomplete(connection, project, hall, days) if hall else [Reason("not_configured")]),
        *_owed(connection, project, site_id, days),
        *_unnamed(connection, project, site_id, days),
        *failed_checks(connection, project, site_id, days),
        *_unpayable(connection, site_id, month),
    ]
    kinds: dict[ReasonKind, Reason] = {}
    for reason in found:
        before = kinds.get(reason.kind, Reason(reason.kind))
        together = tuple(merged([*before.days, *reason.days]))
        kinds[reason.kind] = Reason(reason.kind, together, before.details + reason.details)
    return tuple(kinds.values())


def _incomplete(
    connection: Connection, project: Project, hall: Hall, month: DayRange
) -> Iterator[Reason]:
    settings = project.settings
    over = month & DayRange(hall.first_day, settings.calendar.last_closed_day())
    if over.last < month.last:
        yield Reason("unfinished")
    # Days before HISTORY_START are no longer read or checked, even if they once were.
    query = "select biz_date from billiards_ods.loaded_days where site_id = $1 and biz_date >= $2"
    rows = connection.execute(query, [hall.site_id, settings.history_start])
    loaded = as_ranges(day for (day,) in rows)
    if not_loaded := without([over], loaded):
        yield Reason("not_loaded", tuple(not_loaded))
    for table in pay_tables(project):
        if table.name in settings.disabled_tables:
            yield Reason("disabled", details=(table.name,))
        elif isinstance(table, OdsTable) and table.is_dated:
            unread = [
                days & over
                for found in coverage(connection, settings, table)
                if found.site_id == hall.site_id
                for days in found.unread
            ]
            if unread := without(unread, not_loaded):
                yield Reason("unverified", tuple(unread))


def _owed(
    connection: Connection, project: Project, site_id: int, month: DayRange
) -> Iterator[Reason]:
    # Days owed in a closed month may yet change the corrections that this month carries.
    query = "select min(salary_month) from billiards_dws.closed_payroll where site_id = $1"
    reach = DayRange(min(scalar(connection, query, site_id) or date.max, month.first), month.last)
    owed = ledger.owed(connection)
    if any(days & reach for table in pay_tables(project) for days in owed.get(table.name, ())):
        yield Reason("owed")


def _unnamed(
    connection: Connection, project: Project, site_id: int, month: DayRange
) -> Iterator[Reason]:
    """A closed payslip keeps its name for good. One that the API has no name for need not wait."""
    query = f"""
        select count(*) from billiards_dws.{PAYSLIPS}
        where site_id = $1 and salary_month = $2
            and assistant_id not in (select assistant_id from billiards_dwd.{NAMES})
    """
    if scalar(connection, query, site_id, month.first):
        names = cutoffs(connection, project.settings, project.catalog)[NAMES]
        if names.owed or any(gap & month for gap in names.gaps):
            yield Reason("unnamed")


def _unpayable(connection: Connection, site_id: int, month: date) -> Iterator[Reason]:
    rows = connection.execute(
        f"select withheld_reason, is_example from billiards_dws.{PAYSLIPS} "
        "where site_id = $1 and salary_month = $2",
        [site_id, month],
    ).fetchall()
    if reasons := {reason for reason, _ in rows if reason}:
        yield Reason("withheld", details=tuple(sorted(reasons)))
    if any(is_example for _, is_example in rows):
        yield Reason("example_rules")
