"""Profiles, against plain Python over the simulator's records."""

import json
from collections import Counter
from datetime import date
from decimal import Decimal

import pytest

from etl_assets.errors import UsageError
from etl_assets.profiling import keys
from etl_assets.profiling.profile import profile_table
from etl_assets.tables.catalog import load_catalog
from etl_assets.warehouse.personal import personal_columns
from etl_assets_tests.rig import CATALOG, DAYS, one_day

BILLS, MEMBERS = "settlement_records", "member_profiles"
NAME, PHONE = "某某甲", "10055550000"
DAY = date(2026, 3, 1)


@pytest.fixture(scope="module")
def hall(open_rig):
    with open_rig() as rig:
        rig.load(BILLS, MEMBERS, "goods_stock_summary")
        bills = rig.sim.records(BILLS)
        secrets = {"memberName": NAME, "guest": NAME, "tel": int(PHONE), "more": {"who": NAME}}
        for bill in bills[:3]:
            rig.sim.change(BILLS, bill["id"], memberCardTypeName=f"call {PHONE}", **secrets)
        rig.sim.change(BILLS, bills[3]["id"], **{'it\'s "odd" $1 %s': "a\0b"})
        rig.sim.delete(BILLS, bills[4]["id"])
        for member in rig.sim.records(MEMBERS)[:2]:
            rig.sim.change(MEMBERS, member["id"], nickname=NAME, mobile=PHONE)
        rig.load(BILLS, MEMBERS)
        rig.build("dwd_settlement_head", "dim_member", "dwd_goods_stock_summary")
        yield rig


def profile(hall, name, *, other=None, **options):
    other = other and CATALOG[other]
    return profile_table(hall.connection, CATALOG, CATALOG[name], other=other, **options)


def loaded(hall):
    return [bill for day in DAYS for bill in hall.sim.records(BILLS, day=day)]


def test_columns_describe_the_live_records(hall):
    found, bills = profile(hall, BILLS), loaded(hall)
    columns = {column.name: column for column in found.columns}
    amounts = Counter(Decimal(str(bill["payAmount"])) for bill in bills)
    paid = columns["pay_amount"]
    assert found.rows == len(bills)
    assert (paid.nulls, paid.distinct) == (0, len(amounts))
    assert (Decimal(paid.min), Decimal(paid.max)) == (min(amounts), max(amounts))
    assert (Decimal(paid.top[0].value), paid.top[0].count) == amounts.most_common(1)[0]
    name = columns["member_name"]
    assert (name.nulls, name.distinct, name.shortest, name.longest) == (len(bills) - 3, 1, 3, 3)
    undeclared = {column.name: column for column in found.undeclared}
    assert undeclared["siteName"].empties == len(bills)
    assert undeclared['it\'s "odd" $1 %s'].nulls == len(bills) - 1
    assert not {"payAmount", "siteProfile", "settleList"} & set(undeclared)


def test_days_limit_the_rows_and_an_empty_table_has_a_profile(hall):
    assert profile(hall, BILLS, days=one_day(DAY)).rows == len(hall.sim.records(BILLS, day=DAY))
    for name in ("refund_transactions", "import_expenses", "closed_rule", "cfg_bonus_rules"):
        assert profile(hall, name).rows == 0
    with pytest.raises(UsageError, match="have no day"):
        profile(hall, "dim_member", days=one_day(DAY))


def test_no_name_or_phone_is_shown(hall):
    for found in (
        profile(hall, BILLS),
        profile(hall, "dim_member"),
        profile(hall, MEMBERS, other=BILLS, on=[("mobile", "member_card_type_name")]),
        profile(hall, MEMBERS, other=BILLS, on=[("nickname", "member_phone")]),
    ):
        assert NAME not in repr(found) and PHONE not in repr(found) and "***" in repr(found)


@pytest.mark.parametrize(
    "source",
    [
        "(select member_id, upper(nickname) as who from billiards_dwd.dim_member) as it",
        "(select member_id, nickname from billiards_dwd.dim_member) as it (member_id, who)",
        "(select 1 member_id, '' who union select 2, nickname from billiards_dwd.dim_member) as it",
        "(select member_id, to_json(m)::text as who from billiards_dwd.dim_member as m) as it",
    ],
)
def test_a_name_stays_personal_under_another_column_name(tmp_path, source):
    (tmp_path / "dws").mkdir()
    (tmp_path / "dws" / "dws_guests.sql").write_text(f"""/*
        purpose = "Guests."
        key = ["member_id"]
        */
        select
            member_id::bigint as member_id,  -- The member.
            who::text as guest,  -- Their name.
            'VIP'::text as grade  -- Their grade.
        from {source}
    """)
    catalog = load_catalog(tmp_path)
    assert personal_columns(catalog, catalog["dws_guests"]) == {"guest"}


@pytest.mark.parametrize("rows_to_sift", [5, 5_000])
def test_candidate_keys_are_unique_in_all_rows_and_minimal(hall, monkeypatch, rows_to_sift):
    monkeypatch.setattr(keys, "ROWS_TO_SIFT", rows_to_sift)
    found = profile(hall, "goods_stock_summary").candidate_keys
    assert ("biz_date", "site_goods_id") in found
    rows = hall.rows("select * from billiards_ods.goods_stock_summary_current")
    for key in found:
        assert len({tuple(row[name] for name in key) for row in rows}) == len(rows)
        assert "site_id" not in key


def test_a_join_is_measured_both_ways_on_the_plain_columns(hall):
    visits = Counter(bill["memberId"] for bill in loaded(hall) if bill["memberId"] > 0)
    members = {member["id"] for member in hall.sim.records(MEMBERS)}
    join = profile(hall, "dwd_settlement_head", other=MEMBERS, on=[("member_id", "id")]).join
    assert join.cardinality == "many:1"
    assert (join.left.matched, join.left.match_rate) == (visits.total(), 1)
    assert join.left.null_keys == len(loaded(hall)) - visits.total()
    assert (join.right.rows, join.right.matched) == (len(members), len(visits))
    assert join.right.most_matches == max(visits.values())
    assert {int(key) for key in join.right.unmatched_keys} <= members - set(visits)
    assert join.right.unmatched_keys

    guessed = profile(hall, BILLS, other="dwd_settlement_head", days=one_day(DAY)).join
    assert (guessed.left.columns, guessed.right.columns) == (["id"], ["order_settle_id"])
    assert (guessed.cardinality, guessed.right.rows) == ("1:1", guessed.left.rows)
    with pytest.raises(UsageError, match="not plain"):
        profile(hall, BILLS, other=MEMBERS)


def test_the_command_prints_a_profile_or_a_mistake(hall):
    shown = hall.etl("profile", "dim_member", "--join", "dwd_settlement_head")
    assert shown.returncode == 0 and "on member_id = member_id" in shown.stdout
    assert NAME not in shown.stdout
    wrong = hall.etl("profile", BILLS, "--join", MEMBERS, "--on", "member=id", "--json")
    assert wrong.returncode == 2 and "Did you mean member_id?" in json.loads(wrong.stdout)["error"]
