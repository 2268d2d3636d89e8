"""The payroll workbook, as a spreadsheet reader sees it."""

import stat
from datetime import date, timedelta
from decimal import Decimal

import openpyxl
import pytest

from etl_assets.days import DayRange
from etl_assets.reports.workbook import write_workbook
from etl_assets_tests.payroll.month_end import MAY, STAFF, MonthEnd, quiet_hall
from etl_assets_tests.sql.payroll_hall import APRIL, MARCH, SERVICES

LONG_ID = 2790000000123457
NICKNAMES = {
    LONG_ID: "=1+1",
    2: "<b>",
    3: "<r><t>a & b</t></r>",
    4: "'[a]:*?/\\'" + "🎱" * 30,
    5: "'[a]:*?/\\'" + "🎱" * 30,
}


def written(hall, month, language="en"):
    path = hall.rig.home / "out" / "payroll.xlsx"
    write_workbook(hall.rig.connection, hall.project, month, path, language)
    return path


def read(hall, month, language="en"):
    """Each sheet's rows, without their empty cells."""
    return {
        sheet.title: [
            [Decimal(str(v)) if isinstance(v, float) else v for v in row if v is not None]
            for row in sheet.values
        ]
        for sheet in openpyxl.load_workbook(written(hall, month, language))
    }


def row_of(rows, label):
    return next(row for row in rows if row[:1] == [label])


@pytest.fixture(scope="module")
def hall(open_rig):
    """March is closed and has changed since. May has a withheld payslip."""
    with open_rig(quiet_hall(halls=2)) as rig:
        hall = MonthEnd(rig)
        for assistant, nickname in NICKNAMES.items():
            hall.hire(assistant, nickname, f"00{assistant % 10}")
            hall.serve(assistant, MARCH, 1)
        hall.serve(LONG_ID, date(2026, 3, 2), 59)
        hall.serve(LONG_ID, date(2026, 3, 20), 62, seconds=1, level=20)
        hall.serve(LONG_ID, date(2026, 3, 21), 5, level=20, bonus=True)
        hall.trashed = hall.serve(LONG_ID, date(2026, 3, 22), 9, is_trash=1)
        hall.serve(9, MARCH, 2, site_id=rig.sim.site_ids[1])
        hall.serve(2, MAY, 1)
        hall.serve(3, MAY, 1, level=50)
        hall.run()
        hall.load_names()
        fine = ["2026-03-05", LONG_ID, "fine", "50.10", "=cmd", rig.site_id]
        headings = ["date", "assistant", "type", "amount", "note", "site_id"]
        hall.import_file("assistant_adjustments", "fines.csv", headings, fine)
        hall.build()
        hall.close(MARCH)
        hall.as_closed = written(hall, MARCH).read_bytes()

        rig.sim.change(STAFF, LONG_ID, nickname="Renamed")
        rig.sim.change_site_profile(rig.site_id, shop_name="Renamed")
        rig.sim.change(SERVICES, hall.trashed, is_trash=0)
        hall.run()
        hall.load_names()
        yield hall


def test_a_payslips_lines_add_up_and_say_why(hall):
    rows = read(hall, MARCH)["1 =1+1"]
    start = rows.index(["Item", "Rule", "Amount"])
    lines = {row[0]: row[-1] for row in rows[start + 1 : start + 11]}

    # The odd second earns 90 / 3600 yuan, which is two and a half fen.
    base_pay = 60 * 80 + 62 * 90 + Decimal("0.03")
    total = base_pay + 570 + 1000 - Decimal("50.10")
    assert lines.pop("Total pay") == lines.pop("Gross salary") == sum(lines.values()) == total
    assert row_of(rows, "Base pay")[1:] == [
        "初级 60:00:00 × (price 98 − deduction 18) + 中级 62:00:01 × (price 108 − deduction 18)",
        base_pay,
    ]
    assert row_of(rows, "Total") == ["Total", timedelta(hours=127, seconds=1)]
    assert row_of(rows, "2026-03-05")[1:3] == ["fines.csv (import 1)", 2]
    assert rows[-1][1] == str(hall.trashed)
    assert rows[-1][-2:] == ["trashed", timedelta(hours=9)]


def test_totals_are_those_of_dws(hall):
    for month in (MARCH, APRIL):
        total = "select sum(total_pay) from billiards_dws.dws_assistant_salary_calc"
        expected = hall.rig.value(f"{total} where salary_month = $1", month)
        assert row_of(read(hall, month)["Summary"], "All halls")[-1] == expected != 0


def test_names_and_ids_stay_text_and_sheets_get_distinct_names(hall):
    book = openpyxl.load_workbook(written(hall, MARCH, "zh"))
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    texts = {cell.value for cell in cells if cell.data_type == "s"}

    assert {*NICKNAMES.values(), str(LONG_ID), "007", "=cmd", "应发合计"} <= texts
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert len(set(book.sheetnames)) == 1 + len(NICKNAMES) + 1
    assert max(len(name.encode("utf-16-le")) for name in book.sheetnames) <= 62


def test_a_closed_month_never_changes_and_its_correction_is_on_the_next(hall):
    assert written(hall, MARCH).read_bytes() == hall.as_closed

    rows = read(hall, APRIL)["1 Renamed"]
    assert "2026-03" in row_of(rows, "Correction")[1]
    assert row_of(rows, "Correction")[-1] == row_of(rows, "Total pay")[-1] == 9 * 80


def test_what_may_not_be_paid_from_is_marked_on_every_sheet(hall):
    sheets = read(hall, MAY)
    summary = sheets.pop("Summary")

    assert "NOT FINAL" in summary[0][0]
    assert "is WITHHELD: no price in cfg_assistant_level_price for level 50" in str(summary)
    assert row_of(summary, "All halls")[-1] == "Withheld"
    assert [rows[1][0].startswith("NOT FINAL") for rows in sheets.values()] == [True, True]
    totals = [row_of(rows, "Total pay")[-1] for rows in sheets.values()]
    assert totals == [70 + 1000, "Withheld"]


def test_a_negative_total_pays_nothing_and_takes_nothing_from_colleagues(make_rig):
    hall = MonthEnd(make_rig(quiet_hall()))
    mistake = hall.serve(1, MARCH, 10)
    hall.serve(2, APRIL, 1)
    hall.serve(1, MAY, 20)
    hall.run()
    hall.close(MARCH)
    hall.rig.sim.change(SERVICES, mistake, is_trash=1)
    hall.catch_up()
    hall.close(APRIL)

    summary = read(hall, APRIL)["Summary"]
    assert summary[1][-3:] == ["Total pay", "Debt carried", "Net pay"]
    assert row_of(summary, "Total")[-3:] == [1070 - 1700, 1700, 1070]
    assert "still owes the hall 1,700.00" in str(summary)
    may = read(hall, MAY)["1 1"]
    assert [row_of(may, line)[-1] for line in summary[1][-3:]] == [2400, -1700, 700]


def test_example_rules_are_marked(rig):
    rig.seed_example()
    hall = MonthEnd(rig, own_rules=())
    hall.run(DayRange(MARCH, MARCH))
    for rows in read(hall, MARCH, "zh").values():
        assert "使用的是示例规则" in str(rows[:4])


def test_the_file_is_private_and_replaced_whole(hall):
    path = written(hall, APRIL)
    path.chmod(0o644)
    before = path.read_bytes()
    with path.open("rb") as open_meanwhile:
        written(hall, MARCH)
        assert open_meanwhile.read() == before
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]
