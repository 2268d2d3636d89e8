"""Seeded edits to a simulated hall, of the kinds that happen to real records after the event."""

from datetime import datetime, time, timedelta
from decimal import Decimal

# Per entity, a field that some figure or table shows.
AMOUNTS = {
    "settlement_records": "tableChargeMoney",
    "recharge_settlements": "payAmount",
    "payment_transactions": "pay_amount",
    "refund_transactions": "pay_amount",
    "platform_coupon_redemption_records": "sale_price",
    "group_buy_redemption_records": "ledger_amount",
    "table_fee_transactions": "ledger_amount",
    "table_fee_discount_records": "ledger_amount",
    "store_goods_sales_records": "ledger_amount",
    "assistant_service_records": "income_seconds",
    "member_balance_changes": "after",
    "goods_stock_movements": "changeNum",
}
SNAPSHOT_FIELDS = {
    "member_profiles": ("nickname", ["甲", "乙"]),
    "member_stored_value_cards": ("member_card_type_name", ["储值卡", "酒水卡"]),
    "site_tables_master": ("areaName", ["A区", "斯诺克区"]),
    "assistant_accounts_master": ("level", [10, 40]),
    "store_goods_master": ("sale_price", [1, 2]),
}


class Mischief:
    def __init__(self, simulator, rng, days):
        self.sim, self.rng, self.days = simulator, rng, list(days)
        self.deleted = []

    def edit_something(self):
        kind = self.rng.choice(["change", "move", "delete", "restore", "snapshot"])
        name = self.rng.choice(list(SNAPSHOT_FIELDS if kind == "snapshot" else AMOUNTS))
        key = self.sim.key_of(name, self.rng.choice(self.sim.records(name)))
        if kind == "snapshot" and self.rng.random() < 0.8:
            field, values = SNAPSHOT_FIELDS[name]
            self.sim.change(name, key, **{field: self.rng.choice(values)})
        elif kind == "change":
            self.change(name, key)
        elif kind == "move":
            self.move(name, key, self.rng.choice(self.days))
        elif kind == "restore" and self.deleted:
            self.sim.restore(*self.deleted.pop(self.rng.randrange(len(self.deleted))))
        elif len(self.sim.records(name)) > 4:
            self.sim.delete(name, key)
            self.deleted.append((name, key))

    def change(self, name, key):
        amount = self.rng.randint(100_000, 999_999)
        value = amount if name == "assistant_service_records" else Decimal(amount) / 100
        self.sim.change(name, key, **{AMOUNTS[name]: value})

    def move(self, name, key, day):
        seconds = self.rng.choice([0, 86399, self.rng.randrange(86400)])
        self.sim.move(name, key, datetime.combine(day, time(8)) + timedelta(seconds=seconds))
