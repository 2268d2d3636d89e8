import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw

from etl_assets.archive.folders import BadFileError
from etl_assets.archive.unwrap import payloads_in
from etl_assets.records.exact_json import as_sent
from etl_assets.tables.spec import BILLS
from etl_assets_tests.rig import CATALOG, TICKETS

SEEDED = settings(derandomize=True, deadline=None, max_examples=60, database=None)
PAGES = (
    "[%s]",
    '{"code":0,"data":[%s]}',
    '{"data": [%s], "Code": "200"}',
    '{"code":200,"msg":"成功","data":{"total":9,"list":[%s]}}',
    '{"code":0,"data":{"other":[1],"settleList":[%s]}}',
    '{"total":3,"settleList":[%s]}',
)
ERRORS = (
    '{"code":1400,"data":[]}',
    '{"code":401,"msg":"expired"}',
    '{"code":0,"data":null}',
    '{"success":false,"data":[]}',
    '{"code":0,"data":{"code":500,"data":[]}}',
    '{"code":0,"data":{"total":4}}',
)
bills = st.builds(
    lambda shape, key, amount, name: shape % f'{{"id":{key}, "payAmount":{amount},"name":{name}}}',
    st.sampled_from(["%s", '{"siteProfile":{"id":7},"settleList":%s}']),
    st.integers(1, 2**63),
    st.sampled_from(["48.10", "0", "1e2", "0.1000000000000000055"]),
    st.sampled_from(['"张三的台球"', r'"\ud83d"', r'"[{\"data\":"', '"¥12"']),
)
pages = st.lists(st.tuples(st.sampled_from(PAGES), st.lists(bills, max_size=3)), max_size=3)


def unwrap(text, table=BILLS, encoding="utf-8"):
    return [
        as_sent(Raw(found)).decode() for found in payloads_in(text.encode(encoding), CATALOG[table])
    ]


@SEEDED
@given(pages, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]))
def test_every_wrapping_gives_the_records_as_they_were_written(pages, encoding):
    texts = [shape % ",".join(records) for shape, records in pages]
    document = texts[0] if len(texts) == 1 else "[\r\n" + ",\r\n".join(texts) + "]"
    expected = [record for _, records in pages for record in records]
    assert unwrap(f" {document}\n", encoding=encoding) == expected


@SEEDED
@given(pages, st.sampled_from(ERRORS), st.integers(0, 3))
def test_an_error_among_pages_is_never_no_rows(pages, error, at):
    texts = [shape % ",".join(records) for shape, records in pages]
    texts.insert(at, error)
    with pytest.raises(BadFileError):
        unwrap(f"[{','.join(texts)}]" if pages else error)


@pytest.mark.parametrize(
    "shape", ["%s", "[%s]", '{"code":0,"data":%s}', '{"code":0,"data":{"data":%s}}']
)
def test_a_ticket_is_one_record_whatever_lists_it_has(shape):
    ticket = json.dumps({"orderSettleId": 5, "orderItem": [{"id": 1}]})
    assert unwrap(shape % ticket, TICKETS) == [ticket]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "empty"),
        ('[{"id":1}', "not valid JSON"),
        ("<html>", "not valid JSON"),
        ("null", "neither"),
        ('{"error":"denied"}', "neither"),
        ("[" * 65 + "]" * 65, "nesting"),
        ("[" * 100_000, "nesting"),
    ],
    ids=range(7),
)
def test_what_holds_no_records_is_refused(text, problem):
    with pytest.raises(BadFileError, match=problem):
        unwrap(text)
