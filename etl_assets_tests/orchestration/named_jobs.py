"""Launches the named jobs as the UI does. It is part of a test that has a daemon already."""

import json
import shutil
from pathlib import Path

from etl_assets_tests.daemon import wait_for

PAYMENTS, REFUNDS, TABLES = "payment_transactions", "refund_transactions", "site_tables_master"
ERRORS = "select table_name, error from etl_admin.table_run where error is not null"
SEEDS = Path(__file__).parents[2] / "seeds"


def step(name, **config):
    return {"ops": {name: {"config": config}}}


def ended(rig, *run_ids):
    query = "select * from etl_admin.run where run_id = any($1) and ended_at is not null"
    wait_for(lambda: len(rig.rows(query, list(run_ids))) == len(run_ids))
    found = {row["run_id"]: row["status"] for row in rig.rows(query, list(run_ids))}
    return [found[run_id] for run_id in run_ids]


def launch_the_named_jobs(rig, daemon, days):
    rules, archive, pages = (rig.home / name for name in ("rules", "archive", "pages"))
    rules.mkdir()
    shutil.copy(SEEDS / "cfg_skill_type.csv", rules)
    with (rules / "cfg_skill_type.csv").open("a") as file:
        file.write(",私教课,BONUS,,2026-01-01,,\n")
    pages.mkdir()
    (pages / f"{TABLES}.json").write_text(json.dumps(rig.sim.records(TABLES), default=str))
    day = str(days.last)
    options = {"start": day, "counts": True, "halls": str(rig.site_id)}

    rig.sim.fail("http_500", entity=REFUNDS, times=None)
    since = {"resources": {"options": {"config": {"start": str(days.first)}}}}
    failed = daemon.launch("load", since, tables=[["ods", REFUNDS]])
    wait_for(lambda: (failed, "FAILURE") in [(run["id"], run["status"]) for run in daemon.runs()])
    rig.sim.clear_faults()
    # Stands in for the windows that the failed step had stored.
    rig.load(REFUNDS, days=days)
    again = daemon.reexecute_from_failure(failed)
    launched = [
        daemon.launch("data_integrity_check", {"resources": {"options": {"config": options}}}),
        daemon.launch("ods_json_archive", step("archive", folder=str(archive), start=day)),
        daemon.launch("seed_dws_config", step("seed", folder=str(rules))),
        daemon.launch("manual_ingest", step("ingest_files", paths=[str(pages)])),
        daemon.launch("check_cutoff", step("cutoff", table=[PAYMENTS])),
        *(daemon.launch(f"init_{layer}_schema") for layer in ("ods", "dwd", "dws")),
    ]

    statuses = ended(rig, again, *launched)
    assert set(statuses) <= {"succeeded", "warnings"}, str(rig.rows(ERRORS))
    assert rig.value("select requests from etl_admin.table_run where run_id = $1", again) == 0
    recorded = rig.rows("select * from etl_admin.run where run_id = any($1)", launched)
    assert {run["launched_by"] for run in recorded} == {"UI"}
    assert f"etl check --start {day} --end {day} --counts" in {run["resume"] for run in recorded}
    assert any(request.body.get("limit") == 1 for request in rig.sim.requests)
    assert json.loads((archive / "manifest.json").read_text())["complete"]
    assert rig.value("select true from billiards_dws.cfg_skill_type where skill_name = '私教课'")
    assert rig.value(
        "select true from dagster.event_logs where step_key = 'cutoff' and event ~ $1", day
    )
    assert rig.value("select true from etl_admin.run where launched_by = 'sensor heal'")
