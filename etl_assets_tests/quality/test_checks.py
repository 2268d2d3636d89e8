from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

from etl_assets.days import DayRange
from etl_assets.feiqiu.source import ApiSource
from etl_assets.simulator import FULL, SMALL, Simulator
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import ledger
from etl_assets_tests.rig import CLOCK, DAYS, one_day

PAYMENTS, MEMBERS, BILLS = "payment_transactions", "member_profiles", "settlement_records"
DAY, EARLIER = date(2026, 3, 2), date(2026, 2, 26)


def key_on(rig, day=DAY, name=PAYMENTS, at=0):
    return rig.sim.records(name, day=day)[at]["id"]


def statuses(rig, name=PAYMENTS):
    query = "select status from etl_admin.verdict where table_name = $1 order by day"
    return [row["status"] for row in rig.rows(query, name)]


@pytest.mark.parametrize("window", ["own", "other", "ignored"])
def test_a_whole_warehouse_passes_and_is_left_untouched(rig, window):
    rig.sim.behaviour.window = window
    rig.seed_example()
    rig.run()
    rig.sim.change_site_profile(rig.site_id, shop_name="renamed")
    rig.connection.execute("delete from etl_admin.check_result")
    before = rig.row_versions()

    assert rig.check() == rig.problems() == []

    assert rig.row_versions() == before
    assert ledger.owed(rig.connection) == {}
    assert statuses(rig) == statuses(rig, "dwd_payment") == ["passed"] * len(DAYS)


@pytest.mark.parametrize("window", ["own", "other", "ignored"])
def test_each_kind_of_difference_is_named_on_its_own_day(rig, window):
    rig.sim.behaviour.window = window
    late, edited, deleted, moved = (key_on(rig, at=at) for at in range(4))
    rig.sim.delete(PAYMENTS, late)
    rig.load(PAYMENTS)
    rig.sim.restore(PAYMENTS, late)
    rig.sim.change(PAYMENTS, edited, an_unknown_field=1)
    rig.sim.delete(PAYMENTS, deleted)
    rig.sim.move(PAYMENTS, moved, datetime(2026, 2, 26, 12))
    before = rig.row_versions()

    assert rig.check(PAYMENTS) == [(PAYMENTS, EARLIER, 1, 0, 0), (PAYMENTS, DAY, 1, 1, 2)]

    assert rig.problems()[1].sample_keys == sorted(map(str, (late, edited, deleted, moved)))
    assert rig.row_versions() == before
    for day in (DAY, EARLIER):
        rig.load(PAYMENTS, days=one_day(day))
    assert rig.check(PAYMENTS) == []


@pytest.mark.parametrize(
    "damage",
    [
        "update {} set payload = jsonb_set(payload::jsonb, '{{pay_amount}}', '0.07')::json",
        "update {} set payload = 'null'",
        "update {} set pay_amount = pay_amount + 0.01",
        "update {} set content_hash = 'x'",
        "update {} set biz_date = '2026-02-26'",
        "update {} set is_latest = false",
        "delete from {}",
    ],
)
def test_damage_inside_ods_is_noticed_and_cured_by_a_load(rig, damage):
    rig.run()
    before = rig.contents()
    key = key_on(rig)
    statement = damage.format(f"billiards_ods.{PAYMENTS}")
    rig.connection.execute(f"{statement} where id = $1", [key])

    assert DAY in [day for _, day, *_ in rig.check(PAYMENTS)]
    rig.run()

    assert rig.check(PAYMENTS, "dwd_payment") == []
    assert rig.contents() == before
    stored = f"select payload ->> 'id' from billiards_ods.{PAYMENTS} where id = $1 and is_latest"
    assert rig.value(stored, key) == str(key)


def test_every_derived_table_notices_a_lost_row_and_is_cured_by_a_build(rig):
    rig.seed_example()
    rig.run()
    before = rig.contents()
    damaged = 0
    for name, table in rig.catalog.of(DerivedTable).items():
        inside = f"{table.day} >= '{DAYS.first}'" if table.day else "true"
        one = f"select ctid from {table.relation} where {inside} limit 1"
        if rig.connection.execute(f"delete from {table.relation} where ctid = ({one})").rowcount:
            damaged += 1
            found = rig.check(name)
            assert [counts for _, _, *counts in found] == [[1, 0, 0]], name
            rig.build(name, days=one_day(found[0][1]))
            rig.build()
            assert rig.check(name) == []
    assert damaged > 35
    assert rig.contents() == before


def test_a_row_moved_by_hand_is_put_back_by_building_either_day(rig):
    rig.run()
    query = "update billiards_dwd.dwd_payment set biz_date = $1 where payment_id = $2"
    rig.connection.execute(query, [EARLIER, key_on(rig)])
    assert rig.check("dwd_payment") == [("dwd_payment", DAY, 0, 1, 0)]
    rig.build("dwd_payment", days=one_day(DAY))
    assert rig.check("dwd_payment") == []


def test_owed_days_are_left_aside_but_no_others(rig):
    rig.run()
    rig.sim.change(PAYMENTS, key_on(rig), pay_amount=Decimal("0.07"))
    rig.load(PAYMENTS)
    query = "update billiards_dwd.dwd_payment set pay_amount = -1 where payment_id = $1"
    rig.connection.execute(query, [key_on(rig, EARLIER)])
    assert rig.check("dwd_payment") == [("dwd_payment", EARLIER, 0, 1, 0)]


def test_a_snapshot_that_differs_is_reloaded_and_passes(rig):
    rig.run()
    key = rig.sim.records(MEMBERS)[0]["id"]
    rig.sim.change(MEMBERS, key, nickname="new")
    assert rig.check(MEMBERS) == []
    assert (
        rig.value(f"select nickname from billiards_ods.{MEMBERS}_current where id = $1", key)
        == "new"
    )
    assert "dim_member" in ledger.owed(rig.connection)


@pytest.mark.parametrize("same_key", [True, False])
def test_a_snapshot_fails_only_if_the_same_keys_still_differ(rig, same_key, monkeypatch):
    rig.load(MEMBERS)
    keys = [record["id"] for record in rig.sim.records(MEMBERS)]

    reads, edits = ApiSource.reads, iter(range(3))

    def edit_then_read(source):
        edit = next(edits)
        rig.sim.change(MEMBERS, keys[0 if same_key else edit], seen=edit)
        return reads(source)

    monkeypatch.setattr(ApiSource, "reads", edit_then_read)
    found = rig.check(MEMBERS)
    assert [counts for _, _, *counts in found] == [[0, 1, 0]] * same_key


@pytest.mark.parametrize("fault", ["http_500", "empty", "html"])
@pytest.mark.parametrize("counts", [False, True])
def test_an_outage_is_unverified_and_erases_no_failure(rig, fault, counts):
    rig.load(PAYMENTS, MEMBERS)
    rig.sim.change(PAYMENTS, key_on(rig), pay_amount=Decimal("0.07"))
    rig.check(PAYMENTS)
    before = rig.row_versions()
    rig.sim.fail(fault, times=None)

    rig.check(PAYMENTS, MEMBERS, counts=counts)

    assert statuses(rig) == ["failed" if day == DAY else "unverified" for day in DAYS]
    assert statuses(rig, MEMBERS) == ["unverified"]
    assert rig.row_versions() == before
    rig.sim.clear_faults()
    rig.check(PAYMENTS, MEMBERS)
    assert statuses(rig) == ["failed" if day == DAY else "passed" for day in DAYS]
    assert statuses(rig, MEMBERS) == ["passed"]


def test_a_change_during_the_read_is_never_a_pass(make_rig):
    rig = make_rig(api_page_size=5)
    rig.load(PAYMENTS)
    rig.sim.shift_between_pages(PAYMENTS)
    assert rig.check(PAYMENTS, days=one_day(DAY)) == [(PAYMENTS, DAY, 1, 0, 1)]


@pytest.mark.parametrize("window", ["own", "other", "ignored"])
def test_a_busy_hall_raises_no_false_alarm(make_rig, window):
    rig = make_rig(Simulator(DAY, CLOCK, size=FULL))
    rig.sim.behaviour.window = window
    days = DayRange(DAY, DAYS.last)
    rig.sim.set_clock(CLOCK + timedelta(hours=6))
    rig.load(days=days)
    rig.sim.set_clock(CLOCK + timedelta(hours=15))
    assert len(rig.sim.records(BILLS, day=DAYS.last + timedelta(days=1))) > 50
    assert rig.check(days=days) == rig.problems() == []


def test_counts_bisect_to_the_day_and_verify_nothing_else(make_rig):
    days = DayRange(date(2026, 1, 1), DAYS.last)
    rig = make_rig(Simulator(days.first, CLOCK, size=SMALL))
    rig.load(PAYMENTS, days=days)
    rig.sim.delete(PAYMENTS, key_on(rig, EARLIER))
    rig.sim.change(PAYMENTS, key_on(rig), pay_amount=Decimal("0.07"))
    rig.connection.execute("delete from etl_admin.check_result")
    rig.sim.requests.clear()

    assert rig.check(PAYMENTS, days=days, counts=True) == [(PAYMENTS, EARLIER, 0, 0, 1)]

    assert statuses(rig) == ["failed"]
    totals = [request for request in rig.sim.requests if request.body["limit"] == 1]
    # One to see that windows work, three months, and two halves at each of at most five levels.
    assert len(totals) <= 1 + 3 + 2 * 5
    assert len(rig.sim.requests) - len(totals) <= 3
