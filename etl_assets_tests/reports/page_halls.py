"""Two small halls that trade through February and March, and ways to read their page."""

from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import lxml.html

from etl_assets.days import DayRange
from etl_assets.project import Project
from etl_assets.reports.figures import month_of
from etl_assets.reports.halls import read_halls
from etl_assets.reports.page import render_page
from etl_assets.reports.page_words import PageWords
from etl_assets.reports.reliability import SOURCES
from etl_assets.simulator import SMALL, Simulator
from etl_assets.tables.spec import DerivedTable, OdsTable
from etl_assets_tests.rig import CATALOG

FEBRUARY, MARCH = date(2026, 2, 1), date(2026, 3, 1)
READ = {*SOURCES.values(), "dws_finance_expense_summary", "dim_site", "dim_member", "dim_assistant"}
BEHIND_THE_PAGE = [table for table in CATALOG if READ & {*CATALOG.with_descendants([table.name])}]
ENTITIES = [table.name for table in BEHIND_THE_PAGE if isinstance(table, OdsTable)]
DERIVED = [table.name for table in BEHIND_THE_PAGE if isinstance(table, DerivedTable)]


def two_halls(**size):
    size = replace(SMALL, **{"bills_per_day": 6, "recharges_per_day": 1.0, **size})
    return Simulator(FEBRUARY, datetime(2026, 4, 1, 8), size=size, halls=2)


def march(first, last):
    return DayRange(MARCH.replace(day=first), MARCH.replace(day=last))


def project(rig, **settings):
    return Project(rig.settings.model_copy(update=settings), rig.catalog)


def tabs(rig, month=MARCH, **settings):
    """The English page's tabs, by hall id or `all`."""
    halls = read_halls(rig.connection, project(rig, **settings), month_of(month))
    page = lxml.html.fromstring(render_page(halls, PageWords("en")))
    return {tab.get("data-hall"): tab for tab in page.iter("article")}


def texts(element, path):
    return [" ".join(found.text_content().split()) for found in element.xpath(f".//{path}")]


def notice(tab, kind):
    return texts(tab, f"li[@data-notice='{kind}']")


def amount(text):
    return None if text == "—" else Decimal(text.replace(",", "").replace("−", "-"))


def figure(tab, column):
    """The same figure must be the same wherever it appears."""
    [text] = set(texts(tab, f"*[@data-figure='{column}']"))
    return amount(text)
