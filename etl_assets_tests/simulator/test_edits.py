from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from etl_assets.simulator import MISSING
from etl_assets.simulator.present import ENTITIES

from .calls import BILLS, DAY, DAY_WINDOW, NOW, SERVICES, ask, ids, read, ticket

EDITABLE = [name for name in ENTITIES if name != "goods_stock_summary"]
BEFORE_OPENING = date(2026, 2, 1)
NOON = datetime(2026, 2, 1, 12)


def test_change_reaches_the_wire_and_the_ticket(small):
    key = ids(small, BILLS, DAY_WINDOW)[0]
    small.change(BILLS, key, payAmount=Decimal("12.30"), brandNew=[1])
    assert '"payAmount":12.30' in ask(small, BILLS, DAY_WINDOW).text
    assert read(small, BILLS, DAY_WINDOW)[0]["brandNew"] == [1]
    assert ticket(small, key)["data"]["data"]["actualPayment"] == Decimal("12.30")


def test_garbage_is_served_where_the_record_was(small):
    key = ids(small, BILLS, DAY_WINDOW)[1]
    garbage = {"payAmount": "abc", "payTime": "soon", "memberName": "a\0b", "id": None}
    small.change(BILLS, key, goodsMoney=MISSING, **garbage)
    served = read(small, BILLS, DAY_WINDOW)[1]
    assert garbage.items() <= served.items()
    assert "goodsMoney" not in served


def test_move_shifts_every_time(small):
    def length(service):
        start, end = (service[field] for field in ("start_use_time", "last_use_time"))
        return datetime.fromisoformat(end) - datetime.fromisoformat(start)

    service = small.records(SERVICES, day=DAY)[0]
    small.move(SERVICES, service["id"], NOON)
    (moved,) = small.records(SERVICES, day=BEFORE_OPENING)
    assert moved["create_time"] == moved["last_use_time"] == str(NOON)
    assert length(moved) == length(service)
    assert service["id"] not in ids(small, SERVICES, DAY_WINDOW)


@pytest.mark.parametrize("name", EDITABLE)
def test_delete_restore_and_add(small, name):
    before = read(small, name)
    key = small.key_of(name, before[0])
    small.delete(name, key)
    assert read(small, name) == before[1:]
    small.restore(name, key)
    key = small.add(name, small.site_ids[0])
    *rest, added = read(small, name)
    assert rest == before
    assert small.key_of(name, added) == key
    assert added.keys() == before[0].keys()


def test_an_added_service_gets_the_id_of_its_skill(small):
    skills = {(s["skill_name"], s["skill_id"]) for s in small.records(SERVICES)}
    small.add(SERVICES, skill_name="附加课")
    small.add(SERVICES, skill_name="新课")
    known, unknown = small.records(SERVICES)[-2:]
    assert (known["skill_name"], known["skill_id"]) in skills
    assert unknown["skill_id"] not in {skill_id for _, skill_id in skills}


def test_a_future_record_waits_for_the_clock(small):
    key = small.add(BILLS, payTime=NOW + timedelta(hours=1))
    assert key not in ids(small, BILLS)
    assert ticket(small, key)["code"] == 1400
    small.set_clock(NOW + timedelta(hours=1))
    assert key in ids(small, BILLS)


def test_an_edited_card_still_follows_the_clock(small):
    cards = "member_stored_value_cards"
    change = small.records("member_balance_changes", day=DAY)[-1]
    key = change["tenant_member_card_id"]
    small.change(cards, key, status=2)
    small.set_clock(datetime.fromisoformat(change["create_time"]))
    card = next(card for card in read(small, cards) if card["id"] == key)
    assert (card["status"], card["balance"]) == (2, change["after"])


def test_site_profile_changes_on_every_row(small):
    small.change_site_profile(small.site_ids[0], shop_name="新店名")
    rows = ask(small, BILLS).json()["data"]["settleList"]
    assert {row["siteProfile"]["shop_name"] for row in rows} == {"新店名"}


def test_mistaken_edits_raise(small):
    with pytest.raises(KeyError):
        small.delete(BILLS, 1)
    with pytest.raises(ValueError, match="not a windowed or snapshot"):
        small.add("goods_stock_summary")
    with pytest.raises(TypeError):
        small.change(BILLS, ids(small, BILLS)[0], payAmount=object())


def test_daily_finance_of_a_day_worked_out_on_paper(small):
    site_id = small.site_ids[0]
    bill = small.add(
        BILLS,
        payTime=NOON,
        tableChargeMoney=100,
        goodsMoney=30,
        assistantPdMoney=108,
        couponAmount=60,
        memberDiscountAmount=10,
        giftCardAmount=20,
        rechargeCardAmount=48,
        balanceAmount=68,
        payAmount=100,
    )
    small.add("platform_coupon_redemption_records", consume_time=NOON, sale_price=39.9)
    small.add("platform_coupon_redemption_records", consume_time=NOON, sale_price=9, use_status=2)
    small.add("recharge_settlements", payTime=NOON, payAmount=700)
    small.add("recharge_settlements", payTime=NOON, payAmount=200, settleType=7)
    small.add("refund_transactions", pay_time=NOON, pay_amount=-5)
    small.add("refund_transactions", pay_time=NOON, pay_amount=-7, pay_status=3)
    small.add(BILLS, payTime=NOON, tableChargeMoney=11, payAmount="abc")
    expected = {
        "order_count": 1,
        "gross_amount": 238,
        "discount_unexplained": 0,
        "discount_total": Decimal("50.10"),
        "confirmed_income": Decimal("187.90"),
        "net_income": Decimal("182.90"),
        "cash_inflow_total": Decimal("639.90"),
        "cash_outflow_total": 5,
    }
    assert expected.items() <= small.daily_finance(site_id, BEFORE_OPENING).items()
    assert small.daily_finance(site_id, BEFORE_OPENING, day_start_hour=13)["order_count"] == 0
    small.change(BILLS, bill, couponAmount=0)
    assert small.daily_finance(site_id, BEFORE_OPENING)["discount_unexplained"] == 60
