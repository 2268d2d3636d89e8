from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest
import xlsxwriter

from etl_assets.cli.imports import import_
from etl_assets.errors import UsageError
from etl_assets.files.import_file import read_import_file
from etl_assets.simulator import SMALL, Simulator
from etl_assets.warehouse import ledger
from etl_assets.warehouse.connection import connect
from etl_assets.warehouse.import_directory import read_directory
from etl_assets.warehouse.import_history import past_imports
from etl_assets.warehouse.importing import import_file, undo_import
from etl_assets_tests.rig import CLOCK, DAYS

ASSISTANTS = "assistant_accounts_master"
EXPENSES = "date,category,amount"
OUTFLOW = """
    select cash_outflow_total from billiards_dws.dws_finance_daily_summary
    where stat_date = '2026-03-02'
"""


def parse(rig, *lines, kind="expenses"):
    table, path = rig.catalog[f"import_{kind}"], rig.home / "file.csv"
    path.write_text("\n".join(lines), encoding="utf-8")
    directory = read_directory(rig.connection, table, rig.sim.site_ids)
    return table, rig.settings.calendar, read_import_file(table, path, directory)


def load(rig, *lines, kind="expenses", overlap="ask"):
    return import_file(rig.connection, *parse(rig, *lines, kind=kind), overlap)


def undo(rig, import_id):
    return undo_import(rig.connection, rig.catalog, rig.settings.calendar, import_id)


def amounts(rig):
    query = "select amount from billiards_ods.import_expenses_current order by amount"
    return [row["amount"] for row in rig.rows(query)]


def test_the_unit_is_the_file(rig):
    load(rig, EXPENSES, "2026-03-01,rent,5", "2026-03-01,rent,5", "2026-03-02,gas,7")
    same = ("金额;日期;类别", "¥7.00;2026/3/2;gas", "5;2026年3月;rent", "5元;2026-03-01;rent")
    for overlap in ("ask", "add", "replace"):
        assert not load(rig, *same, overlap=overlap).days
    assert amounts(rig) == [5, 5, 7]

    with pytest.raises(UsageError, match=r"(?s)3 rows, amount 17\.00.*1 row, amount 5\.00.*twice"):
        load(rig, EXPENSES, "2026-03-01,rent,5", "2026-04-01,rent,9")
    undo(rig, 1)
    assert amounts(rig) == []
    assert not undo(rig, 1).days
    load(rig, *same)
    assert amounts(rig) == [5, 5, 7]
    with pytest.raises(UsageError, match="no import 3"):
        undo(rig, 3)


def test_chains_of_replace_and_undo(rig):
    first = (EXPENSES, "2026-02-27,a,1", "2026-03-01,a,2")
    load(rig, *first)
    replacing = load(rig, EXPENSES, "2026-03-02,b,20", overlap="replace")
    assert replacing.days == {date(2026, 3, 1), date(2026, 3, 2)}
    assert "--replace puts them back" in load(rig, *first).lines[0]
    load(rig, EXPENSES, "2026-03-03,c,30", overlap="replace")
    load(rig, EXPENSES, "2026-03-03,d,40", overlap="add")
    undo(rig, 2)
    assert amounts(rig) == [1, 30, 40]
    undo(rig, 3)
    assert amounts(rig) == [1, 2, 40]

    load(rig, EXPENSES, "2026-03-03,e,50", overlap="replace")
    load(rig, *first, overlap="replace")
    assert amounts(rig) == [1, 2]
    undo(rig, 4)
    undo(rig, 6)
    assert amounts(rig) == [1, 50]
    past = past_imports(rig.connection, [rig.catalog["import_expenses"]])
    assert [p.state for p in past] == ["partly replaced", *["undone"] * 3, "counts", "undone"]
    assert rig.value("select count(*) from billiards_ods.import_expenses") == 8


def test_replace_after_add_leaves_one_file(rig):
    load(rig, EXPENSES, "2026-03-01,a,1")
    for overlap in ("add", "replace"):
        load(rig, EXPENSES, "2026-03-01,a,2", overlap=overlap)
    assert amounts(rig) == [2]
    assert not load(rig, EXPENSES, "2026-03-01,a,2", overlap="replace").days


def test_halls_are_apart(make_rig):
    rig = make_rig(Simulator(DAYS.last, CLOCK, size=SMALL, halls=2))
    one, two = (f"{site_id},2026-03-01,rent," for site_id in rig.sim.site_ids)
    header = f"site_id,{EXPENSES}"
    load(rig, header, one + "1")
    load(rig, header, one + "1", two + "2")
    assert amounts(rig) == [1, 2]
    load(rig, header, two + "3", overlap="replace")
    assert amounts(rig) == [1, 3]
    load(rig, header, one + "1", two + "4", overlap="replace")
    undo(rig, 1)
    assert amounts(rig) == [1, 4]


def test_imports_are_atomic_and_take_turns(rig, monkeypatch):
    arguments = parse(rig, EXPENSES, "2026-03-01,rent,5")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(ledger, "note_change", lambda *_: 1 / 0)
        import_file(rig.connection, *arguments)
    assert amounts(rig) == []

    def attempt(_):
        with connect(rig.variables["pg_dsn"]) as connection:
            return bool(import_file(connection, *arguments).days)

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(attempt, range(4))) == 1
    assert amounts(rig) == [5]


def test_figures_reach_the_payslip_and_the_cash_outflow(rig):
    rig.run()
    outflow = rig.value(OUTFLOW)
    (rig.home / "支出.csv").write_text(
        "日期,类别,金额\n2026/3/2,房租,1200.5元\n2026/3/9,水电,8\n合计,,1208.5", encoding="gbk"
    )
    # There are no pay rules yet, and no API settings.
    result = rig.etl("import", "expenses", "支出.csv", API_BASE="", API_TOKEN="")
    assert result.returncode == 0, result.stderr
    assert "last loaded day is 2026-03-03, so 1 row will count only" in result.stdout
    assert rig.value(OUTFLOW) == outflow + Decimal("1200.50")
    assert ledger.owed(rig.connection) == {}

    rig.seed_example()
    rig.build()
    slip = "select * from billiards_dws.dws_assistant_salary_calc where salary_month = '2026-03-01'"
    before = rig.rows(f"{slip} order by assistant_id")[0]
    who = before["assistant_id"]
    rig.sim.change(ASSISTANTS, who, nickname="小美", job_num="007")
    rig.load(ASSISTANTS)
    rig.sim.delete(ASSISTANTS, who)
    rig.load(ASSISTANTS, accept_deletes=True)
    member = rig.rows("select id, mobile from billiards_ods.member_profiles_current")[0]
    lines = ("日期,助教,类型,金额", "2026-03,小美,奖励,100", "2026-03-02,7,罚款,30.25")
    load(rig, *lines, kind="assistant_adjustments")
    lines = ("日期,助教,提成,会员", f"2026-03-02,{who},50,{member['mobile']}")
    load(rig, *lines, kind="recharge_commissions")
    load(rig, "日期,平台,金额,服务费", "2026-03-02,美团,900,45", kind="platform_settlements")
    undo(rig, 1)
    rig.build()
    [after] = rig.rows(f"{slip} and assistant_id = $1", who)
    assert after["gross_salary"] == before["gross_salary"] + Decimal("119.75")
    assert rig.value(OUTFLOW) == outflow + 45
    query = "select member_id from billiards_dws.dws_assistant_recharge_commission"
    assert rig.value(query) == member["id"]

    listed = rig.etl("import", "--list").stdout.splitlines()[2].split()
    assert listed[:3] + listed[-3:] == ["1", "expenses", "支出.csv", "2", "1,208.50", "undone"]


def test_the_command_reads_just_the_sheets_that_it_is_given(rig):
    with xlsxwriter.Workbook(rig.home / "year.xlsx") as book:
        for name, amount in (("3月", 5), ("4 月", 7), ("汇总", 12)):
            sheet = book.add_worksheet(name)
            sheet.write_row(0, 0, EXPENSES.split(","))
            sheet.write_row(1, 0, ["2026-03-01", "rent", amount])
    refused = rig.etl("import", "expenses", "year.xlsx")
    assert (refused.returncode, amounts(rig)) == (2, [])
    assert "sheet 汇总, row 2" in refused.stderr
    done = rig.etl("import", "expenses", "year.xlsx", "--sheet", "3月", "--sheet", "4 月")
    assert (done.returncode, amounts(rig)) == (0, [5, 7]), done.stderr
    assert "Sheet 汇总 was not read" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"kind": "expenses"},
        {"template": "t.csv"},
        {"kind": "expenses", "undo": 1},
        {"list_": True, "add": True},
        {"list_": True, "sheet": ["a"]},
        {"kind": "expenses", "file": "a.csv", "add": True, "replace": True},
    ],
)
def test_bad_usage(arguments):
    with pytest.raises(UsageError, match="KIND FILE"):
        import_(**arguments)
