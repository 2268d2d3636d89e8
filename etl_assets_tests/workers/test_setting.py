"""CELERY_BROKER_URL: bad, unset, set without the extra, and set with no broker behind it."""

import subprocess
import sys

import pytest

from etl_assets.errors import UsageError
from etl_assets.orchestration.build import table_definitions
from etl_assets.settings import load_settings
from etl_assets.warehouse.ods_load import LoadPolicy
from etl_assets_tests.daemon import free_port
from etl_assets_tests.operations.launching import launching, project_of
from etl_assets_tests.rig import DAYS

PAYMENTS = "payment_transactions"


@pytest.mark.parametrize(
    "url", ["amqp://a:hunter2@localhost", "redis://:hunter2/x@localhost", "redis://:a@hunter2@b"]
)
def test_a_bad_url_is_named_and_not_quoted(url, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", url)
    with pytest.raises(UsageError, match="CELERY_BROKER_URL: expected redis://") as refusal:
        load_settings()
    assert "hunter2" not in str(refusal.value)


def test_nothing_of_celery_is_imported_without_the_setting(rig):
    code = "import sys, etl_assets.definitions; print({'celery', 'redis'} & set(sys.modules))"
    said = subprocess.check_output(
        [sys.executable, "-c", code], env=rig.environment(), cwd=rig.home
    )
    assert said == b"set()\n"


def test_the_missing_extra_is_named(make_rig, monkeypatch):
    monkeypatch.setitem(sys.modules, "dagster_celery", None)
    rig = make_rig(celery_broker_url="redis://127.0.0.1")
    with pytest.raises(UsageError, match=r"pip install '\.\[celery\]'"):
        table_definitions(project_of(rig))


def test_with_the_broker_down_a_run_does_its_own_steps(make_rig, capsys):
    rig = make_rig(celery_broker_url=f"redis://:hunter2@127.0.0.1:{free_port()}/0")
    with launching(rig) as (launcher, _):
        loaded = launcher.load([PAYMENTS], DAYS, LoadPolicy())

    assert loaded.errors == {}
    assert len(rig.live_keys(PAYMENTS)) == len(rig.sim.records(PAYMENTS))
    said = capsys.readouterr().err
    assert "Cannot use the broker" in said
    assert "hunter2" not in said
