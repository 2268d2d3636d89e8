"""How far the tables behind the page can be relied on, hall by hall and day by day."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto

from etl_assets.days import DayRange
from etl_assets.project import Project
from etl_assets.quality.coverage import coverage
from etl_assets.quality.cutoff import cutoffs, earliest
from etl_assets.settings import Hall
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import Connection

SOURCES = {
    "income": "dws_finance_daily_summary",
    "areas": "dws_finance_income_structure",
    "cards": "dws_finance_recharge_summary",
    "pay": "dws_assistant_salary_calc",
    "profit": "dws_finance_monthly_profit",
    "win_back": "dws_member_winback_index",
}
# These add up all that came before, so a gap in an earlier month reaches them.
CUMULATIVE = ("cards", "win_back")
# What these find is said beside the payslip, and is no fault of any day.
PAYSLIP_CHECKS = ("nothing_is_withheld", "rank_bonus_is_certain")


class Doubt(Enum):
    UNVERIFIED = auto()
    FAILED = auto()
    OWED = auto()


@dataclass(frozen=True)
class Reliability:
    # By hall, kind of doubt and the name in SOURCES.
    doubts: dict[tuple[int, Doubt, str], set[date]]
    # For each disabled table, the names in SOURCES that lack it.
    lacking: dict[str, list[str]]
    history_verified_through: date | None

    def days(
        self, site_id: int, kinds: Iterable[Doubt] = Doubt, sources: Iterable[str] = SOURCES
    ) -> set[date]:
        keys = ((site_id, kind, source) for kind in kinds for source in sources)
        return {day for key in keys for day in self.doubts.get(key, ())}


def read_reliability(
    connection: Connection, project: Project, site_ids: list[int], span: DayRange
) -> Reliability:
    settings, catalog = project.settings, project.catalog
    every = cutoffs(connection, settings, catalog)
    feeds = {
        name: [source for source, table in SOURCES.items() if table in reached]
        for name in every
        if (reached := set(catalog.with_descendants([name])) & set(SOURCES.values()))
    }
    # The page shows whatever is stored, so days from before a hall's first are judged too.
    judged = settings.model_copy(
        update={"history_start": span.first, "store_id": tuple(map(Hall, site_ids))}
    )
    doubts: dict[tuple[int, Doubt, str], set[date]] = defaultdict(set)

    def doubt(kind: Doubt, table: str, site_id: int | None, ranges: Iterable[DayRange]) -> None:
        days = {day for days in ranges for day in days & span}
        for hall in [site_id] if site_id else site_ids:
            for source in feeds[table]:
                doubts[hall, kind, source] |= days

    tables = [catalog[name] for name in feeds]
    for table in tables:
        if not isinstance(table, OdsTable):
            doubt(Doubt.OWED, table.name, None, every[table.name].owed)
        elif not table.is_dated:
            doubt(Doubt.UNVERIFIED, table.name, None, every[table.name].gaps)
        else:
            for hall in coverage(connection, judged, table):
                doubt(Doubt.UNVERIFIED, table.name, hall.site_id, hall.unread)
    for found in verdicts.findings(connection, tables, span):
        if found.status != "warning" and found.check_name not in PAYSLIP_CHECKS:
            kind = Doubt.FAILED if found.status == "failed" else Doubt.UNVERIFIED
            day = DayRange(found.day, found.day)
            days = verdicts.days_sharing_verdicts(catalog[found.table_name], day)
            doubt(kind, found.table_name, found.site_id, [days])

    lacking = defaultdict(list)
    for source, name in SOURCES.items():
        for disabled in every[name].lacks:
            lacking[disabled].append(source)
    history = earliest(every[SOURCES[source]].verified_through for source in CUMULATIVE)
    return Reliability(dict(doubts), dict(lacking), history)
