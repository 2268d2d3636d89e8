"""Reads the values of an example as their columns' types, refusing any that would be altered."""

from decimal import Decimal

import psycopg

from etl_assets.examples.example_file import Cell, Example, WrittenRow
from etl_assets.examples.sandbox import Sandbox, Slot, as_text
from etl_assets.records import exact_json
from etl_assets.tables.spec import Column
from etl_assets.tables.table_file import suggestion

# TOML has no way to write one.
NULL = "NULL"
TypedRow = dict[str, str | None]


def typed_row(sandbox: Sandbox, example: Example, slot: Slot, row: WrittenRow) -> TypedRow:
    columns = {column.name: column for column in slot.columns}
    for name, cell in row.cells.items():
        if name not in columns:
            hint = suggestion(name, slot.names)
            raise example.error(cell.line, f"{slot.name} has no column {name}.{hint}")
    return {name: _typed(sandbox, example, columns[name], cell) for name, cell in row.cells.items()}


def _typed(sandbox: Sandbox, example: Example, column: Column, cell: Cell) -> str | None:
    if cell.value == NULL:
        return None
    value = f"$1::text::{column.type}"
    # A cast rounds 0.005 to the fen, and cuts the time off a date, without a word.
    wider = {"numeric": "numeric", "date": "timestamp"}.get(column.type.partition("(")[0])
    is_exact = f"{value} = $1::text::{wider}" if wider else "true"
    written = _written(cell.value, column)
    try:
        query = f"select {as_text(value, column)}, {is_exact}"
        text: str | None
        text, fits = sandbox.connection.execute(query, [written]).fetchall()[0]
    except psycopg.DataError:
        fits = False
    if not fits:
        message = f"{column.name} is of type {column.type}, which cannot hold {written!r}."
        raise example.error(cell.line, message)
    return text


def _written(value: object, column: Column) -> str:
    if isinstance(value, list | dict | bool):
        text = exact_json.encode(value).decode()
        return f"{{{text[1:-1]}}}" if column.type.endswith("]") and type(value) is list else text
    return f"{value:f}" if isinstance(value, Decimal) and abs(value.adjusted()) < 99 else str(value)
