"""Two halls that hold only the records a test enters, and shortcuts for finance and members."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

from etl_assets.days import DayRange
from etl_assets.simulator import SMALL, Simulator
from etl_assets.tables.spec import DerivedTable
from etl_assets.warehouse import verdicts

SOURCES = (
    "settlement_records",
    "recharge_settlements",
    "refund_transactions",
    "platform_coupon_redemption_records",
    "store_goods_sales_records",
    "member_balance_changes",
    "member_profiles",
    "member_stored_value_cards",
    "site_tables_master",
)
FROM_THE_API = (
    "dws_order_summary",
    "dws_finance_daily_summary",
    "dws_finance_area_summary",
    "dws_finance_income_structure",
    "dws_finance_discount_detail",
    "dws_finance_card_type_balance",
    "dws_finance_recharge_summary",
    "dws_member_card_balance",
    "dws_member_visit_detail",
    "dws_member_consumption_summary",
)
TABLES = (*FROM_THE_API, "dws_finance_expense_summary", "dws_platform_settlement")


def day(number):
    """Day 0 is 1 March 2026."""
    return date(2026, 3, 1) + timedelta(days=number)


def at(number, hour=12):
    return datetime.combine(day(number), time(hour))


def build(rig, days=None):
    """Builds what DWD and the finance and member tables owe."""
    tables = rig.catalog.of(DerivedTable)
    names = [name for name in tables if name in TABLES or tables[name].layer == "dwd"]
    return rig.build(*names, days=days)


def stored(rig, name):
    table = rig.catalog.tables[name]
    columns = ", ".join(column.name for column in table.columns)
    return rig.rows(f"select {columns} from {table.relation} order by {', '.join(table.key)}")


class Hall:
    def __init__(self, make_rig):
        # The simulator's own trade begins after every day that these tests use.
        self.sim = Simulator(day(200), at(200, 8), halls=2, size=replace(SMALL, members=0))
        self.rig = make_rig(self.sim)
        self.site_id, self.other_site_id = self.sim.site_ids

    def member(self, site_id=None):
        return self.sim.add("member_profiles", site_id, create_time=at(-10))

    def card(self, member_id, balance, type_name="储值卡", on=0):
        return self.sim.add(
            "member_stored_value_cards",
            tenant_member_id=member_id,
            member_card_type_name=type_name,
            balance=balance,
            create_time=at(on),
        )

    def change(self, card_id, before, after, when, site_id=None):
        return self.sim.add(
            "member_balance_changes",
            site_id,
            tenant_member_card_id=card_id,
            before=before,
            after=after,
            account_data=after - before,
            create_time=when,
        )

    def table(self, area):
        return self.sim.add("site_tables_master", areaName=area)

    def sale(self, fee, on=0, site_id=None, **fields):
        given = {"tableChargeMoney": fee, "payAmount": fee, "payTime": at(on), **fields}
        return self.sim.add("settlement_records", site_id, **given)

    def recharge(self, paid, on=0, **fields):
        return self.sim.add("recharge_settlements", payAmount=paid, payTime=at(on), **fields)

    def coupon(self, price, **fields):
        entity = "platform_coupon_redemption_records"
        return self.sim.add(entity, sale_price=price, consume_time=at(0), **fields)

    def run(self, through=0):
        self.rig.load(*SOURCES, days=DayRange(day(0), day(through)))
        return build(self.rig)

    def read(self, name, columns, **filters):
        """Tuples of these columns in key order, from the first hall unless another is named."""
        filters = {"site_id": self.site_id, **filters}
        return [
            tuple(row[column] for column in columns.split())
            for row in stored(self.rig, name)
            if all(row[column] == value for column, value in filters.items())
        ]

    def findings(self, status):
        """The tables and checks with this status, in DWD and the finance and member tables."""
        names = [name for name in self.rig.catalog.tables if name.startswith("dwd_")]
        found = verdicts.findings(
            self.rig.connection, [self.rig.catalog[name] for name in (*names, *TABLES)]
        )
        return {(r.table_name, r.check_name) for r in found if r.status == status}
