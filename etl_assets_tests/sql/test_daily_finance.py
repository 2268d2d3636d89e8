"""Daily finance against the simulator's own books, whatever the API turns out to be like."""

from datetime import date

import pytest

from etl_assets.days import DayRange
from etl_assets.simulator import FULL, Simulator
from etl_assets_tests.rig import CLOCK, DAYS, one_day

SWITCHES = {
    "defaults": {},
    "success code 200": {"success_code": 200},
    "another list key": {"list_key": "rows"},
    "limit clamped": {"max_limit": 7},
    "window end included": {"window_end_included": True},
    "window start excluded": {"window_start_included": False},
    "window ignored": {"window": "ignored"},
    "window on another time": {"window": "other"},
    "newest first": {"newest_first": True, "max_limit": 10},
}


def assert_finance_equals_the_books(rig, days):
    for site_id in rig.sim.site_ids:
        for day in days:
            [row] = rig.rows(
                "select * from billiards_dws.dws_finance_daily_summary "
                "where site_id = $1 and stat_date = $2",
                site_id,
                day,
            )
            books = rig.sim.daily_finance(site_id, day)
            assert books["order_count"] > 0
            assert {name: row[name] for name in books} == books


@pytest.mark.parametrize("switch", SWITCHES)
def test_no_switch_loses_a_record_or_changes_a_figure(rig, switch):
    for name, value in SWITCHES[switch].items():
        setattr(rig.sim.behaviour, name, value)
    loaded = rig.load()
    rig.build()

    for name in loaded.keys() - {"goods_stock_summary"}:
        served = {str(rig.sim.key_of(name, record)) for record in rig.sim.records(name)}
        assert rig.live_keys(name) == served, name
    assert_finance_equals_the_books(rig, DAYS)
    assert [result for result in rig.problems() if result.table_name in loaded] == []
    assert sum(tally.rows_written for tally in rig.run().values()) == 0


@pytest.mark.parametrize("window", ["own", "other", "ignored"])
def test_days_loaded_alone_are_whole(make_rig, window):
    rig = make_rig(Simulator(DAYS.first, CLOCK, size=FULL))
    rig.sim.behaviour.window = window
    day = date(2026, 3, 1)
    opened_the_day_before = [
        bill
        for bill in rig.sim.records("settlement_records", day=day)
        if bill["createTime"] < "2026-03-01 08:00:00"
    ]
    assert opened_the_day_before

    rig.run(one_day(day))

    assert_finance_equals_the_books(rig, DayRange(day, day))
    assert rig.value("select max(stat_date) from billiards_dws.dws_finance_daily_summary") == day
