"""The DWS rows behind a month's page, with names joined from the dimensions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date
from decimal import Decimal
from typing import Any

from psycopg.rows import dict_row

from etl_assets.days import ONE_DAY, DayRange
from etl_assets.warehouse.connection import Connection

Row = dict[str, Any]
WIN_BACK_LIMIT = 10

# Each query takes the halls, a first day and a last day.
DAYS = """
    select * from billiards_dws.dws_finance_daily_summary
    where site_id = any($1) and stat_date between $2 and $3
    order by stat_date
"""
CARDS = """
    select * from billiards_dws.dws_finance_recharge_summary
    where site_id = any($1) and stat_date between $2 and $3
"""
PROFIT = """
    select * from billiards_dws.dws_finance_monthly_profit
    where site_id = any($1) and stat_month between $2 and $3 and days_loaded > 0
"""
STRUCTURE = """
    select site_id, structure_type, category, sum(gross_amount) as amount
    from billiards_dws.dws_finance_income_structure
    where site_id = any($1) and stat_date between $2 and $3
    group by site_id, structure_type, category
"""
EXPENSES = """
    select site_id, etl_admin.mask(category) as category, sum(expense_amount) as amount
    from billiards_dws.dws_finance_expense_summary
    where site_id = any($1) and stat_date between $2 and $3 and not is_assistant_wages
    group by site_id, category
"""
PAYOUTS = """
    select distinct site_id from billiards_dws.dws_platform_settlement
    where site_id = any($1) and stat_date between $2 and $3
"""
PAYSLIP_COLUMNS = """
    site_id, assistant_id, nickname, base_seconds, bonus_seconds, effective_seconds, hours_rank,
    tier_name, recharge_commission, reward_amount, fine_amount, gross_salary, correction_amount,
    total_pay, net_pay, net_pay - total_pay as debt_change,
    debt_before + net_pay - total_pay as debt_after
"""
# A closed month shows what was paid. Names are the newest, so they outlive a person's deletion.
PAYSLIPS = f"""
    select {PAYSLIP_COLUMNS}, is_rank_bonus_in_doubt
    from billiards_dws.dws_assistant_salary_calc
    left join (
        select distinct on (assistant_id) assistant_id, nickname from billiards_dwd.dim_assistant
        order by assistant_id, scd2_version desc
    ) as assistant using (assistant_id)
    where site_id = any($1) and salary_month between $2 and $3 and (site_id, salary_month) not in (
        select site_id, salary_month from billiards_dws.closed_payroll
    )
    union all
    select {PAYSLIP_COLUMNS}, false from billiards_dws.closed_payslip
    where site_id = any($1) and salary_month between $2 and $3
    order by site_id, assistant_id
"""
WIN_BACK = f"""
    select score.*, (
        select nickname from billiards_dwd.dim_member where member_id = score.member_id
        order by scd2_version desc limit 1
    ) as nickname
    from billiards_dws.dws_finance_monthly_profit as hall
    cross join lateral (
        select * from billiards_dws.dws_member_winback_index
        where site_id = hall.site_id and stat_date = hall.through_day and wbi_raw > 0
        order by wbi_raw desc, member_id limit {WIN_BACK_LIMIT}
    ) as score
    where hall.site_id = any($1) and hall.stat_month between $2 and $3
    order by wbi_raw desc, member_id, score.site_id
"""
HALL_NAMES = """
    select site_id, etl_admin.mask(shop_name) from billiards_dwd.dim_site
    where scd2_is_current = 1 and shop_name is not null
"""


@dataclass(frozen=True)
class Figures:
    """One month of some halls. Every row has a `site_id`."""

    days: list[Row]
    cards: list[Row]
    profit: list[Row]
    structure: list[Row]
    expenses: list[Row]
    payouts: list[Row]
    payslips: list[Row]
    win_back: list[Row]

    @staticmethod
    def together(parts: Sequence["Figures"]) -> "Figures":
        names = (table.name for table in fields(Figures))
        return Figures(*([row for part in parts for row in getattr(part, name)] for name in names))

    def of_hall(self, site_id: int) -> "Figures":
        tables = (getattr(self, table.name) for table in fields(self))
        return Figures(*([row for row in rows if row["site_id"] == site_id] for rows in tables))

    @property
    def loaded_days(self) -> list[Row]:
        return [row for row in self.days if row["is_loaded"]]

    @property
    def closing_cards(self) -> list[Row]:
        """Balances are levels, so each hall's are those of its last loaded day."""
        last = {(row["site_id"], row["through_day"]) for row in self.profit}
        return [row for row in self.cards if (row["site_id"], row["stat_date"]) in last]

    def income_by(self, structure_type: str) -> dict[str, Decimal]:
        return by_category(row for row in self.structure if row["structure_type"] == structure_type)


def read_figures(connection: Connection, site_ids: list[int], month: DayRange) -> Figures:
    cursor = connection.cursor(row_factory=dict_row)
    queries = (DAYS, CARDS, PROFIT, STRUCTURE, EXPENSES, PAYOUTS, PAYSLIPS, WIN_BACK)
    values = [site_ids, month.first, month.last]
    return Figures(*(cursor.execute(query, values).fetchall() for query in queries))


def hall_names(connection: Connection) -> dict[int, str]:
    return dict(connection.execute(HALL_NAMES).fetchall())


def month_of(day: date) -> DayRange:
    return DayRange(day, day).whole_months()


def month_before(month: DayRange) -> DayRange:
    return month_of(month.first - ONE_DAY)


def total(rows: Sequence[Row], column: str) -> Decimal | None:
    """Unknown if any part is, or if there are no rows. SQL's sum() would skip the NULLs."""
    values = [row[column] for row in rows]
    return None if not values or None in values else sum(values, Decimal(0))


def by_category(rows: Iterable[Row]) -> dict[str, Decimal]:
    """Largest first, without the categories that come to nothing."""
    amounts: dict[str, Decimal] = defaultdict(Decimal)
    for row in rows:
        amounts[row["category"]] += row["amount"]
    largest_first = sorted(amounts.items(), key=lambda item: (-item[1], item[0]))
    return {category: amount for category, amount in largest_first if amount}
