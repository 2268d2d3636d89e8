"""Finds ODS rows that were edited in place: their columns no longer follow from their payload."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

from msgspec import Raw
from psycopg.types.json import Json

from etl_assets.days import DayRange
from etl_assets.records import exact_json
from etl_assets.records.record import Record, RecordParser
from etl_assets.tables.spec import OdsTable
from etl_assets.warehouse.connection import Connection

# What `rows_from_payloads` needs of a stored version.
OBSERVATION = "payload::text, asked_site_id, asked_first_day, asked_last_day"
# A long list goes as JSON, which is encoded in one call, and an array item by item.
AMONG = "= any(array(select json_array_elements_text($1)))"
# To the forms in which the parser gives them.
CASTS = {"timestamptz": "::timestamp", "jsonb": "::text"}


def rows_from_payloads(
    parser: RecordParser, observations: Iterable[Sequence[Any]]
) -> list[tuple[Any, ...]]:
    """What each stored version's columns should be, given a row that begins with `OBSERVATION`."""
    records: list[Record] = []
    for (site_id, first, last), group in groupby(observations, lambda row: tuple(row[1:4])):
        payloads = [Raw(exact_json.disguise_half_pairs(row[0].encode())) for row in group]
        records += parser.parse(
            payloads, site_id, DayRange(first, last) if first and last else None
        )
    return parser.rows(records)


def damaged_keys(
    connection: Connection,
    parser: RecordParser,
    records: Mapping[str, Record],
    identical: Container[str],
) -> set[str]:
    """The stored payloads of the `identical` keys are those of `records`, byte for byte."""
    table = parser.table
    columns = ", ".join(f'"{column.name}"{CASTS.get(column.type, "")}' for column in table.columns)
    live = f"from {table.relation} where is_latest and not is_gone and record_key {AMONG}"

    # Most payloads are identical, and need not leave Postgres.
    found = connection.execute(f"select {columns} {live}", [Json(list(records))]).fetchall()
    sent = [records[row[0]] for row in found]
    unproven = [
        record.key
        for row, record, derived in zip(found, sent, parser.rows(sent), strict=True)
        if record.key not in identical or not _agree(table, row, derived)
    ]
    rows = connection.execute(
        f"select {OBSERVATION}, {columns} {live}", [Json(unproven)]
    ).fetchall()
    return {
        row[4]
        for row, derived in zip(rows, rows_from_payloads(parser, rows), strict=True)
        if not _agree(table, row[4:], derived)
    }


def _agree(table: OdsTable, stored: Sequence[object], derived: Sequence[object]) -> bool:
    def comparable(row: Sequence[object]) -> list[object]:
        return [
            exact_json.decode(value) if column.type == "jsonb" and isinstance(value, str) else value
            for column, value in zip(table.columns, row, strict=True)
        ]

    return stored == derived or comparable(stored) == comparable(derived)
