from datetime import date, timedelta

import pytest

from etl_assets.days import DayRange
from etl_assets.quality.cutoff import cutoffs
from etl_assets_tests.rig import DAYS

PAYMENTS, FINANCE = "payment_transactions", "dws_finance_daily_summary"
FEB_27, FEB_28, MAR_1 = (date(2026, 2, 27) + timedelta(days=n) for n in range(3))


@pytest.fixture
def rig(make_rig):
    return make_rig(history_start=DAYS.first)


def reach(rig, name):
    cutoff = cutoffs(rig.connection, rig.settings, rig.catalog)[name]
    return cutoff.complete_through, cutoff.verified_through


def test_a_gap_is_not_hidden_by_a_later_day(rig):
    assert reach(rig, PAYMENTS) == reach(rig, FINANCE) == (None, None)
    rig.run(DayRange(DAYS.first, FEB_27))
    rig.run(DayRange(MAR_1, DAYS.last))
    assert reach(rig, PAYMENTS) == reach(rig, FINANCE) == (FEB_27, FEB_27)
    rig.run(DayRange(FEB_28, FEB_28))
    assert reach(rig, PAYMENTS) == reach(rig, FINANCE) == (DAYS.last, DAYS.last)

    cutoff = cutoffs(rig.connection, rig.settings, rig.catalog)[PAYMENTS]
    newest = max(record["pay_time"] for record in rig.sim.records(PAYMENTS))
    assert f"{cutoff.newest_business_time:%Y-%m-%d %H:%M:%S}" == newest


def test_a_day_read_before_it_closed_is_not_complete(rig):
    rig.run()
    rig.connection.execute(
        "update etl_admin.check_result set checked_at = '2026-03-02 07:59:59+08' where day = $1",
        [MAR_1],
    )
    assert reach(rig, PAYMENTS) == (FEB_28, FEB_28)


def test_missing_records_and_owed_days_hold_back_what_depends_on_them(rig):
    rig.run()
    rig.sim.add("settlement_records", rig.site_id, payTime="2026-03-01 12:00:00", settleType=1)
    rig.check("settlement_records")
    assert reach(rig, FINANCE) == (FEB_28, FEB_28)
    assert reach(rig, "dwd_payment") == (DAYS.last, DAYS.last)
    rig.load()
    assert reach(rig, "settlement_records") == (DAYS.last, DAYS.last)
    assert reach(rig, FINANCE) == (FEB_28, FEB_28)
    rig.build()
    assert reach(rig, FINANCE) == (DAYS.last, DAYS.last)


def test_an_outage_takes_back_verified_but_not_complete(rig):
    rig.run()
    rig.sim.fail("http_500", times=None)
    rig.check("refund_transactions", days=DayRange(MAR_1, MAR_1))
    assert reach(rig, FINANCE) == (DAYS.last, FEB_28)


def test_figures_name_the_disabled_tables_that_they_lack(rig):
    rig.variables["disabled_tables"] = "refund_transactions"
    found = cutoffs(rig.connection, rig.settings, rig.catalog)
    assert found["dws_finance_monthly_profit"].lacks == ["refund_transactions"]
    assert found["dwd_payment"].lacks == []


def test_a_failed_month_is_not_verified_though_history_begins_after_its_first_day(rig):
    rig.run()
    assert reach(rig, "dws_assistant_salary_calc") == (DAYS.last, None)
