"""Payroll over a hall's whole trade, and what late changes reach."""

from datetime import date, datetime

import pytest

from etl_assets.days import DayRange
from etl_assets.simulator import FULL, Simulator
from etl_assets.warehouse import ledger
from etl_assets_tests.sql import payroll_oracle as oracle
from etl_assets_tests.sql.payroll_hall import (
    BOTH_MONTHS,
    FEBRUARY,
    MARCH,
    SERVICES,
    TIER_HEADER,
    PayrollHall,
    before_opening,
)

PAYSLIPS = "dws_assistant_salary_calc"


def assert_table_holds(rig, name, expected):
    table = rig.catalog[name]
    columns = next(iter(expected.values()))
    assert {
        tuple(row[column] for column in table.key): {column: row[column] for column in columns}
        for row in rig.rows(f"select * from {table.relation}")
    } == expected


def test_a_full_hall_equals_plain_python_over_two_months(make_rig):
    rig = make_rig(Simulator(FEBRUARY, datetime(2026, 4, 1, 8), size=FULL))
    rig.seed_example()
    finance = ("settlement_records", "platform_coupon_redemption_records", "refund_transactions")
    rig.load(SERVICES, *finance, days=BOTH_MONTHS)
    rig.build()

    records = rig.sim.records(SERVICES)
    slips, summary = oracle.payslips(records), oracle.monthly_summary(records)
    assert len(summary) > len(slips), "nobody was promoted"
    for line in ("guarantee_top_up", "sprint_bonus", "top_rank_bonus"):
        assert any(slip[line] for slip in slips.values()), f"nobody earned a {line}"
    assert_table_holds(rig, "dws_assistant_daily_detail", oracle.daily_detail(records))
    assert_table_holds(rig, "dws_assistant_monthly_summary", summary)
    assert_table_holds(rig, "dws_assistant_customer_stats", oracle.customer_stats(records))
    assert_table_holds(rig, PAYSLIPS, slips)
    assert_table_holds(rig, "dws_assistant_finance_analysis", oracle.finance_analysis(records))
    profit = oracle.monthly_profit(rig.sim, BOTH_MONTHS)
    assert_table_holds(rig, "dws_finance_monthly_profit", profit)
    assert rig.problems(PAYSLIPS) == []


@pytest.fixture
def hall(make_rig):
    """Assistant 1 leads both months, in March thanks to one service."""
    hall = PayrollHall(make_rig(before_opening()))
    hall.rig.seed_example()
    for month in (FEBRUARY, MARCH):
        hall.serve(1, month, 100)
        hall.serve(2, month, 90)
    hall.serve(2, MARCH, 20)
    hall.decisive = hall.serve(1, date(2026, 3, 15), 20)
    hall.run()
    assert hall.column("gross_salary", MARCH) == {1: 120 * 80 + 1000, 2: 110 * 70 + 600}
    return hall


def catch_up(hall):
    """Builds all that is owed, and returns the months whose payslips were computed again."""
    rig = hall.rig
    rig.load(SERVICES, days=BOTH_MONTHS)
    order = list(rig.contents())
    rig.build(*order[: order.index(PAYSLIPS)])
    owed = ledger.owed(rig.connection).get(PAYSLIPS, [])
    rig.build()
    rig.assert_equals_a_rebuild()
    return {day.replace(day=1) for days in owed for day in days & BOTH_MONTHS}


def test_a_service_trashed_later_leaves_the_hours_once(hall):
    hall.rig.sim.change(SERVICES, hall.decisive, is_trash=1)
    hall.rig.sim.add("assistant_cancellation_records", createTime=datetime(2026, 3, 16, 12))
    hall.rig.load("assistant_cancellation_records", days=BOTH_MONTHS)

    assert catch_up(hall) == {MARCH}
    assert hall.column("gross_salary", MARCH) == {1: 100 * 70 + 600, 2: 110 * 70 + 1000}
    assert catch_up(hall) == set()


def test_a_service_moved_to_another_month_changes_both(hall):
    hall.rig.sim.move(SERVICES, hall.decisive, datetime(2026, 2, 10, 20))

    assert catch_up(hall) == {FEBRUARY, MARCH}
    assert hall.column("gross_salary", FEBRUARY) == {1: 120 * 80, 2: 90 * 80}
    assert hall.column("gross_salary", MARCH) == {1: 100 * 70 + 600, 2: 110 * 70 + 1000}


def test_a_service_added_late_changes_only_its_month(hall):
    hall.serve(3, date(2026, 2, 28), 1)

    assert catch_up(hall) == {FEBRUARY}
    assert hall.column("gross_salary", FEBRUARY) == {1: 8000, 2: 7200, 3: 80}


def test_a_changed_rule_changes_only_the_months_that_it_covers(hall):
    february = "old,0,,18,0.4,4,,2026-01-01,2026-02-28"
    hall.rig.seed("cfg_performance_tier", TIER_HEADER, february, "new,0,,8,0.4,4,,2026-03-01,")
    hall.rig.build()
    before = hall.column("gross_salary", FEBRUARY)
    hall.rig.seed("cfg_performance_tier", TIER_HEADER, february, "new,0,,48,0.4,4,,2026-03-01,")

    assert catch_up(hall) == {MARCH}
    assert hall.column("gross_salary", FEBRUARY) == before
    assert hall.column("gross_salary", MARCH) == {1: 120 * 50 + 1000, 2: 110 * 50 + 600}
    hall.rig.assert_equals_a_rebuild()


def test_a_payslip_says_whether_its_month_is_all_loaded(rig):
    rig.seed_example()
    rig.run(DayRange(FEBRUARY, date(2026, 3, 3)))
    rows = rig.rows(f"select distinct salary_month, is_whole_month from billiards_dws.{PAYSLIPS}")
    assert {tuple(row.values()) for row in rows} == {(FEBRUARY, True), (MARCH, False)}


def test_a_service_by_assistant_0_is_set_aside_and_takes_no_rank(hall):
    hall.serve(0, MARCH, 200)
    catch_up(hall)
    assert hall.column("gross_salary", MARCH) == {1: None, 2: None}
