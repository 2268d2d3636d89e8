"""A warehouse with something wrong on most days. The page must name each, and hide none."""

from datetime import date, datetime
from decimal import ROUND_HALF_UP, Decimal

import pytest

from etl_assets import days
from etl_assets.days import SHANGHAI, DayRange
from etl_assets.reports.publish import publish
from etl_assets.settings import Hall
from etl_assets.tables.spec import BILLS
from etl_assets_tests.reports.page_halls import (
    DERIVED,
    ENTITIES,
    FEBRUARY,
    MARCH,
    amount,
    figure,
    march,
    notice,
    project,
    tabs,
    texts,
    two_halls,
)
from etl_assets_tests.sql.payroll_hall import SERVICES

REFUNDS = "refund_transactions"


@pytest.fixture(scope="module")
def rig(open_rig):
    """Both halls lack 1 February, 4 March and the refunds of 3 March. The second lacks 8 March and
    has a withheld payslip. In the first, 6 March differs from the API.
    """
    with open_rig(two_halls(), history_start=FEBRUARY) as rig:
        first, second = rig.sim.site_ids
        rig.seed_example()
        rig.sim.add(SERVICES, second, create_time=datetime(2026, 3, 1, 20), assistant_level=99)
        for span in (DayRange(date(2026, 2, 2), date(2026, 2, 10)), march(1, 2), march(5, 7)):
            rig.load(*ENTITIES, days=span)
        rig.load(*(name for name in ENTITIES if name != REFUNDS), days=march(3, 3))
        rig.load(*ENTITIES, days=march(9, 10))
        rig.variables["store_id"] = str(first)
        rig.load(*(name for name in ENTITIES if rig.catalog[name].is_dated), days=march(8, 8))
        rig.variables["store_id"] = f"{first},{second}"
        rig.build(*DERIVED)
        bill = rig.sim.records(BILLS, first, date(2026, 3, 6))[0]
        rig.sim.change(BILLS, bill["id"], goodsMoney=bill["goodsMoney"] + 1)
        rig.check(BILLS, days=march(6, 6))
        yield rig


@pytest.fixture(scope="module")
def page(rig):
    """All halls, the first and the second, on the evening of 10 March."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(days, "now", lambda: datetime(2026, 3, 10, 20, tzinfo=SHANGHAI))
        return list(tabs(rig).values())


def test_the_top_names_each_day_that_is_not_loaded_or_verified(page):
    every, first, second = page
    assert texts(every, "*[@data-through]") == ["10 Mar", "2 Mar"]
    assert [text.split(": ")[1] for text in notice(every, "missing")] == [
        "4 Mar. 示例台球1号店",
        "4, 8 Mar. 示例台球2号店",
    ]
    assert notice(every, "unverified") == ["Not yet verified against the till: 3 Mar."]
    assert notice(first, "failed") == ["A check failed, so figures may be wrong: 6 Mar."]
    assert notice(second, "failed") == []
    assert "10 Mar is still trading" in notice(every, "open")[0]
    assert "1 February 2026" in notice(every, "history")[0]
    assert notice(every, "expenses") and notice(every, "example")
    assert "recharge commissions, rewards and fines" in notice(first, "imports")[0]


def test_a_day_that_is_not_loaded_is_never_zero(page):
    every, _, second = page
    labels = second.xpath(".//*[@data-part='daily']/figure[1]//@aria-label")
    drawn = dict(label.split(": ") for label in labels)
    assert len(labels) == len(drawn) == 10
    assert [day for day, text in drawn.items() if text == "Not loaded"] == ["4 Mar", "8 Mar"]
    assert set(texts(every, "tr[@data-day='2026-03-04']/td")) == {"—"}
    assert "Incomplete" in texts(every, "tr[@data-day='2026-03-08']/th")[0]


def test_only_days_that_are_complete_in_both_months_are_compared(rig, page):
    every, first, second = page
    assert "2, 5, 7–9 Mar against 2, 5, 7–9 Feb" in texts(first, "*[@data-basis]")[0]
    assert "2, 5–7, 9 Mar against 2, 5–7, 9 Feb" in texts(second, "*[@data-basis]")[0]
    assert "each hall has complete" in texts(every, "*[@data-basis]")[0]
    matched = dict(zip(rig.sim.site_ids, [(2, 5, 7, 8, 9), (2, 5, 6, 7, 9)], strict=True))
    now, before = (
        sum(
            rig.sim.daily_finance(hall, month.replace(day=number))["net_income"]
            for hall, numbers in matched.items()
            for number in numbers
        )
        for month in (MARCH, FEBRUARY)
    )
    *shown, change = texts(every, "tr[@data-compared='net_income']/td")
    assert list(map(amount, shown)) == [value.quantize(1, ROUND_HALF_UP) for value in (now, before)]
    percent = (abs(now - before) / before * 100).quantize(Decimal("0.1"), ROUND_HALF_UP)
    assert change == f"{'▲' if now > before else '▼'} {percent}%"
    assert texts(every, "tr[@data-compared='operating_profit']") == []


def test_one_halls_unknown_profit_leaves_the_total_unknown(rig, page):
    every, first, second = page
    query = (
        "select operating_profit from billiards_dws.dws_finance_monthly_profit "
        "where site_id = $1 and stat_month = $2"
    )
    assert figure(first, "operating_profit") == rig.value(query, rig.site_id, MARCH) != 0
    for tab in (every, second):
        assert [figure(tab, name) for name in ("operating_profit", "to_pay")] == [None, None]
        assert notice(tab, "withheld")
    assert "Withheld" in texts(second, "*[@data-pay]")
    assert "NOT FINAL" in notice(first, "not_final")[0]


def test_owed_days_disabled_tables_and_a_later_first_day_are_named(rig):
    first, second = rig.sim.site_ids
    with rig.connection.transaction(force_rollback=True):
        rig.import_rows("expenses", {"biz_date": date(2026, 3, 2), "category": "房租", "amount": 1})
        halls = (Hall(first), Hall(second, date(2026, 2, 2)))
        in_march = tabs(rig, disabled_tables=(REFUNDS,))["all"]
        in_february = tabs(rig, FEBRUARY, store_id=halls)[str(second)]
    assert "waiting to be recalculated: 1–3, 5–10 Mar" in notice(in_march, "owed")[0]
    assert texts(in_march, "*[@data-through='verified']") == ["—"]
    [disabled] = notice(in_march, "disabled")
    assert REFUNDS in disabled and "income and cash" in disabled and "win-back" not in disabled
    assert notice(in_march, "unverified") == []
    assert "2 February 2026" in notice(in_february, "late_start")[0]
    assert notice(in_february, "missing")[0].endswith(": 11–28 Feb.")


@pytest.mark.parametrize(
    ("now", "month"),
    [(datetime(2026, 3, 1, 7), "2026-02"), (datetime(2026, 3, 31, 9), "2026-02")],
    ids=["the first month is not over", "the month that has just ended"],
)
def test_the_default_month(rig, tmp_path, monkeypatch, now, month):
    monkeypatch.setattr(days, "now", lambda: now.replace(tzinfo=SHANGHAI))
    published = publish(rig.connection, project(rig), None, tmp_path, "zh")
    assert published.page.name == f"report_{month}_zh.html"
