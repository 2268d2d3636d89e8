"""What closing refuses, what it stores, and that nothing can change it afterwards."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import psycopg
import pytest

from etl_assets.days import DayRange
from etl_assets.errors import EtlError, UsageError
from etl_assets.payroll import closing
from etl_assets.payroll.closing import close_month
from etl_assets.tables.spec import ClosedTable
from etl_assets.warehouse.connection import connect
from etl_assets_tests.payroll.month_end import MAY, SPRING, STAFF, MonthEnd, quiet_hall
from etl_assets_tests.sql.payroll_hall import APRIL, FEBRUARY, MARCH, SERVICES

TENTH = date(2026, 3, 10)


def assert_refused(hall, month, *phrases):
    before = hall.rig.value("select count(*) from billiards_dws.closed_payroll")
    with pytest.raises(EtlError, match="was not closed") as refusal:
        hall.close(month)
    for phrase in phrases:
        assert phrase in str(refusal.value)
    assert hall.rig.value("select count(*) from billiards_dws.closed_payroll") == before


def test_each_doubt_is_refused_with_its_remedy_until_it_is_put_right(hall):
    rig = hall.rig
    service = hall.serve(1, TENTH, 10)
    assert_refused(hall, rig.settings.calendar.today().replace(day=1), "is not over")

    hall.run(DayRange(MARCH, date(2026, 3, 29)))
    assert_refused(hall, MARCH, "no data is loaded", "etl run --start 2026-03-30 --end 2026-03-31")
    hall.run()
    rig.variables["history_start"] = "2026-03-02"
    assert_refused(hall, MARCH, "no data is loaded for 2026-03-01.", "HISTORY_START")
    rig.variables["history_start"] = "2026-01-01"

    hall.adopt("cfg_assistant_level_price", ",false,", ",true,")
    assert_refused(hall, MARCH, "waiting to be calculated", "etl run --layer dwd --layer dws")
    hall.build()
    assert_refused(hall, MARCH, "example rules", "etl seed --template")
    hall.adopt("cfg_assistant_level_price")

    for field, bad, good, phrase in (
        ("assistant_level", 50, 10, "no price in cfg_assistant_level_price for level 50"),
        ("skill_name", "花式课", "基础课", "unmapped on 2026-03-10"),
        ("income_seconds", "ten hours", 36000, "set aside on 2026-03-10"),
    ):
        rig.sim.change(SERVICES, service, **{field: bad})
        hall.catch_up()
        assert_refused(hall, MARCH, phrase, "a payslip is withheld")
        rig.sim.change(SERVICES, service, **{field: good})
    assert_refused(hall, MARCH, "etl check --repair --start 2026-03-10 --end 2026-03-10")
    hall.catch_up()

    rig.sim.behaviour.paths = {SERVICES: "/Moved"}
    assert_refused(hall, MARCH, "unverified for 2026-03-01 to 2026-03-31", "HTTP 404")
    rig.sim.behaviour.paths = {}

    rig.connection.execute("update billiards_dws.dws_assistant_salary_calc set total_pay = 1")
    assert_refused(hall, MARCH, "differs from what its inputs give")
    rig.build("dws_assistant_salary_calc", days=SPRING)

    assert [standing.state for standing in hall.standing(MARCH)] == ["final"]
    assert hall.close(MARCH) == [rig.site_id]
    assert hall.paid(MARCH) == {1: 10 * 70 + 1000}
    assert [standing.state for standing in hall.standing(MARCH)] == ["closed"]


def test_names_are_waited_for_unless_the_api_has_none(make_rig):
    hall = MonthEnd(make_rig(quiet_hall(), disabled_tables=STAFF), with_names=False)
    hall.hire(1, "小雨", "007")
    hall.serve(1, MARCH, 1)
    hall.serve(2, MARCH, 1)
    hall.run()
    hall.rig.build("dim_assistant")
    assert [standing.state for standing in hall.standing(MARCH)] == ["final"]

    del hall.rig.variables["disabled_tables"]
    assert_refused(hall, MARCH, "names are not loaded", "`etl run`")
    hall.rig.load(STAFF, days=SPRING)
    assert_refused(hall, MARCH, "names are not loaded")
    hall.rig.build("dim_assistant")
    hall.close(MARCH)
    assert hall.paid(MARCH, "nickname") == {1: "小雨", 2: None}


def test_a_month_closes_once_and_none_can_be_skipped(hall):
    service = hall.serve(1, MARCH, 10)
    hall.serve(1, FEBRUARY, 1)
    hall.run(DayRange(FEBRUARY, SPRING.last))
    hall.close(MARCH)
    hall.rig.sim.change(SERVICES, service, income_seconds=11 * 3600)
    hall.catch_up()

    assert hall.close(MARCH) == []
    assert_refused(hall, MAY, "etl payroll close 2026-04")
    hall.close(FEBRUARY)
    hall.close(APRIL)
    assert [hall.paid(month) for month in (FEBRUARY, MARCH, APRIL)] == [{1: 80}, {1: 1700}, {1: 70}]


def test_halls_close_together_or_not_at_all_and_one_can_join_later(make_rig):
    hall = MonthEnd(make_rig(quiet_hall(halls=2)))
    rig, (first, second) = hall.rig, hall.rig.sim.site_ids
    hall.serve(1, MARCH, 1)
    hall.serve(1, date(2026, 3, 20), 2, site_id=second)
    rig.variables["store_id"] = str(first)
    hall.run()

    rig.variables["store_id"] = f"{first},{second}"
    assert_refused(hall, MARCH, f"Hall {second}: no data is loaded")
    rig.variables["store_id"] = f"{first},{second}@2026-04-01"
    assert hall.close(MARCH) == [first]

    rig.variables["store_id"] = f"{first},{second}@2026-03-15"
    hall.run()
    assert hall.close(MARCH) == [second]
    assert (hall.paid(MARCH), hall.paid(MARCH, site_id=second)) == ({1: 1070}, {1: 1140})
    assert hall.unpaid() == {}


def test_the_database_refuses_to_change_what_was_paid(hall):
    hall.serve(1, MARCH, 1)
    hall.run()
    hall.close(MARCH)

    for table in hall.rig.catalog.of(ClosedTable).values():
        statements = ["delete from {}", "truncate {}", "update {} set site_id = 1"]
        if table.name != "closed_payroll":
            statements.append(
                "insert into {} (site_id, salary_month) "
                "select site_id, salary_month from billiards_dws.closed_payroll"
            )
        for statement in statements:
            with pytest.raises(psycopg.errors.RaiseException, match="cannot be changed"):
                hall.rig.connection.execute(statement.format(table.relation))
    assert hall.paid(MARCH) == {1: 1070}


def test_a_load_and_a_second_close_in_the_middle_of_closing(hall, monkeypatch):
    service = hall.serve(1, MARCH, 10)
    hall.run()
    dsn, store = hall.rig.variables["pg_dsn"], closing._store
    rivals = []

    def store_after_others_have_acted(*arguments):
        rivals.append(pool.submit(close_month, second, hall.project, MARCH))
        hall.rig.sim.change(SERVICES, service, income_seconds=11 * 3600)
        hall.catch_up()
        store(*arguments)

    monkeypatch.setattr(closing, "_store", store_after_others_have_acted)
    with connect(dsn) as first, connect(dsn) as second, ThreadPoolExecutor(1) as pool:
        assert close_month(first, hall.project, MARCH) == [hall.rig.site_id]
        assert [rival.result() for rival in rivals] == [[]]

    assert hall.paid(MARCH) == {1: 1700}
    assert hall.rig.value("select income_seconds from billiards_dws.closed_service") == 10 * 3600
    assert_refused(hall, APRIL, "waiting to be calculated")
    hall.build()
    assert hall.unpaid() == {(MARCH, 1): 70}


def test_a_halls_own_formula_is_what_it_pays_and_corrects_by(make_rig, tmp_path):
    hall = MonthEnd(make_rig(quiet_hall(), etl_tables_dir=tmp_path))
    own = tmp_path / "dws" / "dws_assistant_salary_calc.sql"
    own.parent.mkdir()
    formula = hall.rig.catalog["dws_assistant_salary_earned"].text
    own.write_text(formula.replace("bonus.sprint_steps[1], 0", "bonus.sprint_steps[1], 5"))
    hall.rig.init()
    hall.serve(1, MARCH, 1)
    hall.run()
    with pytest.raises(UsageError, match=r"Rename it to dws_assistant_salary_earned\.sql"):
        hall.close(MARCH)

    own.rename(own.with_stem("dws_assistant_salary_earned"))
    hall.rig.init()
    hall.build()
    hall.close(MARCH)
    assert (hall.paid(MARCH), hall.unpaid()) == ({1: 1075}, {})

    hall.serve(1, APRIL, 1)
    own.with_stem("dws_assistant_salary_earned").write_text(
        formula.replace("reward_amount - fine_amount", "reward_amount - fine_amount + 1")
    )
    hall.rig.init()
    hall.catch_up()
    assert_refused(hall, APRIL, "lines do not add up")

    own.write_text(hall.rig.catalog["dws_assistant_salary_calc"].text)
    hall.rig.init()
    with pytest.raises(UsageError, match=r"Remove it.*etl table copy"):
        hall.close(APRIL)
