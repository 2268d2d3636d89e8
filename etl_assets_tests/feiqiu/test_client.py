import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise
from threading import Thread

import pytest

from etl_assets.errors import EtlError
from etl_assets.feiqiu.client import ATTEMPTS, CONCURRENCY
from etl_assets.feiqiu.envelope import open_page, open_reply
from etl_assets.feiqiu.transport import Transport
from etl_assets_tests.rig import DAYS, one_day

PAYMENTS = "payment_transactions"
FAULTS = ["http_500", "http_429", "error_code", "html", "cut_off", "dropped", "hang"]


def served(rig, name):
    return {str(record["id"]) for record in rig.sim.records(name)}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(make_rig, fault):
    rig = make_rig(api_page_size=10, api_timeout=1)
    rig.sim.fail(fault, entity=PAYMENTS, page=2, times=2)
    rig.load(PAYMENTS)
    assert rig.live_keys(PAYMENTS) == served(rig, PAYMENTS)
    assert rig.problems() == []


@pytest.mark.parametrize("fault", FAULTS)
def test_a_lasting_fault_is_an_error_and_never_no_rows(make_rig, fault):
    rig = make_rig()
    rig.load(PAYMENTS)
    rig.variables["api_timeout"] = 0.2 if fault == "hang" else 20
    rig.sim.requests.clear()
    rig.sim.fail(fault, times=None)

    with pytest.raises(EtlError, match="GetPayLogListPage"):
        rig.load(PAYMENTS)

    assert len(rig.sim.requests) == ATTEMPTS
    assert rig.live_keys(PAYMENTS) == served(rig, PAYMENTS)
    assert [(r.day, r.status) for r in rig.problems()] == [(day, "unverified") for day in DAYS]


@pytest.mark.parametrize("status", [401, 200])
def test_an_expired_token_is_named_and_not_retried(rig, status):
    rig.sim.behaviour.token_expired, rig.sim.behaviour.expired_status = True, status
    with pytest.raises(EtlError, match="API_TOKEN") as raised:
        rig.load(PAYMENTS)
    assert len(rig.sim.requests) == 1
    assert rig.sim.token not in str(raised.value)


def test_an_unreachable_api_is_named(rig):
    with socket.create_server(("127.0.0.1", 0)) as closed:
        rig.variables["api_base"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
    with pytest.raises(EtlError, match=r"Cannot reach the API at 127.0.0.1 .*refused"):
        rig.load(PAYMENTS)


def test_retry_after_is_honoured(rig):
    rig.sim.fail("http_429", retry_after=1)
    rig.load(PAYMENTS)
    first, second, *_ = rig.sim.requests
    assert second.time - first.time >= 1


def test_threads_share_one_rate_limit_and_a_few_connections(make_rig):
    rig = make_rig(api_rate_limit=40, api_page_size=2)
    rig.sim.behaviour.latency = 0.1
    rig.load(PAYMENTS)
    times = sorted(request.time for request in rig.sim.requests)
    assert len(times) > 41
    assert all(late - early > 0.95 for early, late in zip(times, times[40:], strict=False))
    assert 1 < len({request.client_port for request in rig.sim.requests}) <= CONCURRENCY + 1


def test_each_window_style_is_sent_a_second_wide_and_the_stock_report_exactly(rig):
    rig.load(days=one_day(DAYS.last))
    first = {request.entity: request.body for request in reversed(rig.sim.requests)}
    start, end = "2026-03-03 07:59:59", "2026-03-04 08:00:01"
    common = {"siteId": rig.site_id, "page": 1, "limit": 100}
    assert first["member_profiles"] == common
    assert first[PAYMENTS] == common | {"StartPayTime": start, "EndPayTime": end}
    assert first["settlement_records"] == common | {"rangeStartTime": start, "rangeEndTime": end}
    assert first["refund_transactions"] == common | {"startTime": start, "endTime": end}
    assert first["goods_stock_summary"] == common | {
        "startTime": "2026-03-03 08:00:00",
        "endTime": "2026-03-04 08:00:00",
    }


def test_windows_are_months_that_leave_no_gap(rig):
    rig.load("store_goods_sales_records")
    windows = sorted({(r.body["startTime"], r.body["endTime"]) for r in rig.sim.requests})
    assert [start[:10] for start, _ in windows] == ["2026-02-26", "2026-03-01"]
    assert all(later[0] < earlier[1] for earlier, later in pairwise(windows))


def test_a_server_that_ignores_windows_is_read_once(rig):
    rig.sim.behaviour.window = "ignored"
    rig.load("refund_transactions")
    assert [request.body["limit"] for request in rig.sim.requests] == [100, 1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b'{"data": {"list": [], "total": 0}}', "error code None"),
        (b'{"code": 0, "data": null}', "no data"),
        (b'{"code": 0, "data": {"total": 3}}', "no list"),
        (b'{"code": 0, "data": {"a": [], "b": [], "total": 0}}', "lists a, b"),
        (b'{"code": 0, "data": {"list": ["\xff"], "total": 1}}', "malformed"),
        (b"", "malformed"),
    ],
)
def test_an_odd_reply_is_an_error(body, message):
    with pytest.raises(EtlError, match=message):
        open_page(open_reply(body).listed, "list")


def test_a_cookie_is_sent_back():
    carried = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            carried.append(self.headers["Cookie"])
            self.send_response(200)
            self.send_header("Set-Cookie", f"server={len(carried)}; Path=/")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        transport = Transport(f"http://127.0.0.1:{server.server_port}", "token", 1)
        for endpoint in ("/a", "/b/c", "/a"):
            transport.post(endpoint, {}, 5)
        server.shutdown()

    assert carried == [None, "server=1", "server=2"]
