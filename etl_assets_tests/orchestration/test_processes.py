"""A large run is shared among processes, and behaves as if it were not."""

import re
import signal
import subprocess
from bisect import bisect_left
from contextlib import contextmanager

import psutil
import pytest

from etl_assets.orchestration.naming import asset_key
from etl_assets.simulator import SMALL, Simulator
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import advisory_lock
from etl_assets_tests.daemon import wait_for
from etl_assets_tests.operations.launching import launching
from etl_assets_tests.rig import CLOCK, DAYS, ETL, TICKETS
from etl_assets_tests.sql.test_daily_finance import assert_finance_equals_the_books

RANGE = ("--start", str(DAYS.first), "--end", str(DAYS.last))
PAYMENTS = "payment_transactions"
FEW = [PAYMENTS, "refund_transactions", "dwd_payment", "dwd_refund"]
OF_FEW = [word for name in FEW for word in ("--table", name)]
PIDS = """
    select distinct (event::json #>> '{dagster_event,pid}')::integer as pid from dagster.event_logs
    where dagster_event_type = 'STEP_START' and step_key like $1
        and run_id = (select run_id from dagster.runs order by id desc limit 1)
"""


@pytest.fixture
def rig(make_rig):
    return make_rig(Simulator(DAYS.first, CLOCK, halls=2, size=SMALL), etl_processes=2)


def pids(rig, step="%"):
    return [row["pid"] for row in rig.rows(PIDS, step)]


def statuses(rig):
    rows = rig.rows("select table_name, status from etl_admin.table_run order by started_at")
    return {row["table_name"]: row["status"] for row in rows}


@contextmanager
def stuck_on_payments(rig):
    """Yields a run whose other steps have ended, and the process of that one."""
    with (
        advisory_lock(rig.connection, PAYMENTS),
        subprocess.Popen(
            [ETL, "run", *RANGE, *OF_FEW],
            env=rig.environment(),
            cwd=rig.home,
            stderr=subprocess.PIPE,
            text=True,
        ) as run,
    ):
        try:
            wait_for(lambda: statuses(rig).get("dwd_refund") == "succeeded")
            yield run, psutil.Process(*pids(rig, f"ods__{PAYMENTS}"))
        finally:
            run.kill()


def test_two_processes_load_what_one_would_and_a_rebuild_is_shared_too(rig):
    rig.seed_example()
    rig.sim.behaviour.paths = {"goods_stock_movements": "/Moved/Elsewhere"}
    (rig.home / "random.py").write_text("raise SystemExit('imported from the working folder')")

    result = rig.etl("run", *RANGE)

    assert re.search("Error in goods_stock_movements: .*HTTP 404", result.stderr)
    assert "Not run as a result: 1 tables" in result.stderr
    assert len(pids(rig)) == 2
    assert_finance_equals_the_books(rig, DAYS)
    assert ledger.owed(rig.connection).keys() == {"dwd_goods_stock_movement"}
    assert rig.value(
        "select min(started_at) filter (where table_name = $1) "
        "> max(ended_at) filter (where table_name <> $1) from etl_admin.table_run",
        TICKETS,
    )
    with launching(rig) as (_, instance):
        key = asset_key(rig.catalog[PAYMENTS])
        assert instance.get_materialized_partitions(key) == set(map(str, DAYS))
        rows = {
            it.partition_key: it.asset_materialization.metadata["dagster/partition_row_count"].value
            for it in instance.fetch_materializations(key, limit=100).records
        }
    halls = rig.sim.site_ids
    assert rows == {
        str(day): sum(len(rig.sim.records(PAYMENTS, hall, day)) for hall in halls) for day in DAYS
    }

    # One day is asked for, but every day is owed.
    assert rig.etl("run", "--end", DAYS.last, "--layer", "dwd", "--rebuild").returncode == 0
    assert len(pids(rig)) == 2
    assert rig.etl("run", "--end", DAYS.last, *OF_FEW[4:], "--layer", "dwd").returncode == 0
    assert len(pids(rig)) == 1


def test_the_rate_limit_holds_across_processes(rig):
    tables = (PAYMENTS, "refund_transactions", "settlement_records", "table_fee_transactions")
    result = rig.etl("run", *RANGE, *(f"--table={name}" for name in tables), API_RATE_LIMIT="12")

    assert result.returncode == 0, result.stderr
    assert len(pids(rig)) == 2
    times = sorted(request.time for request in rig.sim.requests)
    assert len(times) > 24
    # Arrivals bunch a little on a busy machine. Two limiters at once would come to 24.
    assert max(bisect_left(times, time + 1) - at for at, time in enumerate(times)) <= 15


def test_a_killed_process_fails_only_its_step(rig):
    with stuck_on_payments(rig) as (run, process):
        process.kill()
        said = run.communicate(timeout=60)[1]

    assert run.returncode == 1
    assert re.search(f"Error in {PAYMENTS}: .*was killed", said)
    assert "Not run as a result: 1 tables" in said
    resume = re.search("To resume: etl (.*)", said)[1]
    assert rig.etl(*resume.split()).returncode == 0
    assert rig.value("select count(*) from billiards_dwd.dwd_payment") == len(
        [record for hall in rig.sim.site_ids for record in rig.sim.records(PAYMENTS, hall)]
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_its_run(rig, stop):
    with stuck_on_payments(rig) as (run, _):
        family = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(stop)
        said = run.communicate(timeout=60)[1]

        def is_alive(process):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

        wait_for(lambda: not any(map(is_alive, family)), 30)

    assert len(family) >= 2
    assert "Traceback" not in said
    if stop == signal.SIGINT:
        assert rig.value("select status from etl_admin.run") == "canceled"
        assert statuses(rig)[PAYMENTS] == "canceled"
