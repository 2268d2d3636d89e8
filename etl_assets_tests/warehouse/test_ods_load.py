"""The reading and deletion rules, one at a time."""

import json
from datetime import date, datetime
from decimal import Decimal
from unittest import mock

import pytest

from etl_assets.days import DayRange
from etl_assets.feiqiu.client import FeiqiuClient
from etl_assets.feiqiu.source import ApiSource
from etl_assets.simulator import MISSING, SMALL, Simulator
from etl_assets.warehouse import ledger
from etl_assets.warehouse.ods_load import LoadPolicy, load_ods
from etl_assets.warehouse.tally import Tally
from etl_assets_tests.rig import CLOCK, DAYS, one_day

PAYMENTS, MEMBERS = "payment_transactions", "member_profiles"
BILLS, SALES = "settlement_records", "store_goods_sales_records"
DAY = date(2026, 3, 2)


def keys(rig, name=PAYMENTS, **where):
    return [record["id"] for record in rig.sim.records(name, **where)]


def history(rig, key, column="pay_amount"):
    query = f"""select {column} as value, is_gone from billiards_ods.{PAYMENTS}
                where record_key = $1 order by version_id"""
    return [(row["value"], row["is_gone"]) for row in rig.rows(query, str(key))]


def verdicts(rig):
    return [(result.day, result.status) for result in rig.problems()]


def test_every_change_is_a_version_and_no_change_is_none(rig):
    key = keys(rig, day=DAY)[0]
    for step in (Decimal(1), Decimal(1), Decimal(2), Decimal(1), "delete", "delete", "restore"):
        if isinstance(step, Decimal):
            rig.sim.change(PAYMENTS, key, pay_amount=step)
        elif step == "restore" or key in keys(rig):
            getattr(rig.sim, step)(PAYMENTS, key)
        rig.load(PAYMENTS)
    assert history(rig, key) == [(1, False), (2, False), (1, False), (1, True), (1, False)]
    assert str(key) in rig.live_keys(PAYMENTS)


def test_the_payload_keeps_unknown_fields_and_what_text_columns_cannot(rig):
    key = keys(rig, MEMBERS)[0]
    rig.sim.change(MEMBERS, key, nickname="a\x00b\\N\t'; --", novel={"x": [1]})
    rig.load(MEMBERS)
    [row] = rig.rows(
        f"select nickname, payload::text from billiards_ods.{MEMBERS} where id = $1", key
    )
    assert row["nickname"] == "ab\\N\t'; --"
    payload = json.loads(row["payload"])
    assert (payload["nickname"], payload["novel"]) == ("a\x00b\\N\t'; --", {"x": [1]})
    assert rig.problems() == []


def test_a_moved_record_owes_both_of_its_days_and_no_other(rig):
    rig.run()
    rig.sim.move(PAYMENTS, keys(rig, day=DAY)[0], datetime(2026, 2, 27, 7, 59, 59))
    tally = rig.load(PAYMENTS)[PAYMENTS]
    assert (tally.added, tally.changed, tally.deleted) == (0, 1, 0)
    assert ledger.owed(rig.connection) == {"dwd_payment": [one_day(DAYS.first), one_day(DAY)]}


def test_a_record_moved_to_the_next_day_is_followed_not_deleted(rig):
    rig.load(PAYMENTS)
    key = keys(rig, day=DAY)[0]
    rig.sim.move(PAYMENTS, key, datetime(2026, 3, 3, 12))
    rig.load(PAYMENTS, days=one_day(DAY))
    assert history(rig, key, "biz_date") == [(DAY, False), (date(2026, 3, 3), False)]


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("already_loaded", [False, True])
@pytest.mark.parametrize("after_page", [1, 2])
# At the larger size the pages are few enough to be read overlapping.
@pytest.mark.parametrize("page_size", [10, 20])
def test_rows_that_shift_between_pages_are_not_lost(
    make_rig, newest_first, already_loaded, after_page, page_size
):
    rig = make_rig(api_page_size=page_size)
    rig.sim.behaviour.newest_first = newest_first
    if already_loaded:
        rig.load(PAYMENTS)
    before = keys(rig)
    rig.sim.shift_between_pages(PAYMENTS, after_page=after_page)
    rig.load(PAYMENTS)
    assert keys(rig) != before
    # Overlapping pages may all have been served before the shift reached them.
    moments = [keys(rig), before] if page_size == 20 else [keys(rig)]
    assert rig.live_keys(PAYMENTS) in [set(map(str, moment)) for moment in moments]
    assert rig.problems() == []


@pytest.mark.parametrize("name", [PAYMENTS, MEMBERS, "goods_stock_summary"])
def test_empty_replies_delete_nothing_and_pass_nothing(rig, name):
    rig.load(name)
    held = rig.live_keys(name)
    rig.sim.fail("empty", times=None)
    rig.load(name, accept_deletes=True)
    assert rig.live_keys(name) == held
    assert [status for _, status in verdicts(rig)] == ["unverified"] * (
        1 if name == MEMBERS else len(DAYS)
    )

    rig.sim.clear_faults()
    rig.load(name)
    assert rig.problems() == []


@pytest.mark.parametrize("times", [1, 2, 3, 4])
def test_a_spell_of_empty_replies_deletes_nothing(rig, times):
    rig.load(PAYMENTS)
    rig.sim.fail("empty", times=times)
    assert rig.load(PAYMENTS)[PAYMENTS].deleted == 0


@pytest.mark.parametrize("times", [2, None])
def test_an_empty_reply_for_a_day_that_ods_holds_discredits_the_whole_read(rig, times):
    rig.load(SALES, days=one_day(date(2026, 3, 1)))
    rig.sim.fail("empty", times=times)
    march = DayRange(date(2026, 3, 1), DAYS.last)
    rig.load(SALES, days=march)
    if times:
        assert rig.live_keys(SALES) >= {str(k) for day in march for k in keys(rig, SALES, day=day)}
    assert verdicts(rig) == ([] if times else [(day, "unverified") for day in march])


def test_a_tab_settled_days_later_survives_a_server_that_lists_by_opening_time(rig):
    rig.sim.behaviour.window = "other"
    rig.load(BILLS)
    times = {"createTime": "2026-02-27 20:00:00", "payTime": "2026-03-02 12:00:00"}
    key = rig.sim.add(BILLS, rig.site_id, **times)

    for _, day, *_ in rig.check(BILLS):
        rig.load(BILLS, days=one_day(day))
    rig.load(BILLS, days=one_day(DAY))

    assert str(key) in rig.live_keys(BILLS)
    assert rig.check(BILLS) == []


def test_a_record_with_no_readable_time_can_be_deleted_by_any_day_it_may_be_from(rig):
    key = keys(rig, day=DAY)[0]
    rig.sim.change(PAYMENTS, key, pay_time="soon")
    rig.load(PAYMENTS)
    rig.load(PAYMENTS, days=one_day(DAYS.last))
    assert verdicts(rig) == [(date(2026, 3, day), "failed") for day in (1, 2, 3)]
    rig.sim.delete(PAYMENTS, key)
    rig.load(PAYMENTS, days=one_day(DAYS.last))
    assert rig.problems() == []


def test_members_are_still_followed_after_the_first_hall_is_left_out(make_rig):
    rig = make_rig(Simulator(DAYS.first, CLOCK, halls=2, size=SMALL))
    rig.load(MEMBERS)
    rig.variables["store_id"] = str(rig.sim.site_ids[1])
    rig.load(MEMBERS)
    rig.sim.delete(MEMBERS, keys(rig, MEMBERS)[0])
    assert rig.load(MEMBERS)[MEMBERS].deleted == 1


def test_one_empty_reply_is_not_believed_on_a_first_load(rig):
    rig.sim.fail("empty")
    rig.load(PAYMENTS)
    assert rig.live_keys(PAYMENTS) == set(map(str, keys(rig)))


def test_an_empty_day_passes_where_ods_is_empty_too(rig):
    rig.load(PAYMENTS, days=one_day(date(2026, 1, 5)))
    assert rig.value("select array_agg(status) from etl_admin.verdict") == ["passed"]


def test_the_last_record_for_days_around_can_be_deleted(rig):
    key = rig.sim.add(PAYMENTS, rig.site_id, pay_time="2026-02-10 12:00:00")
    rig.load(PAYMENTS, days=one_day(date(2026, 2, 10)))
    rig.sim.delete(PAYMENTS, key)
    assert rig.load(PAYMENTS, days=one_day(date(2026, 2, 10)))[PAYMENTS].deleted == 1
    assert rig.problems() == []


def test_an_incomplete_read_is_loaded_but_deletes_nothing(make_rig):
    rig = make_rig(api_page_size=5)
    rig.load(PAYMENTS, days=one_day(DAY))
    first, second, *_ = keys(rig, day=DAY)
    rig.sim.delete(PAYMENTS, first)
    rig.sim.change(PAYMENTS, second, pay_amount=Decimal("0.07"))
    rig.sim.fail("empty", page=2, times=None)

    tally = rig.load(PAYMENTS, days=one_day(DAY))[PAYMENTS]

    assert (tally.changed, tally.deleted) == (1, 0)
    assert verdicts(rig) == [(DAY, "unverified")]


@pytest.mark.parametrize(("count", "is_refused"), [(10, False), (11, True)])
@pytest.mark.parametrize("name", [PAYMENTS, MEMBERS])
def test_a_mass_deletion_waits_for_acceptance(rig, name, count, is_refused):
    rig.load(name)
    candidates = keys(rig, name, **({"day": DAY} if name == PAYMENTS else {}))
    assert count < len(candidates) < count / 0.3 + 4
    for key in candidates[:count]:
        rig.sim.delete(name, key)

    assert rig.load(name)[name].deleted == (0 if is_refused else count)
    assert [(r.status, r.extra) for r in rig.problems()] == [("failed", count)] * is_refused

    rig.load(name, accept_deletes=True)
    assert rig.live_keys(name) == set(
        map(str, candidates[count:] if name == MEMBERS else keys(rig))
    )
    assert rig.problems() == []


@pytest.mark.parametrize(
    "damage", [{"pay_amount": "abc"}, {"pay_amount": MISSING}, {"pay_time": "soon"}, {"id": None}]
)
def test_an_unreadable_record_is_stored_counts_nowhere_and_fails_its_day(rig, damage):
    rig.run()
    record = rig.sim.records(PAYMENTS, day=DAY)[0]
    rig.sim.change(PAYMENTS, record["id"], **damage)
    counted = "select count(*) from billiards_dwd.dwd_payment where payment_id = $1"

    assert rig.run()[PAYMENTS].set_aside == 1
    assert rig.run()[PAYMENTS].rows_written == 0
    assert rig.value(counted, record["id"]) == 0
    assert [(r.day, r.status) for r in rig.problems(PAYMENTS)] == [(DAY, "failed")]

    rig.sim.change(PAYMENTS, record["id"], **{name: record[name] for name in damage})
    rig.run()
    assert rig.value(counted, record["id"]) == 1
    assert rig.problems(PAYMENTS) == []


def test_an_older_read_never_undoes_a_newer_one(rig):
    rig.load(PAYMENTS)
    changed, deleted, late, *_ = keys(rig, day=DAY)
    rig.sim.change(PAYMENTS, changed, pay_amount=Decimal(1))
    rig.sim.delete(PAYMENTS, late)
    with FeiqiuClient(rig.settings) as client:
        slow = ApiSource(client, rig.catalog[PAYMENTS], DAYS)
        reads = list(slow.reads())
        slow.reads = lambda: iter(reads)
        rig.sim.change(PAYMENTS, changed, pay_amount=Decimal(2))
        rig.sim.delete(PAYMENTS, deleted)
        rig.sim.restore(PAYMENTS, late)
        rig.load(PAYMENTS)

        tally = Tally()
        list(load_ods(rig.connection, slow, rig.settings.calendar, tally, LoadPolicy()))

    assert (tally.rows_written, tally.held_back) == (0, 3)
    assert history(rig, changed)[-1] == (2, False)
    assert rig.live_keys(PAYMENTS) == set(map(str, keys(rig)))


def test_a_hall_added_later_is_loaded_alone_and_leaving_one_out_deletes_nothing(make_rig):
    rig = make_rig(Simulator(DAYS.first, CLOCK, halls=2, size=SMALL))
    first, second = rig.sim.site_ids
    rig.variables["store_id"] = str(first)
    rig.run()
    rig.sim.requests.clear()

    rig.variables["store_id"] = f"{second}@{DAY}"
    assert sum(tally.deleted for tally in rig.load().values()) == 0
    rig.build()

    assert {request.body["siteId"] for request in rig.sim.requests} == {second}
    loaded = rig.rows(
        "select site_id, min(stat_date), count(*) from billiards_dws.dws_finance_daily_summary "
        "group by site_id order by min(stat_date)"
    )
    assert [tuple(row.values()) for row in loaded] == [(first, DAYS.first, 6), (second, DAY, 2)]
    assert len(rig.live_keys(MEMBERS)) == len(keys(rig, MEMBERS))
    rig.assert_equals_a_rebuild()


def test_the_stock_report_is_stored_by_month_but_an_empty_day_stays_apart(rig):
    name, query = "goods_stock_summary", "select count(distinct xmin::text) from billiards_ods.{}"
    rig.load(name)
    assert rig.value(query.format(name)) == 2

    # Goods that ODS alone holds, on two days running, and one day's reply empty throughout.
    rig.connection.execute(
        f"update billiards_ods.{name} set record_key = record_key || '0' where version_id in ("
        f"select min(version_id) from billiards_ods.{name} where biz_date < $1 group by biz_date)",
        [date(2026, 2, 28)],
    )
    api = rig.sim._api
    serve, empty = api._serve, api._success('{"total":0,"list":[]}')

    def serve_all_but_one_day(entity, body):
        return empty if body["startTime"].startswith(str(DAY)) else serve(entity, body)

    with mock.patch.object(api, "_serve", serve_all_but_one_day):
        tally = rig.load(name)[name]

    assert (tally.added, tally.deleted) == (2, 2)
    assert verdicts(rig) == [(DAY, "unverified")]


def test_values_are_stored_as_postgres_would_read_their_text(rig):
    """However an amount is spelt. The times are where summer time began and ended."""
    sent = [("48.10", "1986-05-04 02:30:00"), ("48.1", "1986-09-14 01:30:00")]
    for key, (amount, time) in zip(keys(rig, day=DAY), sent, strict=False):
        rig.sim.change(PAYMENTS, key, pay_amount=amount, create_time=time)
    rig.load(PAYMENTS)
    query = f"""select count(*) from billiards_ods.{PAYMENTS}
                where pay_amount::text = $1 and create_time = $2::text::timestamptz"""
    assert [rig.value(query, "48.1", time) for _, time in sent] == [1, 1]
