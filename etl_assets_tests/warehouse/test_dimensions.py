from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import psycopg
import pytest

from etl_assets.days import SHANGHAI, now
from etl_assets.simulator import SMALL, Simulator
from etl_assets.tables.spec import SqlTable
from etl_assets_tests.rig import CATALOG, one_day

MEMBERS, TREE = "member_profiles", "stock_goods_category_tree"
DIMENSIONS = [table for table in CATALOG.of(SqlTable).values() if table.is_scd2]


def refresh(rig, source=MEMBERS, dimension="dim_member"):
    rig.load(source)
    rig.build(dimension)


def periods(rig, key):
    query = "select * from billiards_dwd.dim_member where member_id = $1 order by scd2_version"
    return rig.rows(query, key)


def test_each_change_of_an_attribute_starts_a_period(rig):
    key = rig.sim.records(MEMBERS)[0]["id"]
    for fields in ({"nickname": "A"}, {"nickname": "B"}, {"pay_money_sum": 1}, {"nickname": "A"}):
        rig.sim.change(MEMBERS, key, **fields)
        refresh(rig)
    rows = periods(rig, key)
    assert [(r["scd2_version"], r["nickname"], r["scd2_is_current"]) for r in rows] == [
        (1, "A", 0),
        (2, "B", 0),
        (3, "A", 1),
    ]
    assert rows[0]["scd2_start_time"] == datetime(1970, 1, 1, tzinfo=UTC)
    assert rows[-1]["scd2_end_time"].date() == date(9999, 12, 31)
    assert all(a["scd2_end_time"] == b["scd2_start_time"] for a, b in pairwise(rows))


def test_a_deletion_closes_the_period_and_a_restoration_opens_another(rig):
    key = rig.sim.records(MEMBERS)[0]["id"]
    refresh(rig)
    rig.sim.delete(MEMBERS, key)
    refresh(rig)
    assert [row["scd2_is_current"] for row in periods(rig, key)] == [0]
    rig.sim.restore(MEMBERS, key)
    refresh(rig)
    first, second = periods(rig, key)
    assert first["scd2_end_time"] < second["scd2_start_time"]
    assert second["scd2_is_current"] == 1


def test_a_record_first_seen_deleted_still_joins_older_facts(rig):
    key = rig.sim.records(MEMBERS)[0]["id"]
    rig.sim.change(MEMBERS, key, is_delete=1, nickname="")
    refresh(rig)
    [row] = periods(rig, key)
    assert (row["scd2_start_time"].year, row["scd2_is_current"], row["nickname"]) == (1970, 0, None)


def test_an_unreadable_version_changes_no_period(rig):
    key = rig.sim.records(MEMBERS)[0]["id"]
    refresh(rig)
    before = periods(rig, key)
    rig.sim.change(MEMBERS, key, nickname="B", create_time="soon")
    refresh(rig)
    assert periods(rig, key) == before
    assert [result.status for result in rig.problems()] == ["failed"]


def test_subcategories_have_their_own_histories(rig):
    refresh(rig, TREE, "dim_goods_category")
    root = rig.sim.records(TREE)[0]
    kept, dropped, *others = root["categoryBoxes"]
    rig.sim.change(TREE, root["id"], categoryBoxes=[kept | {"category_name": "new"}, *others])
    refresh(rig, TREE, "dim_goods_category")

    def history(node):
        return rig.value(
            "select array_agg(category_name || scd2_is_current order by scd2_version) "
            "from billiards_dwd.dim_goods_category where category_id = $1",
            node["id"],
        )

    assert history(root) == [root["category_name"] + "1"]
    assert history(kept) == [kept["category_name"] + "0", "new1"]
    assert history(dropped) == [dropped["category_name"] + "0"]


def test_a_hall_renamed_and_renamed_back_ends_with_its_first_name(make_rig):
    today = now().astimezone(SHANGHAI).replace(tzinfo=None)
    rig = make_rig(
        Simulator(today.date() - timedelta(days=1), today + timedelta(days=1), size=SMALL)
    )
    days = one_day(today.date()).widened(1)
    for name in ("A", "B", "A"):
        rig.sim.change_site_profile(rig.site_id, shop_name=name)
        paid = (now() + timedelta(seconds=1)).strftime("%Y-%m-%d %H:%M:%S")
        rig.sim.add("settlement_records", rig.site_id, payTime=paid)
        rig.load("settlement_records", days=days)
        rig.build("dim_site")
        current = "select shop_name from billiards_dwd.dim_site where scd2_is_current = 1"
        assert rig.value(current) == name
    assert rig.value("select count(*) from billiards_ods.site_profiles") == 2


def test_the_database_forbids_overlaps_and_a_second_current_row(rig):
    rig.run()
    assert len(DIMENSIONS) == 9
    for table in DIMENSIONS:
        insert = f"""
            insert into {table.relation}
                ({table.key[0]}, scd2_version, scd2_start_time, scd2_end_time, scd2_is_current)
            select min({table.key[0]}), 9, $1::timestamptz, $2::timestamptz, $3
            from {table.relation} where scd2_is_current = 1
        """
        with pytest.raises(psycopg.errors.ExclusionViolation):
            rig.connection.execute(insert, ["2020-01-01", "2020-01-02", 0])
        with pytest.raises(psycopg.errors.UniqueViolation):
            rig.connection.execute(insert, ["1950-01-01", "1950-01-02", 1])
