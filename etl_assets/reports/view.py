"""One tab of the page: a hall, or all halls together."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

from etl_assets.days import DayRange
from etl_assets.reports.comparison import Comparison, compare
from etl_assets.reports.figures import WIN_BACK_LIMIT, Figures, Row, month_before, total
from etl_assets.reports.halls import HallMonth

# `outside` is a day that is not due: still to come, or before the records begin.
State = Literal["verified", "unverified", "partial", "missing", "outside"]


class Day(NamedTuple):
    day: date
    state: State
    # One for each hall that has the day loaded.
    rows: list[Row]
    # Net income on the same day of the month before, if it is complete for every hall.
    income_before: Decimal | None
    # None unless every hall that is due has the day loaded.
    card_balance: Decimal | None


@dataclass(frozen=True)
class View:
    halls: list[HallMonth]

    @property
    def month(self) -> DayRange:
        return self.halls[0].month

    @cached_property
    def figures(self) -> Figures:
        return Figures.together([hall.figures for hall in self.halls])

    @cached_property
    def comparison(self) -> Comparison:
        return compare(self.halls)

    @cached_property
    def days(self) -> list[Day]:
        before = self._income_before()
        days = []
        for day in self.month:
            state = self._state(day)
            rows = [row for row in self.figures.loaded_days if row["stat_date"] == day]
            cards = [row for row in self.figures.cards if row["stat_date"] == day]
            is_known = rows and not any(day in hall.missing for hall in self.halls)
            balance = total(cards, "total_card_balance") if is_known else None
            days.append(Day(day, state, rows, before.get(day.day), balance))
        return days

    @property
    def loaded_through(self) -> date | None:
        return min((max(hall.loaded) for hall in self.halls if hall.loaded), default=None)

    @property
    def verified_through(self) -> date | None:
        """A day that is not verified is never hidden by a later one that is."""
        due = (day for day in self.days if day.state != "outside")
        run = takewhile(lambda day: day.state == "verified", due)
        return max((day.day for day in run), default=None)

    def monthly(self, column: str) -> Decimal | None:
        """A figure of the profit table. It is unknown for all halls if it is for one."""
        rows = self.figures.profit
        return total(rows, column) if len(rows) == len(self.halls) else None

    @property
    def card_balance_before(self) -> Decimal | None:
        last = month_before(self.month).last
        rows = [
            r for hall in self.halls for r in hall.before.closing_cards if r["stat_date"] == last
        ]
        is_comparable = len(rows) == len(self.figures.closing_cards) == len(self.halls)
        return total(rows, "total_card_balance") if is_comparable else None

    @property
    def payslips(self) -> list[Row]:
        return sorted(self.figures.payslips, key=lambda slip: -slip["effective_seconds"])

    def pay(self, column: str) -> Decimal | None:
        """A total of the payslips. A service that names no assistant leaves it unknown."""
        unclosed = [row for hall in self.halls if not hall.is_closed for row in hall.figures.profit]
        is_unknown = any(row["gross_salary"] is None for row in unclosed)
        return None if is_unknown else total(self.figures.payslips, column)

    @property
    def tiers(self) -> Counter[str | None]:
        """Assistants per tier, from the tier with the most hours down."""
        return Counter(slip["tier_name"] for slip in self.payslips)

    @property
    def win_back(self) -> list[Row]:
        """A member who is overdue at several halls is listed once, where they score highest."""
        members: dict[int, Row] = {}
        for row in sorted(self.figures.win_back, key=lambda row: -row["wbi_raw"]):
            members.setdefault(row["member_id"], row)
        return list(members.values())[:WIN_BACK_LIMIT]

    def _state(self, day: date) -> State:
        loaded = [hall for hall in self.halls if day in hall.loaded]
        is_missed = any(day in hall.missing for hall in self.halls)
        if not loaded:
            return "missing" if is_missed else "outside"
        if is_missed or day >= loaded[0].today:
            return "partial"
        return "verified" if all(day in hall.verified for hall in loaded) else "unverified"

    def _income_before(self) -> dict[int, Decimal | None]:
        complete = set.intersection(*(hall.complete(hall.before) for hall in self.halls))
        rows = [row for hall in self.halls for row in hall.before.days]
        return {
            day.day: total([row for row in rows if row["stat_date"] == day], "net_income")
            for day in complete
        }
