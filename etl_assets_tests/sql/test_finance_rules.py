"""Each finance rule on a few records whose figures can be worked out by eye."""

from datetime import datetime
from decimal import Decimal

import pytest

from etl_assets.days import ALL_DAYS
from etl_assets.warehouse import ledger
from etl_assets_tests.sql.finance_hall import TABLES, Hall, at, day

DAILY = "dws_finance_daily_summary"
AREAS = "dws_finance_area_summary"
STRUCTURE = "dws_finance_income_structure"
DISCOUNTS = "dws_finance_discount_detail"
RECHARGES = "dws_finance_recharge_summary"
CARD_TYPES = "dws_finance_card_type_balance"


@pytest.fixture
def hall(make_rig):
    return Hall(make_rig)


def test_a_sale_with_a_coupon_and_two_cards_and_a_top_up(hall):
    hall.sale(
        100,
        goodsMoney=30,
        assistantPdMoney=108,
        couponAmount=60,
        memberDiscountAmount=10,
        giftCardAmount=20,
        rechargeCardAmount=48,
        balanceAmount=68,
        payAmount=100,
    )
    hall.coupon(Decimal("39.90"))
    hall.recharge(500)
    hall.run()

    assert hall.read(DAILY, "gross_amount discount_total confirmed_income cash_inflow_total") == [
        (238, Decimal("50.10"), Decimal("187.90"), Decimal("639.90"))
    ]
    assert dict(hall.read(DISCOUNTS, "discount_type discount_amount")) == {
        "GROUPBUY": Decimal("20.10"),
        "MEMBER": 10,
        "GIFT_CARD": 20,
        "MANUAL": 0,
        "ROUNDING": 0,
        "UNEXPLAINED": 0,
    }


def test_a_sale_that_does_not_balance_is_counted_and_listed(hall):
    bill = hall.sale(58, payAmount=10)
    hall.sale(0)
    hall.coupon(Decimal("39.90"))
    hall.run()

    assert hall.read(DAILY, "discount_unexplained confirmed_income") == [(48, Decimal("49.90"))]
    listed = hall.rig.rows(
        "select status, sample_keys from etl_admin.check_result where check_name = 'sale_balances'"
    )
    assert listed == [{"status": "warning", "sample_keys": [str(bill)]}]
    assert hall.findings("failed") == set()


def test_the_vendors_own_total_changes_no_figure(hall):
    bill = hall.sale(100, memberId=hall.member(), consumeMoney=100)
    hall.run()
    hall.sim.change("settlement_records", bill, consumeMoney=7)
    tallies = hall.run()

    assert hall.rig.value("select consume_money from billiards_ods.settlement_records_current") == 7
    assert [name for name in TABLES if tallies[name].rows_written] == []


def test_goods_money_warns_until_its_lines_arrive(hall):
    bill = hall.sale(0, goodsMoney=30, payAmount=30)
    hall.run()
    assert hall.findings("warning") == {(DAILY, "goods_have_lines")}

    hall.sim.add("store_goods_sales_records", order_settle_id=bill, create_time=at(0))
    hall.run()
    assert hall.findings("warning") == set()


@pytest.mark.parametrize(
    ("entity", "fields"),
    [
        ("settlement_records", {"settleType": 99, "payAmount": 5, "payTime": at(0)}),
        ("recharge_settlements", {"settleType": 99, "payAmount": 5, "payTime": at(0)}),
        ("refund_transactions", {"pay_status": 99, "pay_amount": 5, "pay_time": at(0)}),
        ("refund_transactions", {"relate_type": 99, "pay_amount": 5, "pay_time": at(0)}),
        ("platform_coupon_redemption_records", {"use_status": 99, "consume_time": at(0)}),
    ],
)
def test_an_unknown_code_fails_its_day(hall, entity, fields):
    hall.sale(100)
    hall.sim.add(entity, **fields)
    hall.run()

    columns = "unmapped_count cash_inflow_total cash_outflow_total"
    assert hall.read(DAILY, columns) == [(1, 100, 0)]
    assert (DAILY, "nothing_is_unmapped") in hall.findings("failed")


def test_a_top_up_that_is_neither_first_nor_renewal_counts_in_the_total_and_fails(hall):
    hall.recharge(200, isFirst=99)
    hall.run()

    columns = "recharge_cash first_recharge_cash renewal_cash unmapped_count"
    assert hall.read(RECHARGES, columns) == [(200, 0, 0, 1)]
    assert (RECHARGES, "nothing_is_unmapped") in hall.findings("failed")


def test_a_reversal_subtracts_whatever_its_sign(hall):
    hall.recharge(1000, isFirst=1, pointAmount=150)
    hall.recharge(500, isFirst=2, pointAmount=50)
    hall.recharge(200, isFirst=1, pointAmount=20, settleType=7)
    hall.recharge(-100, isFirst=2, pointAmount=-10, settleType=7)
    hall.run()

    assert hall.read(DAILY, "cash_inflow_total") == [(1200,)]
    columns = "recharge_cash recharge_gift recharge_count reversal_count"
    assert hall.read(RECHARGES, columns) == [(1200, 170, 2, 2)]
    columns = "first_recharge_cash first_recharge_gift renewal_cash renewal_gift"
    assert hall.read(RECHARGES, columns) == [(800, 130, 400, 40)]


def test_imports_reach_outflow_and_payouts_are_not_inflow_again(hall):
    hall.sale(60, payAmount=0, couponAmount=60)
    hall.coupon(40)
    hall.run()
    expenses = [("rent", 3000), ("rent", 500), ("助教工资", 900)]
    hall.rig.import_rows(
        "expenses", *({"biz_date": day(0), "category": c, "amount": a} for c, a in expenses)
    )
    payout = {"biz_date": day(0), "platform": "美团", "amount": 19, "fee": 1}
    hall.rig.import_rows("platform_settlements", payout, payout)
    hall.run()

    assert hall.read(DAILY, "cash_inflow_total cash_outflow_total") == [(40, 4402)]
    columns = "category is_assistant_wages expense_count expense_amount"
    assert set(hall.read("dws_finance_expense_summary", columns)) == {
        ("rent", False, 2, 3500),
        ("助教工资", True, 1, 900),
    }
    columns = "platform settlement_count settlement_amount service_fee"
    assert hall.read("dws_platform_settlement", columns) == [("美团", 2, 38, 2)]


def test_an_areas_discounts_come_from_its_own_sales(hall):
    hall.sale(1000, tableId=hall.table("A区"), adjustAmount=400, payAmount=600)
    hall.sale(50, tableId=hall.table("麻将房"), memberDiscountAmount=5, payAmount=45)
    hall.sale(0, settleType=3, goodsMoney=20, payAmount=20)
    hall.run()

    assert hall.read(AREAS, "area_category gross_amount discount_at_face_value discount_ratio") == [
        ("MAHJONG", 50, 5, Decimal("0.1")),
        ("NO_TABLE", 20, 0, 0),
        ("POOL", 1000, 400, Decimal("0.4")),
    ]
    assert hall.read(DAILY, "gross_amount discount_total") == [(1070, 405)]
    assert hall.findings("failed") == set()


def test_unknown_tables_and_areas_stay_in_the_structure_and_fail(hall):
    hall.sale(100, tableId=hall.table("A区"))
    hall.sale(20, tableId=hall.table("露台"))
    hall.sale(3, tableId=404)
    hall.sale(1, tableId=hall.table(""))
    hall.run()

    areas = hall.read(STRUCTURE, "category gross_amount", structure_type="AREA")
    assert areas == [("POOL", 100), ("UNMAPPED", 24)]
    unmapped = hall.read(AREAS, "area_name gross_amount", area_category="UNMAPPED")
    assert dict(unmapped) == {"露台": 20, "UNKNOWN_TABLE": 4}
    assert hall.findings("failed") == {(AREAS, "area_is_mapped")}


def test_a_sale_goes_to_the_area_that_its_table_was_in_when_it_was_paid(hall):
    table = hall.table("A区")
    hall.sale(100, tableId=table, payTime=datetime(2026, 3, 1, 14, 59, 59))
    hall.sale(20, tableId=table, payTime=at(0, 15))
    hall.run()
    hall.sim.change("site_tables_master", table, areaName="麻将房")
    hall.run()
    assert hall.read(AREAS, "area_category gross_amount") == [("POOL", 120)]

    # A period starts when its version was read, so date the reads as if made on the day.
    hall.rig.connection.execute(
        "update billiards_ods.site_tables_master set fetched_at = "
        "case when is_latest then timestamptz '2026-03-01 15:00+08' else '2026-02-01' end"
    )
    ledger.note_change(hall.rig.connection, "site_tables_master", [ALL_DAYS])
    hall.rig.build()

    areas = hall.read(STRUCTURE, "category gross_amount", structure_type="AREA")
    assert areas == [("MAHJONG", 20), ("POOL", 100)]
    hall.rig.assert_equals_a_rebuild()


def test_ratios_over_zero_are_null_and_over_a_fen_do_not_overflow(hall):
    hall.sale(0, on=0, adjustAmount=5)
    hall.sale(Decimal("0.01"), on=1, adjustAmount=999_999_999_999, payAmount=999_999_999_999)
    hall.run(through=1)

    manual = hall.read(DISCOUNTS, "discount_ratio", discount_type="MANUAL")
    assert manual == [(None,), (99_999_999_999_900,)]
    assert hall.read(AREAS, "discount_ratio") == [(None,), (-99_999_999_999_899,)]
    assert set(hall.read(STRUCTURE, "gross_share", stat_date=day(0))) == {(None,)}
    assert set(hall.read(DISCOUNTS, "discount_share", stat_date=day(0))) == {(None,)}


def test_card_types_add_up_and_an_unknown_one_stays_visible_until_it_is_mapped(hall):
    member = hall.member()
    for name, balance in {"储值卡": 500, "台费卡": 60, "酒水卡": 7, "年卡": 1000}.items():
        hall.card(member, balance, name)
    hall.run(through=1)

    columns = "total_card_balance cash_card_balance gift_card_balance unmapped_card_balance"
    assert hall.read(RECHARGES, columns) == [(1567, 500, 67, 1000)] * 2
    gifts = hall.read(CARD_TYPES, "card_type_name balance", card_category="GIFT", stat_date=day(1))
    assert dict(gifts) == {"台费卡": 60, "酒水卡": 7}
    assert hall.findings("failed") == {(CARD_TYPES, "card_type_is_mapped")}

    hall.rig.seed(
        "cfg_card_type",
        "card_type_name,card_category,site_id,effective_from,effective_to",
        "储值卡,CASH,,2000-01-01,",
        "台费卡,GIFT,,2000-01-01,",
        "酒水卡,GIFT,,2000-01-01,",
        "年卡,GIFT,,2000-01-01,",
        f"年卡,CASH,{hall.site_id},{day(1)},",
    )
    hall.run(through=1)
    assert hall.read(RECHARGES, columns) == [(1567, 500, 1067, 0), (1567, 1500, 67, 0)]
    assert hall.findings("failed") == set()
