"""Each pay rule, on services written by hand."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from etl_assets.days import DayRange
from etl_assets_tests.sql.payroll_hall import (
    BONUS_HEADER,
    FEBRUARY,
    MARCH,
    PRICE_HEADER,
    TIER_HEADER,
    PayrollHall,
    assert_has,
    before_opening,
)


@pytest.fixture
def hall(make_rig):
    rig = make_rig(before_opening(halls=2))
    rig.seed_example()
    return PayrollHall(rig)


@pytest.mark.parametrize(
    ("short_by", "expected"),
    [
        (0, {"tier_name": "T1", "base_pay": 9900, "bonus_pay": 1140, "gross_salary": 11640}),
        (
            1,
            {
                "tier_name": "T0",
                "base_pay": "8799.98",
                "bonus_pay": 950,
                "gross_salary": "10349.98",
            },
        ),
    ],
)
def test_one_second_decides_the_tier_of_the_whole_month(hall, short_by, expected):
    hall.serve(1, MARCH, 110, seconds=-short_by, level=20)
    hall.serve(1, MARCH, 10, level=20, bonus=True)
    hall.serve(2, MARCH, 125)
    hall.run()

    assert_has(hall.slips(MARCH)[1], hours_rank=2, top_rank_bonus=600, is_example=True, **expected)
    assert hall.findings() == set()


def test_seconds_are_summed_before_they_become_hours(hall):
    for day in (1, 2, 3):
        hall.serve(1, date(2026, 3, day), 40, seconds=1200 if day < 3 else -2400)
        hall.serve(2, date(2026, 3, day), seconds=1)
    hall.run()

    assert_has(hall.slips(MARCH)[1], effective_hours=120, tier_name="T1", base_pay=9600)
    assert_has(hall.slips(MARCH)[2], base_pay="0.06")


def test_half_a_fen_rounds_up_and_anything_less_rounds_down(hall):
    hall.rig.seed(
        "cfg_assistant_level_price",
        PRICE_HEADER,
        "10,half,36,30,,2026-01-01,",
        "20,just under,35.99999999999999999999999,29.99999999999999999999999,,2026-01-01,",
    )
    for assistant, level in ((1, 10), (2, 20)):
        hall.serve(assistant, FEBRUARY, seconds=1, level=level)
        hall.serve(assistant, FEBRUARY, seconds=1, level=level, bonus=True)
    hall.run()

    assert_has(hall.slips(FEBRUARY)[1], base_pay="0.01", bonus_pay="0.01")
    assert_has(hall.slips(FEBRUARY)[2], base_pay=0, bonus_pay=0)


def test_the_guarantee_is_the_highest_that_is_met_among_the_levels_worked(hall):
    for assistant in (1, 2, 3, 4, 5):
        hall.serve(assistant, FEBRUARY, 119)
        hall.serve(assistant, FEBRUARY, 10, seconds=-(assistant == 5), bonus=True)
    last_day = date(2026, 2, 28)
    hall.serve(1, last_day, 1)
    hall.serve(2, last_day, 1, level=20)
    hall.serve(3, last_day, 21, level=20)
    hall.serve(4, last_day, 21)
    hall.serve(4, last_day, 5, level=20, is_trash=1)
    hall.serve(5, last_day, 2)
    hall.run()

    slips = hall.slips(FEBRUARY)
    assert_has(slips[1], base_pay=9600, bonus_pay=1140, guarantee_top_up=1260, gross_salary=12000)
    assert_has(slips[2], base_pay=9610, gross_salary=12000)
    assert_has(slips[3], gross_salary=16000)
    assert_has(slips[4], guarantee_top_up=0, gross_salary=140 * 80 + 1140)
    assert_has(slips[5], guarantee_top_up=0, gross_salary=121 * 80 + Decimal("1139.97"))


def test_a_promotion_prices_each_part_and_pays_bonuses_once(hall):
    for month in (FEBRUARY, MARCH):
        hall.serve(1, month, 100, level=10)
        hall.serve(1, month, 95, level=20)
    hall.run()

    assert_has(hall.slips(FEBRUARY)[1], sprint_bonus=300, gross_salary=100 * 80 + 95 * 90 + 300)
    assert_has(hall.slips(MARCH)[1], tier_name="T3", gross_salary=100 * 88 + 95 * 98 + 1000)
    assert hall.rig.rows(
        "select assistant_level, base_hours from billiards_dws.dws_assistant_monthly_summary "
        "where stat_month = $1 order by 1",
        MARCH,
    ) == [{"assistant_level": 10, "base_hours": 100}, {"assistant_level": 20, "base_hours": 95}]


def test_each_month_keeps_its_own_rules_when_rebuilt_later(hall):
    for month in (FEBRUARY, MARCH):
        hall.serve(1, month, 220)
        hall.serve(2, month, 220, seconds=-1)
        hall.serve(3, month, 190, seconds=-1)
    hall.run(DayRange(FEBRUARY, date(2026, 5, 1)))
    hall.rig.assert_equals_a_rebuild()

    assert hall.column("sprint_bonus", FEBRUARY) == {1: 800, 2: 300, 3: 0}
    assert hall.column("top_rank_bonus", FEBRUARY) == {1: 0, 2: 0, 3: 0}
    assert hall.column("sprint_bonus", MARCH) == {1: 0, 2: 0, 3: 0}
    assert_has(hall.slips(FEBRUARY)[1], base_pay=220 * 80, vacation_days=4)
    # March's rules and the prices have no last day.
    assert_has(hall.slips(MARCH)[1], base_pay=220 * 90, vacation_days=None, vacation_unlimited=True)
    assert_has(hall.slips(MARCH)[3], vacation_days=6, vacation_unlimited=False)


def test_the_gain_at_the_next_tier_comes_from_the_ladder(hall):
    hall.serve(1, MARCH, 80)
    hall.serve(1, MARCH, 20, bonus=True)
    hall.serve(2, MARCH, 210)
    hall.run()

    assert_has(hall.slips(MARCH)[1], next_tier_gain=1580, seconds_to_next_tier=20 * 3600)
    assert_has(hall.slips(MARCH)[2], next_tier_gain=None, seconds_to_next_tier=None)


def test_ties_share_a_rank_and_no_time_has_none(hall):
    hall.serve(1, MARCH, 5)
    hall.serve(2, MARCH, 5, bonus=True)
    hall.serve(3, MARCH, 5, seconds=-1)
    hall.serve(4, MARCH, 1)
    elsewhere = hall.rig.sim.site_ids[1]
    hall.serve(5, MARCH, 9, is_trash=1, site_id=elsewhere)
    hall.serve(6, MARCH, 9, is_delete=1, site_id=elsewhere)
    hall.run()

    assert hall.column("hours_rank", MARCH) == {1: 1, 2: 1, 3: 3, 4: 4}
    assert hall.column("top_rank_bonus", MARCH) == {1: 1000, 2: 1000, 3: 400, 4: 0}
    assert hall.column("hours_rank", MARCH, elsewhere) == {5: None}
    assert hall.column("gross_salary", MARCH, elsewhere) == {5: 0}


def test_a_month_ends_when_its_last_business_day_does(hall):
    for hours, moment in ((1, datetime(2026, 3, 1, 7, 59, 59)), (2, datetime(2026, 3, 1, 8))):
        hall.serve(1, MARCH, hours, create_time=moment, tenant_member_id=7)
    hall.run()

    for table, column, first in (
        ("daily_detail", "stat_date", date(2026, 2, 28)),
        ("monthly_summary", "stat_month", FEBRUARY),
        ("customer_stats", "stat_month", FEBRUARY),
        ("salary_calc", "salary_month", FEBRUARY),
        ("finance_analysis", "stat_month", FEBRUARY),
    ):
        query = f"select {column}, effective_hours from billiards_dws.dws_assistant_{table}"
        assert dict(hall.rig.connection.execute(query).fetchall()) == {first: 1, MARCH: 2}, table


def test_nothing_is_pooled_across_halls(hall):
    other = hall.rig.sim.site_ids[1]
    hall.serve(1, MARCH, 70)
    hall.serve(2, MARCH, 80)
    hall.serve(1, MARCH, 60, site_id=other)
    hall.run()

    assert hall.column("gross_salary", MARCH) == {1: 70 * 70 + 600, 2: 80 * 70 + 1000}
    assert hall.column("gross_salary", MARCH, other) == {1: 60 * 70 + 1000}


def test_own_rules_replace_the_whole_ladder_the_whole_bonus_type_and_the_same_level(hall):
    rig, (own, other) = hall.rig, hall.rig.sim.site_ids
    rig.seed(
        "cfg_performance_tier",
        TIER_HEADER,
        "low,0,100,30,0.5,2,,2026-01-01,",
        "high,100,,20,0.5,3,,2026-01-01,",
        f"own,0,,10,0.5,9,{own},2026-01-01,",
    )
    rig.seed(
        "cfg_assistant_level_price",
        PRICE_HEADER,
        "10,junior,100,200,,2026-01-01,",
        "20,middle,120,200,,2026-01-01,",
        f"10,junior,150,200,{own},2026-01-01,",
    )
    rig.seed(
        "cfg_bonus_rules",
        BONUS_HEADER,
        "TOP_RANK,,,,1,500,,2026-01-01,",
        "TOP_RANK,,,,2,200,,2026-01-01,",
        "SPRINT,,50,,,90,,2026-01-01,",
        "SPRINT,,105,,,70,,2026-01-01,",
        f"TOP_RANK,,,,1,55,{own},2026-01-01,",
    )
    for site_id in (own, other):
        hall.serve(1, MARCH, 110, site_id=site_id)
        hall.serve(2, MARCH, 10, level=20, site_id=site_id)
    hall.run()

    assert hall.column("gross_salary", MARCH, own) == {1: 110 * 140 + 70 + 55, 2: 10 * 110}
    assert hall.column("gross_salary", MARCH, other) == {1: 110 * 80 + 70 + 500, 2: 10 * 90 + 200}
    assert hall.column("is_example", MARCH, own) == {1: False, 2: False}


def test_absent_bonus_rules_mean_no_bonus(make_rig):
    hall = PayrollHall(make_rig(before_opening()))
    hall.rig.seed("cfg_performance_tier", TIER_HEADER, "flat,0,,20,0.5,2,,2026-01-01,")
    hall.rig.seed("cfg_assistant_level_price", PRICE_HEADER, "10,junior,100,200,,2026-01-01,")
    hall.serve(1, MARCH, 250)
    hall.run()

    slip = hall.slips(MARCH)[1]
    assert_has(slip, sprint_bonus=0, top_rank_bonus=0, gross_salary=250 * 80, is_example=False)
    assert hall.findings() == set()


def test_one_example_table_is_enough_to_mark_a_payslip(hall):
    hall.rig.seed("cfg_performance_tier", TIER_HEADER, "flat,0,,20,0.5,2,,2026-01-01,")
    hall.rig.seed("cfg_assistant_level_price", PRICE_HEADER, "10,junior,100,200,,2026-01-01,")
    hall.serve(1, FEBRUARY, 1)
    hall.run()

    assert_has(hall.slips(FEBRUARY)[1], gross_salary=80, is_example=True)


def test_imports_reach_the_payslip_and_its_lines_add_up_to_the_total(hall):
    hall.serve(1, MARCH, 100, ledger_amount=50000)
    hall.serve(1, MARCH, 10, bonus=True)
    hall.run()
    hall.rig.import_rows(
        "recharge_commissions",
        {"biz_date": MARCH, "assistant_id": 1, "commission": "50.25"},
        {"biz_date": date(2026, 3, 31), "assistant_id": 1, "commission": "50.25"},
        {"biz_date": date(2026, 2, 28), "assistant_id": 2, "commission": 30},
    )
    hall.rig.import_rows(
        "assistant_adjustments",
        {"biz_date": MARCH, "assistant_id": 1, "type": "reward", "amount": 200},
        {"biz_date": MARCH, "assistant_id": 1, "type": "fine", "amount": 20},
        {"biz_date": MARCH, "assistant_id": 1, "type": "fine", "amount": "0.01"},
        {"biz_date": MARCH, "assistant_id": 3, "type": "fine", "amount": 75},
    )
    hall.rig.build()

    assert_has(
        hall.slips(MARCH)[1],
        base_pay=7000,
        bonus_pay=950,
        guarantee_top_up=0,
        sprint_bonus=0,
        top_rank_bonus=1000,
        recharge_commission="100.50",
        reward_amount=200,
        fine_amount="20.01",
        gross_salary="9230.49",
    )
    assert hall.column("gross_salary", FEBRUARY) == {2: 30}
    assert_has(hall.slips(MARCH)[3], gross_salary=-75, hours_rank=None)
    assert hall.findings() == {("salary_is_not_negative", MARCH, "warning")}
    hall.rig.assert_equals_a_rebuild()


def test_tiny_and_zero_denominators_neither_overflow_nor_crash(hall):
    hall.serve(1, FEBRUARY, 100_000, ledger_amount=Decimal("0.01"))
    hall.serve(2, FEBRUARY, 1, ledger_amount=0)
    hall.serve(3, FEBRUARY, seconds=1, ledger_amount=999_999_999_999)
    hall.serve(4, FEBRUARY, 0, ledger_amount=5)
    hall.run()

    rows = hall.rig.rows(
        "select * from billiards_dws.dws_assistant_finance_analysis order by assistant_id"
    )
    assert_has(rows[0], gross_salary=8_000_800, margin_ratio=1 - 800_080_000)
    assert_has(rows[1], margin=-80, margin_ratio=None, revenue_per_hour=0)
    assert_has(rows[2], revenue_per_hour=999_999_999_999 * 3600)
    assert_has(rows[3], margin_ratio=1, revenue_per_hour=None)
