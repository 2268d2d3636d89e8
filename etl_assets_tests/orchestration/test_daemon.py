"""The real daemon, left alone."""

import os
import random
import signal
import subprocess
import time
from decimal import Decimal

import pytest

from etl_assets.simulator import SMALL, Simulator
from etl_assets.warehouse import ledger
from etl_assets_tests.daemon import etl_up, recent_days, wait_for
from etl_assets_tests.mischief import plant_differences
from etl_assets_tests.operations.webhook import Webhook
from etl_assets_tests.orchestration.named_jobs import launch_the_named_jobs
from etl_assets_tests.rig import ETL, TICKETS
from etl_assets_tests.sql.test_daily_finance import assert_finance_equals_the_books

PAYMENTS = "payment_transactions"
# `make heal` raises these to 100 differences over a year.
DIFFERENCES = int(os.environ.get("HEAL_DIFFERENCES", "3"))
HISTORY = int(os.environ.get("HEAL_DAYS", "6"))


def hall(make_rig, days):
    simulator = Simulator(days.first, size=SMALL)
    rig = make_rig(simulator, history_start=days.first, disabled_tables=TICKETS)
    rig.seed_example()
    assert rig.etl("run", "--start", days.first).returncode == 0
    return rig


def test_scattered_differences_are_all_found_and_healed(make_rig):
    days = recent_days(HISTORY)
    rig = hall(make_rig, days)
    planted = plant_differences(rig, random.Random(1), days, DIFFERENCES)

    began = time.monotonic()
    assert rig.etl("check").returncode == 1
    checked = time.monotonic()
    assert {(result.table_name, result.day) for result in rig.problems()} == planted
    rig.sim.requests.clear()

    with etl_up(rig) as daemon:
        wait_for(lambda: "Nothing to repair" in daemon.sensor_says(), 300 + 30 * DIFFERENCES)
        runs = daemon.runs()
        print(
            f"\n{len(planted)} wrong table-days: found in {checked - began:.0f} s, healed in "
            f"{time.monotonic() - checked:.0f} s by {len(runs) - 2} runs"
        )
        assert {run["status"] for run in runs} == {"SUCCESS"}
        assert len(daemon.backfills()) == 1

    for request in rig.sim.requests:
        start, end = sorted(v[:10] for k, v in request.body.items() if k.endswith("Time"))
        near = [day for name, day in planted if name == request.entity]
        assert any(start <= str(day) <= end for day in near) or any(
            str(day) == end for day in near
        ), request
    assert rig.problems() == rig.check(days=days) == []
    assert_finance_equals_the_books(rig, days)
    rig.assert_equals_a_rebuild()


def test_a_killed_run_and_a_replaced_token_do_not_stop_the_healing(make_rig):
    days = recent_days(2)
    rig = hall(make_rig, days)
    first, second, *_ = (record["id"] for record in rig.sim.records(PAYMENTS, day=days.last))
    rig.sim.change(PAYMENTS, first, pay_amount=Decimal("0.07"))
    rig.load(PAYMENTS, days=days)
    assert "dwd_payment" in ledger.owed(rig.connection)

    rig.sim.fail("hang", entity=PAYMENTS)
    rig.sim.requests.clear()
    with subprocess.Popen([ETL, "run", "--table", PAYMENTS], env=rig.environment()) as doomed:
        wait_for(lambda: rig.sim.requests)
        doomed.send_signal(signal.SIGKILL)
    (rig.home / ".env").write_text("API_TOKEN=expired\n")
    environment = rig.environment()
    del environment["API_TOKEN"]
    amount = "select pay_amount from billiards_dwd.dwd_payment where payment_id = $1"

    with (
        Webhook() as hook,
        etl_up(rig, environment=environment | {"ALERT_URLS": hook.url}) as daemon,
    ):
        wait_for(lambda: rig.value(amount, first) == Decimal("0.07"))
        assert "FAILURE" in [run["status"] for run in daemon.runs()]
        wait_for(lambda: hook.messages)
        assert hook.titles == ["The extract stage of a run failed"]
        assert "killed" in hook.messages[0]["message"]

        rig.sim.change(PAYMENTS, second, pay_amount=Decimal("0.08"))
        rig.check(PAYMENTS, days=days)
        wait_for(lambda: "API_TOKEN" in daemon.sensor_says())
        (rig.home / ".env").write_text(f"API_TOKEN={rig.sim.token}\n")
        wait_for(daemon.backfills)

    with etl_up(rig, environment=environment) as restarted:
        wait_for(lambda: rig.value(amount, second) == Decimal("0.08"))
        assert len(restarted.backfills()) <= 2
        launch_the_named_jobs(rig, restarted, days)
    with pytest.raises(subprocess.CalledProcessError):
        subprocess.run(["pgrep", "-f", str(rig.home)], check=True)
