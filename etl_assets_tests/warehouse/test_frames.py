"""A user's own Python table: what reaches its function, and what may come back."""

from datetime import date, datetime
from decimal import Decimal
from textwrap import dedent

import pytest

from etl_assets.days import SHANGHAI
from etl_assets.errors import EtlError

BIG = 2**53 + 1
HEADER = '''\
"""
purpose = "A trial."
key = ["n"]

[queries]
given = "{query}"

[columns]
n = {{ type = "integer", about = "The row." }}
v = {{ type = "{declared}", about = "The value." }}
"""
import pandas as pd
'''
VALUE_LINE, CODE_LINE = 10, 13


@pytest.fixture(scope="module")
def trial(open_rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    (folder / "dws").mkdir()
    with open_rig(etl_tables_dir=folder) as rig:

        def run(code, declared="bigint", query="select 1 as n", text_by_then=None):
            file = folder / "dws/dws_trial.py"
            file.write_text(HEADER.format(query=query, declared=declared) + dedent(code))
            rig.init()
            if text_by_then:
                file.write_text(text_by_then)
            rig.build("dws_trial")
            return [
                row["v"] for row in rig.rows("select v from billiards_dws.dws_trial order by n")
            ]

        yield run


def returning(expression):
    return f"def build(days, given):\n    return {expression}\n"


@pytest.mark.parametrize(
    ("declared", "literal", "expected"),
    [
        ("bigint", BIG, BIG),
        ("numeric(22, 2)", "12345678901234567890.01", Decimal("12345678901234567890.01")),
        ("boolean", "false", False),
        ("double precision", "0.1", 0.1),
        ("text", "助教 NaN", "助教 NaN"),
        ("date", "2026-03-01", date(2026, 3, 1)),
        ("timestamptz", "2026-03-01 07:59:59+08", datetime(2026, 3, 1, 7, 59, 59, 0, SHANGHAI)),
        ("bigint[]", f"{{{BIG}, 1}}", [BIG, 1]),
    ],
)
def test_values_come_back_exactly_beside_a_null(trial, declared, literal, expected):
    query = f"select 1 as n, '{literal}'::{declared} as v union all select 2, null"
    assert trial(returning("given"), declared, query) == [expected, None]


def test_an_empty_input_has_its_columns_and_an_empty_result_clears_the_table(trial):
    assert trial(returning("given.assign(v=str(given.n.dtype))"), "text") == ["Int64"]
    described = "pd.DataFrame({'n': [len(given)], 'v': [str(given.n.dtype)]})"
    assert trial(returning(described), "text", "select 1 as n where false") == ["Int64"]
    assert trial(returning("pd.DataFrame()"), "text") == []


def test_small_whole_floats_are_stored_and_nan_is_null(trial):
    frame = "pd.DataFrame({'extra': 0, 'v': [7.0, float('nan')], 'n': [1, 2]}, index=[0, 0])"
    assert trial(returning(frame), "smallint") == [7, None]


@pytest.mark.parametrize(
    ("expression", "declared", "problem"),
    [
        (f"given.assign(v=float({BIG}))", "bigint", "became a float and lost digits"),
        (f"given.assign(v=float({-BIG}))", "int8", "became a float and lost digits"),
        ("given.assign(v=2**24 + 1).astype('float32')", "bigint", "became a float"),
        ("given.assign(v=1.5)", "integer", "has a fraction"),
        ("given.assign(v=float('inf'))", "numeric", "is infinite"),
        ("given", "text", "must be in the DataFrame once, not 0 times"),
        ("given.assign(v=1)[['n', 'v', 'v']]", "text", "must be in the DataFrame once, not 2"),
    ],
)
def test_a_column_that_cannot_be_stored_truly_is_refused(trial, expression, declared, problem):
    with pytest.raises(EtlError, match=f"dws_trial.py:{VALUE_LINE}: v {problem}"):
        trial(returning(expression), declared)


@pytest.mark.parametrize(
    ("code", "line", "problem"),
    [
        (returning("given['typo']"), CODE_LINE + 1, "KeyError: 'typo'"),
        (returning("1 +"), CODE_LINE + 1, "SyntaxError"),
        (returning("None"), CODE_LINE, "build returned NoneType, not a DataFrame"),
        ("def build(days): ...", CODE_LINE, "TypeError: .*given"),
        ("def make(days, given): ...", 1, "AttributeError: .*build"),
    ],
)
def test_a_mistake_in_the_code_names_its_line(trial, code, line, problem):
    with pytest.raises(EtlError, match=f"dws_trial.py:{line}: {problem}"):
        trial(code)


def test_a_query_with_two_columns_of_one_name_is_refused(trial):
    with pytest.raises(EtlError, match=r"dws_trial\.py:6: the query has two columns n"):
        trial(returning("given"), query="select 1 as n, 2 as n")


def test_the_code_that_runs_is_the_code_that_was_read(trial):
    edited = returning("given.assign(v=2)")
    assert trial(returning("given.assign(v=1)"), text_by_then=edited) == [1]


def test_the_file_is_an_ordinary_module(trial):
    code = """
        from dataclasses import dataclass

        @dataclass
        class Value:
            number: "int"

        def build(days, given):
            return given.assign(v=Value(3).number)
    """
    assert trial(code) == [3]
