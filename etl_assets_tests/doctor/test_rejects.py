"""`etl rejects`."""

from datetime import date

from etl_assets.simulator import MISSING, SMALL, Simulator
from etl_assets.tables.spec import BILLS
from etl_assets_tests.doctor.commands import document, own_copy
from etl_assets_tests.rig import CLOCK, DAYS

SERVICES = "assistant_service_records"


def test_a_healthy_warehouse_has_none(rig):
    rig.load()

    assert document(rig, "rejects", 0) == {"ok": True, "set_aside": [], "unmapped": []}


def test_set_aside_records_are_grouped_by_their_problem(rig):
    rig.sim.behaviour.renamed_fields = {BILLS: {"payAmount": "paid"}}
    odd = rig.sim.records(BILLS, day=date(2026, 3, 2))[0]["id"]
    rig.sim.change(BILLS, odd, goodsMoney="some")
    rig.load(BILLS)

    one, every = document(rig, "rejects", 1)["set_aside"]

    keys = sorted(str(bill["id"]) for bill in rig.sim.records(BILLS))
    assert every == {
        "table": BILLS,
        "site_id": rig.site_id,
        "problem": "payAmount is missing",
        "count": len(keys),
        "first_day": str(DAYS.first),
        "last_day": str(DAYS.last),
        "sample_keys": keys[:5],
        "file": f"$ETL_TABLES_DIR/ods/{BILLS}.toml",
        "copy_command": f"etl table copy {BILLS}",
    }
    assert (one["problem"], one["last_day"]) == ("goodsMoney is not a number", "2026-03-02")
    assert one["sample_keys"] == [str(odd)]
    assert len(rig.etl("rejects").stdout.splitlines()) == 6


def test_a_mapping_counts_only_for_its_hall_and_days(make_rig):
    rig = make_rig(Simulator(DAYS.first, CLOCK, size=SMALL, halls=2))
    first, second = rig.sim.site_ids
    rig.seed(
        "cfg_source_code",
        "code_set,code,meaning,site_id,effective_from,effective_to",
        "settle_type,1,TABLE_SALE,,2000-01-01,2026-02-28",
        f"settle_type,1,TABLE_SALE,{first},2026-03-01,",
        "settle_type,3,SHOP_SALE,,2000-01-01,",
        "settle_type,6,REFUND,,2000-01-01,",
        "is_first,1,FIRST,,2000-01-01,",
    )
    rig.load(BILLS)
    rig.build("dwd_settlement_head")

    [value] = document(rig, "rejects", 1)["unmapped"]

    march = [b for day in DAYS if day.month == 3 for b in rig.sim.records(BILLS, second, day)]
    count = sum(bill["settleType"] == 1 for bill in march)
    assert (value["field"], value["value"], value["count"]) == ("settleType", 1, count)
    assert (value["site_ids"], value["first_day"]) == ([second], "2026-03-01")
    assert value["fix"]["lines"] == []
    query = "select count(*) from billiards_dwd.dwd_settlement_head where settle_kind = 'UNMAPPED'"
    assert rig.value(query) == count


def test_a_skill_matches_by_id_or_name_and_deleted_records_need_no_mapping(rig):
    rig.seed_example()
    live = [service["id"] for service in rig.sim.records(SERVICES) if not service["is_delete"]]
    rig.seed(
        "cfg_skill_type",
        "skill_id,skill_name,course_type,effective_from",
        "77,,BASE,2000-01-01",
        *(f",{name},BASE,2000-01-01" for name in ("基础课", "包厢课", "附加课")),
    )
    rig.sim.change(SERVICES, live[0], skill_id=77, skill_name="known by id")
    rig.sim.change(SERVICES, live[1], skill_id=78, skill_name="花式, 表演")
    rig.sim.change(SERVICES, live[2], skill_name="deleted", is_delete=1)
    rig.sim.change(SERVICES, live[3], skill_id=MISSING, skill_name=MISSING)
    rig.sim.change(SERVICES, live[4], assistant_level=50)
    rig.load(SERVICES)

    unmapped = document(rig, "rejects", 1)["unmapped"]

    assert {it["value"]: it["fix"]["lines"] for it in unmapped} == {
        "花式, 表演": [',"花式, 表演",...,,2000-01-01,,,'],
        None: [],
        50: ["50,...,...,...,,2000-01-01,,,"],
    }
    assert "cfg_skill_type.csv" in rig.etl("rejects").stdout


def test_it_refuses_a_warehouse_that_is_absent_or_behind_its_files(rig):
    assert "no warehouse" in document(rig, "rejects", 1, PG_DSN="")["error"]
    own_copy(rig, BILLS, 'from = "payAmount"', 'from = "paid"')
    assert "Run `etl init`" in document(rig, "rejects", 1)["error"]
