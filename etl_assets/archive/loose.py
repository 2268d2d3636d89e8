"""A file with no manifest: which table it is of, and what it shows of that table."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from etl_assets.archive.folders import BadFileError
from etl_assets.archive.pages import action_of
from etl_assets.archive.unwrap import payloads_in
from etl_assets.days import DayRange
from etl_assets.records.read import Read
from etl_assets.records.record import PROBLEM_AT, Record, RecordParser
from etl_assets.tables.spec import OdsTable

UNKNOWN_HALL = 0


class TableNames:
    def __init__(self, tables: Iterable[OdsTable]) -> None:
        self.tables = {
            name.lower(): table for table in tables for name in (table.name, action_of(table))
        }
        self._longest_first = sorted(self.tables, key=lambda name: (-len(name), name))

    def table_of(self, file_name: str) -> OdsTable:
        folded = file_name.lower()
        for name in self._longest_first:
            if name in folded:
                return self.tables[name]
        raise BadFileError(
            "matches no table. Put an entity or an action in its name, "
            "such as settlement_records or GetAllOrderSettleList"
        )


def read_loose(
    data: bytes,
    origin: str,
    parser: RecordParser,
    halls: Sequence[int],
    observed_at: datetime,
    history: DayRange,
) -> tuple[Read, set[str]]:
    """The read's days span those of its records. It may hold only part of each.

    With it come the keys that it leaves out, because the file has differing copies of them.
    """
    table = parser.table
    if table.shape == "per_day":
        raise BadFileError(
            f"is a page of {table.name}, whose records do not say which day they cover. "
            "It can be loaded only from a whole archive, with its manifest"
        )
    # A tenant's record belongs to no hall, so any hall that is read will keep it up to date.
    is_plain = len(halls) == 1 or (halls and table.scope == "tenant")
    hall = halls[0] if is_plain else UNKNOWN_HALL
    try:
        records = parser.parse(payloads_in(data, table), hall, None)
    except (ArithmeticError, ValueError):
        raise BadFileError("holds a number or an escape that cannot be read") from None
    _place_in_halls(parser, records)
    days = None
    if table.is_dated:
        dated = [record.day for record in records if record.day and record.day <= history.last]
        # With no time readable, its records may be from any day.
        days = DayRange(min(dated), max(dated)) if dated else history
    for record in records:
        record.asked_days = days
    site_ids = tuple(sorted({record.asked_site_id for record in records}))
    last = {record.key: record for record in records}
    twins = {r.key for r in records if r.content_hash != last[r.key].content_hash}
    agreed = {key: record for key, record in last.items() if key not in twins}
    return Read(site_ids, days, observed_at, origin, agreed), twins


def _place_in_halls(parser: RecordParser, records: list[Record]) -> None:
    """A record counts as asked of its own hall, so that a read of that hall can find it gone."""
    halls = parser.site_ids(records)
    any_hall = next(filter(None, halls), None)
    for record, hall in zip(records, halls, strict=True):
        record.asked_site_id = hall or record.asked_site_id
        if record.asked_site_id != UNKNOWN_HALL:
            continue
        if not any_hall or parser.rows([record])[0][PROBLEM_AT] is None:
            raise BadFileError("has records that name no hall. Give one hall with --store-id")
        # It will be set aside, which must not keep the others from loading.
        record.asked_site_id = any_hall
