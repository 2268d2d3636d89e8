"""Field drift: each kind warns, nature does not, and the warning goes away."""

import json
from datetime import date, timedelta

import pytest

from etl_assets.days import BusinessCalendar, DayRange
from etl_assets.profiling.drift import FIELD_DRIFT, check_field_drift
from etl_assets.warehouse import verdicts
from etl_assets.warehouse.connection import connect, copy_rows
from etl_assets_tests.rig import CATALOG, DAYS, one_day

BILLS, MEMBERS = "settlement_records", "member_profiles"
FIRST = date(2026, 1, 1)
NAME = "某某甲"


def day(number):
    return FIRST + timedelta(days=number)


def warnings(connection, name, days):
    check_field_drift(connection, CATALOG[name], days, BusinessCalendar(8))
    found = verdicts.findings(connection, [CATALOG[name]])
    return [r.reason for r in found if (r.check_name, r.status) == (FIELD_DRIFT, "warning")]


def bill(number, at):
    """Twelve a day. The changes come on day 40, and all else is nature."""
    fields = {"id": at, "memberName": NAME if at % 3 == 0 and number < 40 else ""}
    fields |= {"oldField": 0} if number < 40 else {"newField": None, "refundAmount": 0}
    fields |= {"rare": "x" if (number, at) == (20, 0) else "", "odd": "a\0b\ud83d"}
    fields |= {"weekends": "x" if number % 7 < 2 else ""}
    fields |= {"festival": "x" if 20 <= number < 24 else ""}
    fields |= {"payAmount" if number < 40 else "PAYAMOUNT": 1}
    return {"siteProfile": {}, "settleList": fields}


@pytest.fixture(scope="module")
def history(new_database):
    """Eighty days, of which 10 to 12 and 45 to 49 are quiet."""
    days = [n for n in range(80) if not (10 <= n <= 12 or 45 <= n <= 49)]
    rows = (
        (f"{n}:{at}", 1, day(n), str(at), json.dumps(bill(n, at))) for n in days for at in range(12)
    )
    columns = ("record_key", "site_id", "biz_date", "content_hash", "payload")
    with new_database() as dsn, connect(dsn) as connection:
        copy_rows(connection, f"billiards_ods.{BILLS}", columns, rows)
        yield connection


def test_changes_warn_through_quiet_days_and_then_go_away(history):
    for number in (8, 12, 13, 20, 26, 33, 39):
        assert warnings(history, BILLS, one_day(day(number))) == [], number
    expected = [
        "fields that are now always empty: memberName (since 2026-02-10); "
        "new fields: newField (since 2026-02-10); "
        "fields that no longer arrive: oldField (since 2026-02-10)"
    ]
    for number in (44, 49, 55):
        assert warnings(history, BILLS, one_day(day(number))) == expected
    assert warnings(history, BILLS, DayRange(FIRST, day(60))) == expected
    assert warnings(history, BILLS, one_day(day(70))) == []


def test_rewritten_records_warn_in_snapshots_and_facts_until_the_field_is_back(rig):
    bills = [bill for day in DAYS for bill in rig.sim.records(BILLS, day=day)]
    members = rig.sim.records(MEMBERS)

    def name_bills(name):
        for bill in bills[:8]:
            rig.sim.change(BILLS, bill["id"], memberName=name)
        rig.load(BILLS, MEMBERS)

    name_bills(NAME)
    rig.sim.change(MEMBERS, members[0]["id"], mobile="")
    rig.load(MEMBERS)
    assert warnings(rig.connection, MEMBERS, DAYS) == []

    rig.sim.behaviour.renamed_fields = {MEMBERS: {"nickname": "alias"}}
    for member in members:
        rig.sim.change(MEMBERS, member["id"], mobile="")
    name_bills("")
    assert warnings(rig.connection, BILLS, DAYS) == ["fields that are now always empty: memberName"]
    checked = rig.etl("check", "--table", MEMBERS, "--json")
    (warning,) = json.loads(checked.stdout)["warnings"]
    assert checked.returncode == 0
    assert warning.endswith(
        "new fields: alias; fields that are now always empty: mobile; "
        "fields that no longer arrive: nickname."
    )

    rig.sim.behaviour.renamed_fields = {}
    rig.sim.change(MEMBERS, members[1]["id"], mobile="1")
    name_bills(NAME)
    assert warnings(rig.connection, BILLS, DAYS) == warnings(rig.connection, MEMBERS, DAYS) == []
