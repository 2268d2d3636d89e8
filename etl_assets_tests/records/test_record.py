import hashlib
import json
from datetime import date, datetime
from decimal import Decimal
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Raw

from etl_assets.days import BusinessCalendar
from etl_assets.records.exact_json import as_sent, disguise_half_pairs
from etl_assets.records.record import PROBLEM_AT, RecordParser
from etl_assets.records.values import READERS, UnreadableError, read_column
from etl_assets_tests.rig import CATALOG, DAYS

PAYMENT = {"id": "9007199254740993", "pay_amount": "48.1", "pay_time": '"2026-03-01 08:00:00"'}


def parse(text, table="payment_transactions", hour=8):
    parser = RecordParser(CATALOG[table], BusinessCalendar(hour))
    payload = Raw(disguise_half_pairs(text.encode()))
    # The third of one shape is decoded as a struct, and the first as a dict.
    first, *others = parser.rows(parser.parse([payload] * 3, 7, DAYS))
    assert [*others, *parser.rows(parser.skim([payload], 7, DAYS))] == [first] * 3
    return dict(zip([column.name for column in parser.table.columns], first, strict=True))


def payment(**changes):
    fields = {name: text for name, text in (PAYMENT | changes).items() if text is not None}
    return "{" + ",".join(f'"{name}":{text}' for name, text in fields.items()) + "}"


def test_ids_and_money_never_pass_through_a_float():
    row = parse(payment(pay_amount="1234567890.123456789012"))
    assert row["id"] == 9007199254740993
    assert row["pay_amount"] == Decimal("1234567890.123456789012")
    assert row["problem"] is None


@pytest.mark.parametrize(
    ("time", "hour", "day"),
    [
        ("2026-03-01 07:59:59", 8, date(2026, 2, 28)),
        ("2026-03-01 08:00:00", 8, date(2026, 3, 1)),
        ("2026-03-01 00:00:00", 0, date(2026, 3, 1)),
        ("2026-03-01T00:00:00Z", 8, date(2026, 3, 1)),
    ],
)
def test_a_record_belongs_to_the_business_day_of_its_time(time, hour, day):
    assert parse(payment(pay_time=f'"{time}"'), hour=hour)["biz_date"] == day


def test_the_hash_ignores_key_order_number_spelling_and_volatile_fields():
    def hashed(text):
        return parse(text, "site_tables_master")["content_hash"]

    plain = hashed('{"id":1,"table_price":48,"more":{"a":1.5,"b":2}}')
    assert hashed('{"more":{"b":2.0,"a":1.50},"table_price":4.8e1,"id":1}') == plain
    assert hashed('{"id":1,"table_price":48,"more":{"a":1.5,"b":2},"ORDER_ID":5}') == plain
    assert hashed('{"id":1,"table_price":48,"more":{"a":1.5,"b":2},"siteProfile":{}}') == plain
    assert hashed('{"id":1,"table_price":48.01,"more":{"a":1.5,"b":2}}') != plain
    assert hashed('{"id":1,"table_price":48,"more":{"a":1.5,"b":3}}') != plain


def test_a_bill_is_the_same_nested_or_flat():
    bill = '{"id":5,"payTime":"2026-03-01 09:00:00"}'
    nested = parse(f'{{"siteProfile":{{"id":3}},"settleList":{bill}}}', "settlement_records")
    flat = parse(bill, "settlement_records")
    assert nested["content_hash"] == flat["content_hash"]
    assert (nested["site_id"], flat["site_id"]) == (3, 7)


def test_a_records_own_hall_wins_over_the_requests():
    assert parse(payment(site_id="12"))["site_id"] == 12
    assert parse(payment(site_id="0"))["site_id"] == 7


def test_field_names_match_in_any_case():
    row = parse('{"ID":1,"Pay_Amount":"12.50","PAY_TIME":"2026-03-01 09:00:00"}')
    assert (row["id"], row["pay_amount"], row["problem"]) == (1, Decimal("12.5"), None)
    assert row["pay_time"] == datetime(2026, 3, 1, 9)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"pay_amount": '"abc"'}, "pay_amount is not a number"),
        ({"pay_amount": '"NaN"'}, "pay_amount is not a number"),
        ({"pay_amount": "true"}, "pay_amount is not a number"),
        ({"pay_amount": "1e99999"}, "pay_amount is too large"),
        ({"pay_amount": '""'}, "pay_amount is missing"),
        ({"pay_amount": "null"}, "pay_amount is missing"),
        ({"pay_amount": None}, "pay_amount is missing"),
        ({"id": "1.5"}, "id is not a 64-bit whole number"),
        ({"id": str(2**63)}, "id is not a 64-bit whole number"),
        ({"pay_time": '"0001-01-01 00:00:00"'}, "pay_time is missing"),
        ({"pay_time": '"9999-12-31 00:00:00"'}, "pay_time is too far in the future"),
        ({"pay_time": '"soon"'}, "pay_time is not a time"),
        ({"is_delete": "2"}, "is_delete is neither 0 nor 1"),
    ],
)
def test_an_unreadable_value_sets_the_record_aside(changes, problem):
    assert parse(payment(**changes))["problem"].startswith(problem)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters() | st.sampled_from("\\u\ud83d\ude00\x00\ufdd0d")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(JSON | st.dictionaries(st.sampled_from(["id", "nickname", "create_time", "status"]), JSON))
def test_any_json_is_a_record_whose_payload_is_kept_as_sent(value):
    text = json.dumps(value)
    assert as_sent(Raw(disguise_half_pairs(text.encode()))) == text.encode()
    row = parse(text, "member_profiles")
    assert row["record_key"]
    assert "\x00" not in (row["nickname"] or "")


KEYS = ["id", "ID", "payTime", "paytime", "siteId", "siteProfile", "settleList", "payAmount"]
VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, 7, -3, 48.0, 48.5, 1e15, "", "7", "2026-03-01 09:00:00", "é\n"]
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("bai"), inner),
    max_leaves=3,
)
OBJECTS = st.dictionaries(st.sampled_from([*KEYS, "", 'a"b', "absent", "at0", "名"]), VALUES)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(OBJECTS, OBJECTS, st.booleans(), VALUES, st.integers(0, 20))
def test_a_record_reads_the_same_whatever_came_before_it(own, outer, is_wrapped, value, at):
    """After two records of one shape, the next is tried as a struct of their keys."""

    def payload(fields):
        return Raw(json.dumps(outer | {"settleList": fields} if is_wrapped else fields).encode())

    def read(*payloads):
        parser = RecordParser(CATALOG["settlement_records"], BusinessCalendar(8))
        records = parser.parse(payloads, 7, DAYS)
        return parser.rows(records)[-1], records[-1].contents.site_profile

    key = [*own, *KEYS][at % (len(own) + len(KEYS))]
    fewer = {name: item for name, item in own.items() if name != key}
    for fields in (own, own | {key: value}, fewer, dict(reversed(own.items()))):
        assert read(payload(own), payload(own), payload(fields)) == read(payload(fields))


def test_the_hash_is_of_the_text_with_sorted_keys_and_plain_numbers():
    text = '{"pay_amount":48.10,"id":5,"siteProfile":{"id":1},"a":{"z":1.0,"b":[2.50]}}'
    canonical = b'{"a":{"b":[2.5],"z":1},"id":5,"pay_amount":48.1}'
    assert parse(text)["content_hash"] == hashlib.sha256(canonical).hexdigest()


def test_one_unreadable_value_sets_aside_only_its_own_record():
    parser = RecordParser(CATALOG["payment_transactions"], BusinessCalendar(8))
    amounts = ["1.5", "1000000000000", "2", "-1000000000000", "true"]
    payloads = [Raw(payment(id=str(at), pay_amount=it).encode()) for at, it in enumerate(amounts)]
    for count in (4, 5):
        problems = parser.columns(parser.parse(payloads[:count], 7, DAYS))[PROBLEM_AT]
        assert [bool(problem) for problem in problems] == [False, True, False, True, True][:count]


def test_a_number_that_postgres_cannot_hold_is_unreadable():
    assert parse(payment(pay_amount="1e-20000"))["problem"] == "pay_amount is not a number"
    assert parse(payment(pay_amount="1e999999"))["problem"] == "pay_amount is not a number"
    assert parse(payment(pay_amount="0e-20000"))["pay_amount"] == 0


ODD_VALUES = [None, True, False, 0, 1, 2**63, Decimal("1.5"), Decimal("1E+30"), 10**30, [], {}]
ODD_VALUES += ["", "1", "48.10", "a\x00", "2026-03-01 09:00:00", "2026-03-01T09:00:00Z"]
ODD_VALUES += ["1970-01-01 08:00:00"]


@pytest.mark.parametrize("kind", READERS)
def test_a_value_reads_the_same_whatever_else_is_in_its_column(kind):
    def alone(value):
        try:
            return None if value is None else READERS[kind](value), False
        except UnreadableError:
            return None, True

    for pair in product(ODD_VALUES, repeat=2):
        values, faults = read_column(kind, pair)
        found = [(value, at in faults) for at, value in enumerate(values)]
        assert repr(found) == repr(list(map(alone, pair)))
