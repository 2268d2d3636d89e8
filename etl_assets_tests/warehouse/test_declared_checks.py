"""Checks on a user's tables over imported expenses, where a test can plant any row it likes."""

import re
import subprocess
from datetime import timedelta
from decimal import Decimal

import pytest

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.errors import EtlError, UsageError
from etl_assets.project import Project
from etl_assets.quality.cutoff import cutoffs
from etl_assets.quality.repairs import due_repairs
from etl_assets.tables.catalog import Catalog
from etl_assets.tables.derived_file import Surroundings, read_sql_table
from etl_assets.tables.table_file import TableFile
from etl_assets.warehouse import ledger, verdicts
from etl_assets.warehouse.row_flow import row_flows
from etl_assets.warehouse.table_rows import validate
from etl_assets_tests.daemon import wait_for
from etl_assets_tests.rig import CATALOG, DAYS, ETL, one_day

FEB_26, FEB_27, FEB_28, MAR_1, MAR_2, MAR_3 = DAYS
GOODS = "store_goods_sales_records"
SPENT = """
select
    note_number::bigint as receipt,  -- The receipt.
    site_id::bigint as site_id,  -- The hall.
    biz_date::date as stat_date,  -- The day.
    nullif(category, '')::text as category,  -- For what.
    amount::numeric as amount  -- How much.
from (
    select site_id, biz_date, category, amount, line as note_number
    from billiards_ods.import_expenses_current where biz_date between :first_day and :last_day
) as expense
"""
DAILY = """
select
    site_id::bigint as site_id,  -- The hall.
    {day}::date as stat_date,  -- The day.
    sum(amount)::numeric as amount  -- How much.
from billiards_dws.{source} where stat_date between :first_day and :last_day group by 1, 2
"""
RUNNING = """
select
    site_id::bigint as site_id,  -- The hall.
    biz_date::date as stat_date,  -- The day.
    (
        select sum(amount) from billiards_dws.dws_t_daily as daily
        where daily.site_id = loaded.site_id and stat_date <= biz_date
    )::numeric as amount  -- So far.
from billiards_ods.loaded_days as loaded
"""
JOINED = """
with expense as (
    select site_id, biz_date, category, amount from billiards_ods.import_expenses_current
    where biz_date between :first_day and :last_day
)
select
    expense.site_id::bigint as site_id,  -- The hall.
    expense.biz_date::date as stat_date,  -- The day.
    sum(expense.amount)::numeric as amount  -- How much.
from expense
inner join billiards_ods.import_platform_settlements_current as payout on platform = category
where expense.amount > 1
group by 1, 2
"""
KINDS = """
[checks]
once = { unique = ["site_id", "amount"] }
filled = { not_null = ["category", "amount"] }
known = { column = "category", accepted = ["rent", "it's", "absent"], warning = true }
sane = { column = "amount", min = 0.1, max = 1000 }
paid_out = { column = "category", references = "import_platform_settlements.platform" }
old_style = { about = "unlucky", where = "amount = 13" }
[checks.not_huge]
about = "a day's spending is huge"
query = '''
select site_id, stat_date from billiards_dws.dws_t_kinds
where stat_date between :first_day and :last_day group by 1, 2 having sum(amount) > 1500'''
"""
RECONCILES = """
[checks.reconciles]
blocking = true
adds_up_to = '''
select site_id, biz_date as stat_date, amount from billiards_ods.import_expenses_current
where biz_date between :first_day and :last_day'''
"""


def table(sql, key, reach, more=""):
    lines = "\n".join(f'{name} = "{value}"' for name, value in reach.items())
    more, checks = (more, "") if more.startswith("grain") else ("", more)
    header = f'purpose = "x"\nkey = {key}\nday = "stat_date"\n{more}\n[reach]\n{lines}\n{checks}'
    return f"/*\n{header}\n*/{sql}"


def daily(source, reach, more="", day="stat_date"):
    sql = DAILY.format(source=source, day=day)
    return table(sql, ["site_id", "stat_date"], {source: "day", **reach}, more)


EXPENSES = {"import_expenses": "day"}
BLOCKING = """[checks]
sane = { column = "amount", max = 1000, blocking = true }
once = { unique = "amount", blocking = true }"""
TABLES = {
    "dws_t_kinds": table(SPENT, ["receipt"], EXPENSES | {"dws_t_kinds": "all"}, KINDS),
    "dws_t_spent": table(SPENT, ["receipt"], EXPENSES, BLOCKING),
    "dws_t_daily": daily("dws_t_spent", {}),
    "dws_t_monthly": daily(
        "dws_t_daily", {"dws_t_daily": "month"}, 'grain = "month"', "date_trunc('month', stat_date)"
    ),
    "dws_t_running": table(RUNNING, ["site_id", "stat_date"], {"dws_t_daily": "later"}),
    "dws_t_reconciled": daily("dws_t_kinds", EXPENSES, RECONCILES),
    "dws_t_joined": table(JOINED, ["site_id", "stat_date"], EXPENSES),
}


@pytest.fixture(scope="module")
def warehouse(open_rig, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    (folder / "dws").mkdir()
    for name, text in TABLES.items():
        (folder / "dws" / f"{name}.sql").write_text(text)
    with open_rig(etl_tables_dir=folder) as rig:
        rig.init()
        for hall in (1, 2):
            ledger.mark_loaded(rig.connection, hall, DAYS)
        rig.catalog = Catalog({n: t for n, t in rig.catalog.tables.items() if n in TABLES})
        yield rig


@pytest.fixture
def rig(warehouse):
    warehouse.connection.execute(f"""
        truncate billiards_ods.import_expenses, billiards_ods.import_platform_settlements,
            {", ".join(f"billiards_dws.{name}" for name in TABLES)},
            etl_admin.held_days, etl_admin.check_result, etl_admin.owed_days
    """)
    for platform in ("rent", "it's", "food"):
        pay_out(warehouse, platform)
    warehouse.build(days=DAYS)
    return warehouse


def pay_out(rig, platform):
    row = {"biz_date": FEB_26, "platform": platform, "amount": 1, "fee": 0}
    rig.import_rows("platform_settlements", row)


def spend(rig, receipt, day, amount, category="rent", hall=1):
    """Enters a receipt, in place of any with that number."""
    gone = "delete from billiards_ods.import_expenses where line = $1 returning biz_date"
    if before := rig.value(gone, receipt):
        ledger.note_change(rig.connection, "import_expenses", [one_day(before)])
    row = {"line": receipt, "site_id": hall, "biz_date": day, "category": category}
    rig.import_rows("expenses", row | {"amount": Decimal(amount)})


def found(rig, name):
    return [
        (r.check_name, r.status, r.site_id, r.day, r.changed, r.sample_keys)
        for r in verdicts.findings(rig.connection, [rig.catalog[name]])
    ]


def amounts(rig, name):
    query = f"select site_id, stat_date, sum(amount) from billiards_dws.{name} group by 1, 2"
    return {(hall, day): amount for hall, day, amount in rig.connection.execute(query)}


def owing(rig):
    return ledger.owed(rig.connection).keys() & TABLES.keys()


@pytest.mark.parametrize(
    ("amount", "category", "check", "status", "keys"),
    [
        ("1000", "rent", "once", "failed", ["3"]),
        ("5", "", "filled", "failed", ["3"]),
        ("5", "food", "known", "warning", ["3"]),
        ("0.09", "rent", "sane", "failed", ["3"]),
        ("1000.01", "rent", "sane", "failed", ["3"]),
        ("5", "absent", "paid_out", "failed", ["3"]),
        ("13", "rent", "old_style", "failed", ["3"]),
    ],
)
def test_each_kind_finds_its_fault_and_only_that(rig, amount, category, check, status, keys):
    spend(rig, 1, FEB_26, "1000")
    spend(rig, 2, FEB_27, "0.1", "it's")
    rig.build("dws_t_kinds")
    assert found(rig, "dws_t_kinds") == []

    spend(rig, 3, MAR_1, amount, category)
    rig.build("dws_t_kinds")
    assert found(rig, "dws_t_kinds") == [(check, status, 1, MAR_1, 1, keys)]
    assert amounts(rig, "dws_t_kinds")[1, MAR_1] == Decimal(amount)

    spend(rig, 3, MAR_1, "5")
    rig.build("dws_t_kinds")
    assert found(rig, "dws_t_kinds") == []


def test_a_query_finds_bad_days(rig):
    spend(rig, 1, MAR_1, "1000")
    spend(rig, 2, MAR_1, "501")
    spend(rig, 3, MAR_1, "999", hall=2)
    rig.build()
    [finding] = verdicts.summarise(rig.problems("dws_t_kinds"))
    assert finding.text == "dws_t_kinds, hall 1, 2026-03-01: a day's spending is huge (1 in all)."

    spend(rig, 2, MAR_1, "500")
    rig.build()
    assert rig.problems() == []


def test_a_reference_is_judged_again_when_only_its_target_changes(rig):
    spend(rig, 1, FEB_27, "5", "absent")
    spend(rig, 2, MAR_2, "6")
    rig.build()
    assert found(rig, "dws_t_kinds") == [("paid_out", "failed", 1, FEB_27, 1, ["1"])]

    pay_out(rig, "absent")
    rig.build()
    assert found(rig, "dws_t_kinds") == []

    rig.connection.execute(
        "delete from billiards_ods.import_platform_settlements where platform = 'rent'"
    )
    ledger.note_change(rig.connection, "import_platform_settlements", [one_day(FEB_26)])
    began = rig.value("select clock_timestamp()")
    rig.build()
    assert found(rig, "dws_t_kinds") == [("paid_out", "failed", 1, MAR_2, 1, ["2"])]
    built = "select array_agg(distinct day) from etl_admin.check_result "
    assert rig.value(f"{built} where table_name = 'dws_t_kinds' and recorded_at > $1", began) == [
        MAR_2
    ]
    assert owing(rig) == set()


def test_a_blocked_day_keeps_its_rows_and_stops_only_what_is_made_of_it(rig):
    spend(rig, 1, FEB_27, "10")
    rig.build()
    spend(rig, 1, FEB_27, "5000")
    spend(rig, 2, FEB_27, "20", hall=2)
    spend(rig, 3, FEB_28, "30")
    spend(rig, 4, MAR_1, "40")
    tallies = rig.build()

    assert found(rig, "dws_t_spent") == [("sane", "failed", 1, FEB_27, 1, ["1"])]
    assert (tallies["dws_t_spent"].added, tallies["dws_t_spent"].changed) == (3, 0)
    published = {(1, FEB_27): 10, (2, FEB_27): 20, (1, FEB_28): 30, (1, MAR_1): 40}
    assert amounts(rig, "dws_t_spent") == amounts(rig, "dws_t_daily") == published
    february = FEB_27.replace(day=1)
    assert amounts(rig, "dws_t_monthly") == {(1, february): 10, (2, february): 20, (1, MAR_1): 40}
    assert amounts(rig, "dws_t_running")[1, MAR_3] == 80

    def unverified(name):
        return {(r.site_id, r.day) for r in rig.problems(name) if r.status == "unverified"}

    assert unverified("dws_t_daily") == {(1, FEB_27)}
    assert unverified("dws_t_monthly") == {(1, FEB_26), (1, FEB_27), (1, FEB_28)}
    assert unverified("dws_t_running") == {(hall, d) for hall in (1, 2) for d in list(DAYS)[1:]}
    settings = rig.settings.model_copy(update={"store_id": (), "history_start": FEB_26})
    assert cutoffs(rig.connection, settings, rig.catalog)["dws_t_daily"].complete_through == FEB_26

    # A check run changes none of that, and the sensor finds nothing to repair or to build.
    before = [found(rig, name) for name in TABLES]
    assert rig.check() == []
    assert [found(rig, name) for name in TABLES] == before
    assert due_repairs(rig.connection, Project(rig.settings, rig.catalog)) == []
    assert owing(rig) == set()

    # Cured by the rows that it already holds, so the readers must wake without a changed row.
    spend(rig, 1, FEB_27, "10")
    rig.build()
    assert rig.problems() == []
    assert amounts(rig, "dws_t_monthly")[1, february] == 40
    assert rig.value("select count(*) from etl_admin.held_days") == 0


@pytest.mark.parametrize("is_one_range", [True, False])
def test_rows_move_into_and_out_of_a_blocked_day(rig, is_one_range):
    spend(rig, 1, FEB_27, "10")
    spend(rig, 2, MAR_2, "20")
    rig.build()
    spend(rig, 3, FEB_27, "5000")
    spend(rig, 1, MAR_2, "10")
    spend(rig, 2, FEB_27, "20")
    rig.build(days=DAYS if is_one_range else None)
    assert amounts(rig, "dws_t_spent") == {(1, MAR_2): 10}

    spend(rig, 3, FEB_27, "30")
    rig.build()
    assert amounts(rig, "dws_t_daily") == {(1, FEB_27): 50, (1, MAR_2): 10}
    assert rig.problems() == []


def test_a_duplicate_is_let_in_once_its_twin_on_another_day_is_gone(rig):
    spend(rig, 1, FEB_26, "10")
    rig.build()
    spend(rig, 2, MAR_3, "10")
    rig.build()
    assert amounts(rig, "dws_t_daily") == {(1, FEB_26): 10}

    spend(rig, 1, FEB_26, "11")
    rig.build()
    assert amounts(rig, "dws_t_daily") == {(1, FEB_26): 11, (1, MAR_3): 10}
    assert (rig.problems(), owing(rig)) == ([], set())


def test_a_duplicate_is_let_in_once_a_twin_that_was_refused_too_is_gone(rig):
    spend(rig, 1, FEB_26, "10")
    spend(rig, 2, MAR_3, "10")
    rig.build()
    assert amounts(rig, "dws_t_daily") == {}

    rig.connection.execute("delete from billiards_ods.import_expenses where line = 2")
    ledger.note_change(rig.connection, "import_expenses", [one_day(MAR_3)])
    rig.build()
    assert amounts(rig, "dws_t_daily") == {(1, FEB_26): 10}
    assert (rig.problems(), owing(rig)) == ([], set())


def test_an_input_that_is_merely_owed_raises_no_alarm(rig):
    spend(rig, 1, MAR_1, "10")
    rig.build("dws_t_reconciled", days=DAYS)
    assert found(rig, "dws_t_reconciled") == [("reconciles", "unverified", 1, MAR_1, 0, [])]
    assert ledger.owed(rig.connection)["dws_t_reconciled"] == [one_day(MAR_1)]

    rig.build()
    assert (rig.problems(), owing(rig)) == ([], set())
    assert amounts(rig, "dws_t_reconciled") == {(1, MAR_1): 10}


def test_a_check_run_judges_rows_that_were_edited_by_hand(rig):
    spend(rig, 1, MAR_1, "10")
    rig.build()
    rig.connection.execute("update billiards_dws.dws_t_reconciled set amount = 10.01")
    rig.check("dws_t_reconciled")
    assert [r.check_name for r in rig.problems()] == ["matches_inputs", "reconciles"]

    rig.build(days=one_day(MAR_1))
    assert rig.problems() == []


def test_a_load_that_is_midway_raises_no_alarm(make_rig):
    rig, summary = make_rig(), "dws_finance_daily_summary"
    rig.build()
    rig.sim.fail("hang", entity=GOODS)
    tables = ("--table", "settlement_records", "--table", GOODS)
    command = [ETL, "run", "--start", str(MAR_1), "--end", str(MAR_1), *tables]
    with subprocess.Popen(command, env=rig.environment(), cwd=rig.home) as midway:
        try:
            wait_for(lambda: GOODS in {request.entity for request in rig.sim.requests})
            rig.build()
        finally:
            midway.kill()
    assert rig.value(f"select sum(goods_amount) from billiards_dws.{summary}") > 0
    assert found(rig, summary) == []
    wait_for(lambda: not rig.value("select count(*) from pg_locks where locktype = 'advisory'"))

    # That run died before it read the goods, so now the warning is true.
    rig.build(summary)
    assert [row[:2] for row in found(rig, summary)] == [("goods_have_lines", "warning")]


def test_rows_lost_and_gained_are_counted_apart_on_the_days_built(rig):
    pay_out(rig, "food")
    pay_out(rig, "food")
    rows = [("rent", "1"), ("rent", "2"), ("food", "3"), ("absent", "4"), ("absent", "5")]
    for receipt, (category, amount) in enumerate(rows):
        spend(rig, receipt, MAR_1, amount, category)
    spend(rig, 9, FEB_26, "1")
    rig.build()
    rig.build(days=DayRange(MAR_1, MAR_1 + timedelta(days=1)))

    [flow] = row_flows(rig.connection, TABLES)
    line = TABLES["dws_t_joined"].splitlines().index("from expense") + 1
    assert flow.text == (
        f"dws_t_joined, line {line}: 5 from import_expenses_current, "
        "2 lost in joins, 2 gained in joins, 1 filtered out."
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("having sum(amount)", "having sum(amonut)", 'column "amonut" does not exist'),
        ('settlements.platform"', 'settlements.platfrom"', "column target.platfrom does not exist"),
        ('accepted = ["rent", "it\'s", "absent"]', "accepted = [1]", "operator does not exist"),
    ],
)
def test_what_only_postgres_can_tell_is_refused_at_init(rig, tmp_path, old, new, message):
    text = TABLES["dws_t_kinds"].replace(old, new)
    relations = {item.relation: item.name for item in (*CATALOG, *rig.catalog)}
    relations |= {f"{name}_current": item for name, item in relations.items() if "import" in item}
    file = TableFile(tmp_path / "dws_t_kinds.sql", text)
    faulty = read_sql_table(file, "dws", Surroundings(relations, CATALOG.tables))
    line = file.line_at(text.index(new))
    with pytest.raises(UsageError, match=f"dws_t_kinds.sql:{line}: {message}"):
        validate(rig.connection, faulty, rig.settings.calendar)


def test_a_table_with_no_days_is_held_whole_and_a_bad_row_needs_a_day(make_rig, tmp_path):
    (tmp_path / "dwd").mkdir()
    sql = SPENT.replace(" where biz_date between :first_day and :last_day", "")
    (tmp_path / "dwd/dwd_all.sql").write_text(
        f'/*\npurpose="x"\nkey=["receipt"]\n{BLOCKING}*/{sql}'
    )
    dayless = '[checks]\nc = { about = "x", query = "select null::date as stat_date" }'
    (tmp_path / "dwd/dwd_bad.sql").write_text(table(SPENT, ["receipt"], EXPENSES, dayless))
    rig = make_rig(etl_tables_dir=tmp_path)
    rig.init()
    total = "select sum(amount) from billiards_dwd.dwd_all"
    for receipt, amount, published in [(1, "10", 10), (2, "5000", 10), (3, "1", 10), (2, "2", 13)]:
        spend(rig, receipt, MAR_1, amount)
        rig.build("dwd_all")
        assert rig.value(total) == published
    with pytest.raises(EtlError, match=r"dwd_bad.sql:\d+: check c: a bad row has no stat_date"):
        rig.build("dwd_bad", days=ALL_DAYS)


def test_a_run_shows_only_the_joins_of_own_tables_and_a_command_shows_the_rest(make_rig, tmp_path):
    (tmp_path / "dws").mkdir()
    filtering = re.sub("inner join.*", "", TABLES["dws_t_joined"])
    (tmp_path / "dws/dws_joins.sql").write_text(TABLES["dws_t_joined"])
    (tmp_path / "dws/dws_filters.sql").write_text(filtering)
    rig = make_rig(etl_tables_dir=tmp_path)
    rig.init()
    ledger.mark_loaded(rig.connection, 1, DAYS)
    spend(rig, 1, MAR_1, "1")

    shown = rig.etl("run", "--table", "dws_joins", "--table", "dws_filters").stdout
    assert "1 lost in joins" in shown
    assert "filtered out" not in shown
    assert re.search(r"dws_filters, line .* 1 filtered out", rig.etl("table", "flow").stdout)
