"""A hall's month: its figures, and which of its days they can be trusted for."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

from etl_assets.days import DayRange
from etl_assets.payroll.standing import Standing, month_standing
from etl_assets.project import Project
from etl_assets.quality.coverage import known_halls
from etl_assets.reports.figures import Figures, hall_names, month_before, read_figures
from etl_assets.reports.reliability import Doubt, Reliability, read_reliability
from etl_assets.warehouse.connection import Connection

LOADED = "select distinct site_id from billiards_ods.loaded_days where biz_date between $1 and $2"


@dataclass(frozen=True)
class HallMonth:
    site_id: int
    name: str | None
    month: DayRange
    # Days before it are not expected to be loaded.
    first_day: date
    today: date
    figures: Figures
    before: Figures
    reliability: Reliability
    # None for a hall that has no payroll in the month.
    standing: Standing | None

    @property
    def is_closed(self) -> bool:
        return self.standing is not None and self.standing.state == "closed"

    @cached_property
    def loaded(self) -> set[date]:
        return {row["stat_date"] for row in self.figures.loaded_days}

    @cached_property
    def missing(self) -> set[date]:
        return {day for day in self.month if self.first_day <= day < self.today} - self.loaded

    @cached_property
    def verified(self) -> set[date]:
        return self.loaded - self.reliability.days(self.site_id) - {self.today}

    def in_doubt(self, kind: Doubt) -> set[date]:
        return self.reliability.days(self.site_id, [kind]) & self.loaded - {self.today}

    def complete(self, figures: Figures, source: str = "income") -> set[date]:
        """The days of this month's figures, or the last's, for which the source is all there."""
        loaded = {row["stat_date"] for row in figures.loaded_days}
        return loaded - self.reliability.days(self.site_id, sources=[source]) - {self.today}


def read_halls(connection: Connection, project: Project, month: DayRange) -> list[HallMonth]:
    """Every hall that is due or has data in the month, beginning with those of STORE_ID."""
    settings, previous = project.settings, month_before(month)
    standings = {item.site_id: item for item in month_standing(connection, project, month.first)}
    loaded = {site_id for (site_id,) in connection.execute(LOADED, [month.first, month.last])}
    first_days = dict(known_halls(connection, settings))
    site_ids = list(
        dict.fromkeys([*settings.site_ids, *sorted({*first_days, *standings, *loaded})])
    )
    figures = read_figures(connection, site_ids, month)
    before = read_figures(connection, site_ids, previous)
    reliability = read_reliability(connection, project, site_ids, previous.spanning(month))
    names = hall_names(connection)
    every = [
        HallMonth(
            site_id=site_id,
            name=names.get(site_id),
            month=month,
            first_day=max(first_days.get(site_id, date.min), settings.history_start),
            today=settings.calendar.today(),
            figures=figures.of_hall(site_id),
            before=before.of_hall(site_id),
            reliability=reliability,
            standing=standings.get(site_id),
        )
        for site_id in site_ids
    ]
    return [hall for hall in every if hall.loaded or hall.standing] or every
