import re
import subprocess
from decimal import Decimal

from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import ledger
from etl_assets_tests.rig import DAYS, ETL, TICKETS
from etl_assets_tests.sql.test_daily_finance import assert_finance_equals_the_books

RANGE = ("--start", DAYS.first, "--end", DAYS.last)
PAYMENTS = "payment_transactions"


def closing_table(result):
    rows = re.findall(r"^(\w+)((?: +[\d,]+){5}) *$", result.stdout, re.MULTILINE)
    return {name: [int(n.replace(",", "")) for n in counts.split()] for name, counts in rows}


def test_one_run_loads_everything_with_little_bookkeeping_and_tickets_last(rig):
    rig.seed_example()
    rig.sim.behaviour.tickets_failing = True

    result = rig.etl("run", *RANGE)

    assert result.returncode == 0, result.stderr
    assert f"Warning: {TICKETS}" in result.stderr
    assert_finance_equals_the_books(rig, DAYS)
    assert ledger.owed(rig.connection) == {}
    payments = len(rig.sim.records(PAYMENTS))
    tallies = closing_table(result)
    assert tallies[PAYMENTS] == [payments, payments, 0, 0, 0]
    assert (
        rig.value("select table_name from etl_admin.table_run order by started_at desc") == TICKETS
    )

    # One planned event per asset, and each asset's days but the last inserted by one statement.
    events = {
        row["kind"]: (row["events"], row["transactions"])
        for row in rig.rows(
            "select dagster_event_type as kind, count(*) as events, "
            "count(distinct xmin::text) as transactions from dagster.event_logs group by 1"
        )
    }
    assert events["ASSET_MATERIALIZATION_PLANNED"][0] == len(tallies)
    assert events["ASSET_MATERIALIZATION"] == (len(tallies) * len(DAYS), 2 * len(tallies))
    declared = sum(len(table.checks) for table in rig.catalog.of(DerivedTable).values())
    assert events["ASSET_CHECK_EVALUATION"][0] == declared
    assert "ASSET_CHECK_EVALUATION_PLANNED" not in events
    assert not re.search("filtered out|in joins", result.stdout)
    described = rig.rows(
        "select partition, event::json #> '{dagster_event,event_specific_data,materialization,"
        "metadata_entries}' as entries from dagster.event_logs where step_key = $1 "
        "and dagster_event_type = 'ASSET_MATERIALIZATION' order by partition",
        f"ods__{PAYMENTS}",
    )
    shown = [{e["label"]: e["entry_data"]["value"] for e in row["entries"]} for row in described]
    each_day = [len(rig.sim.records(PAYMENTS, day=day)) for day in DAYS]
    assert [day["dagster/partition_row_count"] for day in shown] == each_day
    assert shown[-1]["run/added"] == payments
    sessions = rig.value("select sessions from pg_stat_database where datname = current_database()")
    assert sessions < 6 * len(tallies)


def test_a_failing_table_stops_only_its_descendants_and_can_be_disabled(rig):
    rig.seed_example()
    rig.sim.behaviour.paths = {"refund_transactions": "/Moved/Elsewhere"}

    result = rig.etl("run", *RANGE, DISABLED_TABLES=TICKETS)

    assert result.returncode == 1
    assert re.search("Error in refund_transactions: .*HTTP 404", result.stderr)
    assert "dws_assistant_salary_calc" in closing_table(result)
    assert "dws_finance_daily_summary" not in closing_table(result)

    result = rig.etl("run", *RANGE, DISABLED_TABLES=f"{TICKETS}, refund_transactions")
    assert result.returncode == 0, result.stderr
    assert closing_table(result)["dws_finance_daily_summary"][1] == len(DAYS)


def test_a_failed_verdict_exits_1_and_the_rest_is_loaded(rig):
    first, *others = rig.sim.records(PAYMENTS)
    rig.sim.change(PAYMENTS, first["id"], pay_amount="13812345678 yuan")
    result = rig.etl("run", *RANGE, "--table", PAYMENTS, "--table", "dwd_payment")
    assert result.returncode == 1
    assert re.search(f"{DAYS.first}: .*pay_amount is not a number.*{first['id']}", result.stderr)
    assert "13812345678" not in result.stderr
    assert closing_table(result)["dwd_payment"] == [0, len(others), 0, 0, 0]


def test_a_copied_table_is_edited_and_rebuilt_with_no_api(rig, tmp_path):
    rig.run()
    offline = {"ETL_TABLES_DIR": str(tmp_path), "API_TOKEN": ""}
    assert rig.etl("table", "copy", "dwd_payment", **offline).returncode == 0
    path = tmp_path / "dwd" / "dwd_payment.sql"
    path.write_text(path.read_text().replace("payment.pay_amount::", "(payment.pay_amount * 2)::"))
    assert rig.etl("table", "copy", "dwd_payment", **offline).returncode == 2
    total = "select sum(pay_amount) from billiards_dwd.dwd_payment"
    doubled = 2 * sum(Decimal(record["pay_amount"]) for record in rig.sim.records(PAYMENTS))

    assert rig.etl("run", "--table", "dwd_payment", **offline).returncode == 0
    assert rig.value(total) == doubled

    rig.connection.execute("truncate billiards_dwd.dwd_payment")
    assert rig.etl("run", "--table", "dwd_payment", "--rebuild", **offline).returncode == 0
    assert rig.value(total) == doubled


def test_named_environments_have_embedded_databases_of_their_own(tmp_path):
    def etl(*arguments):
        done = subprocess.run([ETL, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name in "ab":
        # As Windows Notepad saves it.
        (tmp_path / f".env.{name}").write_bytes("\ufeffETL_HOME = 数据 home\r\n".encode())
    try:
        assert "Created" in etl("--env", "a", "init")
        assert "Created" in etl("init", "--env", "b")
        assert "Created" not in etl("init", "--env", "a")
        etl("db", "stop", "--env", "a")
        assert "Created" not in etl("init", "--env", "a")
        assert (tmp_path / "数据 home/envs/a/postgres").stat().st_mode & 0o077 == 0
    finally:
        etl("db", "stop", "--env", "a")
        etl("db", "stop", "--env", "b")
