import json
import subprocess
import sys
import time
from base64 import urlsafe_b64decode
from datetime import datetime
from types import SimpleNamespace

import pytest
import requests

from etl_assets.simulator import SMALL, Simulator
from etl_assets.simulator.present import ENTITIES

from .calls import BILLS, DAY, DAY_WINDOW, FIRST_DAY, NOW, ask, ids, page, post, read, ticket

FLATTENED_WIDTHS = {
    "assistant_accounts_master": 62,
    "settlement_records": 92,
    "recharge_settlements": 92,
    "table_fee_transactions": 67,
    "assistant_service_records": 91,
    "assistant_cancellation_records": 38,
    "store_goods_sales_records": 51,
    "payment_transactions": 36,
    "refund_transactions": 57,
    "platform_coupon_redemption_records": 51,
    "member_profiles": 20,
    "table_fee_discount_records": 20,
    "site_tables_master": 25,
    "goods_stock_summary": 14,
    "member_stored_value_cards": 68,
}


@pytest.mark.parametrize("name", ENTITIES)
def test_the_wire_carries_the_records(two_halls, name):
    for site_id in two_halls.site_ids:
        served = read(two_halls, name, siteId=site_id)
        assert served
        assert served == two_halls.records(name, site_id)


@pytest.mark.parametrize(("name", "width"), FLATTENED_WIDTHS.items())
def test_records_are_as_wide_as_real_ones(two_halls, name, width):
    row = ask(two_halls, name).json()["data"][ENTITIES[name].list_key][0]
    assert sum(len(value) if isinstance(value, dict) else 1 for value in row.values()) == width


def test_scopes(two_halls):
    first, second = two_halls.site_ids
    staff = "assistant_accounts_master"
    each = ids(two_halls, staff, siteId=first) + ids(two_halls, staff, siteId=second)
    assert sorted(each) == sorted(ids(two_halls, staff, siteId=None))
    assert ids(two_halls, "member_profiles") == ids(two_halls, "member_profiles", siteId=second)
    assert ids(two_halls, BILLS, siteId=1) == []


def test_goods_sales_need_a_window(two_halls):
    assert page(two_halls, "store_goods_sales_records", None) == ([], 0)


def test_money_is_written_as_the_vendor_writes_it(two_halls):
    assert '"selling_price":39.9,"coupon_money":60.0,' in ask(two_halls, "group_buy_packages").text
    assert '"refundAmount":0,' in ask(two_halls, BILLS).text


def test_bad_requests_are_refused(small):
    assert post(small, "/Site/Nothing", {}).status_code == 404
    assert post(small, ENTITIES[BILLS].path, []).status_code == 400
    assert ask(small, BILLS, page=0).json()["code"] == 400
    assert ask(small, BILLS, ("soon", "later")).json()["code"] == 400
    assert ask(small, "goods_stock_summary", None).json()["code"] == 400


def test_token(small):
    assert json.loads(urlsafe_b64decode(small.token.split(".")[1] + "=="))["exp"] > time.time()
    assert ask(SimpleNamespace(url=small.url, token="x", site_ids=[1]), BILLS).status_code == 401
    small.behaviour.token_expired = True
    assert ask(small, BILLS).status_code == 401
    small.behaviour.expired_status = 200
    reply = ask(small, BILLS)
    assert (reply.status_code, reply.json()["code"]) == (200, 401)


def test_envelope_and_paging_switches(small):
    oldest_first = ids(small, BILLS)
    small.behaviour.newest_first = True
    assert ids(small, BILLS) == oldest_first[::-1]
    small.behaviour.success_code = 200
    small.behaviour.list_key = "rows"
    small.behaviour.max_limit = 7
    reply = ask(small, BILLS, page=2).json()
    assert reply["code"] == 200
    assert [row["settleList"]["id"] for row in reply["data"]["rows"]] == oldest_first[::-1][7:14]


@pytest.mark.parametrize("start", [True, False])
@pytest.mark.parametrize("end", [True, False])
def test_window_ends(small, start, end):
    keys = [small.add(BILLS, payTime=moment) for moment in DAY_WINDOW]
    small.behaviour.window_start_included = start
    small.behaviour.window_end_included = end
    assert [key in ids(small, BILLS, DAY_WINDOW) for key in keys] == [start, end]


def test_window_on_another_field_or_ignored(small):
    key = small.add(BILLS, createTime=datetime(2026, 3, 4, 7), payTime=datetime(2026, 3, 4, 9))
    assert key not in ids(small, BILLS, DAY_WINDOW)
    small.behaviour.window = "other"
    assert key in ids(small, BILLS, DAY_WINDOW)
    small.behaviour.window = "ignored"
    assert read(small, BILLS, DAY_WINDOW) == small.records(BILLS)
    report = "goods_stock_summary"
    assert read(small, report, DAY_WINDOW) == small.records(report, day=DAY)


def test_moved_paths_renamed_fields_and_new_codes_touch_only_the_wire(small):
    books = small.daily_finance(small.site_ids[0], DAY)
    small.behaviour.renamed_fields[BILLS] = {"payAmount": "paid"}
    small.behaviour.recoded[BILLS, "settleType"] = {1: 11}
    bills = read(small, BILLS)
    assert {bill["settleType"] for bill in bills} == {11, 3, 6}
    assert all("paid" in bill and "payAmount" not in bill for bill in bills)
    assert small.daily_finance(small.site_ids[0], DAY) == books
    small.behaviour.paths[BILLS] = "/Site/Bills"
    assert ask(small, BILLS).status_code == 404
    assert post(small, "/Site/Bills", {}).json()["data"]["total"] == len(bills)


def test_tickets(small):
    bill = next(b for b in small.records(BILLS) if b["tableId"] and b["goodsMoney"])
    printed = ticket(small, bill["id"])["data"]["data"]
    (order,) = printed["orderItem"]
    assert order["tableLedger"]["consumptionAmount"] == bill["tableChargeMoney"]
    assert sum(line["ledgerAmount"] for line in order["goodsLedgers"]) == bill["goodsMoney"]
    assert printed in small.records("settlement_ticket_details")
    small.behaviour.ticket_nested = False
    assert ticket(small, bill["id"])["data"] == printed
    small.behaviour.tickets_failing = True
    assert ticket(small, bill["id"])["code"] == 1400


def test_requests_are_logged_and_share_a_connection(small):
    small.behaviour.latency = 0.05
    with requests.Session() as session:
        for number in (1, 2):
            ask(small, BILLS, page=number, session=session)
    first, second = small.requests
    assert (second.entity, second.body["page"], second.status) == (BILLS, 2, 200)
    assert first.client_port == second.client_port
    assert second.time - first.time >= 0.05


def test_leaving_the_block_ends_kept_alive_connections():
    simulator = Simulator(FIRST_DAY, NOW, size=SMALL)
    with requests.Session() as session:
        with simulator:
            ask(simulator, BILLS, session=session)
        with pytest.raises(requests.ConnectionError):
            ask(simulator, BILLS, session=session)
        with simulator:
            assert ask(simulator, BILLS, session=session).ok


def test_command_serves_until_its_stdin_closes(small):
    command = [sys.executable, "-m", "etl_assets.simulator", "--size", "small"]
    command += ["--first-day", str(FIRST_DAY), "--now", str(NOW)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        served = SimpleNamespace(**json.loads(process.stdout.readline()))
        assert read(served, BILLS) == small.records(BILLS)
        process.stdin.close()
        assert process.wait(timeout=10) == 0
