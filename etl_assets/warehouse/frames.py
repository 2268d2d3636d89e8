"""Runs a Python table: its queries go in as DataFrames, and its DataFrame comes back by COPY."""

import runpy
import traceback
from collections.abc import Callable
from functools import cache

import pandas as pd

from etl_assets.days import DayRange
from etl_assets.errors import EtlError
from etl_assets.tables.spec import PythonTable
from etl_assets.warehouse.connection import Connection, copy_rows
from etl_assets.warehouse.ddl import column_definitions

# Nullable dtypes by type OID: left to itself, pandas turns ids into floats beside a NULL.
DTYPES = {16: "boolean", 20: "Int64", 21: "Int64", 23: "Int64", 700: "float64", 701: "float64"}
LARGEST_EXACT_FLOAT = 2**53


def stage_frame(
    connection: Connection, table: PythonTable, days: DayRange, parameters: list[object]
) -> str:
    """Returns a SELECT of the rows that the table's `build` function gave for these days."""
    inputs = {name: _frame(connection, q.sql, parameters) for name, q in table.queries.items()}
    names = [column.name for column in table.columns]
    try:
        frame = _build_function(str(table.file), table.text)(days, **inputs)
        frame = frame[names] if len(frame) else pd.DataFrame(columns=names)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        line = next((f.lineno for f in reversed(frames) if f.filename == str(table.file)), 1)
        raise EtlError(f"{table.file}:{line}: {type(error).__name__}: {error}") from error
    for column in table.columns:
        if column.type in ("bigint", "integer") and frame[column.name].dtype.kind == "f":
            if (frame[column.name].abs() >= LARGEST_EXACT_FLOAT).any():
                raise EtlError(f"{table.file}: {column.name} became a float and lost digits.")
            frame = frame.astype({column.name: "Int64"})
    connection.execute(f"""
        drop table if exists pg_temp.staged;
        create temp table staged ({column_definitions(table.columns)}) on commit drop
    """)
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    copy_rows(connection, "pg_temp.staged", names, rows)
    return "select * from pg_temp.staged"


@cache
def _build_function(path: str, _text: str) -> Callable[..., pd.DataFrame]:
    function: Callable[..., pd.DataFrame] = runpy.run_path(path)["build"]
    return function


def _frame(connection: Connection, query: str, parameters: list[object]) -> pd.DataFrame:
    cursor = connection.execute(query, parameters)
    rows = cursor.fetchall()
    return pd.DataFrame(
        {
            column.name: pd.Series(
                [row[at] for row in rows], dtype=DTYPES.get(column.type_code, "object")
            )
            for at, column in enumerate(cursor.description or ())
        }
    )
