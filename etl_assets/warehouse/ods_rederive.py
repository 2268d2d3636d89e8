"""Derives every stored version's key, day, hash and typed columns again from its payload."""

from collections.abc import Iterator
from typing import Any

from etl_assets.days import ALL_DAYS, BusinessCalendar
from etl_assets.records.record import RecordParser
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.connection import Connection, copy_rows, quoted
from etl_assets.warehouse.ods_damage import OBSERVATION, rows_from_payloads

BATCH = 5000

# Under a new key, versions that were separate records may become one record's history. A deletion
# then stands only if it is of the content seen last; otherwise it closed a superseded twin.
MARK_LATEST = """
    update {relation} set is_latest = true
    where version_id in (
        select distinct on (record_key) version_id
        from (
            select record_key, version_id, fetched_at, is_gone, content_hash,
                first_value(content_hash) over (
                    partition by record_key order by is_gone, fetched_at desc, version_id desc
                ) as last_seen_hash
            from {relation}
        ) as version
        where content_hash = last_seen_hash
        order by record_key, fetched_at desc, is_gone, version_id desc
    )
"""


def rederive(connection: Connection, table: OdsTable, calendar: BusinessCalendar) -> None:
    parser = RecordParser(table, calendar)
    names = [column.name for column in table.columns]
    connection.execute(
        f"create temp table derived as select version_id, {quoted(names)} "
        f"from {table.relation} limit 0"
    )
    for batch in _batches(connection, table):
        derived = zip(batch, rows_from_payloads(parser, batch), strict=True)
        rows = ((version[-1], *columns) for version, columns in derived)
        copy_rows(connection, "derived", ["version_id", *names], rows)
    connection.execute(f"""
        update {table.relation} as stored
        set ({quoted(names)}, is_latest) = ({quoted(names, "derived.")}, false)
        from derived where derived.version_id = stored.version_id;
        drop table derived;
        {MARK_LATEST.format(relation=table.relation)}
    """)
    ledger.note_change(connection, table.name, [ALL_DAYS])
    verdicts.refresh_set_aside(connection, table, calendar)


def doubt_moved_days(connection: Connection, table: OdsTable) -> None:
    """After the day's start moves, a day is still covered only if both its neighbours were read."""
    connection.execute(
        """
        update etl_admin.check_result as result
        set status = 'unverified', reason = 'BUSINESS_DAY_START_HOUR changed; load this day again'
        where table_name = $1 and check_name = $2 and status = 'passed' and ($3 or 2 > (
            select count(*) from etl_admin.check_result as neighbour
            where (neighbour.table_name, neighbour.check_name, neighbour.site_id, neighbour.status)
                = (result.table_name, result.check_name, result.site_id, 'passed')
                and neighbour.day in (result.day - 1, result.day + 1)
        ))
        """,
        [table.name, verdicts.MATCHES_API, table.shape == "per_day"],
    )


def _batches(connection: Connection, table: OdsTable) -> Iterator[list[tuple[Any, ...]]]:
    query = f"""
        select {OBSERVATION}, version_id from {table.relation}
        where version_id > $1 order by version_id limit {BATCH}
    """
    after = 0
    while batch := connection.execute(query, [after]).fetchall():
        yield batch
        after = batch[-1][-1]
