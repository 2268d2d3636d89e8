"""Two whole months of two halls, as the command writes them and a browser shows them."""

import re
import stat
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from types import SimpleNamespace

import lxml.html
import openpyxl
import pytest

from etl_assets.days import DayRange
from etl_assets.errors import EtlError, UsageError
from etl_assets.reports import publish as publishing
from etl_assets.reports.publish import publish
from etl_assets_tests.daemon import browser_page
from etl_assets_tests.reports.page_halls import (
    DERIVED,
    ENTITIES,
    FEBRUARY,
    MARCH,
    amount,
    figure,
    notice,
    project,
    tabs,
    texts,
    two_halls,
)
from etl_assets_tests.sql.payroll_hall import TIER_HEADER

NAMES = ["<b>", "=1+1", "</style><img src=x>", "W" * 60, "王总13812345678"]
PROFIT = "billiards_dws.dws_finance_monthly_profit"
TIER = "</text><b>=1+1"
DAILY = (
    "gross_amount discount_total discount_groupbuy discount_member discount_manual "
    "discount_gift_card discount_rounding discount_unexplained refund_amount net_income pay_amount "
    "groupbuy_pay_amount recharge_cash cash_inflow_total cash_outflow_total"
)
# Table, its day column, the first day that counts, and the columns that the page totals.
TOTALS = [
    ("dws_finance_daily_summary", "stat_date", 1, DAILY),
    ("dws_finance_recharge_summary", "stat_date", 1, "first_recharge_cash renewal_cash"),
    ("dws_finance_recharge_summary", "stat_date", 31, "total_card_balance gift_card_balance"),
    ("dws_finance_monthly_profit", "stat_month", 1, "expense_amount operating_profit"),
    ("dws_assistant_salary_calc", "salary_month", 1, "gross_salary"),
]


@pytest.fixture(scope="module")
def rig(open_rig):
    simulator = two_halls(assistants=14)
    for entity in ("member_profiles", "assistant_accounts_master"):
        for at, record in enumerate(simulator.records(entity)):
            simulator.change(entity, record["id"], nickname=NAMES[at % len(NAMES)])
    simulator.change_site_profile(simulator.site_ids[1], shop_name="<b>" + "M" * 50)
    with open_rig(simulator, history_start=FEBRUARY) as rig:
        rig.seed_example()
        rig.seed("cfg_performance_tier", TIER_HEADER, f"{TIER},0,,18,0.4,4,,2000-01-01,")
        for site_id in simulator.site_ids:
            rent = {"site_id": site_id, "category": "<b>", "amount": Decimal("23456789.01")}
            rig.import_rows("expenses", *({"biz_date": day, **rent} for day in (FEBRUARY, MARCH)))
        rig.load(*ENTITIES, days=DayRange(FEBRUARY, date(2026, 3, 31)))
        rig.build(*DERIVED)
        yield rig


@pytest.fixture(scope="module")
def written(rig):
    """What the command does with no options."""
    return rig.etl("report")


@pytest.fixture(scope="module")
def pages(rig, written):
    folder = rig.home / "reports"
    english = publish(rig.connection, project(rig), MARCH, rig.home / "english", "en")
    empty = publish(rig.connection, project(rig), date(2026, 5, 1), rig.home / "empty", "zh")
    return {"zh": folder / "report_2026-03_zh.html", "en": english.page, "empty": empty.page}


@pytest.fixture(scope="module")
def browser():
    with browser_page(SimpleNamespace(url="file:///")) as page:
        yield page.context.browser


@pytest.fixture(params=[360, 1280])
def visit(request, browser, pages):
    """Opens a page with scripts off, and fails the test if it asks for anything else."""
    size = {"width": request.param, "height": 800}
    with browser.new_context(viewport=size, java_script_enabled=False) as context:
        page, asked, opened = context.new_page(), [], []
        page.on("request", lambda sent: asked.append(sent.url))

        def visit(name):
            opened.append(pages[name].as_uri())
            page.goto(opened[-1])
            return page

        yield visit
        assert asked == opened


def each_tab(page, rig):
    """Switches hall as a reader does. Yields the tab and its halls."""
    first, second = rig.sim.site_ids
    for at, halls in [(1, [first]), (2, [second]), (0, [first, second])]:
        page.locator("nav:visible label").nth(at).click()
        [tab] = page.locator("article:visible").all()
        yield tab, halls


def amounts(tab, selector):
    return [amount(text.strip()) for text in tab.locator(selector).all_text_contents()]


def test_the_command_writes_private_files_for_the_last_loaded_month(rig, written):
    assert written.returncode == 0, written.stderr
    files = sorted((rig.home / "reports").iterdir())
    assert [file.name for file in files] == ["payroll_2026-03_zh.xlsx", "report_2026-03_zh.html"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    assert all(str(file) in written.stdout for file in files)
    assert "example rules" in written.stderr
    query = f"select sum(gross_salary) from {PROFIT} where stat_month = $1 and site_id = $2"
    summary = openpyxl.load_workbook(files[0], data_only=True).worksheets[0]
    cells = {str(cell) for row in summary.values for cell in row}
    assert f"{rig.value(query, MARCH, rig.site_id).normalize():f}" in cells
    assert "2026年3月经营月报" in files[1].read_text()


def test_totals_equal_dws_for_each_hall_and_for_all(rig, visit):
    def dws(table, day, first, column, halls):
        return rig.value(
            f"select sum({column}) from billiards_dws.{table} "
            f"where site_id = any($1) and {day} between $2 and '2026-03-31'",
            halls,
            MARCH.replace(day=first),
        )

    for tab, halls in each_tab(visit("zh"), rig):
        for *source, columns in TOTALS:
            for column in columns.split():
                shown = set(amounts(tab, f"[data-figure={column}]"))
                assert shown == {dws(*source, column, halls)}, column
        gross = dws("dws_order_summary", "order_date", 1, "gross_amount", halls)
        assert gross > 0
        for part in ("INCOME_TYPE", "AREA"):
            assert sum(amounts(tab, f"[data-part={part}] [data-amount]")) == gross
        pay = dws("dws_assistant_salary_calc", "salary_month", 1, "total_pay", halls)
        assert amounts(tab, "[data-figure=to_pay]") == [pay]
        if len(halls) == 1:
            assert sum(amounts(tab, "[data-pay]")) == pay

        bars = tab.locator("[data-part=daily] figure:visible [aria-roledescription=bar]")
        labels = bars.evaluate_all("bars => bars.map(bar => bar.getAttribute('aria-label'))")
        assert [amount(label.split(": ")[1]) for label in labels] == [
            sum(rig.sim.daily_finance(hall, day)["net_income"] for hall in halls)
            for day in DayRange(MARCH, date(2026, 3, 31))
        ]


@pytest.mark.parametrize("language", ["zh", "en"])
def test_nothing_overflows_even_when_unfolded(rig, visit, language):
    page = visit(language)
    for tab, _ in each_tab(page, rig):
        for label in tab.locator(".fold > label").all():
            label.click()
        assert tab.locator("tr:not(:visible)").count() == 0
        overflowing = tab.evaluate(
            """tab => [document.documentElement, ...tab.querySelectorAll('section')]
                .filter(box => box.scrollWidth > box.clientWidth).map(box => box.innerText)"""
        )
        assert overflowing == []


def test_names_stay_text_and_show_no_phone_number(rig, visit):
    page = visit("zh")
    assert page.locator("b, img, script").count() == 0
    for part in ("assistants", "win-back"):
        assert {"<b>", "=1+1"} <= set(page.locator(f"[data-part={part}] bdi").all_text_contents())
    assert page.locator("svg text", has_text=TIER).first.is_visible()
    assert "王总138****5678" in page.content()
    assert re.findall(r"\d{11}", " ".join(lxml.html.fromstring(page.content()).itertext())) == []


def test_an_empty_month_shows_no_figures(visit):
    page = visit("empty")
    assert "5月1–31日尚未同步" in page.locator("[data-notice=missing]:visible").inner_text()
    assert page.locator(".empty:visible").count() == 1
    assert page.locator("[data-figure], svg").count() == 0


def test_printing_lists_every_assistant_of_the_chosen_hall(rig, visit):
    page = visit("zh")
    tab, [hall] = next(each_tab(page, rig))
    query = (
        "select count(*) from billiards_dws.dws_assistant_salary_calc "
        "where site_id = $1 and salary_month = $2"
    )
    assert tab.locator("[data-assistant]:visible").count() == 10 < rig.value(query, hall, MARCH)
    page.emulate_media(media="print")
    assert page.locator("[data-assistant]:visible").count() == rig.value(query, hall, MARCH)


def test_whole_months_are_verified_and_compared_whole(rig):
    found = tabs(rig)
    tab = found["all"]
    assert texts(tab, "*[@data-through]") == ["31 Mar", "31 Mar"]
    assert tab.xpath(".//section[1]//li/@data-notice")[:2] == ["example", "imports"]
    assert "31 days against 28" in texts(tab, "*[@data-basis]")[0]
    for column in ("net_income", "operating_profit"):
        query = f"select sum({column}) from {PROFIT} where stat_month = $1"
        expected = [
            rig.value(query, month).quantize(1, ROUND_HALF_UP) for month in (MARCH, FEBRUARY)
        ]
        now, before, change = texts(tab, f"tr[@data-compared='{column}']/td")
        assert [amount(now), amount(before)] == expected
        assert change[0] == ("▲" if expected[0] > expected[1] else "▼")
        # The rent makes a loss, and a percentage of a loss means nothing.
        assert change.endswith("%") == (column == "net_income")

    scores = rig.rows(
        "select member_id::text from billiards_dws.dws_member_winback_index where site_id = $1 "
        "and stat_date = '2026-03-31' and wbi_raw > 0 order by wbi_raw desc, member_id limit 10",
        rig.site_id,
    )
    listed = found[str(rig.site_id)].xpath(".//@data-member")
    assert listed and listed == [row["member_id"] for row in scores]
    assert len(set(tab.xpath(".//@data-member"))) == len(tab.xpath(".//@data-member")) == 10


def test_profit_is_not_compared_when_only_one_month_has_expenses(rig):
    with rig.connection.transaction(force_rollback=True):
        table = "billiards_dws.dws_finance_expense_summary"
        rig.connection.execute(f"delete from {table} where stat_date = $1", [FEBRUARY])
        tab = tabs(rig)["all"]
    assert "only one month has its expenses" in texts(tab, "*[@data-basis]")[0]
    compared = tab.xpath(".//@data-compared")
    assert "net_income" in compared and "operating_profit" not in compared


def test_a_hall_that_is_no_longer_read_still_counts(rig):
    tab = tabs(rig, store_id=rig.settings.store_id[:1])["all"]
    query = f"select sum(net_income) from {PROFIT} where stat_month = $1"
    assert figure(tab, "net_income") == rig.value(query, MARCH)
    assert notice(tab, "missing") == []


def test_a_failure_leaves_the_earlier_files_as_they_were(rig, pages, monkeypatch):
    def fill_the_disk(connection, project, month, path, language):
        path.write_bytes(b"half")
        raise OSError("No space left on device")

    folder = pages["en"].parent
    before = {file: file.read_bytes() for file in folder.iterdir()}
    monkeypatch.setattr(publishing, "write_workbook", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        publish(rig.connection, project(rig), MARCH, folder, "en")
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_future_month_and_an_empty_warehouse_are_refused(rig, make_rig, tmp_path):
    with pytest.raises(UsageError, match="2999-01 is in the future"):
        publish(rig.connection, project(rig), date(2999, 1, 1), tmp_path / "out", "zh")
    empty = make_rig()
    with pytest.raises(EtlError, match="Nothing is loaded"):
        publish(empty.connection, project(empty), None, tmp_path / "out", "zh")
    assert not (tmp_path / "out").exists()
