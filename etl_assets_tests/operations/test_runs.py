"""The stage of each failure, what a retry asks for, and the history's bounds."""

from datetime import timedelta
from unittest import mock

import dagster as dg
import pytest
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from dagster._core.test_utils import create_run_for_test

from etl_assets.days import now
from etl_assets.errors import EtlError, UsageError
from etl_assets.operations import runs
from etl_assets.operations.alerts.standing_failures import standing_failures
from etl_assets.operations.failures import KILLED
from etl_assets.operations.resume import tables_left
from etl_assets.orchestration.activity import is_writing
from etl_assets.orchestration.dagster_internals import (
    SENSOR_NAME,
    has_unfinished_backfill,
    mark_failed,
    prune_log,
)
from etl_assets.orchestration.launch import Launcher
from etl_assets.orchestration.naming import asset_key, check_key
from etl_assets.orchestration.run_record import record_ends
from etl_assets.orchestration.upkeep import taking_over
from etl_assets.simulator import SMALL, Simulator
from etl_assets.warehouse.connection import connect
from etl_assets.warehouse.migrations import MIGRATIONS
from etl_assets.warehouse.ods_load import LoadPolicy
from etl_assets_tests.operations.launching import launching, project_of, report
from etl_assets_tests.rig import CATALOG, CLOCK, DAYS, one_day

PAYMENTS, DISCOUNTS = "payment_transactions", "table_fee_discount_records"
ORIGIN = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("ui"), "ui").get_job_origin("load")


@pytest.fixture(scope="module")
def shared(open_rig):
    simulator = Simulator(DAYS.first, CLOCK, halls=2, size=SMALL)
    with open_rig(simulator) as rig, launching(rig) as (launcher, instance):
        yield rig, launcher, instance


@pytest.fixture
def rig(shared):
    rig = shared[0]
    rig.sim.clear_faults()
    rig.sim.requests.clear()
    rig.connection.execute("truncate etl_admin.run, etl_admin.table_run")
    return rig


@pytest.fixture
def instance(shared):
    return shared[2]


@pytest.fixture
def load(shared):
    def load_(*names, days=DAYS, resumes=None):
        return shared[1].load(list(names), days, LoadPolicy(), resumes=resumes)

    return load_


def standing(rig):
    return [failure for _, _, failure in standing_failures(rig.connection, project_of(rig))]


@pytest.mark.parametrize(("code", "stage"), [("22P02", "transform"), ("53100", "load")])
def test_a_failed_build_is_classed_and_resumed_with_no_request(rig, load, code, stage):
    rig.connection.execute(f"""
        truncate billiards_dwd.dwd_payment;
        create function pg_temp.refuse() returns trigger language plpgsql
        as $$ begin raise 'cannot take: "张三 13812345678"' using errcode = '{code}'; end $$;
        create trigger refuse before insert on billiards_dwd.dwd_payment
        execute function pg_temp.refuse()
    """)
    failed = load(PAYMENTS, "dwd_payment")
    rig.connection.execute("drop function pg_temp.refuse cascade")

    [failure] = failed.failures
    assert (failure.stage, failure.table, failure.days) == (stage, "dwd_payment", str(DAYS))
    assert "cannot take: ***" in failure.cause
    assert not rig.value("select count(*) from dagster.event_logs where event ~ '13812345678'")
    assert standing(rig) == [failure]

    rig.sim.requests.clear()
    left = tables_left(rig.connection, runs.find_run(rig.connection, failed.run_id))
    assert load(*left, resumes=failed.run_id).failures == []
    assert list(rig.sim.requests) == standing(rig) == []
    stored = rig.value("select count(*) from billiards_dwd.dwd_payment")
    assert stored == len(rig.sim.records(PAYMENTS))


def test_retries_pass_over_the_halls_and_months_that_any_attempt_stored(rig, load):
    def asked():
        found = {(r.body["siteId"], r.body["startTime"][:10]) for r in rig.sim.requests}
        rig.sim.requests.clear()
        rig.sim.clear_faults()
        return found

    one, two = rig.sim.site_ids
    rig.sim.fail("http_500", after=1, times=None)
    first = load(DISCOUNTS)
    assert asked() == {(one, "2026-02-26"), (one, "2026-03-01")}
    rig.sim.fail("http_500", after=2, times=None)
    second = load(DISCOUNTS, resumes=first.run_id)
    assert asked() == {(one, "2026-03-01"), (two, "2026-02-26"), (two, "2026-03-01")}

    assert load(DISCOUNTS, days=one_day(DAYS.first)).failures == []
    assert [failure.days for failure in standing(rig)] == ["2026-03-01 to 2026-03-03"]
    asked()

    assert load(DISCOUNTS, resumes=second.run_id).failures == standing(rig) == []
    assert asked() == {(two, "2026-03-01")}
    assert len(rig.live_keys(DISCOUNTS)) == len(rig.sim.records(DISCOUNTS))


def test_a_run_that_loses_its_connection_is_recorded_all_the_same(rig, load):
    rig.connection.execute("""
        truncate billiards_dwd.dwd_refund;
        create function cut() returns trigger language plpgsql
        as $$ begin perform pg_terminate_backend(pg_backend_pid()); return null; end $$;
        create trigger cut before delete on etl_admin.owed_days execute function cut()
    """)
    failed = load("dwd_refund", "dwd_payment")
    rig.connection.execute("drop function cut cascade")

    assert {(failure.table, failure.stage) for failure in failed.failures} == {
        ("dwd_refund", "load"),
        ("dwd_payment", "load"),
    }
    assert report(rig, failed.run_id).run.status == "failed"


def test_a_database_that_goes_away_is_a_load_failure_and_no_traceback(rig, server, instance):
    name = rig.connection.info.dbname

    def go_away(*_):
        server.execute(f"alter database {name} allow_connections false")
        rig.connection.execute(
            "select pg_terminate_backend(pid) from pg_stat_activity "
            "where datname = current_database() and pid <> pg_backend_pid()"
        )

    launcher = Launcher(project_of(rig), rig.connection, instance, go_away)
    try:
        with (
            mock.patch("dagster_postgres.utils.time.sleep"),
            pytest.raises(EtlError, match=r"(?s)load failed for .*lost.*etl run --resume \w{8}"),
        ):
            launcher.load(["dwd_refund"], DAYS, LoadPolicy())
    finally:
        server.execute(f"alter database {name} allow_connections true")
    [run] = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
    mark_failed(instance, run, KILLED)
    record_ends(instance, rig.connection, project_of(rig), now())
    assert report(rig, run.run_id).run.status == "killed"


def test_pruning_keeps_what_the_ui_shows_and_stops_the_growth(rig, shared, instance, load):
    table, checked = CATALOG[PAYMENTS], [check_key(CATALOG[PAYMENTS])]

    def shown():
        newest = instance.event_log_storage.get_latest_storage_id_by_partition(
            asset_key(table), dg.DagsterEventType.ASSET_MATERIALIZATION
        )
        return newest, set(instance.event_log_storage.get_asset_check_partition_info(checked))

    def sizes():
        names = ("event_logs", "asset_event_tags", "asset_check_executions", "runs", "snapshots")
        return {name: rig.value(f"select count(*) from dagster.{name}") for name in names}

    load(PAYMENTS)
    sizes_after = []
    for _ in range(2):
        load(PAYMENTS, days=one_day(DAYS.last))
        rig.sim.requests.clear()
        last = load(PAYMENTS, days=one_day(DAYS.last))
        asked = len(rig.sim.requests)
        shared[1].check([PAYMENTS], DAYS)
        record_ends(instance, rig.connection, project_of(rig), now())
        before, full = shown(), sizes()
        prune_log(rig.connection, now() - timedelta(hours=1))
        assert sizes() == full
        prune_log(rig.connection, now())
        assert shown() == before
        assert all(sizes()[name] < full[name] for name in ("event_logs", "runs"))
        sizes_after.append(sizes())

    assert sizes_after[0] == sizes_after[1]
    assert set(before[0]) == set(map(str, DAYS))
    assert all(instance.get_run_by_id(info.latest_planned_run_id) for info in before[1])
    for run in instance.get_runs():
        assert instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
    newest_first = runs.runs_where(rig.connection, "true order by started_at desc")
    assert [run.job for run in newest_first[:2]] == ["data_integrity_check", "load"]
    assert len(newest_first) == 7
    [step] = report(rig, newest_first[0].run_id).steps
    assert (step.table_name, step.action, step.status) == (PAYMENTS, "check", "succeeded")
    assert step.requests > 0
    assert report(rig, last.run_id).steps[0].requests == asked

    rig.connection.execute("update etl_admin.run set started_at = started_at - interval '91 days'")
    runs.forget_old_runs(rig.connection)
    assert rig.value("select count(*) from etl_admin.table_run") == 2


def test_a_run_that_was_under_way_in_a_backup_is_no_failure(rig, instance):
    runs.open_run(rig.connection, runs.Run("abcd", "backup", "command", now()))
    record_ends(instance, rig.connection, project_of(rig), now())
    assert (report(rig, "abcd").run.status, standing(rig)) == ("unknown", [])
    for wrong in ("%", "abce"):
        with pytest.raises(UsageError):
            runs.find_run(rig.connection, wrong)


def test_what_a_crash_left_in_the_queue_is_cleared_but_a_persons_work_goes_on(rig, instance):
    left = create_run_for_test(instance, "load", status=dg.DagsterRunStatus.STARTING)
    queued = {}
    for name, tags in {"sensor's": {SENSOR_NAME: "heal"}, "own": {}}.items():
        queued[name] = create_run_for_test(instance, "load", tags=tags, remote_job_origin=ORIGIN)
        instance.report_dagster_event(
            dg.DagsterEvent("PIPELINE_ENQUEUED", "load"), queued[name].run_id
        )
        instance.add_backfill(
            PartitionBackfill(name, BulkActionStatus.REQUESTED, False, tags, now().timestamp())
        )

    with taking_over(project_of(rig)), pytest.raises(EtlError, match="running already"):
        taking_over(project_of(rig)).__enter__()

    states = [instance.get_run_by_id(run.run_id).status.name for run in queued.values()]
    assert states == ["CANCELED", "QUEUED"]
    assert has_unfinished_backfill(instance)
    instance.delete_run(queued["own"].run_id)
    instance.update_backfill(instance.get_backfill("own").with_status(BulkActionStatus.FAILED))
    assert not is_writing(instance, rig.connection)
    record_ends(instance, rig.connection, project_of(rig), now() - timedelta(minutes=1))
    assert report(rig, left.run_id).run.status == "canceled"
    prune_log(rig.connection, now() + timedelta(minutes=1))
    assert instance.get_backfills() == []


def test_the_runs_of_format_3_are_kept(new_database):
    with new_database("template0") as dsn, connect(dsn) as connection:
        connection.execute("create schema etl_admin")
        connection.execute(MIGRATIONS[1].read_text())
        connection.execute("""
            insert into etl_admin.table_run values
                ('aaaa', 'one', now(), now(), 5, 4, 0, 0, 0, 0, 1, null),
                ('aaaa', 'two', now(), now(), 0, 0, 0, 0, 0, 0, 0, 'HTTP 500')
        """)
        connection.execute(MIGRATIONS[5].read_text())
        assert runs.find_run(connection, "aaaa").status == "failed"
        steps = {(s.table_name, s.status, s.added) for s in runs.steps_of(connection, "aaaa")}
        assert steps == {("one", "succeeded", 4), ("two", "failed", 0)}
