"""Finds ODS rows that were edited in place: their columns no longer follow from their payload."""

from collections.abc import Mapping, Sequence
from datetime import date
from hashlib import md5

from msgspec import Raw

from etl_assets.days import DayRange
from etl_assets.records import exact_json
from etl_assets.records.record import Record, RecordParser
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection

# What `columns_from_payload` needs of a stored version.
OBSERVATION = "payload::text, asked_site_id, asked_first_day, asked_last_day"
# To the forms in which the parser gives them.
CASTS = {"timestamptz": "::timestamp", "jsonb": "::text"}


def columns_from_payload(
    parser: RecordParser, payload: str, site_id: int, first: date | None, last: date | None
) -> list[object]:
    raw = Raw(exact_json.disguise_half_pairs(payload.encode()))
    days = DayRange(first, last) if first and last else None
    return parser.columns(parser.parse(raw, site_id, days))


def damaged_keys(
    connection: Connection, parser: RecordParser, records: Mapping[str, Record]
) -> set[str]:
    table = parser.table
    columns = ", ".join(f'"{column.name}"{CASTS.get(column.type, "")}' for column in table.columns)
    live = f"from {table.relation} where is_latest and not is_gone and record_key = any($1)"

    # Most payloads are byte for byte what the API has just sent, and need not leave Postgres.
    unproven = []
    query = f"select md5(payload::text), {columns} {live}"
    for digest, *stored in connection.execute(query, [list(records)]):
        record = records[stored[0]]
        is_as_sent = digest == md5(record.payload, usedforsecurity=False).hexdigest()
        if not (is_as_sent and _agree(table, stored, parser.columns(record))):
            unproven.append(record.key)
    rows = connection.execute(f"select {OBSERVATION}, {columns} {live}", [unproven])
    return {
        stored[0]
        for payload, site_id, first, last, *stored in rows
        if not _agree(table, stored, columns_from_payload(parser, payload, site_id, first, last))
    }


def _agree(table: OdsTable, stored: Sequence[object], derived: Sequence[object]) -> bool:
    def comparable(row: Sequence[object]) -> list[object]:
        return [
            exact_json.decode(value) if column.type == "jsonb" and isinstance(value, str) else value
            for column, value in zip(table.columns, row, strict=True)
        ]

    return stored == derived or comparable(stored) == comparable(derived)
