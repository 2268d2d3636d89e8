"""Scores of a simulated hall: sensible rankings, however the days were built."""

from collections import defaultdict
from datetime import date, datetime, timedelta

import pytest

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.simulator import SMALL, Simulator
from etl_assets.tables.spec import DerivedTable, OdsTable
from etl_assets.warehouse import ledger
from etl_assets_tests.rig import CATALOG, one_day
from etl_assets_tests.sql.test_scores import NCI, RELATION, SCORES, TABLES, WBI, Hall

DAYS = DayRange(date(2026, 1, 10), date(2026, 3, 10))
NEEDED = [name for name in CATALOG.tables if set(SCORES) & set(CATALOG.with_descendants([name]))]


@pytest.fixture(scope="module")
def hall(open_rig):
    """Loaded in three steps. The member who came most is taken off the last 20 days' bills."""
    simulator = Simulator(DAYS.first, datetime(2026, 3, 11, 8), size=SMALL)
    with open_rig(simulator) as rig:
        hall = Hall(rig)
        hall.days_in = days_with_a_bill(simulator)
        hall.regular = max(hall.days_in, key=lambda member: len(hall.days_in[member]))
        for day in DayRange(DAYS.last - timedelta(days=19), DAYS.last):
            for entity in ("settlement_records", "recharge_settlements"):
                for bill in simulator.records(entity, day=day):
                    if bill["memberId"] == hall.regular:
                        simulator.change(entity, bill["id"], memberId=0)
        hall.days_in = days_with_a_bill(simulator)
        for part in (
            DayRange(date(2026, 2, 1), date(2026, 3, 9)),
            one_day(DAYS.last),
            DayRange(DAYS.first, date(2026, 1, 31)),
        ):
            rig.load(*(name for name in NEEDED if name in CATALOG.of(OdsTable)), days=part)
            rig.build(*(name for name in NEEDED if name in CATALOG.of(DerivedTable)))
        yield hall


def days_with_a_bill(simulator):
    days = defaultdict(set)
    for day in DAYS:
        for bill in simulator.records("settlement_records", day=day):
            if bill["memberId"] > 0 and bill["settleType"] in (1, 3):
                days[bill["memberId"]].add(day)
    return days


def last_scores(hall, table):
    return hall.scores(table, DAYS.last, hall.rig.site_id)


def test_a_lapsed_regular_outranks_everyone_who_came_yesterday(hall):
    rows = last_scores(hall, WBI)
    yesterday = DAYS.last - timedelta(days=1)
    came = [rows[member]["wbi_score"] for member in rows if yesterday in hall.days_in[member]]
    assert set(came) == {0}
    assert rows[hall.regular]["wbi_score"] > 9


def test_a_member_is_new_or_established_but_not_both(hall):
    new, established = last_scores(hall, NCI).keys(), last_scores(hall, WBI).keys()
    assert new
    assert not new & established
    assert {member for member, days in hall.days_in.items() if days} <= new | established


def test_the_pair_with_the_most_services_is_among_the_strongest(hall):
    services = defaultdict(int)
    for service in hall.rig.sim.records("assistant_service_records"):
        if service["tenant_member_id"] > 0:
            services[service["tenant_member_id"], service["site_assistant_id"]] += 1
    row = last_scores(hall, RELATION)[max(services, key=services.get)]
    assert row["rs_score"] > 9
    assert row["os_rank"] == 1


def test_every_score_lies_between_0_and_10(hall):
    rows = hall.everything().values()
    scores = [value for row in rows for name, value in row.items() if name.endswith("_score")]
    assert (min(scores), max(scores)) == (0, 10)


@pytest.mark.parametrize("parts", [[ALL_DAYS], [one_day(day) for day in DAYS][::-1]], ids=len)
def test_a_rebuild_at_once_or_day_by_day_gives_the_same_rows(hall, parts):
    before = hall.everything()
    assert not ledger.owed(hall.rig.connection).keys() & set(TABLES)
    for table in TABLES:
        hall.rig.connection.execute(f"truncate billiards_dws.{table}")
    for days in parts:
        hall.rig.build(*TABLES, days=days)
    assert hall.everything() == before
