"""What an archive's second read found outside its days. It counts once ODS knows the record."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from msgspec import Raw

from etl_assets.records.read import Read
from etl_assets.records.record import Record, RecordParser
from etl_assets.warehouse.connection import Connection
from etl_assets.warehouse.ods_difference import latest_versions

KEEP = """
    insert into etl_admin.nearby_record as kept
    select $1, record_key, site_id, $2, $3, payload
    from unnest($4::text[], $5::bigint[], $6::text[]) as found (record_key, site_id, payload)
    on conflict (table_name, record_key) do update
    set (site_id, seen_at, source_file, payload)
        = (excluded.site_id, excluded.seen_at, excluded.source_file, excluded.payload)
    where kept.seen_at < excluded.seen_at
"""
TAKE = """
    with taken as (
        delete from etl_admin.nearby_record where table_name = $1 and record_key = any($2)
        returning site_id, seen_at, source_file, payload
    )
    select * from taken where seen_at > $3 order by site_id, seen_at, source_file
"""


def nearby_sightings(
    connection: Connection, parser: RecordParser, read: Read, nearby: list[Record]
) -> Iterator[Read]:
    """Those that count now that `read` is loaded: its own, and what newer archives left."""
    table = parser.table
    dated = {record.key: record for record in nearby if record.day}
    known = latest_versions(connection, table, dated)
    if known:
        yield replace(read, records={key: dated[key] for key in known})
    if strangers := [record for key, record in dated.items() if key not in known]:
        columns = zip(
            *((r.key, r.asked_site_id, bytes(r.payload).decode()) for r in strangers), strict=True
        )
        connection.execute(KEEP, [table.name, read.started_at, read.origin, *map(list, columns)])

    rows = connection.execute(TAKE, [table.name, list(read.records), read.started_at]).fetchall()
    for (site_id, seen_at, origin), group in groupby(rows, key=lambda row: row[:3]):
        records = parser.parse([Raw(payload) for *_, payload in group], site_id, read.days)
        yield Read((site_id,), read.days, seen_at, origin, {r.key: r for r in records})
