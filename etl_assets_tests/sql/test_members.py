"""Card balances and the member summary, on records whose figures can be worked out by eye."""

from datetime import datetime

import pytest

from etl_assets_tests.sql.finance_hall import Hall, at, day

CARDS = "dws_member_card_balance"
SUMMARY = "dws_member_consumption_summary"
RECHARGES = "dws_finance_recharge_summary"
STEPS = "stat_date balance balance_change"


@pytest.fixture
def hall(make_rig):
    return Hall(make_rig)


def test_a_sale_leaves_each_window_after_that_many_days(hall):
    hall.sale(100, memberId=hall.member())
    hall.run(through=91)

    for days in (7, 30, 60, 90):
        expected = [(day(n), 100 if n < days else 0) for n in range(90)]
        assert hall.read(SUMMARY, f"stat_date consume_amount_{days}d") == expected


def test_a_member_who_returns_after_a_long_absence_keeps_their_totals(hall):
    member = hall.member()
    hall.sale(100, memberId=member)
    hall.run(through=99)
    hall.sale(30, on=100, memberId=member)
    hall.run(through=100)

    columns = "consume_amount_90d total_consume_amount total_visit_count first_visit_date"
    assert hall.read(SUMMARY, columns, stat_date=day(99)) == []
    assert hall.read(SUMMARY, columns, stat_date=day(100)) == [(30, 130, 2, day(0))]


def test_shop_orders_are_visits_but_not_tables_opened_and_walk_ins_are_neither(hall):
    member = hall.member()
    hall.sale(100, memberId=member)
    hall.sale(0, memberId=member, settleType=3, goodsMoney=8, payAmount=8)
    hall.sale(-100, memberId=member, settleType=6)
    hall.sale(50, memberId=0)
    hall.sale(50, memberId=-1)
    hall.run()

    columns = "member_id total_visit_count total_table_count consume_amount_7d"
    assert hall.read(SUMMARY, columns) == [(member, 2, 1, 108)]


def test_a_member_is_identified_when_the_bill_has_no_name(hall):
    member = hall.sim.add("member_profiles", nickname="会员甲", create_time=at(0))
    hall.sale(100, memberId=member, memberName=None, memberPhone=None, memberCardTypeName=None)
    hall.run()

    assert hall.rig.rows(
        "select nickname, gross_amount from billiards_dws.dws_member_visit_detail "
        "inner join billiards_dwd.dim_member using (member_id)"
    ) == [{"nickname": "会员甲", "gross_amount": 100}]


def test_a_member_is_found_where_they_spend_and_their_cards_count_once_at_home(hall):
    member, away = hall.member(), hall.other_site_id
    card = hall.card(member, 400)
    hall.card(member, 50, "台费卡")
    hall.sale(100, site_id=away, memberId=member, payAmount=0, balanceAmount=100)
    hall.change(card, 500, 400, at(0), site_id=away)
    hall.run()

    columns = "member_id total_visit_count consume_amount_7d card_balance"
    assert hall.read(SUMMARY, columns, site_id=away) == [(member, 1, 100, 450)]
    assert hall.read(SUMMARY, columns) == []
    assert hall.read(RECHARGES, "total_card_balance") == [(450,)]
    assert hall.read(RECHARGES, "total_card_balance", site_id=away) == [(0,)]


def test_the_summary_never_looks_ahead(hall):
    member = hall.member()
    card = hall.card(member, 500)
    hall.sale(100, memberId=member, payTime=datetime(2026, 3, 2, 7, 59, 59))
    hall.run()

    hall.sale(30, memberId=member, payTime=at(1, 8))
    hall.recharge(200, on=1, memberId=member)
    hall.change(card, 500, 700, at(1))
    hall.sim.change("member_stored_value_cards", card, balance=700)
    hall.card(member, 9, "酒水卡", on=1)
    tally = hall.run(through=1)[SUMMARY]

    columns = "consume_amount_7d last_visit_date total_recharge_cash last_recharge_date"
    assert hall.read(SUMMARY, f"{columns} card_balance") == [
        (100, day(0), 0, None, 500),
        (130, day(1), 200, day(1), 709),
    ]
    assert (tally.added, tally.changed, tally.deleted) == (1, 0, 0)
    hall.rig.build()
    hall.rig.assert_equals_a_rebuild()


def test_a_balance_is_the_last_change_by_time_then_id_and_a_level_day_has_no_row(hall):
    card = hall.card(hall.member(), 12345)
    hall.change(card, 80, 70, at(1, 20))
    hall.change(card, 70, 60, at(1, 20))
    hall.change(card, 100, 80, at(1, 10))
    hall.change(card, 60, 90, at(2, 10))
    hall.change(card, 90, 60, at(2, 11))
    # The chain is broken here, as it is when a change never arrived.
    hall.change(card, 25, 20, at(3))
    hall.run(through=3)

    assert hall.read(CARDS, STEPS) == [(day(0), 100, 100), (day(1), 60, -40), (day(3), 20, -40)]
    assert hall.read(RECHARGES, "total_card_balance") == [(100,), (60,), (60,), (20,)]


def test_a_change_before_the_create_day_counts_from_the_create_day(hall):
    card = hall.card(hall.member(), 300, on=1)
    hall.change(card, 0, 300, at(0))
    hall.run(through=1)

    assert hall.read(CARDS, STEPS) == [(day(1), 300, 300)]


def test_a_deleted_card_counts_nowhere_but_a_deleted_members_card_stays(hall):
    member, leaver = hall.member(), hall.member()
    flagged, gone = hall.card(member, 100), hall.card(member, 20)
    hall.change(gone, 30, 20, at(0))
    hall.card(leaver, 3)
    hall.run()
    assert hall.read(RECHARGES, "total_card_balance") == [(123,)]

    hall.sim.change("member_stored_value_cards", flagged, is_delete=1)
    hall.sim.delete("member_stored_value_cards", gone)
    hall.sim.delete("member_profiles", leaver)
    hall.run()
    assert hall.read(RECHARGES, "total_card_balance") == [(3,)]
    assert hall.findings("warning") == set()


def test_cards_of_no_known_hall_are_shown_apart_and_warn(hall):
    hall.card(hall.member(), 1000)
    hall.card(404, 100, on=-5)
    hall.card(0, 20)
    hall.card(hall.sim.add("member_profiles", register_site_id=0, create_time=at(0)), 3, on=1)
    hall.run(through=1)

    columns = "total_card_balance unplaced_card_balance"
    assert hall.read(RECHARGES, columns) == [(1000, 120), (1000, 123)]
    assert hall.findings("warning") == {
        (CARDS, "card_has_a_hall"),
        (RECHARGES, "cards_have_a_hall"),
    }


def test_changes_to_a_card_that_was_never_listed_warn_and_count_nowhere(hall):
    hall.card(hall.member(), 1000)
    hall.change(404, 0, 50, at(0))
    hall.run()

    assert hall.read(RECHARGES, "total_card_balance") == [(1000,)]
    assert hall.findings("warning") == {(CARDS, "card_is_listed")}
    assert hall.findings("failed") == set()
