"""Archives are loaded in every order, and compared with what they showed in the order of time."""

from datetime import date, datetime, time, timedelta
from itertools import permutations
from random import Random

import pytest

from etl_assets.days import DayRange
from etl_assets.tables.spec import BILLS
from etl_assets.warehouse.ods_rederive import rederive
from etl_assets_tests.archive.calls import archive, current, empty_ods, ingest
from etl_assets_tests.rig import TICKETS, one_day

PAYMENTS, MEMBERS = "payment_transactions", "member_profiles"
# Before the hall opened, so that these days hold only what a test puts there.
QUIET = [date(2026, 1, 29) + timedelta(days=n) for n in range(6)]
DAY = date(2026, 3, 1)


def noon(day):
    return datetime.combine(day, time(12))


def payments(rig):
    rows = rig.rows(f"select id, biz_date, pay_amount from billiards_ods.{PAYMENTS}_current")
    return {row["id"]: (row["biz_date"], row["pay_amount"]) for row in rows}


def add(rig, day, amount=1):
    return rig.sim.add(PAYMENTS, rig.site_id, pay_time=str(noon(day)), pay_amount=amount)


def disturb(rig, random, live, deleted):
    """Amounts and days are few, so that records often return to an earlier state."""
    for key in list(deleted):
        if random.random() < 0.3:
            rig.sim.restore(PAYMENTS, key)
            live[key] = deleted.pop(key)
    for key, (day, amount) in list(live.items()):
        match random.choice(["keep", "keep", "edit", "move", "move", "move", "delete"]):
            case "edit":
                live[key] = day, 3 - amount
                rig.sim.change(PAYMENTS, key, pay_amount=3 - amount)
            case "move":
                live[key] = random.choice(QUIET), amount
                rig.sim.move(PAYMENTS, key, noon(live[key][0]))
            case "delete":
                deleted[key] = live.pop(key)
                rig.sim.delete(PAYMENTS, key)
    for day in random.choices(QUIET, k=10 if live else 150):
        live[add(rig, day)] = day, 1


def modelled(views):
    """An archive sees a day beyond its own, but follows there only what some archive holds."""
    held = {key for days, live in views for key, (day, _) in live.items() if day in days}
    state = {}
    for days, live in views:
        state = {key: found for key, found in state.items() if found[0] not in days}
        state |= {key: v for key, v in live.items() if key in held and v[0] in days.widened(1)}
    return state


@pytest.mark.parametrize(
    ("seed", "spans"),
    [(1, [(0, 1), (4, 5), (4, 4), (0, 0)]), (2, [(0, 0), (0, 1), (3, 5), (1, 3)])],
)
def test_every_order_gives_what_the_order_of_time_gives(rig, tmp_path, seed, spans):
    random, live, deleted, views = Random(seed), {}, {}, []
    for number, (first, last) in enumerate(spans):
        disturb(rig, random, live, deleted)
        views.append((DayRange(QUIET[first], QUIET[last]), dict(live)))
        assert archive(rig, tmp_path / str(number), PAYMENTS, days=views[-1][0]).complete
    expected = modelled(views)
    for order in permutations(range(len(spans))):
        empty_ods(rig, PAYMENTS)
        paths = [tmp_path / str(number) for number in order]
        outcome = ingest(rig, *paths, accept_deletes=True)
        assert (outcome.failures, outcome.findings) == ({}, []), order
        assert payments(rig) == expected, order

    assert ingest(rig, *paths).tallies[PAYMENTS].rows_written == 0
    rederive(rig.connection, rig.catalog[PAYMENTS], rig.settings.calendar)
    assert payments(rig) == expected


def test_tickets_and_figures_follow_bills_that_moved(rig, tmp_path):
    far = date(2026, 2, 26)
    kept, deleted, *_ = (bill["id"] for bill in rig.sim.records(BILLS, day=DAY))
    archive(rig, tmp_path / "1", BILLS, TICKETS, days=one_day(DAY))
    for key in (kept, deleted):
        rig.sim.move(BILLS, key, noon(far))
    archive(rig, tmp_path / "2", BILLS, TICKETS, days=one_day(far))
    rig.sim.delete(BILLS, deleted)
    archive(rig, tmp_path / "3", BILLS, TICKETS, days=one_day(DAY))
    archive(rig, tmp_path / "4", BILLS, TICKETS, days=one_day(far))
    left = {str(bill["id"]) for day in (DAY, far) for bill in rig.sim.records(BILLS, day=day)}
    for order, expected in (("421", left), ("142", left), ("132", left | {str(deleted)})):
        empty_ods(rig, BILLS, TICKETS)
        for name in order:
            assert ingest(rig, tmp_path / name).findings == []
            rig.build("dwd_settlement_head")
        assert rig.live_keys(BILLS) == rig.live_keys(TICKETS) == expected, order
        query = "select array_agg(order_settle_id::text) from billiards_dwd.dwd_settlement_head"
        assert set(rig.value(query)) == expected


@pytest.mark.parametrize("table", [PAYMENTS, MEMBERS])
def test_empty_replies_lose_nothing_in_either_order(rig, tmp_path, table):
    archive(rig, tmp_path / "old", table, days=one_day(DAY))
    rig.sim.fail("empty", times=None)
    archive(rig, tmp_path / "new", table, days=one_day(DAY))
    for order in permutations(["old", "new"]):
        empty_ods(rig, table)
        outcome = ingest(rig, *(tmp_path / name for name in order))
        assert [result.status for result in outcome.findings] == ["unverified"]
        assert rig.live_keys(table) == {str(r["id"]) for r in rig.sim.records(table, day=DAY)}


@pytest.mark.parametrize("table", [PAYMENTS, MEMBERS])
def test_a_mass_deletion_passes_in_no_order_until_it_is_accepted(rig, tmp_path, table):
    archive(rig, tmp_path / "old", table, days=one_day(DAY))
    for record in rig.sim.records(table, day=DAY)[2:]:
        rig.sim.delete(table, record["id"])
    archive(rig, tmp_path / "new", table, days=one_day(DAY))
    states = []
    for order, status in ((["old", "new"], "failed"), (["new", "old"], "unverified")):
        empty_ods(rig, table)
        paths = [tmp_path / name for name in order]
        for _ in range(2):
            [finding] = ingest(rig, *paths).findings
            assert finding.status == status and "--accept-deletes" in finding.reason
        ingest(rig, *paths, accept_deletes=True)
        assert (len(rig.live_keys(table)), rig.problems(table)) == (2, [])
        states.append(current(rig, table))
    assert states[0] == states[1]
