from decimal import Decimal

import pytest

from etl_assets.feiqiu.client import CONCURRENCY
from etl_assets_tests.rig import DAYS, TICKETS

BILLS = "settlement_records"


def asked_for(rig):
    return [r.body["orderSettleId"] for r in rig.sim.requests if r.entity == TICKETS]


@pytest.mark.parametrize("nested", [True, False])
def test_tickets_follow_bills_and_are_fetched_once(rig, nested):
    rig.sim.behaviour.ticket_nested = nested
    bills = [bill["id"] for bill in rig.sim.records(BILLS)]
    rig.load(BILLS, TICKETS)
    assert sorted(asked_for(rig)) == sorted(bills)
    assert rig.live_keys(TICKETS) == set(map(str, bills))

    rig.sim.requests.clear()
    rig.sim.change(BILLS, bills[0], payAmount=Decimal("0.07"))
    rig.sim.delete(BILLS, bills[1])
    rig.load(BILLS, TICKETS)
    rig.load(BILLS, TICKETS)
    assert asked_for(rig) == bills[:1]
    assert rig.live_keys(TICKETS) == rig.live_keys(BILLS)
    assert rig.problems() == []


def test_a_failing_endpoint_is_given_up_on_and_caught_up_later(rig):
    rig.sim.behaviour.tickets_failing = True
    rig.load(BILLS, TICKETS)
    assert 20 <= len(asked_for(rig)) < 20 + CONCURRENCY
    assert [(r.day, r.status) for r in rig.problems()] == [(day, "unverified") for day in DAYS]
    assert "1400" in rig.problems()[0].reason

    rig.sim.behaviour.tickets_failing = False
    rig.load(TICKETS)
    assert rig.live_keys(TICKETS) == rig.live_keys(BILLS)
    assert rig.problems() == []
