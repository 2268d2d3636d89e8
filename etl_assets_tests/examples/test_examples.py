"""Given and expected rows: the shipped ones, a user's, and the mistakes that people make."""

import json
import os
import signal
import subprocess
import uuid

import pytest
from psycopg.conninfo import make_conninfo

from etl_assets.days import BusinessCalendar
from etl_assets.errors import UsageError
from etl_assets.examples.example_file import find_example_files, read_examples
from etl_assets.examples.run import run_example
from etl_assets.examples.sandbox import open_sandbox
from etl_assets.tables.catalog import load_catalog
from etl_assets.warehouse.connection import connect, scalar
from etl_assets.warehouse.embedded import EmbeddedCluster
from etl_assets_tests.daemon import wait_for
from etl_assets_tests.examples.own_tables import daily_table, results_of, write
from etl_assets_tests.rig import CATALOG, ETL

TAKINGS = daily_table("sum(pay_amount)", kind="numeric(18, 2)")
GIVEN = """\
[defaults.dwd_payment]
site_id = 1

[[example]]
about = "a first example, with pay_amount = and expect in its text"
expect = []

[[example]]
about = "takings"
given.dwd_payment = [
    { biz_date = 2026-03-01, pay_amount = 0.10 },  # pay_amount = a dime
    { biz_date = 2026-03-01, pay_amount = 9007199254.73 },
    { biz_date = 2026-03-02, pay_amount = 5 },
]
"""
RIGHT = f"""{GIVEN}expect = [
    {{ site_id = 1 }},
    {{ stat_date = 2026-03-01, figure = 9007199254.83 }},
]
"""


@pytest.fixture(scope="module")
def bare_dsn(server, new_database):
    """A database with no warehouse, for a role that may create nothing but temporary tables."""
    role = f"plain_{uuid.uuid4().hex}"
    server.execute(f"create role {role} login nocreatedb")
    with new_database("template0") as dsn:
        yield make_conninfo(dsn, user=role)


@pytest.fixture(scope="module")
def run(bare_dsn, tmp_path_factory):
    """Runs the last example of a text against `dws_takings`, or another table."""
    folder = tmp_path_factory.mktemp("tables")
    fanned = TAKINGS.replace("group by site_id, biz_date", "group by site_id, biz_date, pay_amount")
    write(folder, {"dws_takings.sql": TAKINGS, "dws_fanned.sql": fanned})
    catalog, path = load_catalog(folder), folder / "examples.toml"
    with open_sandbox(bare_dsn, catalog, BusinessCalendar(8)) as sandbox:

        def run_(text, table="dws_takings", encoding="utf-8"):
            path.write_bytes(text.encode(encoding))
            return run_example(sandbox, catalog[table], read_examples(path)[-1])[0]

        yield run_


def test_the_shipped_examples_pass_with_no_warehouse_and_leave_nothing_behind(bare_dsn):
    names = list(find_example_files(CATALOG, None))
    assert {"dws_finance_daily_summary", "dws_assistant_salary_calc"} <= set(names)
    for result in results_of(bare_dsn, None, *names).values():
        assert result.examples and result.no_sample
        assert result.having("failed") == []
    with connect(bare_dsn) as connection:
        lasting = "select count(*) from pg_class where oid >= 16384 and relpersistence <> 't'"
        assert scalar(connection, lasting) == 0


def test_rows_match_in_any_order_on_the_columns_named(run):
    assert run(RIGHT).status == "passed"
    assert run(RIGHT.replace("\n", "\r\n"), encoding="utf-8-sig").status == "passed"


def test_a_fen_is_a_difference_and_its_line_is_named(run):
    outcome = run(RIGHT.replace("254.83", "254.84"))
    assert outcome.status == "failed" and outcome.place.endswith("examples.toml:8")
    assert outcome.details == [
        "row site_id = 1, stat_date = 2026-03-01",
        "  line 17: figure is 9007199254.83, expected 9007199254.84",
    ]


def test_missing_and_unexpected_rows_fail_unless_the_example_is_partial(run):
    expect = "expect = [{ stat_date = 2026-03-02, figure = 5 }]\n"
    assert run(GIVEN + expect).details == [
        "unexpected row site_id = 1, stat_date = 2026-03-01, figure = 9007199254.83"
    ]
    assert run(f"{GIVEN}partial = true\n{expect}").status == "passed"
    assert run(f"{GIVEN}partial = true\n{expect.replace('03-02', '03-03')}").details == [
        "line 16: missing row stat_date = 2026-03-03, figure = 5.00"
    ]


def test_what_a_build_would_refuse_fails_whatever_is_expected(run):
    text = f"{GIVEN}partial = true\nexpect = [{{ figure = 5 }}]"
    assert run(text, "dws_fanned").details == [
        "2 rows have the key site_id = 1, stat_date = 2026-03-01"
    ]
    assert "site_id is NULL" in run(text.replace("site_id = 1", 'site_id = "NULL"')).details[0]


def test_ods_rows_get_their_business_day_and_pass_through_the_tables_between(run):
    text = """
        [[example]]
        about = "the day turns at eight"
        given.payment_transactions = [
            { id = 1, site_id = 1, pay_time = 2026-03-01 07:59:59, pay_amount = 3 },
            { id = 2, site_id = 1, pay_time = "2026-03-01 08:00", pay_amount = "4.00" },
        ]
        expect = [{ stat_date = 2026-02-28, figure = 3 }, { stat_date = 2026-03-01, figure = 4 }]
    """
    assert run(text).details == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pay_amount = 5", "pay_amont = 5", ":13: dwd_payment has no column pay_amont. Did you"),
        ("pay_amount = 5", "pay_amount = 5.005", ":13: pay_amount is of type numeric(14, 2)"),
        ("pay_amount = 5", 'pay_amount = "five"', ":13: pay_amount is of type"),
        ("pay_amount = 5", 'pay_amount = "5\\u0000"', ":13: pay_amount is of type"),
        ("254.83", "254.834", ":17: figure is of type"),
        ("2026-03-02", "2026-03-02 10:00:00", ":13: biz_date is of type date"),
        ("2026-03-02", "2206-03-02", ":8: its days"),
        ("2026-03-02", "2026-02-30", ":13: "),
        ("given.dwd_payment", "given.dwd_refund", ":10: dws_takings is not built from dwd_refund"),
        ("given.dwd_payment", "gven.dwd_payment", ":10: gven"),
        ('about = "takings"', "", ":8: example: Object missing required field `about`"),
        ("defaults.dwd_payment", "defaults.dwd_paymnt", ":2: dws_takings is not built from"),
        ("site_id = 1\n", "site = 1\n", ":2: dwd_payment has no column site."),
        ('"takings"', '"x"\ngiven.payment_transactions = []', ":10: payment_transactions would go"),
        ("expect = []", "expect = []\npartial = true", ":4: a partial example"),
    ],
)
def test_a_mistake_names_its_line(run, old, new, message):
    with pytest.raises(UsageError) as raised:
        run(RIGHT.replace(old, new))
    assert f"examples.toml{message}" in str(raised.value)


def test_examples_of_no_table_and_mistakes_in_the_sql_are_refused(bare_dsn, tmp_path):
    write(tmp_path, {"dws_takings.sql": TAKINGS.replace("(pay_amount)", "(amont)")})
    with pytest.raises(UsageError, match=r'dws_takings.sql:12: column "amont"'):
        results_of(bare_dsn, tmp_path, "dws_takings")
    write(tmp_path, {"dws_taking.test.toml": RIGHT})
    with pytest.raises(UsageError, match=r"no DWD or DWS table dws_taking\. Did you mean"):
        results_of(bare_dsn, tmp_path, "dws_takings")


def test_a_copy_brings_its_examples_and_they_catch_an_edit_with_no_database_set(tmp_path):
    def etl(*arguments):
        env = os.environ | {"ETL_HOME": str(tmp_path), "ETL_TABLES_DIR": str(tmp_path)}
        return subprocess.run(
            [ETL, *arguments], env=env, cwd=tmp_path, capture_output=True, text=True
        )

    assert "dwd_payment.test.toml" in etl("table", "copy", "dwd_payment").stdout
    path = tmp_path / "dwd" / "dwd_payment.sql"
    path.write_text(path.read_text().replace("payment.pay_amount::", "(payment.pay_amount * 2)::"))
    try:
        result = etl("test", "dwd_payment", "--json")
    finally:
        EmbeddedCluster(tmp_path).stop()
    document = json.loads(result.stdout)
    assert (result.returncode, document["ok"]) == (1, False)
    (example,) = document["tables"][0]["examples"]
    assert example["place"].startswith(str(path.with_suffix(".test.toml")))
    assert "pay_amount is 177.60, expected 88.80" in example["details"][1]


def test_ctrl_c_does_not_wait_for_a_slow_table(bare_dsn, tmp_path):
    slow = daily_table("count(*)", "billiards_dwd.dwd_payment cross join pg_sleep(600)")
    write(tmp_path, {"dws_slow.sql": slow, "dws_slow.test.toml": RIGHT})
    given = {"ETL_HOME": tmp_path, "ETL_ENV_FILE": os.devnull, "ETL_TABLES_DIR": tmp_path}
    environment = {**os.environ, **given, "PG_DSN": bare_dsn}
    # A shell that starts the tests in the background has them ignore Ctrl-C.
    command = ["env", "--default-signal=INT", ETL, "test", "dws_slow"]
    asleep = "select count(*) from pg_stat_activity where wait_event = 'PgSleep' and usename = user"
    with connect(bare_dsn) as connection:
        process = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True)
        try:
            wait_for(lambda: scalar(connection, asleep))
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[1], process.returncode) == ("", 130)
        finally:
            process.kill()
        wait_for(lambda: not scalar(connection, asleep))
