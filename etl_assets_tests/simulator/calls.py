"""A minimal client, so that these tests depend on nothing in the loader."""

from datetime import date, datetime
from decimal import Decimal

import requests

from etl_assets.simulator.present import ENTITIES

FIRST_DAY = date(2026, 3, 1)
DAY = date(2026, 3, 3)
NOW = datetime(2026, 3, 7, 8)
ALL_TIME = ("2026-01-01 08:00:00", "2027-01-01 08:00:00")
DAY_WINDOW = ("2026-03-03 08:00:00", "2026-03-04 08:00:00")
BILLS = "settlement_records"
SERVICES = "assistant_service_records"


def post(simulator, path, body, *, session=requests, timeout=10):
    headers = {"Authorization": f"Bearer {simulator.token}"}
    return session.post(simulator.url + path, json=body, headers=headers, timeout=timeout)


def ask(simulator, name, window=ALL_TIME, *, session=requests, timeout=10, **overrides):
    entity = ENTITIES[name]
    body = {"siteId": simulator.site_ids[0], "page": 1, "limit": 100}
    if entity.window and window:
        body |= dict(zip(entity.window, window, strict=True))
    return post(simulator, entity.path, body | overrides, session=session, timeout=timeout)


def ticket(simulator, key):
    reply = post(simulator, "/Order/GetOrderSettleTicketNew", {"orderSettleId": key})
    return reply.json(parse_float=Decimal)


def page(simulator, name, window=ALL_TIME, **overrides):
    """The unwrapped records of one page, and the total."""
    data = ask(simulator, name, window, **overrides).json(parse_float=Decimal)["data"]
    rows = [row.get("settleList", row) for row in data[ENTITIES[name].list_key]]
    return [{k: v for k, v in row.items() if k != "siteProfile"} for row in rows], data["total"]


def read(simulator, name, window=ALL_TIME, **overrides):
    records, total = page(simulator, name, window, **overrides)
    for number in range(2, (total + 99) // 100 + 1):
        records += page(simulator, name, window, page=number, **overrides)[0]
    assert len(records) == total
    return records


def ids(simulator, name, window=ALL_TIME, **overrides):
    return [record["id"] for record in read(simulator, name, window, **overrides)]
