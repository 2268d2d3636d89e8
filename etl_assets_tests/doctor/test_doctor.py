"""`etl doctor`, against each thing that the real service might turn out to do."""

import json
import subprocess
import sys
from base64 import urlsafe_b64encode
from datetime import timedelta

import pytest

from etl_assets.days import now
from etl_assets.doctor.token import expiry_of
from etl_assets.simulator import MISSING, SMALL, Simulator
from etl_assets.tables.spec import BILLS, OdsTable
from etl_assets.warehouse.connection import API_LOCK, advisory_lock
from etl_assets_tests.doctor.commands import doctor, findings, own_copy, seen
from etl_assets_tests.rig import CATALOG, CLOCK, DAYS, ETL, TICKETS

SERVICES = "assistant_service_records"


def everything_stored(rig):
    relations = rig.rows(
        "select schemaname || '.' || tablename as name from pg_tables "
        "where schemaname not in ('pg_catalog', 'information_schema')"
    )
    digest = "select md5(string_agg(t.xmin || t::text, '' order by t::text)) from {} as t"
    return {row["name"]: rig.value(digest.format(row["name"])) for row in relations}


def jwt(claims):
    return f"e30.{urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


def test_a_healthy_hall_gets_a_short_calm_report_and_nothing_is_written(rig):
    rig.seed_example()
    rig.load()
    before = everything_stored(rig)
    rig.sim.requests.clear()

    report = doctor(rig, 0)

    assert report["problems"] == report["warnings"] == report["notes"] == []
    assert report["token"] == "accepted; expires 2100-01-01 08:00 Shanghai time"
    assert report["halls"] == f"{rig.site_id} answers"
    assert {it["table"] for it in report["endpoints"]} == CATALOG.of(OdsTable).keys()
    assert all(it["answers"] and it["sampled"] for it in report["endpoints"])
    assert {it["success_code"] for it in report["endpoints"]} == {"0"}
    assert seen(report, SERVICES)["list_key"] == "orderAssistantDetails"
    assert seen(report, BILLS)["window_fields"] == ["payTime"]
    assert seen(report, "goods_stock_summary")["window"] == "honoured"
    assert "settleRelateId" in seen(report, BILLS)["undeclared_fields"]
    assert report["requests"] == len(rig.sim.requests)
    # The simulated hall closed long ago, so most requests look back through empty months.
    trading = [it for it in rig.sim.requests if not any(map(is_after_closing, it.body.values()))]
    assert len(trading) < 100

    lines = rig.etl("doctor").stdout.splitlines()
    assert len(lines) < 38
    assert lines[-1].startswith("0 problems, ")
    assert everything_stored(rig) == before


def is_after_closing(value):
    return isinstance(value, str) and value > "2026-04-02"


def test_switches_that_loads_allow_for_are_reported_and_pass(rig):
    behaviour = rig.sim.behaviour
    behaviour.success_code, behaviour.list_key, behaviour.max_limit = 200, "rows", 7
    behaviour.newest_first, behaviour.ticket_nested = True, False
    behaviour.window_start_included, behaviour.window_end_included = False, True

    report = doctor(rig, 0)

    assert report["warnings"] == []
    assert {it["success_code"] for it in report["endpoints"]} == {"200"}
    assert {it["list_key"] for it in report["endpoints"] if it["table"] != TICKETS} == {"rows"}
    assert {it["limit_clamped_to"] for it in report["endpoints"]} == {7, None}
    assert seen(report, BILLS)["limit_clamped_to"] == 7
    assert seen(report, BILLS)["window_fields"] == ["payTime"]


def test_an_ignored_window_and_failing_tickets_are_warnings(rig):
    rig.sim.behaviour.window, rig.sim.behaviour.tickets_failing = "ignored", True

    report = doctor(rig, 0)

    windowed = {name for name, it in CATALOG.of(OdsTable).items() if it.shape == "windowed"}
    assert findings(report, "window_ignored").keys() == windowed
    assert "1400" in findings(report, "request")[TICKETS]["message"]
    assert rig.etl("doctor").stdout.count("The window is ignored") == 1


def test_a_window_on_another_time_names_that_time(rig):
    rig.sim.behaviour.window = "other"

    report = doctor(rig, 0)

    assert seen(report, BILLS)["window_fields"] == ["createTime"]
    assert seen(report, SERVICES)["window_fields"] == ["start_use_time"]
    assert {BILLS, SERVICES} <= findings(report, "window_field").keys()
    assert "member_balance_changes" not in findings(report, "window_field")


def test_mistakes_in_a_table_file_get_the_line_that_corrects_them(rig):
    sales, payments = "store_goods_sales_records", "payment_transactions"
    own_copy(rig, BILLS, 'unwrap = "settleList"', "")
    own_copy(rig, sales, 'window = "start_end"', 'window = "range"')
    own_copy(rig, payments, 'window = "pay"', 'window = "start_end"')
    own_copy(rig, SERVICES, 'key = "id"', 'key = "site_assistant_id"')

    report = doctor(rig, 1)

    fixes = {it["table"]: it["fix"] for it in report["problems"] + report["warnings"] if it["fix"]}
    assert {table: fix["lines"] for table, fix in fixes.items()} == {
        BILLS: ['unwrap = "settleList"'],
        sales: ['window = "start_end"'],
        payments: ['window = "pay"'],
        SERVICES: ['key = "..."'],
    }
    assert fixes[BILLS]["file"] == str(rig.home / "tables" / "ods" / f"{BILLS}.toml")
    assert fixes[BILLS]["before"] is None
    assert findings(report, "outdated")


def test_unreadable_and_missing_values_are_counted_and_an_empty_endpoint_is_named(rig):
    bills = rig.sim.records(BILLS, day=DAYS.last)
    for bill in bills[:2]:
        rig.sim.change(BILLS, bill["id"], payAmount="twelve")
    rig.sim.change(BILLS, bills[2]["id"], goodsMoney=MISSING)
    rig.sim.change(BILLS, bills[3]["id"], goodsMoney=None)
    rig.sim.fail("empty", entity="refund_transactions", times=None)
    rig.sim.fail("http_500", entity="payment_transactions", times=None)
    rig.sim.fail("http_500", entity="member_profiles", times=1)

    report = doctor(rig, 1)

    march = sum(len(rig.sim.records(BILLS, day=day)) for day in DAYS if day.month == 3)
    assert sorted(it["message"].split(" sampled")[0] for it in report["problems"][1:]) == [
        f"goodsMoney is missing from 1 of {march}",
        f"goodsMoney is missing in 1 of {march}",
        f"payAmount is not a number in 2 of {march}",
    ]
    assert findings(report, "request").keys() == {"payment_transactions"}
    assert findings(report, "no_records").keys() == {"refund_transactions"}


def test_an_optional_field_is_missed_when_ods_shows_that_it_used_to_come(rig):
    rig.load(SERVICES, "table_fee_transactions")
    rig.sim.behaviour.renamed_fields = {SERVICES: {"is_delete": "voidMark"}}
    for fee in rig.sim.records("table_fee_transactions"):
        rig.sim.change("table_fee_transactions", fee["id"], is_delete=MISSING, cloth="green")

    report = doctor(rig, 1)

    absent = findings(report, "absent_field")
    assert absent[SERVICES]["severity"] == "problem"
    assert absent[SERVICES]["candidates"][0] == "voidMark"
    assert absent["table_fee_transactions"]["severity"] == "warning"
    assert 'from = "..."' in absent["table_fee_transactions"]["fix"]["lines"][0]
    assert seen(report, "table_fee_transactions")["new_fields"] == ["cloth"]


def test_an_unmapped_code_comes_with_evidence_and_its_row(rig):
    rig.sim.behaviour.recoded = {(BILLS, "settleType"): {3: 33}}

    finding = findings(doctor(rig, 1), "unmapped_code")[BILLS]

    march = [bill for day in DAYS if day.month == 3 for bill in rig.sim.records(BILLS, day=day)]
    goods = [bill["goodsMoney"] for bill in march if bill["settleType"] == 3]
    assert finding["evidence"][0].startswith(
        f"33 (unmapped): {len(goods)} seen; on average goodsMoney {sum(goods) / len(goods):.2f}"
    )
    assert "never seen: 3 (SHOP_SALE)" in finding["evidence"][-1]
    assert finding["fix"]["file"] == "DIR/cfg_source_code.csv"
    assert finding["fix"]["lines"] == ["settle_type,33,...,,2000-01-01,,,"]
    assert "SHOP_SALE" in finding["fix"]["choices"]


def test_each_hall_is_asked_and_disabled_tables_are_not(make_rig):
    rig = make_rig(Simulator(DAYS.first, CLOCK, size=SMALL, halls=2), disabled_tables=TICKETS)
    first, second = rig.sim.site_ids
    table = rig.sim.records("site_tables_master", second)[0]
    rig.sim.change("site_tables_master", table["id"], areaName="露台")

    report = doctor(rig, 1, STORE_ID=f"7,{first},{second}")

    assert report["halls"] == f"7 is silent; {first} answers; {second} answers"
    assert [it["kind"] for it in report["problems"]] == ["hall", "unmapped_code"]
    assert report["problems"][1]["fix"]["lines"] == ["露台,...,,2000-01-01,,,"]
    assert TICKETS not in {request.entity for request in rig.sim.requests}


@pytest.mark.parametrize("fault", ["http_500", "html", "hang"])
def test_an_outage_is_one_message(rig, fault):
    rig.sim.fail(fault, times=None)

    report = doctor(rig, 1, API_TIMEOUT="0.5")

    assert [it["kind"] for it in report["problems"]] == ["outage"]
    assert "format" in report["database"]
    assert len(rig.sim.requests) <= (17 if fault == "hang" else 22)


def test_a_stopped_server_and_a_wrong_base_are_one_message_each(rig):
    wrong_base = doctor(rig, 1, API_BASE=f"{rig.sim.url}/wrong")
    rig.sim.__exit__()
    stopped = doctor(rig, 1)

    assert [it["kind"] for it in wrong_base["problems"]] == ["api_base"]
    assert [it["kind"] for it in stopped["problems"]] == ["outage"]
    assert stopped["requests"] == 1


@pytest.mark.parametrize("status", [401, 200])
def test_a_refused_token_is_one_message_after_one_request(rig, status):
    rig.sim.behaviour.token_expired, rig.sim.behaviour.expired_status = True, status

    report = doctor(rig, 1)

    assert [it["kind"] for it in report["problems"]] == ["token"]
    assert report["token"].startswith("refused")
    assert len(rig.sim.requests) == 1


@pytest.mark.parametrize(("days_left", "warned"), [(2.9, True), (3.1, False)])
def test_a_token_near_its_end_is_a_warning(rig, days_left, warned):
    token = rig.sim._api.token = jwt({"exp": int((now() + timedelta(days_left)).timestamp())})

    report = doctor(rig, 0, API_TOKEN=token)

    assert bool(findings(report, "token_expiry")) == warned


@pytest.mark.parametrize("token", ["opaque", "a.b.c", jwt({}), jwt([1]), jwt({"exp": 1e30})])
def test_a_token_need_not_say_when_it_expires(token):
    assert expiry_of(token) is None


def test_the_api_is_examined_with_no_database_and_none_is_made(make_rig):
    rig = make_rig(template="template0")

    empty = doctor(rig, 0)
    embedded = doctor(rig, 0, PG_DSN="")
    unreachable = doctor(rig, 1, PG_DSN=f"host={rig.home} password=hunter2")

    assert "no warehouse yet" in empty["database"]
    assert everything_stored(rig) == {}
    assert "does not exist yet" in embedded["database"]
    assert list(rig.home.iterdir()) == []
    assert [it["kind"] for it in unreachable["problems"]] == ["database"]
    assert "hunter2" not in json.dumps(unreachable)
    assert all(seen(it, BILLS)["sampled"] for it in (empty, embedded, unreachable))


def test_it_waits_its_turn_at_the_api(rig):
    waiting = "select count(*) from pg_locks where locktype = 'advisory' and not granted"
    with advisory_lock(rig.connection, API_LOCK):
        process = subprocess.Popen(
            [ETL, "doctor"],
            env=rig.environment(API_RATE_LIMIT="1000"),
            cwd=rig.home,
            stdout=subprocess.DEVNULL,
        )
        while process.poll() is None and not rig.value(waiting):
            rig.value("select pg_sleep(0.05)")
        assert rig.sim.requests == []
    assert process.wait() == 0


def test_bad_settings_exit_2_with_a_document(rig):
    assert (
        "Did you mean member_profiles" in doctor(rig, 2, DISABLED_TABLES="member_profile")["error"]
    )
    no_token = doctor(rig, 2, API_TOKEN="")
    assert "API_TOKEN" in no_token["problems"][0]["message"]
    assert "format" in no_token["database"]
    own_copy(rig, BILLS, "cfg_source_code/settle_type", "cfg_source_code/settle")
    assert f"{BILLS}.toml:14: there is no mapping" in doctor(rig, 2)["error"]


def test_no_output_holds_a_personal_value_or_the_token(rig):
    personal = {
        (name, field.source)
        for name, table in CATALOG.of(OdsTable).items()
        for field in table.fields
        if field.personal
    }
    rig.load()
    # Renamed, they are undeclared, so nothing marks them as personal any more.
    for name, source in personal:
        rig.sim.behaviour.renamed_fields.setdefault(name, {})[source] = f"{source}Text"
    member = rig.sim.records("member_profiles")[0]
    rig.sim.change("member_profiles", member["id"], create_time=member["mobile"])
    rig.sim.change(BILLS, rig.sim.records(BILLS)[-1]["id"], payAmount=member["nickname"])
    rig.load("member_profiles", BILLS)

    results = [
        rig.etl(name, *flags) for name in ("doctor", "rejects") for flags in ([], ["--json"])
    ]

    assert [result.returncode for result in results] == [1] * 4
    secrets = {record.get(source) for name, source in personal for record in rig.sim.records(name)}
    secrets = (secrets - {None, ""}) | set(rig.sim.token.split("."))
    assert len(secrets) > 60
    output = "".join(result.stdout + result.stderr for result in results)
    assert [secret for secret in secrets if secret in output] == []


def test_neither_command_loads_dagster(rig):
    for command in ("doctor", "rejects"):
        arguments = [sys.executable, "-X", "importtime", ETL, command]
        result = subprocess.run(
            arguments, env=rig.environment(), cwd=rig.home, capture_output=True, text=True
        )
        assert result.returncode == 0
        assert "etl_assets.doctor.stored" in result.stderr
        assert "dagster" not in result.stderr
