from datetime import date
from decimal import Decimal

import pytest

from etl_assets.files import cells
from etl_assets.files.cells import CellError

HALL = 2790685415443269


@pytest.mark.parametrize(
    "text",
    ["1200.5", "1,200.50", "¥1,200.50", "￥１，２００．５０", "1200.50元", "1 200.5", "1200,50"],
)
def test_amounts(text):
    assert cells.read_yuan(text) == Decimal("1200.5")


@pytest.mark.parametrize("text", ["0.4", ".40", "40%", "４０％", "40.00 %", "0,4"])
def test_ratios(text):
    assert cells.read_ratio(text) == Decimal("0.4")


@pytest.mark.parametrize(
    "text",
    ["2026-03-01", "2026/3/1", "2026.3.1", "２０２６年3月1日", "20260301", "2026/3/1 0:00"],
)
def test_dates(text):
    assert cells.read_date(text) == date(2026, 3, 1)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (cells.read_yuan, "1.200", "ambiguous"),
        (cells.read_yuan, "40%", "not a number"),
        (cells.read_yuan, "12,34,5", "not a number"),
        (cells.read_yuan, "NaN", "not a number"),
        (cells.read_yuan, "9" * 5000, "not a number"),
        (cells.read_integer, "1.5", "whole"),
        (cells.read_integer, str(2**63), "too large"),
        (cells.read_integer, "2.79069E+15", "scientific"),
        (cells.read_date, "01/02/2026", "ambiguous"),
        (cells.read_date, "26/3/1", "ambiguous"),
        (cells.read_date, "2026-02-29", "calendar"),
        (cells.read_date, "2026-03-01 07:00", "not a date"),
        (cells.read_flag, "maybe", "neither"),
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(CellError, match=cause):
        read(text)


@pytest.mark.parametrize("rounded", ["2790685415443260", "2790685415443270"])
def test_an_id_that_lost_its_last_digit_is_recognised(rounded):
    with pytest.raises(CellError, match=f"looks like {HALL}"):
        cells.read_id(rounded, {HALL})
    assert cells.read_id(rounded, {HALL, int(rounded)}) == int(rounded)


def test_other_ids_pass():
    assert cells.read_id(f'="{HALL}"', {HALL}) == cells.read_id(f"'{HALL}", ()) == HALL
    assert cells.read_id(str(HALL - 1), {HALL}) == HALL - 1
    assert cells.read_id("10", {11}) == 10
