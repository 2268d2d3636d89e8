"""A listing with no doubt has every row that was there throughout, whatever changed meanwhile."""

import random
from types import SimpleNamespace

import pytest
from msgspec import Raw

from etl_assets.days import BusinessCalendar
from etl_assets.feiqiu.envelope import Reply
from etl_assets.feiqiu.paging import Pager
from etl_assets.records.record import RecordParser
from etl_assets_tests.rig import CATALOG

TABLE = CATALOG["member_profiles"]


class Listed:
    """Stands in for the client, so that rows can change between any two requests."""

    def __init__(self, rows, page_size, *, limits=lambda asked: asked, churn=lambda rows: None):
        self.rows, self.requests = list(rows), 0
        self.settings = SimpleNamespace(api_page_size=page_size)
        self._limits, self._churn = limits, churn

    def call(self, _endpoint, body, open_data):
        self.requests += 1
        limit = self._limits(body["limit"])
        served = self.rows[(body["page"] - 1) * limit :][:limit]
        data = {"total": len(self.rows), "rows": [Raw(b'{"id":%d}' % key) for key in served]}
        self._churn(self.rows)
        return open_data(Reply("0", data, b""))

    def read(self):
        parser = RecordParser(TABLE, BusinessCalendar(8))
        pager = Pager(self, TABLE, {}, lambda rows: parser.skim(rows, 7, None), concurrent=False)
        listing = pager.read()
        return set(map(int, listing.records)), listing.doubt


@pytest.mark.parametrize(
    ("total", "requests"),
    # Pages of 100, 99, 98... end at rows 100, 198, 294... and the twelfth at 1,068.
    [(100, 1), (101, 2), (198, 2), (199, 3), (294, 3), (1068, 12), (1069, 13), (3000, 32)],
)
def test_a_short_listing_is_proved_complete_without_reading_a_page_twice(total, requests):
    server = Listed(range(total), 100)
    assert server.read() == (set(range(total)), None)
    assert server.requests == requests


SERVERS = {
    "any limit": lambda asked: asked,
    "one limit": lambda _asked: 20,
    "round limits": lambda asked: 5 if asked % 10 else asked,
}


@pytest.mark.parametrize("page_size", [1, 2, 3, 10, 20])
@pytest.mark.parametrize("limits", SERVERS.values(), ids=SERVERS)
def test_any_length_is_read_whole_whatever_the_server_makes_of_the_limit(page_size, limits):
    for total in range(1, 65):
        assert Listed(range(total), page_size, limits=limits).read() == (set(range(total)), None)


def test_a_row_that_an_edit_moved_to_the_next_page_is_no_overlap():
    def churn(rows):
        if 7 in rows:
            rows[:] = [*(row for row in rows if row not in (5, 7)), 5, 1000]

    server = Listed(range(150), 100, churn=churn)
    assert server.read() == (set(range(150)) - {7} | {1000}, None)


@pytest.mark.parametrize("limits", SERVERS.values(), ids=SERVERS)
def test_no_row_slips_between_pages_unseen(limits):
    believed = 0
    for seed in range(400):
        chance, is_newest_first = random.Random(seed), seed % 2
        rows = range(chance.randint(21, 160))

        def churn(rows, chance=chance, is_newest_first=is_newest_first):
            if chance.random() < 0.25:
                for _ in range(chance.choice([1, 1, 2, 5])):
                    newest = max(rows) + 1000
                    rows.pop(chance.randrange(len(rows)))
                    rows.insert(0 if is_newest_first else len(rows), newest)
                # A server that lists by the time of the last edit.
                for _ in range(chance.choice([0, 1])):
                    edited = rows.pop(chance.randrange(len(rows)))
                    rows.insert(0 if is_newest_first else len(rows), edited)

        server = Listed(rows, 20, limits=limits, churn=churn)
        found, doubt = server.read()
        if not doubt:
            believed += 1
            assert set(rows) & set(server.rows) <= found, seed
    assert 100 < believed < 400
