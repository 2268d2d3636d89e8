"""Each ordinary mistake gives one clear message, the right exit status and no traceback."""

import socket

import pytest

from etl_assets_tests.rig import DAYS

SECRET = "s3cret-value"


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def assert_one_message(result, status, text):
    assert result.returncode == status, result.stderr
    [message] = [line for line in result.stderr.splitlines() if line.startswith("Error")]
    assert text in message
    assert "Traceback" not in result.stderr
    assert SECRET not in result.stdout + result.stderr


@pytest.fixture(scope="module")
def rig(open_rig):
    with open_rig() as rig:
        yield rig


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("API_TOKEN", ""),
        ("API_TOKEN", f"{SECRET} 令牌"),
        ("API_BASE", "not a url"),
        ("STORE_ID", "7,seven"),
        ("STORE_ID", "7@2026-13-01"),
        ("PG_DSN", f"password={SECRET} nonsense"),
        ("BUSINESS_DAY_START_HOUR", "24"),
        ("API_RATE_LIMIT", "-1"),
        ("HISTORY_START", "2999-01-01"),
        ("DISABLED_TABLES", "refunds"),
        ("ETL_TABLES_DIR", "nowhere"),
    ],
)
def test_a_missing_or_bad_setting_is_named(rig, name, value):
    assert_one_message(rig.etl("run", **{name: value}), 2, name)


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("run --start 2026-03-02 --end 2026-03-01", "--start 2026-03-02 is after --end"),
        ("check --window-start 2026-03-02 --window-end 2026-03-01", "is after --end"),
        ("run --start 2025-12-31", "before HISTORY_START"),
        ("run --end 2999-01-01", "in the future"),
        ("run --start 1/3/2026", "not a day like"),
        ("run --table dwd_paymnet", "Did you mean dwd_payment?"),
        ("cutoff --table nothing", "There is no table nothing"),
        ("run --table cfg_source_code", "etl seed"),
        ("run --layer ods --rebuild", "ODS is never rebuilt"),
        ("check --missing-only", "Add --repair"),
        ("--env absent init", ".env.absent"),
        ("table copy dwd_payment", "Set ETL_TABLES_DIR"),
    ],
)
def test_bad_usage_is_explained(rig, arguments, text):
    assert_one_message(rig.etl(*arguments.split()), 2, text)


def test_an_unreachable_database(rig):
    dsn = f"postgresql://u:{SECRET}@127.0.0.1:{closed_port()}/db"
    assert_one_message(rig.etl("run", "--pg-dsn", dsn), 1, "Cannot reach the database")


def test_an_unreachable_api(rig):
    result = rig.etl("run", "--end", DAYS.last, API_BASE=f"http://127.0.0.1:{closed_port()}")
    assert_one_message(result, 1, "Cannot reach the API")


def test_a_wrong_token(rig):
    result = rig.etl("run", "--end", DAYS.last, "--api-token", SECRET)
    assert_one_message(result, 1, "replace API_TOKEN")
    assert (
        rig.value("select count(*) from dagster.event_logs where event like $1", f"%{SECRET}%") == 0
    )


def test_a_hall_that_the_api_does_not_know(rig):
    result = rig.etl("run", "--table", "site_tables_master", "--store-id", "12345")
    assert "hall 12345 has never returned a record. Check STORE_ID." in result.stderr


def test_a_port_in_use(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_one_message(rig.etl("up", "--port", taken.getsockname()[1]), 2, "Use --port")
