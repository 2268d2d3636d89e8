"""Monthly profit, on bills, services and imports written by hand."""

from datetime import date, datetime

import pytest

from etl_assets.days import DayRange
from etl_assets_tests.sql.payroll_hall import (
    FEBRUARY,
    MARCH,
    PayrollHall,
    assert_has,
    before_opening,
)


@pytest.fixture
def hall(make_rig):
    """Each month has one sale of 10,000 at the first hall."""
    rig = make_rig(before_opening(halls=2))
    rig.seed_example()
    for month in (2, 3):
        paid = datetime(2026, month, 5, 20)
        rig.sim.add("settlement_records", payTime=paid, tableChargeMoney=10000, payAmount=10000)
    return PayrollHall(rig)


def profit(hall, month, site_id=None):
    [row] = hall.rig.rows(
        "select * from billiards_dws.dws_finance_monthly_profit "
        "where stat_month = $1 and site_id = $2",
        month,
        site_id or hall.rig.site_id,
    )
    return row


def test_profit_is_net_income_less_salaries_expenses_and_platform_fees(hall):
    rig, day = hall.rig, date(2026, 2, 28)
    hall.serve(1, FEBRUARY, 10)
    rig.sim.add("refund_transactions", pay_time=datetime(2026, 2, 6, 20), pay_amount=-100)
    rig.load("refund_transactions", days=DayRange(FEBRUARY, day))
    hall.run()
    rig.import_rows("expenses", {"biz_date": day, "category": "房租", "amount": "3000.50"})
    rig.import_rows(
        "platform_settlements", {"biz_date": day, "platform": "美团", "amount": 700, "fee": 35}
    )
    rig.import_rows("recharge_commissions", {"biz_date": day, "assistant_id": 1, "commission": 50})
    rig.build()

    assert_has(
        profit(hall, FEBRUARY),
        net_income=9900,
        gross_salary=850,
        expense_amount="3000.50",
        platform_fee_amount=35,
        operating_profit="6014.50",
        profit_ratio="0.6075",
        is_example=True,
    )
    assert_has(profit(hall, MARCH), operating_profit=10000, is_example=False)
    assert_has(profit(hall, FEBRUARY, rig.sim.site_ids[1]), operating_profit=0, profit_ratio=None)
    rig.assert_equals_a_rebuild()


def test_wages_entered_as_expenses_count_in_cash_outflow_only(hall):
    hall.serve(1, FEBRUARY, 10)
    hall.rig.import_rows(
        "expenses",
        {"biz_date": FEBRUARY, "category": "助教工资", "amount": 500},
        {"biz_date": FEBRUARY, "category": "assistant_wages", "amount": 300},
    )
    hall.run()

    assert_has(profit(hall, FEBRUARY), wage_expense_amount=800, operating_profit=9200)
    query = "select sum(cash_outflow_total) from billiards_dws.dws_finance_daily_summary"
    assert hall.rig.value(query) == 800

    hall.rig.seed("cfg_wage_category", "category,effective_from", "助教工资,2026-01-01")
    hall.rig.build()

    assert_has(profit(hall, FEBRUARY), wage_expense_amount=500, operating_profit=8900)


def test_profit_is_unknown_while_any_pay_is(hall):
    hall.serve(1, FEBRUARY, 10)
    hall.serve(2, FEBRUARY, 10, level=50)
    hall.serve("someone", MARCH, 1)
    hall.run()

    unknown = {"net_income": 10000, "gross_salary": None, "operating_profit": None}
    assert_has(profit(hall, FEBRUARY), withheld_count=1, **unknown)
    assert_has(profit(hall, MARCH), withheld_count=0, **unknown)
    assert_has(profit(hall, FEBRUARY, hall.rig.sim.site_ids[1]), operating_profit=0)


def test_profit_runs_through_the_last_loaded_day(hall):
    later = date(2026, 3, 11)
    hall.rig.import_rows("expenses", {"biz_date": later, "category": "房租", "amount": 400})
    hall.rig.import_rows(
        "assistant_adjustments",
        {"biz_date": later, "assistant_id": 1, "type": "reward", "amount": 60},
    )
    hall.run(DayRange(FEBRUARY, date(2026, 3, 10)))

    assert_has(profit(hall, FEBRUARY), through_day=date(2026, 2, 28), is_whole_month=True)
    assert_has(profit(hall, MARCH), days_loaded=10, is_whole_month=False, operating_profit=10000)

    hall.run(DayRange(later, later))

    assert_has(profit(hall, MARCH), through_day=later, operating_profit=9540)
    hall.rig.assert_equals_a_rebuild()
