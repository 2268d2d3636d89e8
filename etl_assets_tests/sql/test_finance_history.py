"""Finance and members over a long history of two halls, loaded in pieces and edited late."""

from datetime import timedelta

import pytest

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.simulator import SMALL, Simulator
from etl_assets_tests.rig import one_day
from etl_assets_tests.sql.finance_hall import FROM_THE_API, SOURCES, TABLES, at, build, day, stored
from etl_assets_tests.sql.finance_oracle import AREAS, Oracle, day_of

HISTORY = DayRange(day(0), day(104))
FORTNIGHT = DayRange(day(0), day(13))
BILLS, CHANGES = "settlement_records", "member_balance_changes"


def keyed(rig, name, rows):
    key = rig.catalog.tables[name].key
    return {tuple(row[column] for column in key): row for row in rows}


def assert_equals_the_oracle(rig, name, oracle):
    expected = keyed(rig, name, getattr(oracle, name)())
    found = keyed(rig, name, stored(rig, name))
    assert expected
    assert found.keys() == expected.keys(), name
    for key, row in expected.items():
        assert found[key] == row, name


def members_bill(sim, on):
    bills = sim.records(BILLS, day=day(on))
    return next(bill for bill in bills if bill["memberId"] and bill["settleType"] == 1)


def member_days(rig):
    name = "dws_member_consumption_summary"
    return keyed(rig, name, stored(rig, name))


@pytest.fixture(scope="module")
def history(open_rig):
    """Most of the days in one load, then the last ten, whose windows are full, one at a time."""
    with open_rig(Simulator(day(0), at(95, 8), halls=2, size=SMALL)) as rig:
        rig.load(*SOURCES, days=DayRange(day(0), day(94)))
        build(rig)
        for today in DayRange(day(95), HISTORY.last):
            rig.sim.set_clock(at((today - day(0)).days + 1, 8))
            rig.load(*SOURCES, days=one_day(today))
            tallies = build(rig)
            assert {tallies[name].days_written for name in FROM_THE_API} == {1}
        yield rig


@pytest.mark.parametrize("name", FROM_THE_API)
def test_every_figure_equals_plain_python(history, name):
    assert_equals_the_oracle(history, name, Oracle(history.sim, HISTORY))


@pytest.mark.parametrize(
    "days",
    [ALL_DAYS, DayRange(day(6), day(31)), *(one_day(day(n)) for n in (0, 7, 89, 90, 91))],
    ids=str,
)
def test_a_day_is_the_same_in_any_range(history, days):
    tallies = build(history, days)

    assert [name for name in TABLES if tallies[name].rows_written] == []
    assert history.problems(*TABLES) == []


def test_a_bill_edited_100_days_back_rewrites_only_its_day_and_its_member(history):
    rig, bill = history, members_bill(history.sim, 4)
    before = member_days(rig)
    rig.sim.change(BILLS, bill["id"], goodsMoney=bill["goodsMoney"] + 10)
    rig.load(BILLS, days=one_day(day(4)))
    tallies = build(rig)

    theirs = {
        key for key in before if key[0] >= day(4) and key[1:] == (bill["siteId"], bill["memberId"])
    }
    assert {key for key, row in member_days(rig).items() if row != before[key]} == theirs
    assert tallies["dws_member_consumption_summary"].rows_written == len(theirs) >= 90
    assert {name: tallies[name].days_written for name in TABLES if "finance" in name} == {
        "dws_finance_daily_summary": 1,
        "dws_finance_area_summary": 1,
        "dws_finance_income_structure": 1,
        "dws_finance_discount_detail": 1,
        "dws_finance_card_type_balance": 0,
        "dws_finance_recharge_summary": 0,
        "dws_finance_expense_summary": 0,
    }


def late_edits(rig):
    """Makes one edit each time it is resumed, and yields what it was."""
    sim = rig.sim
    sim.change(BILLS, members_bill(sim, 1)["id"], tableChargeMoney=999)
    yield "a bill edited"
    sim.move(BILLS, members_bill(sim, 2)["id"], at(9))
    yield "a bill moved later"
    sim.move(BILLS, members_bill(sim, 11)["id"], at(0))
    yield "a bill moved earlier"
    sim.delete(BILLS, members_bill(sim, 3)["id"])
    yield "a bill deleted"
    sim.delete("recharge_settlements", sim.records("recharge_settlements")[0]["id"])
    yield "a top-up deleted"
    first = sim.records(CHANGES)[0]
    card = first["tenant_member_card_id"]
    added = sim.add(
        CHANGES,
        tenant_member_card_id=card,
        before=1,
        after=777,
        create_time=at(14, 8) - timedelta(seconds=1),
    )
    yield "a balance change added"
    sim.move(CHANGES, added, at(0, 8))
    yield "a balance change moved to be the card's first"
    sim.delete(CHANGES, added)
    yield "a balance change removed"
    other_hall = next(site_id for site_id in sim.site_ids if site_id != first["register_site_id"])
    sim.change("member_profiles", first["tenant_member_id"], register_site_id=other_hall)
    yield "a member moved to the other hall"
    sim.change("member_stored_value_cards", card, is_delete=1)
    yield "a card deleted"


def test_late_edits_end_equal_to_a_rebuild_and_rewrite_only_rows_that_differ(make_rig):
    rig = make_rig(Simulator(day(0), at(14, 8), halls=2, size=SMALL))
    rig.load(*SOURCES, days=FORTNIGHT)
    build(rig)

    for edit in late_edits(rig):
        before = {name: keyed(rig, name, stored(rig, name)) for name in FROM_THE_API}
        rig.load(*SOURCES, days=FORTNIGHT)
        tallies, oracle = build(rig), Oracle(rig.sim, FORTNIGHT)
        assert any(tallies[name].rows_written for name in FROM_THE_API), edit
        for name, old in before.items():
            assert_equals_the_oracle(rig, name, oracle)
            new = keyed(rig, name, stored(rig, name))
            differing = [key for key in old | new if old.get(key) != new.get(key)]
            # A bill that moves to another day is deleted from one and added to the other.
            moved = "bill moved" in edit and rig.catalog.tables[name].key == ("order_settle_id",)
            assert tallies[name].rows_written == len(differing) + moved, (edit, name)

    rig.build()
    rig.assert_equals_a_rebuild()


def test_a_changed_mapping_applies_from_its_day(make_rig):
    rig = make_rig(Simulator(day(0), at(4, 8), size=SMALL))
    rig.load(*SOURCES, days=DayRange(day(0), day(3)))
    build(rig)
    rig.seed(
        "cfg_area_category",
        "area_name,area_category,site_id,effective_from,effective_to",
        *(f"{area},{category},,2000-01-01,{day(1)}" for area, category in AREAS.items()),
        *(f"{area},HALL,,{day(2)}," for area in AREAS),
    )
    tallies = rig.build()

    at_tables = [bill for bill in Oracle(rig.sim, []).sales if bill["tableId"]]
    areas = stored(rig, "dws_finance_area_summary")
    assert sum(row["order_count"] for row in areas if row["area_category"] == "HALL") == sum(
        day_of(bill["payTime"]) >= day(2) for bill in at_tables
    )
    assert tallies["dws_finance_income_structure"].days_written == 2
    rig.assert_equals_a_rebuild()
