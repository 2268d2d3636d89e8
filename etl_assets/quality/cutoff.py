"""How far each table can be relied on. A gap is never hidden by a later day."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime

from etl_assets.days import ONE_DAY, DayRange, merged
from etl_assets.quality.coverage import closed_days, coverage, known_halls
from etl_assets.quality.repairs import given_up
from etl_assets.settings import Settings
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.spec import DerivedTable, OdsTable, Table
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection, scalar
from etl_assets.warehouse.holds import stored_holds
from etl_assets.warehouse.reach import only_checked, whole_periods
from etl_assets.warehouse.verdicts import MATCHES_API


@dataclass
class Cutoff:
    table: str
    # Closed days only. None when not even the first day is.
    complete_through: date | None
    verified_through: date | None
    gaps: list[DayRange] = field(default_factory=list)
    not_passed: list[DayRange] = field(default_factory=list)
    owed: list[DayRange] = field(default_factory=list)
    repairs_given_up: list[DayRange] = field(default_factory=list)
    # Disabled ODS tables that this table's figures would be built from.
    lacks: list[str] = field(default_factory=list)
    newest_fetch: datetime | None = None
    newest_business_time: datetime | None = None


def cutoffs(connection: Connection, settings: Settings, catalog: Catalog) -> dict[str, Cutoff]:
    """For each ODS, DWD and DWS table that is not disabled."""
    survey = _Survey(connection, settings)
    for table in catalog:
        if isinstance(table, OdsTable) and table.name not in settings.disabled_tables:
            survey.add_ods(table)
        elif isinstance(table, DerivedTable):
            survey.add_derived(table)
    return survey.cutoffs


def earliest(days: Iterable[date | None]) -> date | None:
    """None, which stands for no day at all, is earlier than any day."""
    return min(days, key=lambda day: day or date.min, default=None)


class _Survey:
    def __init__(self, connection: Connection, settings: Settings) -> None:
        self.cutoffs: dict[str, Cutoff] = {}
        self._connection = connection
        self._settings = settings
        self._halls = known_halls(connection, settings)
        first = min((hall.first_day for hall in self._halls), default=settings.history_start)
        self._closed = closed_days(settings) & DayRange(first, date.max)
        self._owed = ledger.owed(connection)
        self._given_up = given_up(connection)

    def add_ods(self, table: OdsTable) -> None:
        if not self._halls:
            gaps = [self._closed]
        elif table.is_dated:
            found = coverage(self._connection, self._settings, table)
            gaps = merged(days for hall in found for days in (*hall.unread, *hall.lacking))
        else:
            gaps = merged([self._closed & DayRange(self._snapshot_day(table), date.max)])
        cutoff = self._add(table, gaps, [])
        live = f"{table.relation}_current"
        reads = "select max(started_at) from etl_admin.newest_read where table_name = $1"
        cutoff.newest_fetch = scalar(self._connection, reads, table.name) or scalar(
            self._connection, f"select max(fetched_at) from {live}"
        )
        if table.time:
            cutoff.newest_business_time = scalar(
                self._connection,
                f'select max("{table.time}") from {live} '
                f"where biz_date = (select max(biz_date) from {live})",
            )

    def add_derived(self, table: DerivedTable) -> None:
        parents = table.parents - only_checked(table)
        inputs = [self.cutoffs[name] for name in parents if name in self.cutoffs]
        owed = whole_periods(table, self._owed.get(table.name, []))
        held = stored_holds(self._connection, [table.name])[table.name]
        lacking = [*owed, *(hold.days for hold in held if hold.is_frozen)]
        lacking += [days for item in inputs for days in item.gaps]
        gaps = merged(days & self._closed for days in lacking)
        cutoff = self._add(table, gaps, [item.verified_through for item in inputs])
        cutoff.owed = merged(days & self._settings.history for days in owed)
        lacks = parents.intersection(self._settings.disabled_tables)
        cutoff.lacks = sorted(lacks.union(*(item.lacks for item in inputs)))
        cutoff.newest_fetch = max(filter(None, (i.newest_fetch for i in inputs)), default=None)
        times = (item.newest_business_time for item in inputs)
        cutoff.newest_business_time = max(filter(None, times), default=None)

    def _add(self, table: Table, gaps: list[DayRange], verified: list[date | None]) -> Cutoff:
        not_passed = merged(
            self._closed & verdicts.days_sharing_verdicts(table, DayRange(result.day, result.day))
            for result in verdicts.findings(
                self._connection, [table], self._closed, settings=self._settings
            )
            if result.status != "warning"
        )
        cutoff = self.cutoffs[table.name] = Cutoff(
            table=table.name,
            complete_through=self._before(gaps),
            verified_through=earliest([self._before([*gaps, *not_passed]), *verified]),
            gaps=gaps,
            not_passed=not_passed,
            repairs_given_up=self._given_up.get(table.name, []),
        )
        return cutoff

    def _before(self, troubles: list[DayRange]) -> date | None:
        day = min(troubles).first - ONE_DAY if troubles else self._closed.last
        return day if day in self._closed else None

    def _snapshot_day(self, table: OdsTable) -> date:
        """The day of the newest complete read, which covers every day before it."""
        query = (
            "select site_id, day from etl_admin.check_result "
            "where table_name = $1 and check_name = $2"
        )
        read: dict[int | None, date] = dict(
            self._connection.execute(query, [table.name, MATCHES_API]).fetchall()
        )
        if table.scope == "tenant":
            return read.get(None, date.min)
        return min(read.get(hall.site_id, hall.first_day) for hall in self._halls)
