"""A header's checks as Dagster sees them."""

import os
from functools import partial
from unittest import mock

import dagster as dg
import pytest

from etl_assets.orchestration.build import table_definitions
from etl_assets.orchestration.dagster_internals import range_tags
from etl_assets.orchestration.instance import open_instance
from etl_assets.orchestration.jobs import check_job
from etl_assets.project import Project
from etl_assets_tests.operations.launching import launching
from etl_assets_tests.rig import DAYS

SALES, BILLS = dg.AssetKey(["dws", "dws_order_summary"]), "settlement_records"
NAMES = {"matches_inputs", "sale_balances", "parts_add_up", "reconciles_to_dwd"}


@pytest.fixture(scope="module")
def rig(open_rig):
    with open_rig() as rig, mock.patch.dict(os.environ):
        rig.bill = rig.sim.add(
            BILLS, rig.site_id, payTime="2026-03-02 12:00:00", tableChargeMoney=9, payAmount=8
        )
        rig.load(BILLS)
        rig.build("dwd_settlement_head", "dws_order_summary")
        rig.project = Project(rig.settings, rig.catalog)
        with open_instance(rig.settings) as rig.instance:
            yield rig


def evaluations(rig, job, tags):
    definitions = dg.Definitions.merge(table_definitions(rig.project), dg.Definitions(jobs=[job]))
    run = definitions.resolve_job_def(job.name).execute_in_process(instance=rig.instance, tags=tags)
    assert len(run.get_step_success_events()) <= 2
    return {found.check_name: found for found in run.get_asset_check_evaluations()}


@pytest.mark.parametrize("launched", ["by etl check", "with its asset", "alone"])
def test_each_check_has_its_own_result_and_no_step_of_its_own(rig, launched):
    alone = dg.AssetSelection.checks(dg.AssetCheckKey(SALES, "sale_balances"))
    job, tags = {
        "by etl check": (check_job(rig.project, ["dws_order_summary"]), range_tags(DAYS)),
        "with its asset": (dg.define_asset_job("both", [SALES]), range_tags(DAYS)),
        "alone": (dg.define_asset_job("alone", alone), {}),
    }[launched]

    found = evaluations(rig, job, tags)

    assert set(found) == NAMES - ({"matches_inputs"} if launched == "alone" else set())
    assert [name for name, result in found.items() if not result.passed] == ["sale_balances"]
    warning = found["sale_balances"]
    assert warning.severity is dg.AssetCheckSeverity.WARN
    keys = warning.metadata["sample keys"].value.split(", ")
    assert str(rig.bill) in keys
    assert warning.metadata["bad rows"].value == len(keys)
    assert "2026-03-02" in warning.metadata["warning days"].value


def test_a_checks_days_are_planned_as_dagster_itself_would(rig):
    rows = """
        select to_jsonb(it) - 'id' - 'create_timestamp' as row
        from dagster.asset_check_executions as it order by partition
    """
    with launching(rig) as (launcher, instance):
        launcher.check(["dwd_refund"], DAYS)
        [planned] = instance.get_records_for_run(
            instance.get_run_ids(limit=1)[0],
            of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED,
        ).records
        log, stored = instance.event_log_storage, []
        theirs = partial(type(log)._store_asset_check_evaluation_planned, log)
        for store in (log._store_asset_check_evaluation_planned, theirs):
            rig.connection.execute("delete from dagster.asset_check_executions")
            store(planned.event_log_entry, planned.storage_id)
            stored.append(rig.rows(rows))

    assert len(stored[0]) == len(DAYS)
    assert stored[0] == stored[1]
