import codecs
from datetime import date
from decimal import Decimal

import pytest

from etl_assets.errors import UsageError
from etl_assets.files.problems import BadFilesError
from etl_assets.files.seed_files import MAX_BYTES, MAX_ROWS, SHIPPED_SEEDS, read_seed_folder
from etl_assets.files.seed_template import write_seed_folder
from etl_assets.tables.spec import ConfigTable
from etl_assets_tests.rig import CATALOG

PRICE, TIER, BONUS = "cfg_assistant_level_price", "cfg_performance_tier", "cfg_bonus_rules"
SKILL, CODE = "cfg_skill_type", "cfg_source_code"
HEADERS = {
    PRICE: "assistant_level,level_name,base_course_price,bonus_course_price",
    TIER: "tier_name,min_hours,max_hours,base_deduction,bonus_deduction_ratio",
    BONUS: "bonus_type,assistant_level,min_hours,min_bonus_hours,rank,amount",
    SKILL: "skill_id,skill_name,course_type",
    CODE: "code_set,code,meaning",
}
HEADER = f"{HEADERS[PRICE]},effective_from"
ROW = "10,初级,98,1200.50,2026-03-01"
CLEAN = f"{HEADER}\n{ROW}\n"


def write(folder, table, *rows):
    lines = [f"{HEADERS[table]},effective_from,effective_to,site_id", *rows]
    (folder / f"{table}.csv").write_text("\n".join(lines), encoding="utf-8")


def refusal(folder):
    with pytest.raises(BadFilesError) as caught:
        read_seed_folder(CATALOG, folder)
    return caught.value.problems


SAVED = {
    **{name: CLEAN.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "gb18030")},
    "big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "semicolons": CLEAN.replace(",", ";").replace("1200", "1,200").encode(),
    "excel's unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "title and blank rows": f"助教价格,,,,\n\n{HEADER}\n,,,,\n{ROW}\n\n".encode("gb18030"),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "header case": f"{HEADER.replace('_', ' ').title()}\n{ROW}".encode(),
    "column order": "\n".join(",".join(x.split(",")[::-1]) for x in (HEADER, ROW)).encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
    "typed": f'{HEADER},is_example\n１０,初级,¥98,"1,200.50",2026年3月1日,FALSE'.encode(),
    "open end": f"{HEADER},effective_to\n{ROW},9999-12-31".encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(tmp_path, form):
    (tmp_path / f"{PRICE}.csv").write_bytes(SAVED[form])
    assert read_seed_folder(CATALOG, tmp_path)[PRICE] == [
        {
            "assistant_level": 10,
            "level_name": "初级",
            "base_course_price": 98,
            "bonus_course_price": Decimal("1200.5"),
            "site_id": None,
            "effective_from": date(2026, 3, 1),
            "effective_to": None,
            "is_example": False,
            "note": None,
        }
    ]


@pytest.mark.parametrize("name", ["Rië Gôlä-Geçsôfî", "¥", "VIP（大）"])
def test_text_is_kept_as_written(tmp_path, name):
    write(tmp_path, PRICE, f"10,{name},98,190,2026-03-01")
    assert read_seed_folder(CATALOG, tmp_path)[PRICE][0]["level_name"] == name


@pytest.mark.parametrize(
    ("table", "rows", "line", "column", "cause"),
    [
        (PRICE, "10,a,abc,1,2026-03-01", 2, "base_course_price", "not a number"),
        (PRICE, "10,a,-¥1,1,2026-03-01", 2, "base_course_price", "negative"),
        (PRICE, "10,,1,1,2026-03-01", 2, "level_name", "filled in"),
        (PRICE, "10,a,1,1,2026-03-02", 2, "effective_from", "whole months"),
        (PRICE, "10,a,1,1,2028-02-01,2028-02-28", 2, "effective_to", "whole months"),
        (PRICE, "10,a,1,1,2026-03-01,2026-01-31", 2, "effective_to", "before"),
        (PRICE, "10,a,1,1,2026-03-01,,0", 2, "site_id", "less than 1"),
        (PRICE, "10,a,1,1,2026-03-01 10,a,2,2,2026-05-01", 3, "effective_from", "overlaps line 2"),
        (PRICE, "10,a,1,200,1,2026-03-01,,", 2, "", "no heading"),
        (PRICE, '10,"a,1,1,2026-03-01 20,b,1,1,2026-03-01', 2, "", "quotation"),
        (PRICE, "", 0, "", "cannot be empty"),
        (TIER, "a,0,,1,40,2026-03-01", 2, "bonus_deduction_ratio", "more than 1"),
        (TIER, "a,5,,1,0,2026-03-01", 2, "min_hours", "gap from 0 to 5"),
        (TIER, "a,0,9,1,0,2026-03-01", 2, "max_hours", "ends at 9"),
        (TIER, "a,0,9,1,0,2026-03-01 b,8,,1,0,2026-03-01", 3, "min_hours", "overlaps at 8"),
        (TIER, "a,0,9,1,0,2026-03-01 b,9,,1,0,2026-03-01,2026-04-30", 2, "max_hours", "2026-05-01"),
        (TIER, "a,0,,1,0,2026-03-01 b,9,,1,0,2026-03-01,,7", 3, "min_hours", "hall 7"),
        (TIER, "a,x,9,1,0,2026-03-01 b,9,,1,0,2026-03-01", 2, "min_hours", "not a number"),
        (BONUS, "PRIZE,,,,1,5,2026-03-01", 2, "bonus_type", "not one of"),
        (BONUS, "GUARANTEE,,9,1,,5,2026-03-01", 2, "assistant_level", "filled in for GUARANTEE"),
        (BONUS, "SPRINT,,9,1,,5,2026-03-01", 2, "min_bonus_hours", "does not apply"),
        (BONUS, "TOP_RANK,,,,0,5,2026-03-01", 2, "rank", "less than 1"),
        (
            BONUS,
            "GUARANTEE,10,8,1,,5,2026-03-01 GUARANTEE,10,9,1,,6,2026-03-01",
            3,
            "effective_from",
            "assistant_level 10",
        ),
        (SKILL, "1,a,BASE,2026-03-05", 2, "skill_id", "exactly one"),
        (SKILL, ",,BASE,2026-03-05", 2, "skill_id", "exactly one"),
        (SKILL, "1,,BASE,2026-03-05,2026-03-09 1,,BONUS,2026-03-09", 3, "effective_from", "03-09"),
        (CODE, "settle,1,OTHER,2026-03-01", 2, "code_set", "not one of"),
        (CODE, "pay_status,1,OTHER,2026-03-01", 2, "meaning", "SUCCEEDED, FAILED"),
    ],
)
def test_one_mistake_is_one_problem(tmp_path, table, rows, line, column, cause):
    write(tmp_path, table, *rows.split())
    [problem] = refusal(tmp_path)
    assert (problem.file.stem, problem.line, problem.column) == (table, line, column)
    assert cause in problem.message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{HEADER},efective_to\n{ROW},".encode(), "Did you mean effective_to"),
        (f"{HEADER},Level Name\n{ROW},x".encode(), "twice"),
        (f"{HEADERS[PRICE]}\n10,a,1,1".encode(), "lacks"),
        (f"20,a,1,1,2026-03-01\n{CLEAN}".encode(), "above the header"),
        (ROW.encode(), "no header"),
        (b"", "no header"),
        (b"PK\x03\x04\x00\x00\xff\xfe\x80", "not text"),
        (b"x" * (MAX_BYTES + 1), "limit"),
        (f"{HEADER}\n".encode() + f"{ROW}\n".encode() * (MAX_ROWS + 1), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_cannot_be_read(tmp_path, content, cause):
    (tmp_path / f"{PRICE}.csv").write_bytes(content)
    [problem] = refusal(tmp_path)
    assert cause in problem.message


def test_every_problem_is_reported_at_once(tmp_path):
    write(tmp_path, PRICE, '10,"two\nlines",-1,x,2026-03-01', "", "10,a,1,1,2026-04-01")
    write(tmp_path, SKILL, ",a,FREE,2026-03-01")
    (tmp_path / "cfg_bonus_rule.csv").touch()
    (tmp_path / f"{TIER}.xlsx").touch()
    (tmp_path / f"~${PRICE}.csv").touch()
    assert [(p.file.name, p.line, p.column) for p in refusal(tmp_path)] == [
        (f"{PRICE}.csv", 2, "base_course_price"),
        (f"{PRICE}.csv", 2, "bonus_course_price"),
        (f"{PRICE}.csv", 5, "effective_from"),
        ("cfg_bonus_rule.csv", 0, ""),
        (f"{TIER}.xlsx", 0, ""),
        (f"{SKILL}.csv", 2, "course_type"),
    ]


def test_a_folder_without_csv_files_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no CSV"):
        read_seed_folder(CATALOG, tmp_path)
    with pytest.raises(UsageError, match="not a folder"):
        read_seed_folder(CATALOG, tmp_path / "absent")


def test_choices_match_in_any_case(tmp_path):
    write(tmp_path, CODE, "Settle_Type,9,other,2026-03-05", "relate_type,9,OTHER,2026-03-05")
    assert [(r["code_set"], r["meaning"]) for r in read_seed_folder(CATALOG, tmp_path)[CODE]] == [
        ("settle_type", "OTHER"),
        ("relate_type", "OTHER"),
    ]


def test_each_table_ships_with_rows_and_only_pay_rules_are_examples():
    shipped = read_seed_folder(CATALOG, SHIPPED_SEEDS)
    for name, table in CATALOG.of(ConfigTable).items():
        assert {rule["is_example"] for rule in shipped[name]} == {table.is_pay_rule}


def test_written_files_read_back_and_are_never_overwritten(tmp_path):
    rules = read_seed_folder(CATALOG, SHIPPED_SEEDS)
    rules[PRICE][0] |= {"site_id": 2790685415443269, "note": 'a, "b";\nc'}
    paths = write_seed_folder(CATALOG, rules, tmp_path)
    assert read_seed_folder(CATALOG, tmp_path) == rules
    assert paths[PRICE].read_bytes().startswith(codecs.BOM_UTF8)
    assert b",2790685415443269\t," in paths[PRICE].read_bytes()

    paths[BONUS].unlink()
    with pytest.raises(UsageError, match="already holds"):
        write_seed_folder(CATALOG, rules, tmp_path)
    assert not paths[BONUS].exists()
