"""Two workers against one process. WORKERS_TABLES=all widens it from a few tables to every one.

The tests share their workers, of which one is killed on the way, and so they run in order.
"""

import base64
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from functools import partial
from itertools import compress
from pathlib import Path

import psutil
import pytest
from psycopg.conninfo import make_conninfo

from etl_assets.cli.run import chosen_tables
from etl_assets.operations.alerts.conditions import failed_runs
from etl_assets.operations.runs import is_alive
from etl_assets.orchestration import activity, workers_broker, workers_executor
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import advisory_lock, connect, scalar
from etl_assets.warehouse.ods_load import LoadPolicy
from etl_assets_tests.daemon import wait_for
from etl_assets_tests.operations.launching import launching, project_of, report
from etl_assets_tests.rig import DAYS, ETL, TICKETS, one_day
from etl_assets_tests.workers import crew

PAYMENTS, FACT = "payment_transactions", "dwd_payment"
FEW = [BILLS, PAYMENTS, "refund_transactions", TICKETS, "dwd_settlement_head", FACT, "dwd_refund"]
IS_WIDE = os.environ.get("WORKERS_TABLES") == "all"
RATE_LIMIT = 100
DATABASE_PASSWORD = "planted-database-password"
DAY = one_day(date(2026, 3, 2))
# When a version was seen is all that may differ between two loads.
SEEN_AT = ("scd2_start_time", "scd2_end_time")


@pytest.fixture(scope="module")
def broker_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("redis")


@pytest.fixture(scope="module")
def rig(open_rig, broker_folder):
    with crew.redis_server(broker_folder) as url, open_rig(celery_broker_url=url) as rig:
        dsn = make_conninfo(rig.variables["pg_dsn"], password=DATABASE_PASSWORD)
        rig.variables |= {"pg_dsn": dsn, "api_rate_limit": RATE_LIMIT}
        rig.seed_example()
        yield rig


@pytest.fixture(scope="module")
def workers(rig, tmp_path_factory):
    """As on another machine: a home of their own, and other ideas of the halls and the limit."""
    home = tmp_path_factory.mktemp("workers")
    environment = rig.environment(ETL_HOME=str(home), STORE_ID="1", API_RATE_LIMIT="0")
    (home / ".env").write_text(f"API_TOKEN={environment.pop('API_TOKEN')}")
    with crew.workers(2, environment, home) as started:
        yield started


@pytest.fixture(scope="module")
def names(rig):
    return chosen_tables(project_of(rig), [] if IS_WIDE else FEW, [])


@pytest.fixture(scope="module")
def expected(open_rig, names):
    with open_rig() as alone, launching(alone) as (launcher, _):
        alone.seed_example()
        assert launcher.load(names, DAYS, LoadPolicy()).errors == {}
        tables = every_table(alone)
    assert all(tables[name] for name in FEW)
    return tables


def every_table(rig):
    tables = {}
    for name, rows in rig.contents().items():
        kept = [column.name not in SEEN_AT for column in rig.catalog[name].columns]
        tables[name] = [list(compress(row, kept)) for row in rows]
    for name, table in rig.catalog.of(OdsTable).items():
        query = f"select record_key, payload::text from {table.relation} order by 1, 2"
        tables[name] = rig.rows(query)
    return tables


def taken_by(rig, run_id):
    """The workers that took each step, in order."""
    rows = rig.rows(
        "select step_key, substring(event from 'Taken by the worker ([^ \"]+)\\.\"') as worker "
        "from dagster.event_logs where run_id = $1 and event like '%Taken by%' order by id",
        run_id,
    )
    taken = {}
    for row in rows:
        taken.setdefault(row["step_key"].partition("__")[2], []).append(row["worker"])
    return taken


@contextmanager
def stuck_in(rig, table, *arguments):
    """Yields `etl run` and its run's id, while a worker is inside the step that writes `table`."""
    relation = rig.catalog[table].relation
    waiting = "select count(*) from pg_locks where relation = $1::regclass and not granted"
    command = [ETL, "run", "--start", str(DAYS.first), "--end", str(DAYS.last), *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with connect(rig.variables["pg_dsn"]) as blocker, blocker.transaction():
        blocker.execute(f"lock table {relation} in share mode")
        process = subprocess.Popen(command, env=rig.environment(), cwd=rig.home, **options)
        wait_for(lambda: rig.value(waiting, relation) or process.poll() is not None)
        assert process.poll() is None, process.stdout.read()
        yield process, rig.value("select run_id from etl_admin.run order by started_at desc")


def empty_the_warehouse(rig, names):
    relations = [rig.catalog[name].relation for name in names]
    rig.connection.execute(f"truncate {', '.join(relations)}, etl_admin.newest_read")


def test_two_workers_build_what_one_process_builds(rig, workers, names, expected):
    with launching(rig) as (launcher, _):
        loaded = launcher.load(names, DAYS, LoadPolicy())

    assert (loaded.errors, loaded.skipped) == ({}, [])
    assert every_table(rig) == expected
    assert not ledger.owed(rig.connection).keys() & set(names)
    taken = taken_by(rig, loaded.run_id)
    assert sorted(taken) == sorted(names)
    assert {worker for [worker] in taken.values()} == set(workers)

    *others, last = report(rig, loaded.run_id).steps
    assert last.table_name == TICKETS
    assert last.started_at > max(step.ended_at for step in others)
    assert sum(step.requests for step in (*others, last)) == len(rig.sim.requests)


def test_the_runs_rate_limit_holds_over_both_workers(rig, workers):
    rig.sim.requests.clear()
    tables = [PAYMENTS, BILLS]
    rig.variables |= {"api_rate_limit": 10, "api_page_size": 5}
    with launching(rig) as (launcher, _):
        loaded = launcher.load(tables, DAY, LoadPolicy())
    rig.variables |= {"api_rate_limit": RATE_LIMIT, "api_page_size": 100}

    assert {worker for [worker] in taken_by(rig, loaded.run_id).values()} == set(workers)
    times = sorted(request.time for request in rig.sim.requests)
    assert len(times) >= 8
    # One interval is allowed for the first request's delay on its way.
    assert times[-1] - times[0] >= (len(times) - 2) / 10


def test_a_failed_step_stops_only_its_readers_and_says_how_to_resume(rig, workers):
    rig.sim.fail("http_500", entity=PAYMENTS, times=None)
    with launching(rig) as (launcher, _):
        loaded = launcher.load([PAYMENTS, FACT, BILLS], DAY, LoadPolicy())
        rig.sim.clear_faults()
        assert launcher.check([BILLS], DAY) == {}

    [failure] = loaded.failures
    assert (failure.table, failure.stage, loaded.skipped) == (PAYMENTS, "extract", [FACT])
    assert "HTTP 500" in failure.cause
    assert failure.resume == f"etl run --resume {loaded.run_id[:8]}"
    checked = rig.value("select run_id from etl_admin.run where job = 'data_integrity_check'")
    assert list(taken_by(rig, checked)) == [BILLS]


def test_workers_read_their_token_for_each_run_and_name_its_absence(rig, workers):
    settings_file = Path(psutil.Process(next(iter(workers.values())).pid).cwd(), ".env")
    hidden = settings_file.rename(settings_file.with_name("hidden"))
    with launching(rig) as (launcher, _):
        loaded = launcher.load([PAYMENTS], DAY, LoadPolicy())
    hidden.rename(settings_file)

    [worker] = taken_by(rig, loaded.run_id)[PAYMENTS]
    assert f"On the worker {worker}: Reading the API needs API_TOKEN" in loaded.errors[PAYMENTS]


def test_a_step_that_keeps_killing_its_process_is_resumed_and_then_given_up(
    rig, workers, monkeypatch
):
    monkeypatch.setattr(workers_executor, "MOST_ATTEMPTS", 2)
    rig.sim.requests.clear()
    rig.connection.execute("""
        create function stall() returns trigger language plpgsql
            as 'begin perform pg_sleep(30); return new; end';
        create trigger stall before insert on etl_admin.newest_read
            for each row when (new.day >= '2026-03-01') execute function stall()
    """)
    stalled = "select max(pid) from pg_stat_activity where wait_event = 'PgSleep' and pid <> $1"

    def kill_twice():
        with connect(rig.variables["pg_dsn"]) as connection:
            backend = 0
            for _ in range(2):
                backend = wait_for(partial(scalar, connection, stalled, backend), 60)
                asked = [request.body["StartPayTime"] for request in rig.sim.requests]
                rig.sim.requests.clear()
                for worker in workers.values():
                    psutil.Process(worker.pid).children()[0].kill()
        return asked

    with launching(rig) as (launcher, _), ThreadPoolExecutor() as pool:
        second_attempt = pool.submit(kill_twice)
        loaded = launcher.load([PAYMENTS, FACT], DAYS, LoadPolicy())
    rig.connection.execute("drop function stall cascade")

    assert min(second_attempt.result()) > "2026-02-28"
    assert "was lost during this step, on attempt 2" in loaded.errors[PAYMENTS]
    assert loaded.skipped == [FACT]


def test_a_run_that_is_stopped_takes_its_step_with_it(rig, workers):
    empty_the_warehouse(rig, [FACT])
    with stuck_in(rig, FACT, "--table", FACT) as (process, run_id):
        process.terminate()
        process.communicate()
        wait_for(lambda: not is_alive(rig.connection, run_id), 30)

    assert report(rig, run_id).run.status == "canceled"
    assert rig.value(f"select count(*) from billiards_dwd.{FACT}") == 0


def test_the_other_worker_finishes_the_step_of_one_that_is_killed(rig, workers, names, expected):
    empty_the_warehouse(rig, names)
    tables = [word for name in names for word in ("--table", name)]
    with stuck_in(rig, FACT, *tables) as (process, run_id):
        [victim] = taken_by(rig, run_id)[FACT]
        crew.kill(workers.pop(victim))
    said = process.communicate()[0]

    assert process.returncode == 0, said
    assert every_table(rig) == expected
    assert taken_by(rig, run_id)[FACT] == [victim, *workers]
    assert report(rig, run_id).run.status in ("succeeded", "warnings")
    assert report(rig, run_id).failures == []


def test_no_secret_is_in_the_broker_the_log_or_a_command_line(rig, workers, broker_folder):
    sent = b"".join(path.read_bytes() for path in broker_folder.rglob("*.aof")).decode("latin-1")
    bodies = [base64.b64decode(body).decode() for body in re.findall('"body": "(.*?)"', sent)]
    assert any(FACT in body for body in bodies)
    [worker] = workers.values()
    family = [psutil.Process(worker.pid), *psutil.Process(worker.pid).children()]
    stored = [
        rig.value(f"select string_agg({column}, '') from dagster.{table}")
        for table, column in (("event_logs", "event"), ("runs", "run_body"))
    ]
    log = (Path(family[0].cwd()) / "workers.log").read_text()
    seen = "".join([sent, *bodies, *stored, log, *(word for p in family for word in p.cmdline())])
    for secret in (rig.sim.token, crew.PASSWORD, DATABASE_PASSWORD):
        assert secret not in seen


def test_a_run_fails_when_the_last_worker_is_lost_and_the_next_needs_none(
    rig, workers, monkeypatch, capsys
):
    monkeypatch.setattr(activity, "SECONDS_TO_CONNECT", 0)
    monkeypatch.setattr(workers_executor, "SECONDS_WITHOUT_WORKERS", 3)
    monkeypatch.setattr(workers_broker, "SECONDS_TO_ANSWER", 2)
    empty_the_warehouse(rig, [FACT])
    waiting = "select count(*) from pg_locks where locktype = 'advisory' and not granted"
    losses = "select count(*) from dagster.event_logs where event like '%was lost during%'"
    before = rig.value(losses)

    def kill_the_worker(instance):
        with connect(rig.variables["pg_dsn"]) as blocker:
            with advisory_lock(blocker, FACT):
                wait_for(lambda: scalar(blocker, waiting))
                crew.kill(workers.popitem()[1])
            wait_for(lambda: scalar(blocker, losses) > before)
            return activity.unfinished_runs(instance, blocker)

    with launching(rig) as (launcher, instance), ThreadPoolExecutor() as pool:
        meanwhile = pool.submit(kill_the_worker, instance)
        failed = launcher.load([FACT], DAYS, LoadPolicy())
        assert [run.run_id for run in meanwhile.result()] == [failed.run_id]
        assert not activity.is_writing(instance, rig.connection)
        [trouble] = failed_runs(rig.connection, project_of(rig))
        healed = launcher.load([FACT], DAYS, LoadPolicy())

    assert "Every worker has gone" in failed.errors[FACT]
    assert "Every worker has gone" in trouble.detail
    assert healed.errors == {}
    assert healed.tallies[FACT].added == len(rig.live_keys(PAYMENTS))
    assert "No worker answers" in capsys.readouterr().err
