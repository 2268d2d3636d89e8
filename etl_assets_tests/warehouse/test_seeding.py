import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import psycopg
import pytest

from etl_assets.days import ALL_DAYS, DayRange
from etl_assets.errors import UsageError
from etl_assets.files.seed_files import SHIPPED_SEEDS, read_seed_folder
from etl_assets.warehouse import ledger
from etl_assets.warehouse.config_changes import affected_days
from etl_assets.warehouse.config_history import rules_as_of, versions
from etl_assets.warehouse.connection import connect
from etl_assets.warehouse.known_ids import known_ids
from etl_assets.warehouse.seeding import fill_empty_mappings, rules_to_edit, seed

PRICE, BONUS, SKILL = "cfg_assistant_level_price", "cfg_bonus_rules", "cfg_skill_type"
PRICES = "assistant_level,level_name,base_course_price,bonus_course_price,effective_from"
SKILLS = "skill_name,course_type,effective_from,effective_to,note"
NO_BONUSES = "bonus_type,amount,effective_from"
SKILL_READER = "dwd_assistant_service_log"


def prices(rig):
    rows = rig.rows(f"select base_course_price from billiards_dws.{PRICE} order by 1")
    return [row["base_course_price"] for row in rows]


def owed_by(rig, *skills):
    ledger.take_owed(rig.connection, SKILL_READER)
    rig.seed(SKILL, SKILLS, *skills)
    return ledger.take_owed(rig.connection, SKILL_READER)


def test_only_days_whose_rules_differ_are_owed(rig):
    after = DayRange(date(2026, 3, 11), ALL_DAYS.last)
    rig.seed(SKILL, SKILLS, "a,BASE,2026-01-01")
    assert owed_by(rig, "a,BASE,2026-01-01,,a note") == []
    assert rig.value(f"select note from billiards_dws.{SKILL}") == "a note"
    assert owed_by(rig, "a,BASE,2026-01-01,2026-03-10", "a,BASE,2026-03-11") == []
    assert owed_by(rig, "a,BASE,2026-01-01,2026-03-10") == [after]
    assert owed_by(rig, "a,BONUS,2026-01-01,2026-03-10") == [
        DayRange(date(2026, 1, 1), date(2026, 3, 10))
    ]


def test_affected_days_agree_with_a_comparison_of_each_day():
    chance = random.Random(1)
    days = list(DayRange(date(2026, 1, 1), date(2026, 1, 20)))

    def some_rules():
        ends = [sorted(chance.choices(days, k=2)) for _ in range(chance.randrange(5))]
        return [{"x": chance.randrange(2), "effective_from": a, "effective_to": b} for a, b in ends]

    def on(day, rules):
        return {r["x"] for r in rules if r["effective_from"] <= day <= r["effective_to"]}

    for _ in range(300):
        before, after = some_rules(), some_rules()
        found = [day for part in affected_days(before, after) for day in part]
        assert found == [day for day in days if on(day, before) != on(day, after)]


def test_changes_are_described(rig):
    rig.seed(PRICE, PRICES, "10,a,98,190,2026-01-01", "20,b,108,190,2026-02-01")
    assert rig.seed(PRICE, PRICES, "10,a,99.50,190,2026-01-01", "30,c,1,2,2026-03-01") == [
        f"{PRICE}: 1 added, 1 removed, 1 changed.",
        "  - assistant_level=20 level_name=b base_course_price=108 bonus_course_price=190, "
        "2026-02-01 onwards",
        "  + assistant_level=30 level_name=c base_course_price=1 bonus_course_price=2, "
        "2026-03-01 onwards",
        "  ~ assistant_level=10, from 2026-01-01: base_course_price 98 -> 99.50",
        "  Days owed: 2026-01-01 onwards.",
        "Saved as version 3.",
    ]


def test_the_same_rules_again_change_nothing(rig):
    rig.seed(PRICE, PRICES, "10,a,98,190,2026-01-01", "20,b,108,190,2026-01-01")
    before = versions(rig.connection), rig.rows("select * from etl_admin.owed_days")
    lines = rig.seed(PRICE, PRICES, "20,b,108.00,190,2026/1/1", "10,a,98,190,2026-01-01")
    assert lines == [f"{PRICE}: unchanged."]
    assert (versions(rig.connection), rig.rows("select * from etl_admin.owed_days")) == before


def test_a_failure_half_way_leaves_nothing(rig):
    rules = read_seed_folder(rig.catalog, SHIPPED_SEEDS)
    before = versions(rig.connection), rig.rows("select * from etl_admin.owed_days")
    with pytest.raises(psycopg.errors.UniqueViolation):
        seed(rig.connection, rig.catalog, {PRICE: rules[PRICE], SKILL: rules[SKILL][:1] * 2}, "x")
    assert prices(rig) == []
    assert (versions(rig.connection), rig.rows("select * from etl_admin.owed_days")) == before


def test_concurrent_seedings_take_turns(rig):
    [first, *_] = read_seed_folder(rig.catalog, SHIPPED_SEEDS)[PRICE]

    def seed_level(level):
        with connect(rig.variables["pg_dsn"]) as connection:
            rule = first | {"assistant_level": level, "base_course_price": level}
            seed(connection, rig.catalog, {PRICE: [rule]}, str(level))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(seed_level, range(6)))
    history = versions(rig.connection)
    assert [version.number for version in history] == [1, 2, 3, 4, 5, 6, 7]
    assert prices(rig) == [int(history[-1].origin)]


def test_a_build_under_way_keeps_its_rules_and_the_change_stays_owed(rig):
    rig.seed(SKILL, SKILLS, "a,BASE,2026-01-01")
    with connect(rig.variables["pg_dsn"]) as build, build.transaction():
        build.execute("set transaction isolation level repeatable read")
        ledger.take_owed(build, SKILL_READER)
        rig.seed(SKILL, SKILLS, "a,BONUS,2026-01-01")
        seen = build.execute(f"select course_type from billiards_dws.{SKILL}").fetchall()
    assert seen == [("BASE",)]
    assert ledger.owed(rig.connection)[SKILL_READER] == [DayRange(date(2026, 1, 1), ALL_DAYS.last)]


def test_every_earlier_version_is_kept_even_one_made_by_hand(rig):
    rig.seed(PRICE, PRICES, "10,a,98.10,190,2026-01-01")
    rig.connection.execute(f"update billiards_dws.{PRICE} set base_course_price = 55")
    rig.seed(PRICE, PRICES, "10,a,100,190,2026-01-01")
    kept = [rules_as_of(rig.connection, rig.catalog, number) for number in (2, 3, 4)]
    assert [rules[PRICE][0]["base_course_price"] for rules in kept] == [Decimal("98.1"), 55, 100]
    assert all(len(rules[SKILL]) == 3 for rules in kept)
    with pytest.raises(UsageError, match="no version 5"):
        rules_as_of(rig.connection, rig.catalog, 5)


def test_the_example_and_init_leave_edited_mappings_alone(rig):
    rig.seed(SKILL, SKILLS, "a,BASE,2026-01-01")
    rig.seed_example()
    assert all(line.endswith("unchanged.") for line in rig.seed_example())
    fill_empty_mappings(rig.connection, rig.catalog)
    assert prices(rig) == [98, 108, 118, 138]
    assert rig.rows(f"select skill_name from billiards_dws.{SKILL}") == [{"skill_name": "a"}]


@pytest.mark.parametrize(
    "own",
    [
        (PRICE, PRICES, "10,a,1,1,2026-01-01"),
        (PRICE, f"{PRICES},is_example", "10,a,1,1,2026-01-01,true"),
        (BONUS, NO_BONUSES),
    ],
)
def test_the_example_never_replaces_a_halls_own_rules(rig, own):
    rig.seed(*own)
    with pytest.raises(UsageError, match=f"own rules in {own[0]}"):
        rig.seed_example()
    assert rig.value("select count(*) from billiards_dws.cfg_performance_tier") == 0


def test_emptied_bonus_rules_are_announced_and_stay_empty_in_the_template(rig):
    assert len(rules_to_edit(rig.connection, rig.catalog)[BONUS]) == 9
    rig.seed_example()
    assert any("now empty" in line for line in rig.seed(BONUS, NO_BONUSES))
    assert rules_to_edit(rig.connection, rig.catalog)[BONUS] == []


def test_loaded_halls_and_skills_are_known_ids(rig):
    rig.load("settlement_records", "assistant_service_records")
    known = known_ids(rig.connection, rig.catalog, [7])
    assert known["site_id"] == {7, rig.site_id}
    skill = rig.value("select max(skill_id) from billiards_ods.assistant_service_records")
    assert skill in known["skill_id"]


def test_a_changed_mapping_converges(rig):
    rig.seed_example()
    rig.run()
    codes = (SHIPPED_SEEDS / "cfg_source_code.csv").read_text(encoding="utf-8")
    codes = codes.replace("3,SHOP_SALE,,2000-01-01,", "3,SHOP_SALE,,2000-01-01,2026-02-28")
    query = """
        select count(*) filter (where order_date < '2026-03-01') as february, count(*) as total
        from billiards_dws.dws_order_summary
    """
    [before] = rig.rows(query)
    rig.seed("cfg_source_code", codes, "settle_type,3,OTHER,,2026-03-01")
    rig.build()
    [after] = rig.rows(query)
    assert after["february"] == before["february"]
    assert after["total"] < before["total"]
    rig.assert_equals_a_rebuild()
