"""Seeded properties: however a value is written, it is read as itself or refused."""

from contextlib import suppress
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etl_assets.files.cells import CellError
from etl_assets.files.directory import Directory, Roll
from etl_assets.files.import_cells import read_amount, read_cell, read_day
from etl_assets.files.sheet import Cell
from etl_assets.tables.spec import ImportTable
from etl_assets_tests.rig import CATALOG

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
FEN = st.integers(0, 10**9)
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
AMOUNT_FORMS = ["{}.{:02}", "¥{:,}.{:02}", "{}.{:02}元", " ￥ {:,}.{:02} ", "{},{:02}"]
DAY_FORMS = ["{}-{:02}-{:02}", "{}/{}/{}", "{}年{}月{}日", "{}.{}.{}", "{}/{}/{} 3:05"]
MONTH_FORMS = ["{}-{:02}", "{}/{}", "{}年{}月", "{}年{:02}月份", "{}.{:02}"]


def number(value):
    return Cell(repr(value), is_number=True)


@seeded
@given(FEN, st.sampled_from(AMOUNT_FORMS), st.sampled_from([{}, FULL_WIDTH]))
def test_written_amounts(fen, form, width):
    assert read_amount(Cell(form.format(*divmod(fen, 100)).translate(width))) * 100 == fen


@seeded
@given(FEN, FEN)
def test_float_arithmetic_leaves_no_trace(one, other):
    assert read_amount(number(abs(one / 100 - other / 100))) * 100 == abs(one - other)


@seeded
@given(st.integers(0, 10**9 - 1), st.integers(1, 999))
def test_a_part_of_a_fen_is_refused(fen, thousandths):
    with pytest.raises(CellError, match="finer than a fen"):
        read_amount(number(float(Decimal(fen * 1000 + thousandths).scaleb(-5))))


@seeded
@given(
    st.dates(date(2000, 1, 1), date(2099, 12, 31)),
    st.sampled_from(DAY_FORMS + MONTH_FORMS),
    st.sampled_from([{}, FULL_WIDTH]),
)
def test_written_days_and_months(day, form, width):
    text = form.format(day.year, day.month, day.day).translate(width)
    assert read_day(Cell(text)) == (day.replace(day=1) if form in MONTH_FORMS else day)


@seeded
@given(st.integers(10**15, 9 * 10**15).filter(lambda id_: id_ % 10))
def test_what_a_spreadsheet_makes_of_an_id_never_finds_anyone(id_):
    cut = id_ - id_ % 10
    assert Roll([(id_,), (cut,)]).find(Cell(str(id_)), "") == id_
    for cell, others in (
        (Cell(str(cut)), []),
        (Cell(f"{id_:.5E}"), []),
        (number(cut), [(cut,)]),
    ):
        with pytest.raises(CellError, match="Format the column as text"):
            Roll([(id_,), *others]).find(cell, "")


@seeded
@given(st.text(max_size=30) | st.text("0123456789.,-+/e¥年月 ²٣", max_size=25))
def test_any_text_gives_a_storable_value_or_a_refusal(text):
    people = Roll([(1, "007")])
    directory = Directory(people, {1: people}, people)
    for table in CATALOG.of(ImportTable).values():
        for column in table.sheet_columns:
            with suppress(CellError):
                value = read_cell(column, Cell(text), directory, 1)
                assert "\0" not in str(value)
                if isinstance(value, Decimal):
                    assert value >= 0 and value.as_tuple().exponent == -2
