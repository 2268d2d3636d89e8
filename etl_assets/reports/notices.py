"""What the reader must know before trusting a tab's figures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from etl_assets.days import ONE_DAY
from etl_assets.reports.figures import total
from etl_assets.reports.halls import HallMonth
from etl_assets.reports.page_words import PageWords
from etl_assets.reports.reliability import Doubt
from etl_assets.reports.view import View

# These mean that a figure may be wrong. The others say what a right figure leaves out.
SERIOUS = ("missing", "failed", "unverified", "owed", "unmapped", "disabled", "withheld", "example")
ORDER = (*SERIOUS, "unfinished", "open", "late_start", "history", "expenses", "imports", "unplaced")


class Notice(NamedTuple):
    kind: str
    text: str
    # Empty when it holds for every hall of the tab.
    halls: list[str]

    @property
    def is_serious(self) -> bool:
        return self.kind in (*SERIOUS, "not_final")


def notices(view: View, words: PageWords) -> list[Notice]:
    found = (
        Notice(kind, words(f"notice.{kind}", **values), [words.hall(hall)])
        for hall in view.halls
        for kind, values in (*_of_days(hall, words), *_of_figures(hall, words))
    )
    return sorted(_said_once(view, found), key=lambda notice: ORDER.index(notice.kind))


def standings(view: View, words: PageWords) -> list[Notice]:
    """Whether the payroll is closed, final or neither, in the workbook's own words."""
    found = (
        Notice(hall.standing.state, hall.standing.text(words.language), [words.hall(hall)])
        for hall in view.halls
        if hall.standing
    )
    return _said_once(view, found)


def _said_once(view: View, found: Iterable[Notice]) -> list[Notice]:
    halls: dict[tuple[str, str], list[str]] = defaultdict(list)
    for notice in found:
        halls[notice.kind, notice.text] += notice.halls
    return [
        Notice(kind, text, names if len(names) < len(view.halls) else [])
        for (kind, text), names in halls.items()
    ]


def _of_days(hall: HallMonth, words: PageWords) -> Iterator[tuple[str, dict[str, object]]]:
    failed = hall.in_doubt(Doubt.FAILED)
    troubles = {
        "missing": hall.missing,
        "failed": failed,
        "unverified": hall.in_doubt(Doubt.UNVERIFIED) - failed,
        "owed": hall.in_doubt(Doubt.OWED),
    }
    for kind, days in troubles.items():
        if days:
            yield kind, {"days": words.days(days)}
    if hall.today in hall.month:
        yield "open" if hall.today in hall.loaded else "unfinished", {"day": words.day(hall.today)}
    if min(hall.loaded | {hall.first_day}) > hall.month.first:
        yield "late_start", {"day": words.full_day(min(hall.loaded | {hall.first_day}))}
    history = hall.reliability.history_verified_through
    is_sound = history and history >= hall.month.first - ONE_DAY
    if hall.loaded and hall.first_day < hall.month.first and not is_sound:
        yield "history", {"day": words.full_day(history + ONE_DAY if history else hall.first_day)}


def _of_figures(hall: HallMonth, words: PageWords) -> Iterator[tuple[str, dict[str, object]]]:
    figures = hall.figures
    if not hall.loaded:
        return
    if count := total(figures.days, "unmapped_count"):
        yield "unmapped", {"count": count}
    for table, sources in hall.reliability.lacking.items():
        names = words.listed(words(f"source.{source}") for source in sources)
        yield "disabled", {"table": table, "figures": names}
    if any(row["gross_salary"] is None for row in figures.profit):
        yield "withheld", {}
    if any(row["is_example"] for row in figures.profit):
        yield "example", {}
    if not figures.expenses:
        yield "expenses", {}
    slips = figures.payslips
    absent = {
        "payouts": total(figures.days, "groupbuy_pay_amount") and not figures.payouts,
        "commissions": slips and not total(slips, "recharge_commission"),
        "adjustments": slips and not any(s["reward_amount"] or s["fine_amount"] for s in slips),
    }
    if kinds := [words(f"import.{kind}") for kind, is_absent in absent.items() if is_absent]:
        yield "imports", {"kinds": words.listed(kinds)}
    for row in figures.closing_cards:
        if row["unplaced_card_balance"]:
            yield "unplaced", {"amount": words.money(row["unplaced_card_balance"])}
