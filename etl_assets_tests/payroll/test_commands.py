"""Two month ends through the real commands, with a service trashed between them."""

import json
from datetime import date
from decimal import Decimal

from etl_assets.reports.workbook import write_workbook
from etl_assets_tests.sql.payroll_hall import APRIL, MARCH, SERVICES


def test_a_change_after_closing_is_paid_once_and_leaves_the_closed_month_alone(hall):
    rig = hall.rig

    def workbook(month):
        write_workbook(rig.connection, hall.project, month, rig.home / "pay.xlsx", "zh")
        return (rig.home / "pay.xlsx").read_bytes()

    hall.hire(1, "小雨", "007", mobile="13812345678")
    hall.serve(1, MARCH, 100)
    decisive = hall.serve(1, date(2026, 3, 15), 20)
    hall.serve(2, MARCH, 110)
    hall.serve(1, APRIL, 50)
    hall.run()
    hall.load_names()

    result = rig.etl("payroll", "close", "2026-03")
    assert result.returncode == 0, result.stderr
    assert "2026-03 is closed. 2 payslips, 18,900.00 yuan" in result.stdout
    assert hall.paid(MARCH) == {1: 120 * 80 + 1000, 2: 110 * 70 + 600}
    march = workbook(MARCH)

    rig.sim.change(SERVICES, decisive, is_trash=1)
    result = rig.etl("payroll", "close", "2026-04")
    assert result.returncode == 1
    assert "etl check --repair --start 2026-03-15 --end 2026-03-15" in result.stderr
    assert hall.paid(APRIL) == {}

    hall.run()
    result = rig.etl("payroll", "close", "2026-04")
    assert result.returncode == 0, result.stderr
    assert "with -2,600.00 of corrections" in result.stdout

    corrected = {1: (100 * 70 + 600) + (50 * 70 + 1000), 2: 110 * 70 + 1000}
    assert {who: hall.paid(MARCH)[who] + hall.paid(APRIL)[who] for who in (1, 2)} == corrected
    assert hall.unpaid() == {}
    assert workbook(MARCH) == march

    result = rig.etl("payroll", "explain", "小雨", "2026-03", "--json")
    (explained,) = json.loads(result.stdout)["halls"]
    assert Decimal(explained["payslip"]["total_pay"]) == 10600
    (change,) = explained["since_closing"]["changes"]
    assert (change["key"]["service_id"], change["old"], change["new"]) == (
        str(decisive),
        {"is_trash": 0},
        {"is_trash": 1},
    )
    assert "12345678" not in result.stdout


def test_a_bad_month_is_a_usage_error(hall):
    result = hall.rig.etl("payroll", "close", "2026-13")
    assert result.returncode == 2
    assert "is not a month like 2026-03" in result.stderr
