"""A month against the one before, on terms that favour neither."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from etl_assets.reports.figures import Row, month_before, total
from etl_assets.reports.halls import HallMonth

DAILY = (
    "order_count",
    "gross_amount",
    "discount_total",
    "refund_amount",
    "net_income",
    "recharge_cash",
    "cash_inflow_total",
)
Obstacle = Literal["partial", "withheld", "expenses"]


class Change(NamedTuple):
    now: Decimal
    before: Decimal

    @property
    def amount(self) -> Decimal:
        return self.now - self.before

    @property
    def ratio(self) -> Decimal | None:
        """None where a percentage would mislead: from nothing, or to or from a loss."""
        return self.amount / self.before if self.before > 0 and self.now >= 0 else None


@dataclass(frozen=True)
class Comparison:
    changes: dict[str, Change]
    is_whole: bool
    # The days of the month that are complete in both months. Empty if they differ by hall.
    shared_days: set[int]
    # Why pay, costs and profit, which exist only by the month, are not among the changes.
    profit_obstacle: Obstacle | None


def compare(halls: Sequence[HallMonth]) -> Comparison:
    is_whole = all(_are_whole(hall, "income") for hall in halls)
    matched = [
        {day.day for day in hall.complete(hall.figures)}
        & {day.day for day in hall.complete(hall.before)}
        for hall in halls
    ]
    now: list[Row] = []
    before: list[Row] = []
    for hall, days in zip(halls, matched, strict=True):
        now += [row for row in hall.figures.days if is_whole or row["stat_date"].day in days]
        before += [row for row in hall.before.days if is_whole or row["stat_date"].day in days]
    changes = _changes(now, before, *DAILY)
    obstacle = _profit_obstacle(halls)
    if not obstacle:
        changes |= _changes(now, before, "cash_outflow_total")
        now = [row for hall in halls for row in hall.figures.profit]
        before = [row for hall in halls for row in hall.before.profit]
        changes |= _changes(now, before, "gross_salary", "expense_amount", "operating_profit")
    shared_days = matched[0] if all(days == matched[0] for days in matched) else set()
    return Comparison(changes, is_whole, shared_days, obstacle)


def _are_whole(hall: HallMonth, source: str) -> bool:
    complete = hall.complete(hall.before, source) | hall.complete(hall.figures, source)
    return complete == {*month_before(hall.month), *hall.month}


def _profit_obstacle(halls: Sequence[HallMonth]) -> Obstacle | None:
    if not all(_are_whole(hall, "profit") for hall in halls):
        return "partial"
    profits = [row for hall in halls for row in (*hall.figures.profit, *hall.before.profit)]
    if total(profits, "operating_profit") is None:
        return "withheld"
    if any(bool(hall.figures.expenses) != bool(hall.before.expenses) for hall in halls):
        return "expenses"
    return None


def _changes(now: list[Row], before: list[Row], *columns: str) -> dict[str, Change]:
    pairs = {column: (total(now, column), total(before, column)) for column in columns}
    return {c: Change(a, b) for c, (a, b) in pairs.items() if a is not None and b is not None}
