from collections import Counter, defaultdict
from datetime import date, datetime, timedelta

import pytest

from etl_assets.simulator import SMALL, Simulator
from etl_assets.simulator.present import ENTITIES

from .calls import ALL_TIME, BILLS, DAY_WINDOW, FIRST_DAY, NOW, SERVICES, read

CARDS = "member_stored_value_cards"


def sum_by(records, key, amount, **wanted):
    sums = defaultdict(int)
    for record in records:
        if not record.get("is_delete") and wanted.items() <= record.items():
            sums[record[key]] += record[amount]
    return sums


def test_every_sale_equals_its_lines_and_its_payments(two_halls):
    def per_bill(name, amount="ledger_amount", key="order_settle_id", **wanted):
        return sum_by(read(two_halls, name), key, amount, **wanted)

    fees = per_bill("table_fee_transactions")
    goods = per_bill("store_goods_sales_records")
    services = per_bill(SERVICES, is_trash=0)
    adjustments = per_bill("table_fee_discount_records")
    coupons = per_bill("group_buy_redemption_records")
    payments = per_bill("payment_transactions", "pay_amount", "relate_id", pay_status=2)
    cards = per_bill("member_balance_changes", "account_data", "relate_id")
    sales = [bill for bill in read(two_halls, BILLS) if bill["settleType"] in (1, 3)]
    assert len(sales) > 50
    for bill in sales:
        key = bill["id"]
        assert bill["tableChargeMoney"] == fees[key]
        assert bill["goodsMoney"] == goods[key]
        assert bill["assistantPdMoney"] + bill["assistantCxMoney"] == services[key]
        assert bill["adjustAmount"] == adjustments[key]
        assert bill["couponAmount"] in (0, coupons[key])
        assert bill["balanceAmount"] == bill["rechargeCardAmount"] + bill["giftCardAmount"]
        assert bill["balanceAmount"] == -cards[key]
        assert bill["payAmount"] == payments[key] >= 0
        gross = fees[key] + goods[key] + services[key] + bill["electricityMoney"]
        discounts = adjustments[key] + bill["memberDiscountAmount"] + bill["roundingAmount"]
        assert gross == payments[key] - cards[key] + coupons[key] + discounts


def test_balances_chain_across_halls_to_the_snapshot(two_halls):
    changes = read(two_halls, "member_balance_changes", siteId=None)
    assert any(change["site_id"] != change["register_site_id"] for change in changes)
    balances = {}
    for change in sorted(changes, key=lambda change: (change["create_time"], change["id"])):
        card = change["tenant_member_card_id"]
        assert change["before"] == balances.get(card, change["before"])
        assert change["after"] == change["before"] + change["account_data"] >= 0
        balances[card] = change["after"]
    snapshot = {card["id"]: card["balance"] for card in read(two_halls, CARDS)}
    assert balances.items() <= snapshot.items()


@pytest.mark.parametrize("window", [DAY_WINDOW, ALL_TIME])
def test_stock_report_adds_up_the_window(two_halls, window):
    moved = sum_by(read(two_halls, "goods_stock_movements", window), "siteGoodsId", "changeNum")
    sales = read(two_halls, "store_goods_sales_records", window)
    sold = sum_by(sales, "site_goods_id", "ledger_amount")
    report = read(two_halls, "goods_stock_summary", window)
    assert len(report) == SMALL.products
    for row in report:
        change = row["rangeIn"] + row["rangeInventory"] + row["rangeOut"]
        assert row["rangeEndStock"] - row["rangeStartStock"] == change == moved[row["siteGoodsId"]]
        assert row["rangeSaleMoney"] == sold[row["siteGoodsId"]]


def test_history_does_not_depend_on_the_clock(small):
    earlier = datetime(2026, 3, 2, 21)
    stepped = Simulator(FIRST_DAY, earlier, size=SMALL)
    then = {name: stepped.records(name) for name in ENTITIES}
    assert max(bill["payTime"] for bill in then[BILLS]) <= str(earlier)
    assert any(table["order_id"] for table in then["site_tables_master"])
    stepped.set_clock(NOW)
    assert all(stepped.records(name) == small.records(name) for name in ENTITIES)
    assert stepped.records(CARDS) != then[CARDS]
    small.set_clock(earlier)
    assert {name: small.records(name) for name in ENTITIES} == then


def test_seed_changes_the_history_and_a_second_hall_keeps_the_first_id(small, two_halls):
    assert Simulator(FIRST_DAY, NOW, size=SMALL, seed=2).records(BILLS) != small.records(BILLS)
    assert two_halls.site_ids[0] == small.site_ids[0]


def test_without_a_clock_it_trades_up_to_now():
    today = date.fromordinal(datetime.now().astimezone().toordinal())
    bills = Simulator(today - timedelta(days=5), size=SMALL).records(BILLS)
    assert bills[-1]["payTime"] > str(today - timedelta(days=2))


@pytest.mark.parametrize(
    ("name", "field", "values"),
    [
        (BILLS, "settleType", {1, 3, 6}),
        ("recharge_settlements", "settleType", {5, 7}),
        ("recharge_settlements", "isFirst", {1, 2}),
        ("refund_transactions", "pay_status", {2, 3}),
        ("refund_transactions", "relate_type", {2, 5}),
        ("payment_transactions", "pay_status", {2, 3}),
        ("platform_coupon_redemption_records", "use_status", {1, 2}),
        (SERVICES, "is_trash", {0, 1}),
        (SERVICES, "is_delete", {0, 1}),
        (SERVICES, "skill_name", {"基础课", "包厢课", "附加课"}),
        (CARDS, "member_card_type_name", {"储值卡", "活动抵用券", "台费卡", "酒水卡", "月卡"}),
        ("site_tables_master", "areaName", {"A区", "B区", "C区", "斯诺克区", "VIP包厢", "麻将房"}),
    ],
)
def test_a_small_hall_meets_every_oddity_within_days(small, name, field, values):
    assert {record[field] for record in small.records(name)} == values


def test_ids_have_sixteen_digits_and_some_are_beyond_floats(small):
    keys = [bill["id"] for bill in small.records(BILLS)]
    assert {len(str(key)) for key in keys} == {16}
    assert any(int(float(key)) != key for key in keys)


def test_member_fields_of_bills_stop_arriving():
    def filled(first_day):
        now = datetime(first_day.year, first_day.month, 5)
        bills = Simulator(first_day, now, size=SMALL).records(BILLS)
        return [any(bill[f] for bill in bills) for f in ("memberCardTypeName", "memberName")]

    assert filled(date(2025, 7, 1)) == [True, True]
    assert filled(date(2025, 8, 1)) == [False, True]
    assert filled(date(2025, 12, 1)) == [False, False]


def test_a_full_month_reaches_every_pay_tier_with_promotions_and_overnight_bills():
    month = Simulator(FIRST_DAY, datetime(2026, 4, 1, 8))
    services = month.records(SERVICES)
    seconds = sum_by(services, "site_assistant_id", "income_seconds", is_trash=0)
    tiers = Counter(sum(s >= h * 3600 for h in (120, 150, 180, 210)) for s in seconds.values())
    assert all(tiers[tier] >= 2 for tier in range(5))
    assert len({(s["site_assistant_id"], s["assistant_level"]) for s in services}) > len(seconds)
    bills = month.records(BILLS)
    assert 140 < len(bills) / 31 < 160
    overnight = [b for b in bills if b["createTime"][11:] < "08" <= b["payTime"][11:] < "12"]
    assert len({bill["payTime"][:10] for bill in overnight}) > 20
