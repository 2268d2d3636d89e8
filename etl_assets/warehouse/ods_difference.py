"""How a read differs from ODS: what is new, what changed, and what may be believed gone."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from hashlib import sha256
from typing import NamedTuple

from psycopg.types.json import Json

from etl_assets.days import ALL_DAYS, DayRange, merged
from etl_assets.records.read import Read, Source
from etl_assets.records.record import Record
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection, quoted, scalar
from etl_assets.warehouse.ods_damage import damaged_keys

MASS_DELETION_RECORDS = 10
MASS_DELETION_SHARE = 0.3
LONGEST_OPEN_DAYS = 28

# The live records that a read of these halls ($1) and days ($2 to $3) may be expected to return.
IN_SCOPE = """
    is_latest and not is_gone and asked_site_id = any($1) and (
        biz_date between $2 and $3
        or biz_date is null and (asked_last_day >= $2 and asked_first_day <= $3) is not false
    )
"""


class Stored(NamedTuple):
    """The newest version that ODS holds of a record."""

    key: str
    version_id: int
    content_hash: str
    day: date | None
    asked_site_id: int
    asked_first_day: date | None
    asked_last_day: date | None
    fetched_at: datetime
    # Later than that, if a file has shown the record since.
    seen_at: datetime
    is_gone: bool
    is_set_aside: bool
    # The earliest of its times, which is the one that the server may be filtering on.
    opened_at: datetime | None

    @property
    def days(self) -> DayRange | None:
        """Its day or, when that is unreadable, the days it may be from. None in a snapshot."""
        first, last = self.day or self.asked_first_day, self.day or self.asked_last_day
        return DayRange(first, last) if first and last else None


@dataclass
class Difference:
    arrived: list[tuple[Record, Stored | None]] = field(default_factory=list)
    gone: list[Stored] = field(default_factory=list)
    # Confirmed gone, but too many to believe without --accept-deletes.
    refused: list[Stored] = field(default_factory=list)
    # Lacking from the read but not confirmed gone, with the reason.
    unconfirmed: list[tuple[Stored, str]] = field(default_factory=list)
    # Older than what ODS knows: records that differ, and absences.
    held_back: int = 0
    absences_held_back: int = 0


def find_difference(
    connection: Connection,
    source: Source,
    read: Read,
    *,
    accept_deletes: bool = False,
    distrust_ods: bool = False,
) -> Difference:
    """Changes nothing in the database. Records that a second read brings are added to `read`.

    With `distrust_ods`, a stored hash is not taken as proof that the rest of its row is intact.
    """
    table = source.parser.table
    days = read.days or ALL_DAYS
    scope = [list(read.site_ids), days.first, days.last]
    query = f"select record_key, sha256(json_send(payload)) from {table.relation} where {IN_SCOPE}"
    digests: dict[str, bytes] = dict(connection.execute(query, scope, binary=True).fetchall())
    newer = NewerReads(connection, table, read)
    difference = Difference()

    if not read.doubt:
        lacking = latest_versions(connection, table, digests.keys() - read.records.keys()).values()
        believable = [stored for stored in lacking if not newer.cover(stored)]
        difference.absences_held_back = len(lacking) - len(believable)
        _confirm(source, read, believable, difference)
    if len(difference.gone) > MASS_DELETION_RECORDS and not accept_deletes:
        query = f"select biz_date, count(*) from {table.relation} where {IN_SCOPE} group by 1"
        _refuse_mass_deletion(dict(connection.execute(query, scope).fetchall()), difference)

    records = read.records
    # A payload that is stored byte for byte need not even be decoded.
    identical = {
        key
        for key in digests.keys() & records.keys()
        if digests[key] == sha256(records[key].payload).digest()
    }
    damaged = damaged_keys(connection, source.parser, records, identical) if distrust_ods else set()
    suspects = [r for r in records.values() if r.key not in identical or r.key in damaged]
    add_arrivals(connection, table, suspects, newer, difference, damaged)
    return difference


def count_in_scope(
    connection: Connection, table: OdsTable, site_ids: Iterable[int], days: DayRange | None
) -> int:
    days = days or ALL_DAYS
    query = f"select count(*) from {table.relation} where {IN_SCOPE}"
    count: int = scalar(connection, query, list(site_ids), days.first, days.last)
    return count


class NewerReads:
    """The halls and days that a read begun after this one has already been applied to."""

    def __init__(self, connection: Connection, table: OdsTable, read: Read) -> None:
        self._started_at = read.started_at
        rows = connection.execute(
            "select site_id, day, started_at from etl_admin.newest_read "
            "where table_name = $1 and started_at > $2",
            [table.name, read.started_at],
        )
        self._covered = {(site_id, day): started_at for site_id, day, started_at in rows}

    def started_at(self, record: Record) -> datetime | None:
        """Of the newest of them that would have shown the record."""
        return self._covered.get((record.asked_site_id, record.day))

    def cover(self, version: Record | Stored) -> bool:
        if isinstance(version, Stored) and version.seen_at > self._started_at:
            return True
        return (version.asked_site_id, version.day) in self._covered


def add_arrivals(
    connection: Connection,
    table: OdsTable,
    records: list[Record],
    newer: NewerReads,
    difference: Difference,
    damaged: Container[str] = (),
) -> None:
    versions = latest_versions(connection, table, (record.key for record in records))
    for record in records:
        stored = versions.get(record.key)
        is_same = stored and not stored.is_gone and stored.content_hash == record.content_hash
        if is_same and record.key not in damaged:
            continue
        if newer.cover(record) or (stored and newer.cover(stored)):
            difference.held_back += 1
        else:
            difference.arrived.append((record, stored))


def latest_versions(
    connection: Connection, table: OdsTable, keys: Iterable[str]
) -> dict[str, Stored]:
    if not (wanted := list(keys)):
        return {}
    times = quoted(f.name for f in table.fields if f.kind == "time" and table.time) or "null"
    rows = connection.execute(
        f"""
        select record_key, version_id, content_hash, biz_date, asked_site_id, asked_first_day,
            asked_last_day, fetched_at, greatest(fetched_at, sighting.seen_at), is_gone,
            problem is not null, least({times})
        from {table.relation}
        left join (
            select record_key, seen_at from etl_admin.newest_sighting where table_name = $2
        ) as sighting using (record_key)
        where is_latest and record_key = any(array(
            select key from json_array_elements_text($1) as key
            -- Ids rise, so this spares most new records a search of the index.
            where key <= (select max(record_key) from {table.relation} where is_latest)
        ))
        """,
        [Json(wanted), table.name],
    )
    return {row[0]: Stored(*row) for row in rows}


def _confirm(source: Source, read: Read, lacking: list[Stored], difference: Difference) -> None:
    """Pages shift, and the server may filter on another time, so one absence proves nothing."""
    by_hall: dict[int, list[Stored]] = defaultdict(list)
    for stored in lacking:
        by_hall[stored.asked_site_id].append(stored)
    lacking_keys = {stored.key for stored in lacking}
    # Nothing at all, where ODS holds records, casts doubt on the days that ODS lacks too.
    suspect = [read.days] if read.days and not read.records else []
    absent: list[Stored] = []
    for site_id, of_hall in by_hall.items():
        ranges = merged([*suspect, *filter(None, map(_days_to_search, of_hall))])
        for days in [*ranges] or (None,):
            second = source.read_again(site_id, days)
            for key, record in second.records.items():
                # An undated stranger is left to the read of its own days, which can place it.
                if key in lacking_keys or ((record.day or suspect) and not second.only_confirms):
                    record.asked_days = record.asked_days if record.day else read.days
                    read.records[key] = record
            sought = [s for s in of_hall if not days or not s.days or days.covers(s.days)]
            if second.doubt:
                difference.unconfirmed += [(stored, second.doubt) for stored in sought]
                read.doubt = second.doubt if suspect else None
            else:
                absent += sought
    difference.gone = [stored for stored in absent if stored.key not in read.records]
    difference.unconfirmed = [u for u in difference.unconfirmed if u[0].key not in read.records]


def _days_to_search(stored: Stored) -> DayRange | None:
    """From the day it was opened: a tab settled days later may be listed under that one."""
    if stored.days is None or stored.opened_at is None:
        return stored.days
    opened = max(stored.opened_at.date(), stored.days.widened(LONGEST_OPEN_DAYS).first)
    return DayRange(min(opened, stored.days.first), stored.days.last)


def mass_deletion_days(
    held: Mapping[date | None, int], gone: Counter[date | None]
) -> set[date | None]:
    def is_mass(count: int, total: int) -> bool:
        return count > MASS_DELETION_RECORDS and count > total * MASS_DELETION_SHARE

    refuse_all = is_mass(gone.total(), sum(held.values()))
    return {day for day, count in gone.items() if refuse_all or is_mass(count, held[day])}


def _refuse_mass_deletion(held: Mapping[date | None, int], difference: Difference) -> None:
    refused_days = mass_deletion_days(held, Counter(stored.day for stored in difference.gone))
    difference.refused = [stored for stored in difference.gone if stored.day in refused_days]
    difference.gone = [stored for stored in difference.gone if stored.day not in refused_days]
