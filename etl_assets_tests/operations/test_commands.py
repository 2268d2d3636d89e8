"""Failing, resuming, overlapping and being killed, through the real commands."""

import json
import re
import shlex
import subprocess
from collections import Counter
from datetime import date
from decimal import Decimal

from etl_assets.simulator import SMALL, Simulator
from etl_assets_tests.daemon import wait_for
from etl_assets_tests.operations.webhook import Webhook
from etl_assets_tests.rig import CLOCK, DAYS, ETL

PAYMENTS, TABLES = "payment_transactions", "site_tables_master"


def test_a_failure_in_the_twelfth_month_is_reported_and_resumed_from_there(make_rig):
    first, last = date(2025, 3, 1), date(2026, 2, 28)
    simulator = Simulator(date(2026, 1, 28), CLOCK, size=SMALL)
    chosen = [word for name in (PAYMENTS, TABLES, "dwd_payment") for word in ("--table", name)]
    with Webhook() as hook:
        rig = make_rig(simulator, history_start=first, alert_urls=hook.url)
        # Only the last month needs a second page.
        rig.sim.fail("http_500", entity=PAYMENTS, page=2, times=None)

        failed = rig.etl("run", "--start", first, "--end", last, *chosen)

        assert failed.returncode == 1
        said = f"{PAYMENTS}: extract failed for 2026-02-01 to 2026-02-28: POST"
        [resume] = re.findall("To resume: (.*)", failed.stderr)
        event = rig.value(
            "select event from dagster.event_logs where dagster_event_type = 'STEP_FAILURE'"
        )
        assert hook.titles == ["The extract stage of a run failed"]
        for text in (failed.stderr, event, hook.messages.pop()["message"], rig.etl("runs").stdout):
            assert said in text and "HTTP 500" in text and resume in text
            assert rig.sim.token not in text and hook.SECRET not in text

        asked = Counter(request.entity for request in rig.sim.requests)
        rig.sim.clear_faults()
        rig.sim.requests.clear()
        resumed = rig.etl(*shlex.split(resume)[1:])

        assert resumed.returncode == 0, resumed.stderr
        assert hook.titles == ["Resolved: The extract stage of a run failed"]
    windows = {(request.entity, request.body["StartPayTime"]) for request in rig.sim.requests}
    assert windows == {(PAYMENTS, "2026-02-01 07:59:59")}
    served = [r for r in rig.sim.records(PAYMENTS) if str(r["pay_time"]) < "2026-03-01 08"]
    assert rig.value("select count(*) from billiards_dwd.dwd_payment") == len(served)

    detail = json.loads(rig.etl("runs", resume.split()[-1], "--json").stdout)
    steps = {step["table"]: step for step in detail["tables"]}
    assert (detail["status"], detail["launched_by"]) == ("failed", "command")
    assert detail["not_run"] == ["dwd_payment"]
    assert detail["steps"] == {"succeeded": 1, "with_warnings": 0, "failed": 1, "not_run": 1}
    assert {name: step["requests"] for name, step in steps.items()} == asked
    assert steps[TABLES]["added"] == len(rig.sim.records(TABLES))
    assert 0 < steps[PAYMENTS]["cpu_seconds"] < 60 and 50 < steps[PAYMENTS]["peak_memory_mb"] < 999


def test_a_slow_older_read_loses_to_a_newer_one_and_a_killed_run_shows(rig):
    day = DAYS.first
    command = ["run", "--start", day, "--end", day, "--table", PAYMENTS, "--table", "dwd_payment"]
    payment = rig.sim.records(PAYMENTS, day=day)[0]["id"]
    waiting = """
        select pid from pg_locks inner join pg_stat_activity using (pid)
        where not granted and datname = current_database()
            and objid = (hashtextextended($1, 0) & $2)::oid
    """
    lock = f"feiqiu:{PAYMENTS}"

    def start():
        return subprocess.Popen([ETL, *map(str, command)], env=rig.environment(), cwd=rig.home)

    # Both read the old amount, and then wait to write it. The lock's holder may write meanwhile.
    rig.value("select pg_advisory_lock(hashtextextended($1, 0))", lock)
    with start() as slow, start() as doomed:
        try:
            wait_for(lambda: len(rig.rows(waiting, lock, 2**32 - 1)) == 2)
            doomed.kill()
            rig.sim.change(PAYMENTS, payment, pay_amount=Decimal("0.07"))
            rig.load(PAYMENTS)
        finally:
            rig.value("select pg_advisory_unlock_all()")

    assert slow.returncode == 0
    amount = "select pay_amount from billiards_dwd.dwd_payment where payment_id = $1"
    assert rig.value(amount, payment) == Decimal("0.07")
    assert rig.value("select sum(held_back) from etl_admin.table_run") == 1
    listed = json.loads(rig.etl("runs", "--json").stdout)
    assert [listed["summary"][key] for key in ("jobs", "succeeded", "failed")] == [2, 1, 1]
    [killed] = [run for run in listed["runs"] if run["status"] == "killed"]
    [failure] = killed["failures"]
    assert (failure["table"], failure["days"]) == (PAYMENTS, str(day))
    assert failure["resume"] == f"etl run --resume {killed['run_id'][:8]}"


def test_cron_hears_of_a_database_that_is_down_and_of_a_failed_backup(rig):
    nowhere = f"host={rig.home} password=planted-password"
    with Webhook() as hook:
        result = rig.etl("run", PG_DSN=nowhere, ALERT_URLS=hook.url)
        assert result.returncode == 1
        assert hook.titles == ["The database cannot be used"]
        assert "planted" not in result.stderr + str(hook.messages)
        hook.messages.clear()
        (rig.home / "file").touch()
        assert rig.etl("backup", rig.home / "file/below", ALERT_URLS=hook.url).returncode == 1
        assert hook.take_titles() == [
            "Resolved: The database cannot be used",
            "The backup job failed",
        ]

        assert rig.etl("alerts", "--test", ALERT_URLS=hook.url).returncode == 0
        assert hook.titles == ["A test"]
    for command in (["backup"], ["restore", "file"]):
        refused = rig.etl(*command, ALERT_URLS="nosuch://url")
        assert refused.returncode == 2 and "ALERT_URLS" in refused.stderr


def test_a_table_file_that_keeps_the_daemon_from_starting_is_announced_once(make_rig, tmp_path):
    (tmp_path / "dws").mkdir()
    (tmp_path / "dws" / "dws_broken.sql").write_text("select 1")
    with Webhook() as hook:
        rig = make_rig(alert_urls=hook.url, etl_tables_dir=tmp_path)

        assert [rig.etl("up").returncode for _ in range(2)] == [2, 2]

        assert hook.titles == ["`etl up` cannot start"]
        assert "dws_broken.sql" in hook.messages[0]["message"]
