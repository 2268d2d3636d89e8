"""The exported page, opened from disk in Chromium and worked with the mouse and keyboard."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from etl_assets.days import SHANGHAI
from etl_assets.lineage.export.page import page_html
from etl_assets.lineage.schedules.timing import Cron, Run
from etl_assets_tests.lineage.graphs import NOW, large_graph, scanned, warehouse_graph

MARKUP = "<!--<script><img src=x onerror=alert(1)>"
# The drawing is on a canvas, so the library is asked what is on it, and where.
ON_SCREEN = """([selector, name]) => {
    const about = (each) => each.scratch("about");
    const item = cy.$(selector).filter((each) =>
        (each.isEdge() ? about(each).to : about(each).table && nameOf(about(each))) === name)[0];
    const { x, y } = item.isEdge() ? item.renderedMidpoint() : item.renderedPosition();
    const box = cy.container().getBoundingClientRect();
    return [box.x + x, box.y + y];
}"""


@pytest.fixture(scope="module")
def browser():
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, tmp_path):
    path, events = tmp_path / "lineage.html", []
    page = browser.new_page(viewport={"width": 1600, "height": 950}, offline=True)
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", lambda error: events.append(error))
    page.on("console", lambda message: events.append(message.text))

    def open_(graph):
        path.write_bytes(page_html(graph, NOW))
        page.goto(path.as_uri())
        return page

    yield open_
    page.close()
    assert events == [path.as_uri()]


def point_at(page, selector, name):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.mouse.move(*page.evaluate(ON_SCREEN, [selector, name]))


def click(page, selector, name):
    point_at(page, selector, name)
    page.mouse.down()
    page.mouse.up()


def lit(page, selector):
    return set(page.evaluate("(s) => cy.$(s).map((n) => nameOf(n.scratch('about')))", selector))


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")


def test_from_the_api_field_to_the_report_cell(open_page):
    payment = "billiards_dwd.dwd_payment"
    graph = warehouse_graph(
        scanned("/copy.ktr", (payment, "pay_amount", "bi.paid", MARKUP)),
        scanned("/日报.cpt", ("bi.paid", MARKUP, "/日报.cpt", "B2")),
    )
    graph.jobs["/copy.ktr"].schedules = (Cron("30 2 * * *", "crontab", SHANGHAI),)
    graph.jobs["/copy.ktr"].last_run = Run(NOW, "failed", "log")
    page = open_page(graph)

    search(page, "dwd_payment")
    assert lit(page, ".head.down") == {f"{payment}_ex", "bi.paid", "日报.cpt"}
    assert not lit(page, ".row")
    click(page, ".toggle", payment)
    assert lit(page, ".row") >= {f"{payment}.pay_amount", f"{payment}.outcome"}

    click(page, ".row", f"{payment}.pay_amount")
    assert lit(page, ".row.up") == {
        "billiards_ods.payment_transactions.pay_amount",
        "/PayLog/GetPayLogListPage.pay_amount",
    }
    assert lit(page, ".row.down") == {f"bi.paid.{MARKUP}", "日报.cpt.B2"}
    expect(page.locator("#panel")).to_contain_text(MARKUP)

    point_at(page, "edge", f"bi.paid.{MARKUP}")
    for text in ("copy", "30 2 * * *", "Next: 2026-03-03 02:30", "2026-03-02 12:00 failed"):
        expect(page.get_by_role("tooltip")).to_contain_text(text)

    page.get_by_label("filters and joins").check()
    assert "billiards_ods.payment_transactions.is_delete" in lit(page, ".row.up")

    page.get_by_role("button", name="Overview").click()
    click(page, ".row", "billiards_dwd.dim_site")
    assert lit(page, ".head.up") == {"billiards_ods.site_profiles", "/Site/GetAllOrderSettleList"}


def test_two_thousand_tables(open_page):
    graph = large_graph()
    page = open_page(graph)
    expect(page.get_by_role("status")).to_have_text("2,001 tables")

    search(page, "ads.t399.c0")
    assert lit(page, ".row.up") == {f"{layer}.t399.c0" for layer in ("src", "ods", "dwd", "dws")}

    search(page, "calendar")
    expect(page.get_by_role("status")).to_contain_text("1,601 tables on the path; the nearest 60")
    page.get_by_role("button", name="Draw more").click()
    assert len(lit(page, ".head")) == 120
