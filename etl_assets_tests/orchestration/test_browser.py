"""The real UI and the real daemon, driven by a real browser."""

import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from etl_assets.days import now
from etl_assets.orchestration.dagster_internals import prune_log
from etl_assets.simulator import SMALL, Simulator
from etl_assets_tests.daemon import browser_page, etl_up, recent_days, wait_for

PAYMENTS, BILLS = "payment_transactions", "settlement_records"


@pytest.fixture
def days():
    return recent_days(4)


@pytest.fixture
def rig(make_rig, days):
    rig = make_rig(Simulator(days.first, size=SMALL), history_start=days.first)
    rig.seed_example()
    return rig


def materialise(page, path, partitions, button, which=""):
    page.goto(path)
    page.get_by_role("button", name=f"Materialize {which}".strip()).first.click()
    dialog = page.get_by_role("dialog").last
    dialog.get_by_role("button", name="Custom").click()
    dialog.get_by_role("textbox").first.fill(partitions)
    dialog.get_by_role("textbox").first.press("Enter")
    dialog.get_by_role("button", name=button).click()
    expect(dialog).to_be_hidden()


def test_materialising_a_day_and_backfilling_a_range(rig, days):
    def served(*wanted):
        return {str(r["id"]) for day in wanted for r in rig.sim.records(PAYMENTS, day=day)}

    with etl_up(rig) as daemon, browser_page(daemon) as page:
        materialise(page, f"/assets/ods/{PAYMENTS}", str(days.first), "Launch 1 run")
        wait_for(lambda: rig.live_keys(PAYMENTS) >= served(days.first))

        with_child = f"/assets/ods/{PAYMENTS}?view=lineage&lineageScope=downstream"
        materialise(page, with_child, f"[{days.first}...{days.last}]", "Launch backfill", "all")
        stored = "select array_agg(payment_id::text) from billiards_dwd.dwd_payment"
        wait_for(lambda: set(rig.value(stored) or ()) >= served(*days))

        wait_for(lambda: {run["status"] for run in daemon.runs()} == {"SUCCESS"})
        page.goto("/assets/dwd/dwd_payment")
        expect(page.get_by_text("The amount, in yuan.")).to_be_visible()
        expect(page.get_by_text(str(len(rig.value(stored))), exact=True).first).to_be_visible()


def test_a_check_fails_the_sensor_backfills_and_the_check_passes(rig, days):
    day = list(days)[1]
    assert rig.etl("run", "--start", days.first).returncode == 0
    bill = next(b for b in rig.sim.records(BILLS, day=day) if b["settleType"] == 1)
    rig.sim.change(BILLS, bill["id"], goodsMoney=bill["goodsMoney"] + Decimal("0.07"))
    assert rig.etl("check", "--table", BILLS).returncode == 1
    rig.sim.behaviour.token_expired = True
    # All that follows must show just as well when the log is pruned.
    prune_log(rig.connection, now())

    with etl_up(rig) as daemon, browser_page(daemon) as page:
        page.goto(f"/assets/ods/{BILLS}?view=checks")
        expect(page.get_by_text("Failed").first).to_be_visible()
        expect(page.get_by_text(re.compile(f"{day}.*{bill['id']}")).first).to_be_visible()
        assert day_statuses(daemon, days)[str(day)] == "FAILED"
        shown = daemon.graphql(
            "query($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) {"
            "... on AssetNode { partitionStats { numMaterialized } } } }",
            key={"path": ["ods", BILLS]},
        )
        assert shown["partitionStats"]["numMaterialized"] == len(days)
        wait_for(lambda: "API_TOKEN" in daemon.sensor_says())
        assert daemon.backfills() == []

        rig.sim.requests.clear()
        rig.sim.behaviour.token_expired = False
        [backfill] = wait_for(daemon.backfills)
        page.goto(f"/runs/b/{backfill['id']}")
        expect(page.get_by_text("dws_finance_daily_summary").first).to_be_visible()

        wait_for(lambda: day_statuses(daemon, days).get(str(day)) == "SUCCEEDED")
        page.goto(f"/assets/ods/{BILLS}?view=checks")
        expect(page.get_by_text(re.compile("Succeeded|Passed")).first).to_be_visible()
        wait_for(lambda: all(run["status"] == "SUCCESS" for run in daemon.runs()))
        assert len(daemon.backfills()) == 1

    gross = "select gross_amount from billiards_dws.dws_finance_daily_summary where stat_date = $1"
    assert rig.value(gross, day) == rig.sim.daily_finance(rig.site_id, day)["gross_amount"]
    assert rig.problems() == []
    assert {request.entity for request in rig.sim.requests} == {BILLS}
    asked = [request.body for request in rig.sim.requests]
    assert min(body["rangeStartTime"] for body in asked) >= f"{days.first} 07:59:59"
    assert max(body["rangeEndTime"] for body in asked) <= f"{days.last} 08:00:01"


def day_statuses(daemon, days):
    node = daemon.graphql(
        """query($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode {
            assetChecksOrError { ... on AssetChecks { checks { partitionStatuses {
                ... on AssetCheckTimePartitionStatuses { ranges { startKey endKey status } }
        } } } } } } }""",
        key={"path": ["ods", BILLS]},
    )
    [check] = node["assetChecksOrError"]["checks"]
    return {
        str(day): part["status"]
        for part in check["partitionStatuses"]["ranges"]
        for day in days
        if part["startKey"] <= str(day) <= part["endKey"]
    }
