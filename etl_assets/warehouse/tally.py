"""What a run did to a table."""

from dataclasses import astuple, dataclass, field
from datetime import datetime

from etl_assets.warehouse.connection import Connection


@dataclass
class Tally:
    fetched: int = 0
    added: int = 0
    changed: int = 0
    deleted: int = 0
    set_aside: int = 0
    held_back: int = 0
    days_written: int = 0
    # For display only: it is not saved with the run.
    unchanged: int = field(default=0, compare=False)

    @property
    def rows_written(self) -> int:
        return self.added + self.changed + self.deleted


def save_tally(
    connection: Connection,
    run_id: str,
    table_name: str,
    started_at: datetime,
    tally: Tally,
    error: str | None,
) -> None:
    """For work that is no step of its own, such as one table of an ingest."""
    connection.execute(
        "insert into etl_admin.table_run "
        "values ($1, $2, $3, now(), $4, $5, $6, $7, $8, $9, $10, $11) on conflict do nothing",
        [run_id, table_name, started_at, *astuple(tally)[:-1], error],
    )
