"""What an owner is shown when an assistant disputes a payslip."""

from datetime import date, datetime
from decimal import Decimal

import msgspec
import pytest

from etl_assets.cli.payroll_explain import as_document, print_explanation
from etl_assets.days import now
from etl_assets.errors import EtlError, UsageError
from etl_assets.payroll.explanation import explain
from etl_assets.payroll.wording import Words
from etl_assets_tests.payroll.month_end import MAY, STAFF, MonthEnd, quiet_hall
from etl_assets_tests.sql.payroll_hall import APRIL, HOUR, MARCH, SERVICES

PHONE = "13812345678"
HEADINGS = ("date", "assistant", "type", "amount", "note")


@pytest.fixture(scope="module")
def hall(open_rig):
    with open_rig(quiet_hall()) as rig:
        hall, sim = MonthEnd(rig), rig.sim
        hall.hire(101, "小雨", "007", mobile=PHONE)
        hall.hire(102, f"莉莉{PHONE}", "008")
        hall.hire(103, "小雪", "009")
        hall.hire(104, "小雪", "010")
        ids = hall.ids = {
            name: hall.serve(101, date(2026, 3, 10), 1)
            for name in ("trashed", "deleted", "reassigned", "moved")
        }
        ids["counted"] = hall.serve(101, date(2026, 3, 5), 121)
        ids["small hours"] = hall.serve(101, APRIL, 1, create_time=datetime(2026, 4, 1, 7, 59, 59))
        ids["colleague's"] = hall.serve(102, date(2026, 3, 6), 100)
        hall.run()
        hall.load_names()
        sim.change(SERVICES, ids["trashed"], is_trash=1)
        sim.delete(SERVICES, ids["deleted"])
        sim.change(SERVICES, ids["reassigned"], site_assistant_id=102)
        sim.move(SERVICES, ids["moved"], datetime(2026, 4, 2, 20))
        fine = ("2026-03-07", "小雨", "fine", 50, f"complaint from {PHONE}")
        fines = hall.import_file("assistant_adjustments", "fines 20260331.csv", HEADINGS, fine)
        hall.catch_up()
        hall.close(MARCH)

        hall.edited_from = now()
        sim.change(SERVICES, ids["counted"], income_seconds=119 * HOUR)
        sim.change(SERVICES, ids["small hours"], real_use_seconds=1)
        hall.catch_up()
        sim.change(SERVICES, ids["counted"], income_seconds=118 * HOUR)
        sim.change(SERVICES, ids["colleague's"], income_seconds=125 * HOUR)
        sim.change(STAFF, 101, nickname="大雨")
        hall.catch_up()
        hall.load_names()
        hall.undo(fines)
        reward = ("2026-03-08", "007", "reward", 20, "")
        hall.import_file("assistant_adjustments", f"{PHONE}.csv", HEADINGS, reward)
        hall.adopt("cfg_assistant_level_price", ",98,", ",99,")
        hall.build()
        yield hall


def explained(hall, assistant="101", month=MARCH):
    (found,) = explain(hall.rig.connection, hall.project, assistant, month)
    return found


def test_services_are_counted_or_left_out_for_a_reason(hall):
    def fates(month):
        names = {str(key): name for name, key in hall.ids.items()}
        services = explained(hall, month=month).statement.services
        return {names[service.service_id]: service.left_out for service in services}

    assert fates(MARCH) == {
        "counted": None,
        "small hours": None,
        "trashed": "trashed",
        "deleted": "deleted",
        "reassigned": "reassigned",
        "moved": "other_month",
    }
    assert fates(APRIL) == {"moved": None, "small hours": "other_month"}


def test_a_closed_payslip_shows_the_rules_and_imports_that_it_was_paid_by(hall):
    statement = explained(hall).statement

    assert statement.payslip.total_pay == 122 * 80 + 1000 - 50
    assert [rule["tier_name"] for rule in statement.rules["cfg_performance_tier"]] == ["T1"]
    assert [r["base_course_price"] for r in statement.rules["cfg_assistant_level_price"]] == [98]
    (fine,) = statement.imports
    assert (fine.source_file, fine.line, fine.amount) == ("fines 20260331.csv", 2, 50)


def test_each_change_since_closing_has_its_old_value_new_value_and_time(hall):
    since = explained(hall).since_closing

    assert [(change.old, change.new) for change in since.changes] == [
        ({"income_seconds": 121 * HOUR}, {"income_seconds": 119 * HOUR}),
        ({"income_seconds": 119 * HOUR}, {"income_seconds": 118 * HOUR}),
        ({"income_seconds": 100 * HOUR}, {"income_seconds": 125 * HOUR}),
        ({"biz_date": date(2026, 3, 7), "kind": "fine", "amount": 50}, None),
        (None, {"biz_date": date(2026, 3, 8), "kind": "reward", "amount": 20}),
        ({"base_course_price": 98}, {"base_course_price": 99}),
    ]
    assert all(hall.edited_from < change.observed_at < now() for change in since.changes)
    assert since.correction.unpaid_amount == Decimal(119 * 71 + 600 + 20 - 10710)


@pytest.mark.parametrize(
    ("language", "phrases"),
    [
        ("zh", ["已结账", "已作废", "计薪时长 121:00:00 → 119:00:00", "同事 102", "-1,641.00"]),
        ("en", ["Closed on", "trashed", "Base price 98 → 99", "colleague 102", "-1,641.00"]),
    ],
)
def test_it_reads_in_either_language_with_no_phone_number(hall, capsys, language, phrases):
    words = Words(language)
    found = [explained(hall), explained(hall, "008"), explained(hall, month=APRIL)]
    for explanation in found:
        print_explanation(explanation, words)
    text = capsys.readouterr().out

    assert [phrase for phrase in phrases if phrase not in text] == []
    documents = msgspec.json.encode([as_document(item, words) for item in found]).decode()
    assert PHONE not in text + documents


def test_an_assistant_is_an_id_a_job_number_or_a_nickname_old_or_new(hall):
    for name in ("101", "007", "7", "小雨", "大雨"):
        assert explained(hall, name).statement.assistant_id == 101
    with pytest.raises(UsageError, match=r"could be any of 2. .* 103, 104"):
        explained(hall, "小雪")
    with pytest.raises(UsageError, match="is no assistant's"):
        explained(hall, "nobody")
    with pytest.raises(EtlError, match="no payslip or service in 2026-05"):
        explained(hall, month=MAY)
