from datetime import date
from decimal import Decimal

import pytest

from etl_assets.project import Project
from etl_assets.quality import repairs
from etl_assets.quality.api_probe import outages
from etl_assets_tests.rig import one_day

PAYMENTS, DAY = "payment_transactions", date(2026, 3, 2)


@pytest.fixture
def keys(rig):
    rig.load(PAYMENTS)
    return [record["id"] for record in rig.sim.records(PAYMENTS, day=DAY)]


def launch(rig):
    due = repairs.due_repairs(rig.connection, Project(rig.settings, rig.catalog))
    repairs.note_launched(rig.connection, due)
    return [(result.table_name, result.day) for result in due]


def fail_again(rig, key, amount):
    rig.load(PAYMENTS)
    rig.sim.change(PAYMENTS, key, pay_amount=Decimal(amount) / 100)
    rig.check(PAYMENTS)


def test_three_fruitless_repairs_are_the_last_until_another_key_differs(rig, keys):
    launched = []
    for amount in range(1, 6):
        fail_again(rig, keys[0], amount)
        launched.append(launch(rig))
    assert launched == [[(PAYMENTS, DAY)]] * 3 + [[]] * 2
    assert repairs.given_up(rig.connection) == {PAYMENTS: [one_day(DAY)]}

    fail_again(rig, keys[1], 7)
    assert launch(rig) == [(PAYMENTS, DAY)]
    assert repairs.given_up(rig.connection) == {}


def test_a_repair_that_ends_with_no_verdict_uses_no_try_and_is_spaced_out(rig, keys):
    fail_again(rig, keys[0], 1)
    assert launch(rig) == launch(rig) == [(PAYMENTS, DAY)]
    for _ in range(5):
        assert launch(rig) == []
        rig.connection.execute(
            "update etl_admin.repair set launched_at = now() - interval '1 hour'"
        )
        rig.connection.execute(
            "update etl_admin.check_result set checked_at = now() - interval '2 hours'"
        )
        assert launch(rig) == [(PAYMENTS, DAY)]


def test_what_a_load_cannot_cure_is_not_repaired(rig, keys):
    rig.sim.change(PAYMENTS, rig.sim.records(PAYMENTS)[0]["id"], pay_amount="abc")
    rig.load(PAYMENTS)
    for key in keys[:11]:
        rig.sim.delete(PAYMENTS, key)
    rig.check(PAYMENTS)
    assert [result.status for result in rig.problems()] == ["failed", "failed"]
    assert launch(rig) == []


@pytest.mark.parametrize("setting", ["store_id", "history_start"])
def test_a_day_that_is_no_longer_read_is_not_repaired(rig, keys, setting):
    fail_again(rig, keys[0], 1)
    rig.variables[setting] = f"{rig.site_id}@2026-03-03" if setting == "store_id" else "2026-03-03"
    assert launch(rig) == []


@pytest.mark.parametrize("fault", [None, "http_500", "empty"])
def test_one_request_tells_whether_the_api_is_fit_to_repair_from(rig, keys, fault):
    fail_again(rig, keys[0], 1)
    rig.sim.requests.clear()
    if fault:
        rig.sim.fail(fault, times=None)
    found = outages(rig.connection, rig.settings, rig.catalog, rig.problems())
    assert (list(found), len(rig.sim.requests)) == ([PAYMENTS] if fault else [], 1)
