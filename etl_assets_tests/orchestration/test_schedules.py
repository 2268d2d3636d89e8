"""What each schedule asks for, given the state of the warehouse."""

from datetime import datetime, time, timedelta

import dagster as dg
import pytest

from etl_assets.days import SHANGHAI, DayRange
from etl_assets.orchestration.build import build_definitions
from etl_assets.project import Project
from etl_assets.simulator import SMALL, Simulator
from etl_assets_tests.daemon import recent_days
from etl_assets_tests.rig import CATALOG, TICKETS, one_day

PAYMENTS = "payment_transactions"


@pytest.fixture
def days():
    return recent_days(10)


@pytest.fixture
def rig(make_rig, days):
    rig = make_rig(Simulator(days.first, halls=2, size=SMALL), history_start=days.first)
    rig.variables["store_id"] = str(rig.site_id)
    return rig


def tick(rig, name, at=None):
    with dg.instance_for_test(temp_dir=str(rig.home)) as instance:
        definitions = build_definitions(Project(rig.settings, rig.catalog))
        schedule = definitions.resolve_schedule_def(name)
        assert schedule.execution_timezone == "Asia/Shanghai"
        context = dg.build_schedule_context(
            instance, at or datetime.now(SHANGHAI), repository_def=definitions.get_repository_def()
        )
        return schedule.evaluate_tick(context).run_requests


def span(request):
    ends = (request.tags[f"dagster/asset_partition_range_{end}"] for end in ("start", "end"))
    return DayRange(*(datetime.fromisoformat(end).date() for end in ends))


def tables(request):
    return {key.path[-1] for key in request.asset_selection}


def test_the_open_day_is_loaded_without_tickets_or_checks(rig, days):
    [request] = tick(rig, "load_today")
    assert span(request) == one_day(days.last + timedelta(days=1))
    assert {PAYMENTS, "member_profiles", "dws_finance_monthly_profit"} <= tables(request)
    assert TICKETS not in tables(request)
    assert request.asset_check_keys == []


def test_closed_days_are_caught_up_and_nothing_else(rig, days):
    every = list(days)
    rig.load(days=DayRange(every[0], every[2]))
    rig.load(days=DayRange(every[4], every[6]))
    assert list(map(span, tick(rig, "load_closed_days"))) == [
        one_day(every[3]),
        DayRange(every[7], every[9]),
    ]

    rig.load(days=days)
    assert tick(rig, "load_closed_days") == []

    rig.connection.execute(
        "update etl_admin.check_result set checked_at = checked_at - interval '1 day' "
        "where table_name = $1",
        [PAYMENTS],
    )
    [request] = tick(rig, "load_closed_days")
    assert (span(request), tables(request)) == (one_day(days.last), {PAYMENTS, "dwd_payment"})


def test_a_hall_added_later_is_loaded_alone(rig, days):
    rig.load(days=days)
    second = rig.sim.site_ids[1]
    rig.variables["store_id"] += f",{second}@{days.last}"
    [request] = tick(rig, "load_closed_days")
    assert (span(request), request.tags["etl/halls"]) == (one_day(days.last), str(second))


def test_tickets_are_fetched_while_any_bill_lacks_one(rig, days):
    rig.load("settlement_records", days=one_day(days.last))
    assert list(map(span, tick(rig, "fetch_tickets"))) == [one_day(days.last)]
    rig.load(TICKETS, days=days)
    assert tick(rig, "fetch_tickets") == []


def test_the_daily_check_takes_a_week_and_older_unverified_days(rig, days):
    rig.load(days=days)
    rig.sim.fail("http_500", times=None)
    rig.check(PAYMENTS, days=one_day(days.first))
    recent, older = tick(rig, "check_recent_days")
    assert span(recent) == recent_days(7)
    assert span(older) == one_day(days.first)
    assert [key.asset_key.path[-1] for key in older.asset_check_keys] == [PAYMENTS]


def test_any_week_of_rolling_checks_covers_the_history_once(make_rig):
    history = recent_days(550)
    rig = make_rig(history_start=history.first)
    monday = datetime.combine(history.last, time(10), SHANGHAI)
    requests = [r for n in range(7) for r in tick(rig, "check_history", monday + timedelta(days=n))]
    assert sorted(day for r in requests for day in span(r)) == list(history)[:-7]
    checked = {key.asset_key.path[-1] for key in requests[0].asset_check_keys}
    assert {PAYMENTS, "dws_assistant_salary_calc"} <= checked <= set(CATALOG.tables)
