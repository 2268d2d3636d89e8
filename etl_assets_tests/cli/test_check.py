import json
from datetime import date
from decimal import Decimal

import pytest

from etl_assets.warehouse import ledger
from etl_assets_tests.rig import DAYS, TICKETS
from etl_assets_tests.sql.test_daily_finance import assert_finance_equals_the_books

BILLS, DAY = "settlement_records", date(2026, 3, 2)
WINDOW = ("--start", DAYS.first, "--end", DAYS.last)


@pytest.fixture
def rig(make_rig):
    rig = make_rig(history_start=DAYS.first, disabled_tables=TICKETS)
    rig.seed_example()
    rig.run()
    return rig


def check(rig, *arguments):
    result = rig.etl("check", "--json", *arguments)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    return report


def found(report, section="problems"):
    names = ("stage", "table", "day", "missing", "changed", "extra")
    return [tuple(problem[name] for name in names) for problem in report[section]]


def test_differences_at_every_stage_are_reported_saved_and_repaired(rig):
    bill = next(b for b in rig.sim.records(BILLS, day=DAY) if b["settleType"] == 1)
    rig.sim.change(BILLS, bill["id"], payAmount=Decimal("0.07"))
    rig.connection.execute(
        "delete from billiards_dwd.dwd_payment where biz_date = $1", [DAYS.first]
    )
    rig.connection.execute("update billiards_dws.dws_finance_monthly_profit set profit_ratio = 1")
    lost = len(rig.sim.records("payment_transactions", day=DAYS.first))

    report = check(rig, *WINDOW, "--repair")

    assert found(report) == [
        ("ods_dwd", "dwd_payment", "2026-02-26", lost, 0, 0),
        ("dwd_dws", "dws_finance_monthly_profit", "2026-02-01", 0, 1, 0),
        ("dwd_dws", "dws_finance_monthly_profit", "2026-03-01", 0, 1, 0),
        ("api_ods", BILLS, "2026-03-02", 0, 1, 0),
    ]
    assert report["problems"][-1]["sample_keys"] == [str(bill["id"])]
    assert report["problems"][-1]["site_id"] == rig.site_id
    assert (report["ok"], report["unverified"], ledger.owed(rig.connection)) == (True, [], {})
    assert_finance_equals_the_books(rig, DAYS)
    rig.assert_equals_a_rebuild()
    [saved] = (rig.home / "reports").glob("data_integrity_window_*.json")
    assert json.loads(saved.read_text()) == report


def test_missing_only_adds_and_leaves_the_rest_reported(rig):
    rig.sim.delete(BILLS, rig.sim.records(BILLS, day=DAY)[0]["id"])
    late = rig.sim.add(BILLS, rig.site_id, payTime="2026-03-02 12:00:00", settleType=3)
    report = check(rig, "--table", BILLS, "--repair", "--missing-only")
    assert report["mode"] == "history"
    assert found(report) == [("api_ods", BILLS, "2026-03-02", 1, 0, 1)]
    assert found(report, "remaining") == [("api_ods", BILLS, "2026-03-02", 0, 0, 1)]
    assert not report["ok"]
    assert str(late) in rig.live_keys(BILLS)


@pytest.mark.parametrize("name", ["payment_transactions", "member_profiles"])
def test_a_mass_deletion_fails_until_it_is_accepted(rig, name):
    records = rig.sim.records(name, **({"day": DAY} if name.startswith("pay") else {}))
    for record in records[:12]:
        rig.sim.delete(name, record["id"])
    held = rig.live_keys(name)

    report = check(rig, *WINDOW, "--table", name, "--repair")
    assert "--accept-deletes" in report["remaining"][0]["reason"]
    assert rig.live_keys(name) == held

    assert check(rig, *WINDOW, "--table", name, "--repair", "--accept-deletes")["ok"]
    assert len(rig.live_keys(name)) == len(held) - 12


def test_counts_say_what_they_cannot_see_and_an_outage_is_unverified(rig):
    report = check(rig, *WINDOW, "--table", BILLS, "--counts")
    assert report["ok"]
    assert "cannot see an edited record" in report["warnings"][0]

    rig.sim.fail("http_500", times=None)
    report = check(rig, *WINDOW, "--table", BILLS, "--repair")
    assert (report["ok"], report["problems"]) == (False, [])
    assert {entry["table"] for entry in report["unverified"]} == {BILLS}


def test_cutoff_names_the_first_gap_and_what_a_disabled_table_leaves_out(rig):
    report = json.loads(rig.etl("cutoff", "--json").stdout)
    assert report["cutoff"] == report["verified_through"] == "2026-03-03"
    text = rig.etl("cutoff", DISABLED_TABLES="refund_transactions").stdout
    assert "refund_transactions is disabled, so these lack its figures: dwd_refund, " in text
    assert ": 2026-03-04 to " in text
