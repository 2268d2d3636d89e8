import pytest
import requests

from .calls import BILLS, DAY_WINDOW, SERVICES, ask, ids, page


def test_failed_replies(small):
    for kind in ("http_500", "http_429", "error_code", "html", "cut_off", "empty"):
        small.fail(kind, retry_after=2 if kind == "http_429" else None)
    broken, throttled, coded, html, cut = (ask(small, BILLS) for _ in range(5))
    assert broken.status_code == 500
    assert (throttled.status_code, throttled.headers["Retry-After"]) == (429, "2")
    assert (coded.status_code, coded.json()["code"]) == (200, 500)
    assert html.ok and html.text.startswith("<!DOCTYPE html>")
    assert page(small, BILLS) == ([], 0)
    whole = ask(small, BILLS).content
    assert cut.ok and whole.startswith(cut.content) and len(cut.content) < len(whole)


@pytest.mark.parametrize(
    ("kind", "error"), [("dropped", requests.ConnectionError), ("hang", requests.ReadTimeout)]
)
def test_no_reply(small, kind, error):
    small.fail(kind)
    with pytest.raises(error):
        ask(small, BILLS, timeout=0.5)
    assert ask(small, BILLS).ok
    assert [request.status for request in small.requests] == [None, 200]


def test_a_fault_strikes_only_the_requests_named(small):
    small.fail("http_500", entity=BILLS, page=2, after=1, times=2)
    assert ask(small, SERVICES, page=2).ok
    assert ask(small, BILLS).ok
    assert [ask(small, BILLS, page=2).ok for _ in range(4)] == [True, False, False, True]


def test_a_lasting_fault_ends_when_cleared(small):
    small.fail("http_500", times=None)
    assert not any(ask(small, BILLS).ok for _ in range(3))
    small.clear_faults()
    assert ask(small, BILLS).ok


def test_a_misspelt_fault_is_refused(small):
    with pytest.raises(ValueError, match="unknown fault"):
        small.fail("http500")
    with pytest.raises(ValueError, match="unknown entity"):
        small.fail("html", entity="bills")


@pytest.mark.parametrize("newest_first", [False, True])
def test_shift_between_pages_keeps_the_total(small, newest_first):
    small.behaviour.newest_first = newest_first
    small.shift_between_pages(BILLS)
    before = ids(small, BILLS, DAY_WINDOW)
    first_page, total = page(small, BILLS, DAY_WINDOW, limit=5)
    after = ids(small, BILLS, DAY_WINDOW)
    assert len(before) == total == len(after)
    assert set(before) - set(after) == {first_page[0]["id"]}
    assert set(after) - set(before) == {after[0 if newest_first else -1]}
    page(small, BILLS, DAY_WINDOW, limit=5)
    assert ids(small, BILLS, DAY_WINDOW) == after
