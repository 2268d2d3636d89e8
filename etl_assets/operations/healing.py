"""What the sensor and `etl check --repair` both need to know before they launch."""

from collections.abc import Iterable

from etl_assets.days import DayRange
from etl_assets.project import Project
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.verdicts import CheckResult


def halls_to_read(project: Project, failures: Iterable[CheckResult]) -> list[int | None]:
    entities = project.catalog.of(OdsTable)
    return [result.site_id for result in failures if result.table_name in entities]


def settlement(connection: Connection, project: Project) -> tuple[list[str], DayRange]:
    """The tables to build so that nothing is owed, and a day to file that run under."""
    history = project.settings.history
    # Any one day will do, since a build also builds all that its table owes.
    day = (ledger.loaded_span(connection) or history).last
    day = min(max(day, history.first), history.last)
    return project.catalog.with_descendants(ledger.owed(connection)), DayRange(day, day)
