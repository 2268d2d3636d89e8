"""Seeded edits to a simulated hall, of the kinds that happen to real records after the event."""

from datetime import datetime, time, timedelta
from decimal import Decimal

from etl_assets.days import DayRange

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


def plant_differences(rig, rng, days, count):
    """Returns the (table, day) pairs that a check must then find wrong, and no others."""
    sim, mischief = rig.sim, Mischief(rig.sim, rng, days)
    kinds = ["late", "edited", "moved", "deleted", "restored", "swapped", "ods", "dwd"]
    plan, taken = [], set()
    while len(plan) < count:
        kind = kinds[len(plan) % len(kinds)]
        # Damage shows downstream too; nothing reads stock movements, so it stops there.
        name = "goods_stock_movements" if kind == "dwd" else rng.choice(list(AMOUNTS))
        day, other_day = rng.sample(list(days), 2)
        records = sim.records(name, day=day)
        if len(records) > 2 and not taken & {(name, day), (name, other_day)}:
            taken |= {(name, day), (name, other_day)}
            plan.append((kind, name, day, other_day, *(sim.key_of(name, r) for r in records[:2])))

    for kind, name, day, _, key, _ in plan:
        if kind in ("restored", "swapped"):
            sim.delete(name, key)
            rig.load(name, days=DayRange(day, day))
    rig.build()

    wrong = set()
    for kind, name, day, other_day, key, other_key in plan:
        wrong.add(("dwd_goods_stock_movement" if kind == "dwd" else name, day))
        if kind == "late":
            noon = datetime.combine(day, time(12))
            sim.move(name, sim.add(name, rig.site_id), noon)
        elif kind == "edited":
            mischief.change(name, key)
        elif kind == "moved":
            mischief.move(name, key, other_day)
            wrong.add((name, other_day))
        elif kind in ("restored", "swapped"):
            sim.restore(name, key)
        elif kind == "ods":
            damage = f"update billiards_ods.{name} set payload = '{{}}' where record_key = $1"
            rig.connection.execute(damage, [str(key)])
        elif kind == "dwd":
            damage = (
                "delete from billiards_dwd.dwd_goods_stock_movement where stock_movement_id = $1"
            )
            rig.connection.execute(damage, [key])
        if kind in ("deleted", "swapped"):
            sim.delete(name, other_key)
    return wrong
