import pytest

PRICE_FILE = "cfg_assistant_level_price.csv"
LOWEST_PRICE = "select min(base_course_price) from billiards_dws.cfg_assistant_level_price"
HALL = 2790685415443269


def succeeds(rig, *arguments, **settings):
    result = rig.etl("seed", *arguments, **settings)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_from_the_example_to_own_rules_and_back(rig):
    assert "etl run --layer dwd --layer dws" in succeeds(rig, "--example")
    assert "is_example" in succeeds(rig, "--template", "rules")
    path = rig.home / "rules" / PRICE_FILE
    edited = (
        path.read_text(encoding="utf-8-sig").replace("true", "").replace(",98,190,", ",88,190,7")
    )
    path.write_text(edited, encoding="gb18030")

    output = succeeds(rig, "rules")
    assert "cfg_performance_tier: unchanged" in output
    assert "Warning: cfg_assistant_level_price names hall 7" in output
    assert rig.value(LOWEST_PRICE) == 88
    assert succeeds(rig, "--history").splitlines()[2].endswith("rules: cfg_assistant_level_price")

    succeeds(rig, "--template", "old", "--version", 2)
    succeeds(rig, "old")
    assert rig.value(LOWEST_PRICE) == 98


def test_one_bad_file_loads_none(rig):
    (rig.home / PRICE_FILE).write_text(
        "assistant_level,level_name,base_course_price,bonus_course_price,effective_from\n"
        "10,a,98,190,2026-03-01"
    )
    (rig.home / "cfg_wage_category.csv").write_text(
        "category,effective_from,site_id\nwages,2026-03-01,2790685415443260"
    )
    result = rig.etl("seed", ".", STORE_ID=str(HALL))
    assert result.returncode == 2
    assert "cfg_wage_category.csv, line 2, column site_id" in result.stderr
    assert f"looks like {HALL}" in result.stderr
    assert rig.value(LOWEST_PRICE) is None


@pytest.mark.parametrize("arguments", [(), (".", "--example"), (".", "--version", 1)])
def test_bad_usage(rig, arguments):
    result = rig.etl("seed", *arguments)
    assert result.returncode == 2
    assert "--template DIR" in result.stderr
