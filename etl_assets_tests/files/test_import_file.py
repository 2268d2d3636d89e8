import struct
import zipfile
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.cell.rich_text import CellRichText, InlineFont, TextBlock

from etl_assets.errors import UsageError
from etl_assets.files.directory import Directory, Roll
from etl_assets.files.import_file import read_import_file
from etl_assets.files.import_template import write_template
from etl_assets.files.problems import BadFilesError
from etl_assets.files.sheet import MAX_BYTES, MAX_ROWS, MAX_UNPACKED_BYTES
from etl_assets_tests.rig import CATALOG

HALL, ANN, BEA, MEMBER = 2790685415443269, 2947562271297029, 2947562271297131, 2799207359858437
PHONE = "13800001234"
ASSISTANTS = {HALL: Roll([(ANN, "007", "小美"), (BEA, "J8", "小丽"), (9, None, "小丽")])}
NAMES = {HALL: "朗朗一店", 2790685415443270: "星牌球房"}
DIRECTORY = Directory(Roll([(HALL, "一店")]), ASSISTANTS, Roll([(MEMBER, PHONE, "王总")]), NAMES)
FIRST, SECOND = date(2026, 3, 1), date(2026, 3, 2)
EXPECTED = [(FIRST, "房租", Decimal("1200.50")), (SECOND, "水电", Decimal("0.30"))]
HEADER = ["日期", "类别", "金额"]
PLAIN = "日期,类别,金额\n2026-03-01,房租,1200.50\n2026-03-02,水电,0.3\n"


def read(path, kind="expenses", directory=DIRECTORY, sheets=()):
    return read_import_file(CATALOG[f"import_{kind}"], path, directory, sheets)


def expenses(path):
    return [(row["biz_date"], row["category"], row["amount"]) for row in read(path).rows]


def problems(path, *arguments):
    with pytest.raises(BadFilesError) as caught:
        read(path, *arguments)
    return caught.value.problems


@pytest.fixture
def text_file(tmp_path):
    def write(text, encoding="utf-8", name="file.csv"):
        (tmp_path / name).write_text(text, encoding=encoding)
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    def write(merged=(), **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            for cells in merged:
                sheet.merge_cells(cells)
        book.save(tmp_path / "file.xlsx")
        return tmp_path / "file.xlsx"

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize(("delimiter", "name"), [(",", "a.CSV"), (";", "a.txt"), ("\t", "a.xls")])
def test_text_as_excel_saves_it(text_file, encoding, delimiter, name):
    assert expenses(text_file(PLAIN.replace(",", delimiter), encoding, name)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        'Amount,DATE,category\n"¥1,200.50",2026年3月,房租\n０．３元,2026/3/2,水电',
        "三月支出,,\n门店：一店,单位：元\n\n"
        + PLAIN
        + ",,\n合 计,,1200.8\n制表人：张三,,审核：李四",
        "序号,日期,类别,金额（元）\n1,2026-03,房租,1200.5\n,,小计,1200.5\n2,2026-3-2,水电,.3\n3,,,",
        PLAIN.replace("1200.50", "1.20050E+03"),
        PLAIN + "2026-03-02,小计,0.3\n3月总计,,1200.8\n,Total,1200.8\n,,1200.80",
        "日期,类别,金额\n合计,,1200.8\n2026-03-01,房租,1200.5\n金额,类别,日期\n0.3,水电,2026-03-02",
    ],
)
def test_layouts(text_file, text):
    assert expenses(text_file(text)) == EXPECTED


def test_what_is_left_out_is_named(text_file):
    path = text_file("日期,类别,金额,经手人\n2026-03-01,房租,5,张\n合计,,6\n注：未含税")
    assert read(path).notices == [
        "file.csv: read 1 row.",
        "  Rows left out as totals: 3.",
        "  Rows left out as remarks: 4.",
        "  Columns left out: D (经手人).",
        "  Warning: the total in row 3 is 6.00, which is not the sum of the rows above it. "
        "The rows that were read come to 5.00.",
    ]


def test_text_stays_text_and_a_total_in_a_note_is_no_total(text_file):
    pairs = [("007", "=1+1"), ("3月计时费", "三个月合计"), ("ＫＴＶ", "'; drop table x")]
    lines = "".join(f"\n2026-03-01,{name},{len(name)},{note}" for name, note in pairs)
    rows = read(text_file(f"date,category,amount,note{lines}")).rows
    assert [(row["category"], row["note"]) for row in rows] == pairs


@pytest.mark.parametrize(
    ("row", "column", "cause"),
    [
        ("01/02/2026,房租,5", "A", "ambiguous order"),
        ("2026.1,房租,5", "A", "not a date"),
        ("2026-02-30,房租,5", "A", "calendar"),
        (",房租,5", "A", "filled in"),
        ("2026-03-01,,5", "B", "filled in"),
        ("2026-03-01,房租,", "C", "filled in"),
        ("2026-03-01,房租,-5", "C", "negative"),
        ("2026-03-01,房租,1.200", "C", "ambiguous"),
        ("2026-03-01,房租,1.2E+03", "C", "scientific"),
        ("2026-03-01,房租,0.125", "C", "finer than a fen"),
        ("2026-03-01,房租,1,200.50", "C", "may be one amount"),
        (f"2026-03-01,房租,{PHONE}", "C", "'(a phone number)' is more than"),
        ("2026-03-01,房租,5,a,,b", "F", "no heading"),
        ("2026-03-01,房租,5,,2790685415443260", "E", f"looks like {HALL}"),
        ("2026-03-01,房租,5,,二店", "E", "not a hall"),
        ("2026-03-01,水电合计,5", "B", "may be a total"),
        ("2026-03-01,小计,5", "B", "may be a total"),
        (",水电合计,5", "B", "may be a total"),
    ],
)
def test_what_is_ambiguous_is_placed(text_file, row, column, cause):
    [problem] = problems(text_file(f"日期,类别,金额,备注,门店\n2026-03-01,a,9,,一店\n{row}"))
    assert (problem.line, problem.column[0]) == (3, column)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row has the headings"),
        ("日期,类别,金额", "no row to import"),
        (PLAIN.replace("金额", "金额(万元)"), "lacks amount (金额)"),
        ("单位：万元\n" + PLAIN, "not in yuan"),
        (PLAIN.replace("金额", "金额,amount"), "twice"),
        ("2026-03-05,房租,7\n" + PLAIN, "above the header"),
        (PLAIN + "2026-03-01,a,1\n" * MAX_ROWS, "limit of 20,000 rows"),
        (" " * (MAX_BYTES + 1), "limit of 10,000,000 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_files_refused_whole(text_file, text, cause):
    [problem] = problems(text_file(text))
    assert cause in problem.message


def test_people(text_file):
    header = "日期,助教,提成,会员\n"
    names = [(ANN, MEMBER), ("7", "+86 138-0000-1234"), ("小美", "王总"), ("ｊ８", "")]
    path = text_file(header + "".join(f"2026-03,{a},5,{m}\n" for a, m in names))
    found = [(r["assistant_id"], r["member_id"]) for r in read(path, "recharge_commissions").rows]
    assert found == [(ANN, MEMBER)] * 3 + [(BEA, None)]

    path = text_file(header + "2026-03,小丽,5,13900005678\n2026-03,小红,5,1.38E+10")
    messages = [problem.message for problem in problems(path, "recharge_commissions")]
    causes = ["any of 2", "no member's", "assistant of hall", "scientific"]
    assert all(cause in message for cause, message in zip(causes, messages, strict=True))
    assert "5678" not in str(messages)


def test_with_two_halls_each_row_names_its_own(text_file):
    both = Directory(Roll([(HALL,), (2,)]), ASSISTANTS | {2: Roll([(5, "小美")])}, Roll())
    text = f"date,assistant,type,amount,site_id\n2026-03,小美,奖励,1,{HALL}\n2026-03,小美,Fine,1,2"
    rows = read(text_file(text), "assistant_adjustments", both).rows
    assert [(row["assistant_id"], row["type"]) for row in rows] == [(ANN, "reward"), (5, "fine")]
    [problem] = problems(text_file(PLAIN), "expenses", both)
    assert "--store-id" in problem.message


def test_every_sheet_with_the_header_is_read(workbook):
    path = workbook(
        一=[["支出"], [], [None, *HEADER], [None, FIRST, "房租", 1200.5]],
        汇总=[["类别", "三月"], ["房租", 1200.5]],
        二=[[], [], HEADER, [datetime(2026, 3, 2, 3), "水电", 0.1 + 0.2], ["合计", None, "=C4"]],
    )
    assert expenses(path) == EXPECTED
    file = read(path)
    assert [row["line"] for row in file.rows] == [4, 8]
    assert file.notices[:3] == [
        "Sheet 一: read 1 row.",
        "Sheet 汇总 was not read: the header lacks date (日期), amount (金额).",
        "Sheet 二: read 1 row.",
    ]


def test_merged_cells_fill_down_except_amounts(workbook):
    rows = [["支出"], HEADER, [], [FIRST, "房租", 1], [None, "水电", 2], [None, "小计", 3]]
    path = workbook(["A1:C1", "A2:A3", "B2:B3", "C2:C3", "A4:A6"], s=rows)
    assert expenses(path) == [(FIRST, "房租", 1), (FIRST, "水电", 2)]
    [problem] = problems(workbook(["C2:C3"], s=[HEADER, [FIRST, "a", 1], [FIRST, "b"]]))
    assert (problem.line, "merged" in problem.message) == (3, True)


def test_all_of_a_workbooks_errors_come_at_once(workbook):
    header = ["日期", "助教", "提成", "充值金额"]
    path = workbook(
        a=[header, [FIRST, ANN - 9, 1.005, "=1+1"]],
        b=[header, [46082, "小美", True, "#DIV/0!"]],
    )
    expected = [
        "sheet a, row 2, column B (助教): '2947562271297020' is stored as a number",
        "sheet a, row 2, column C (提成): '1.005' is finer than a fen",
        "sheet a, row 2, column D (充值金额): '=...' is a formula saved without its result",
        "sheet b, row 2, column A (日期): '46082' is a number",
        "sheet b, row 2, column C (提成): 'True' is not a number",
        "sheet b, row 2, column D (充值金额): '#DIV/0!' is a spreadsheet error",
    ]
    for problem, text in zip(problems(path, "recharge_commissions"), expected, strict=True):
        assert text in str(problem)


def test_a_formula_counts_only_with_a_real_result(tmp_path):
    def with_result(result):
        with xlsxwriter.Workbook(tmp_path / "f.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, HEADER)
            sheet.write_row(1, 0, ["2026-03-01", "房租"])
            sheet.write_formula(1, 2, "=2+3", None, result)
        return tmp_path / "f.xlsx"

    assert expenses(with_result(5)) == [(FIRST, "房租", 5)]
    assert "without its result" in problems(with_result(0))[0].message


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("支出")
    sheet.write_merge(0, 0, 0, 2, "三月")
    for line, row in enumerate([HEADER, [FIRST, "房租", 1200.5], ["2026/3/2", "水电", 0.3]], 1):
        for at, value in enumerate(row):
            style = xlwt.easyxf(num_format_str="yyyy-mm-dd" if value == FIRST else "General")
            sheet.write(line, at, value, style)
    book.save(tmp_path / "old.xls")
    assert expenses(tmp_path / "old.xls") == EXPECTED


def test_workbooks_refused_whole(workbook, text_file, tmp_path):
    assert "not an Excel workbook" in problems(text_file(PLAIN, name="a.xlsx"))[0].message
    assert "only .xlsx" in problems(text_file(PLAIN, name="a.pdf"))[0].message
    path = workbook(s=[HEADER, *[[]] * 3000, {"XFD": "stray"}])
    assert "2,000,000 cells" in problems(path)[0].message
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("padding", bytes(MAX_UNPACKED_BYTES))
    assert "when unpacked" in problems(path)[0].message


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
@pytest.mark.parametrize(
    ("kind", "typed", "stored"),
    [
        ("expenses", ["房租", "5"], ["房租", 5]),
        ("platform_settlements", ["美团", "5", ""], ["美团", 5, 0]),
        ("assistant_adjustments", [str(ANN), "罚款", "5"], [ANN, "fine", 5]),
        ("recharge_commissions", [str(ANN), "5", str(MEMBER), "9"], [ANN, 5, MEMBER, 9]),
    ],
)
def test_templates_round_trip(tmp_path, suffix, kind, typed, stored):
    table, path = CATALOG[f"import_{kind}"], tmp_path / f"template{suffix}"
    write_template(table, path)
    row = ["2026-03-01", *typed, "a note", str(HALL)]
    if suffix == ".csv":
        path.write_bytes(path.read_bytes() + ",".join(row).encode())
    else:
        book = openpyxl.load_workbook(path)
        assert list(book.active.column_dimensions.values())[-1].number_format == "@"
        book.active.append(row)
        book.save(path)
    with pytest.raises(UsageError, match="exists"):
        write_template(table, path)
    [found] = read(path, kind).rows
    assert [found[c.name] for c in table.sheet_columns] == [FIRST, *stored, "a note", HALL]


ROWS = [[FIRST, "房租", 5000], [FIRST, "水电", 300]]
PAY = ["日期", "助教", "提成", "备注"]
PAID = [[FIRST, "小美", 100], [FIRST, "小美", 200]]
COMMISSIONS, PAYOUTS = "recharge_commissions", "platform_settlements"


@pytest.mark.parametrize(
    "label", ["合计金额", "合计(元)", "合计：5300元", "小计1", "合計", "月计", "总支出", "本月支出"]
)
def test_a_dated_total_is_never_counted(workbook, label):
    assert len(expenses(workbook(s=[HEADER, *ROWS, [SECOND, label, 5300]]))) == 2
    [problem] = problems(workbook(s=[HEADER, *ROWS, [SECOND, label, 5200]]))
    assert (problem.line, "may be a total" in problem.message) == (4, True)


@pytest.mark.parametrize(
    ("row", "merged", "cause"),
    [
        ([SECOND, "小美", 300, "3月合计"], [], "may be a total"),
        ([SECOND, "小美", 290, "合计"], [], "may be a total"),
        ([SECOND, "小美", 290, "小美合计"], [], "may be a total"),
        ([SECOND, "小美", 290, None, "合计"], [], "may be a total"),
        ([None, None, 300, "小美合计"], ["A3:A4", "B3:B4"], "may be a total"),
        ([None, None, 300], ["A3:A4", "B3:B4"], "may be a total"),
        ([None, "J8", 200, "迟到共计2次"], [], "may be a total"),
        ([None, None, 200, "迟到共计2次"], [], "may be a total"),
        ([None, None, 200], [], "must be filled in"),
        ([None, None, None, None, 800], [], "stands alone"),
        ([SECOND, "小美", 1.5, None, "万元"], [], "not in yuan"),
        (["2026-03-02 小美 50"], [], "not a date"),
        (["补：", "小美", 50], [], "not a date"),
    ],
)
def test_a_doubtful_row_is_neither_counted_nor_dropped(workbook, row, merged, cause):
    problem = problems(workbook(merged, s=[PAY, *PAID, row]), COMMISSIONS)[0]
    assert (problem.line, cause in problem.message) == (4, True)


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("四月", [["日期", "项目", "金额"], [SECOND, "a", 1]], "lacks category"),
        ("汇总", [HEADER, [SECOND, "a", 1]], "summary"),
        ("三月 (2)", [HEADER, [SECOND, "a", 1]], "copy"),
        ("其他", [HEADER, ["2026年3月", "全部", 5300]], "comes to the same"),
        ("收入", [HEADER, [SECOND, "a", 1]], "may not hold expenses"),
        ("3月二店", [HEADER, [SECOND, "a", 1]], f"not be of hall {HALL}"),
        ("朗朗一店东区店", [HEADER, [SECOND, "a", 1]], f"not be of hall {HALL}"),
        ("星牌球房支出", [HEADER, [SECOND, "a", 1]], f"not be of hall {HALL}"),
        ("2790685415443270", [HEADER, [SECOND, "a", 1]], f"not be of hall {HALL}"),
    ],
)
def test_a_doubtful_sheet_needs_the_sheets_named(workbook, name, rows, cause):
    path = workbook(三月=[HEADER, *ROWS], **{name: rows})
    [message] = [problem.message for problem in problems(path) if problem.sheet == name]
    assert cause in message
    assert "--sheet" in message
    assert len(read(path, sheets=["三月"]).rows) == 2


def test_named_sheets_are_trusted_and_must_exist(workbook):
    path = workbook(a=[HEADER, *ROWS], 汇总=[HEADER, *ROWS])
    assert len(read(path, sheets=["a", "汇总"]).rows) == 4
    assert "no sheet b" in problems(path, "expenses", DIRECTORY, ["b"])[0].message


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("expenses", "日期,收支,类别,金额\n2026-03,收入,台费,9", "marked 收入"),
        ("expenses", "所属门店,日期,类别,金额\n二店,2026-03,a,9", "not a hall"),
        ("expenses", "门店：二店\n" + PLAIN, "not a hall"),
        ("expenses", "门店：,二店,单位：元\n" + PLAIN, "not a hall"),
        ("expenses", "金额单位为万元\n" + PLAIN, "not in yuan"),
        ("expenses", "支出表 万元\n" + PLAIN, "not in yuan"),
        (PAYOUTS, "日期,平台,金额,手续费\n2026-03,美团,1,20", "more than the amount"),
        (PAYOUTS, "日期,平台,金额,手续费\n2026-03,美团,12,000", "may be one amount"),
        (COMMISSIONS, "日期,助教,提成,充值金额\n2026-03,小美,1,200", "may be one amount"),
        (
            COMMISSIONS,
            "日期,助教,提成,充值金额\n2026-03,小美,12,500\n2026-03,J8,9",
            "may be one amount",
        ),
        (COMMISSIONS, "日期,助教,充值金额,提成,备注\n2026-03,小美,12,500,60", "may be one amount"),
        (PAYOUTS, "日期,平台,金额,服务费,实收\n2026-03,美团,9000,1,200", "may be one amount"),
        (PAYOUTS, "日期,平台,金额,平台服务费,备注\n2026-03,美团,300,200", "may be one amount"),
    ],
)
def test_money_that_is_not_what_it_seems(text_file, kind, text, cause):
    [problem] = problems(text_file(text), kind)
    assert cause in problem.message


@pytest.mark.parametrize("number_format", ["0%", "0.0%"])
def test_a_percentage_is_no_amount(workbook, number_format):
    path = workbook(s=[PAY, [FIRST, "小美", 0.1, 0.1]])
    book = openpyxl.load_workbook(path)
    book.active["C2"].number_format = book.active["D2"].number_format = number_format
    book.save(path)
    [problem] = problems(path, COMMISSIONS)
    assert (problem.column[0], "percentage" in problem.message) == ("C", True)


def test_a_percentage_is_no_amount_in_an_old_workbook_either(tmp_path):
    row = ["2026-03-01", "小美", (0.1, xlwt.easyxf(num_format_str="0%"))]
    [problem] = problems(old_workbook(tmp_path / "old.xls", PAY, row), COMMISSIONS)
    assert (problem.column[0], "percentage" in problem.message) == ("C", True)


def test_footers_and_filler(workbook):
    footer = [
        ["制表人：", "张三", "审核："],
        ["大写", "伍万元整"],
        ["说明："],
        ["1、房租按季度支付"],
    ]
    rows = [["3月份"], *ROWS, [None, None, 0, 3], *footer, ["补：3月5日水费300元"]]
    file = read(workbook(s=[["门店：一店 单位：元"], [*HEADER, "序号"], *rows]))
    assert [row["amount"] for row in file.rows] == [5000, 300]
    assert "  Warning: row 11 is not counted: '补:3月5日水费300元'." in file.notices


def test_the_more_specific_of_two_columns_is_read(text_file):
    header = "月份,日期,助教工号,助教昵称,会员,会员手机号,提成"
    path = text_file(f"{header}\n2026-03,2026-03-02,7号,美美,老王,{PHONE},5")
    [row] = read(path, COMMISSIONS).rows
    assert (row["biz_date"], row["assistant_id"], row["member_id"]) == (SECOND, ANN, MEMBER)


@pytest.mark.parametrize(
    "name", ["一店3月", "3月朗朗一店", "支出一店", "门店支出", "3月店铺支出", "本店", "便利店采购"]
)
def test_a_sheet_may_be_named_after_its_own_hall(workbook, name):
    assert len(read(workbook(**{name: [HEADER, *ROWS]})).rows) == 2


@pytest.mark.parametrize(
    ("kind", "text", "amounts"),
    [
        (COMMISSIONS, "日期;助教;提成;充值金额\n2026-03;小美;5;500", [5, 500]),
        (COMMISSIONS, "日期,助教,提成,充值金额\n2026-03,小美,5.00,500", [5, 500]),
        (COMMISSIONS, "三月\n日期,助教,提成,充值金额\n2026-03,小美,50,500\n合计,,50", [50, 500]),
        (PAYOUTS, "日期,平台,金额,服务费,备注\n2026-03,美团,800,120,", [800, 120]),
        (PAYOUTS, "日期,平台,金额,服务费,实收\n2026-03,美团,800,120,680", [800, 120]),
    ],
)
def test_two_amounts_side_by_side(text_file, kind, text, amounts):
    [found] = read(text_file(text), kind).rows
    assert [value for value in found.values() if isinstance(value, Decimal)] == amounts


@pytest.mark.parametrize("note", ["小美合计", "上半月提成合计"])
def test_a_total_of_one_name_is_refused_wherever_it_stands(workbook, note):
    rows = [[FIRST, "小美", 300, note], PAID[0], [FIRST, "J8", 7], PAID[1]]
    [problem] = problems(workbook(s=[PAY, *rows]), COMMISSIONS)
    assert (problem.line, problem.column) == (2, "D (备注)")


def test_a_note_may_mention_a_total_though_its_name_recurs(workbook):
    rent = [FIRST, "房租", 9000, "三个月合计"]
    rows = [rent, [FIRST, "采购", 80], rent, [FIRST, "采购", 300, "啤酒10箱共计300元"]]
    assert len(read(workbook(s=[[*HEADER, "备注"], *rows])).rows) == 4


@pytest.mark.parametrize(
    ("right", "place"),
    [
        ([["项目", "费用"], ["网费", 80], ["茶叶", 9]], (2, "E (项目)")),
        ([[], ["网费", 80], []], (2, "E")),
        ([[], [], HEADER, [SECOND, "网费", 80]], (3, "G (金额)")),
    ],
)
def test_a_second_table_beside_the_first(workbook, right, place):
    left = [HEADER, *ROWS, [None] * 3]
    [problem] = problems(workbook(s=[[*a, None, *b] for a, b in zip(left, right, strict=False)]))
    assert ((problem.line, problem.column), "second table" in problem.message) == (place, True)


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        (["经手人", "运费"], ["张三", 3]),
        ([None, "数量", "单价"], [None, 2, 3]),
        ([None, "经手人", "发票号"], [None, "张三", 1024]),
        ([None, "分类", "合计"], [None, "房租", 5000]),
        ([], ["已付"]),
    ],
)
def test_further_columns_are_no_second_table(workbook, headings, cells):
    rows = [[None, *HEADER, *headings], *([n, *row, *cells] for n, row in enumerate(ROWS))]
    assert len(read(workbook(s=rows)).rows) == 2


def old_workbook(path, *rows):
    """A cell is a value, or a value and its style."""
    book = xlwt.Workbook()
    book.add_sheet("empty")
    sheet = book.add_sheet("s")
    for line, row in enumerate(rows):
        for at, cell in enumerate(row):
            write = sheet.write_rich_text if isinstance(cell, list) else sheet.write
            write(line, at, *(cell if isinstance(cell, tuple) else [cell]))
    book.save(path)
    return path


def test_what_is_struck_through_is_refused(workbook, tmp_path):
    path = workbook(s=[HEADER, *ROWS, *ROWS, ["注：旧的说明"]])
    book = openpyxl.load_workbook(path)
    book.active["C2"].font = book.active["A6"].font = openpyxl.styles.Font(strike=True)
    book.active["B3"] = CellRichText(TextBlock(InlineFont(strike=True), "水电"), "网费")
    book.active["C4"].font = openpyxl.styles.Font(strike=False)
    book.save(path)

    with xlsxwriter.Workbook(tmp_path / "shared.xlsx") as book:
        sheet, struck = book.add_worksheet(), book.add_format({"font_strikeout": True})
        for line, row in enumerate([HEADER, ["2026-03", "房租"], ["2026-03", None, 3]]):
            sheet.write_row(line, 0, row)
        sheet.write(1, 2, 5, struck)
        sheet.write_rich_string(2, 1, struck, "水电", "网费")

    old = old_workbook(
        tmp_path / "old.xls",
        HEADER,
        ["2026-03", "房租", (5, xlwt.easyxf("font: struck_out on"))],
        ["2026-03", [("水电", xlwt.easyfont("struck_out on")), "网费"], 3],
    )
    for file in (path, tmp_path / "shared.xlsx", old):
        found = [(p.line, p.column[0], "struck through" in p.message) for p in problems(file)]
        assert found == [(2, "C", True), (3, "B", True)], file.name


def test_an_old_workbooks_formulas_count_only_once_calculated(tmp_path):
    rows = [["2026-03", "美团", 900, xlwt.Formula(text)] for text in ("C2*0.05", '""')]
    path = old_workbook(tmp_path / "old.xls", ["日期", "平台", "金额", "服务费"], *rows)
    found = [(p.line, p.column[0], "its result" in p.message) for p in problems(path, PAYOUTS)]
    assert found == [(2, "D", True), (3, "D", True)]

    no_result = bytes.fromhex("030000000000ffff")
    path.write_bytes(path.read_bytes().replace(no_result, struct.pack("<d", 45), 1))
    assert [row["fee"] for row in read(path, PAYOUTS).rows] == [45, 0]
