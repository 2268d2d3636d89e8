"""Runs a Python table: its queries go in as DataFrames, and its DataFrame comes back by COPY."""

import sys
import traceback
from functools import cache
from types import ModuleType

import numpy as np
import pandas as pd
from psycopg.postgres import types

from etl_assets.days import DayRange
from etl_assets.errors import EtlError
from etl_assets.tables.spec import Column, PythonTable, Query
from etl_assets.tables.table_file import TableFile
from etl_assets.warehouse.connection import Connection, copy_rows
from etl_assets.warehouse.ddl import column_definitions

WHOLE_NUMBERS = {types[name].oid for name in ("smallint", "integer", "bigint")}
# Left to itself, pandas turns ids into floats beside a NULL. Any other type keeps its Python
# values, so money stays `Decimal`.
DTYPES = {
    **dict.fromkeys(WHOLE_NUMBERS, "Int64"),
    types["boolean"].oid: "boolean",
    types["real"].oid: "float64",
    types["double precision"].oid: "float64",
}


def stage_frame(
    connection: Connection, table: PythonTable, days: DayRange, parameters: list[object]
) -> str:
    """Returns a SELECT of the rows that the table's `build` function gave for these days."""
    inputs = {
        name: _read(connection, table, query, parameters) for name, query in table.queries.items()
    }
    frame = _call_build(table, days, inputs)
    connection.execute(f"""
        drop table if exists pg_temp.staged;
        create temp table staged ({column_definitions(table.columns)}) on commit drop
    """)
    if len(frame):
        values = [_values(table, frame, column) for column in table.columns]
        names = [column.name for column in table.columns]
        copy_rows(connection, "pg_temp.staged", names, zip(*values, strict=True))
    return "select * from pg_temp.staged"


def _read(
    connection: Connection, table: PythonTable, query: Query, parameters: list[object]
) -> pd.DataFrame:
    cursor = connection.execute(query.sql, parameters)
    rows = cursor.fetchall()
    series: dict[str, pd.Series] = {}
    for at, column in enumerate(cursor.description or ()):
        if column.name in series:
            raise _error(table, query.first_line, f"the query has two columns {column.name}.")
        dtype = DTYPES.get(column.type_code, "object")
        series[column.name] = pd.Series([row[at] for row in rows], dtype=dtype)
    return pd.DataFrame(series)


def _call_build(
    table: PythonTable, days: DayRange, inputs: dict[str, pd.DataFrame]
) -> pd.DataFrame:
    path = str(table.file)
    try:
        frame = _module(table.name, path, table.text).build(days, **inputs)
    except EtlError as error:
        # It is already a message for the operator, and about the data rather than the code.
        raise EtlError(f"{table.name}: {error}") from error
    except Exception as error:
        calls = traceback.extract_tb(error.__traceback__)
        lines = [call.lineno for call in calls if call.filename == path]
        if isinstance(error, SyntaxError) and error.filename == path:
            lines.append(error.lineno)
        line = (lines and lines[-1]) or _line_of(table, "def build")
        raise _error(table, line, f"{type(error).__name__}: {error}") from error
    if not isinstance(frame, pd.DataFrame):
        problem = f"build returned {type(frame).__name__}, not a DataFrame."
        raise _error(table, _line_of(table, "def build"), problem)
    return frame


@cache
def _module(name: str, path: str, text: str) -> ModuleType:
    """Runs the text that the catalogue read and fingerprinted, whatever the file holds by now."""
    module = ModuleType(f"{__name__}.{name}")
    module.__file__ = path
    # Dataclasses look their own module up while they are being defined.
    sys.modules[module.__name__] = module
    exec(compile(text, path, "exec"), module.__dict__)
    return module


def _values(table: PythonTable, frame: pd.DataFrame, column: Column) -> list[object]:
    def refusal(problem: str) -> EtlError:
        return _error(table, _line_of(table, column.name), f"{column.name} {problem}.")

    if (copies := list(frame.columns).count(column.name)) != 1:
        raise refusal(f"must be in the DataFrame once, not {copies} times")
    series = frame[column.name]
    if series.dtype.kind == "f":
        numbers = series.dropna().to_numpy()
        if np.isinf(numbers).any():
            raise refusal("is infinite. Make a ratio over zero NULL")
        # A join that leaves gaps turns whole numbers into floats, which is harmless for small ones.
        if (declared := types.get(column.type)) and declared.oid in WHOLE_NUMBERS:
            if (np.spacing(np.abs(numbers)) > 1).any():
                raise refusal("became a float and lost digits. Keep it Int64")
            if (numbers % 1).any():
                raise refusal(f"has a fraction, but is declared {column.type}")
            series = series.astype("Int64")
    return series.astype(object).where(series.notna(), None).tolist()


def _line_of(table: PythonTable, word: str) -> int:
    return TableFile(table.file, table.text).line_of(word)


def _error(table: PythonTable, line: int, message: str) -> EtlError:
    return EtlError(f"{table.file}:{line}: {message}")
