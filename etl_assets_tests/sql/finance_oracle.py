"""Finance and member tables worked out from the API's records, by the plainest possible means.

Each method returns a table's rows. The vendor's codes and the shipped mappings are spelled out.
"""

from collections import defaultdict
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

CHARGES = {
    "TABLE_FEE": ("table_fee_amount", "tableChargeMoney"),
    "GOODS": ("goods_amount", "goodsMoney"),
    "ASSISTANT_PD": ("assistant_pd_amount", "assistantPdMoney"),
    "ASSISTANT_CX": ("assistant_cx_amount", "assistantCxMoney"),
    "ELECTRICITY": ("electricity_amount", "electricityMoney"),
}
BILL_DISCOUNTS = {
    "discount_member": "memberDiscountAmount",
    "discount_manual": "adjustAmount",
    "discount_rounding": "roundingAmount",
    "discount_gift_card": "giftCardAmount",
}
DISCOUNT_TYPES = ("GROUPBUY", "MEMBER", "MANUAL", "ROUNDING", "GIFT_CARD", "UNEXPLAINED")
AREAS = {
    "A区": "POOL",
    "B区": "POOL",
    "C区": "POOL",
    "斯诺克区": "SNOOKER",
    "VIP包厢": "PRIVATE_ROOM",
    "麻将房": "MAHJONG",
    "NO_TABLE": "NO_TABLE",
}
CASH_CARDS = ("储值卡", "月卡")
SALE_KINDS = {1: "TABLE_SALE", 3: "SHOP_SALE"}


def day_of(text):
    return (datetime.fromisoformat(text) - timedelta(hours=8)).date()


def total(records, field):
    return sum(record[field] for record in records)


def ratio(part, whole):
    return (Decimal(part) / whole).quantize(Decimal("0.0001"), ROUND_HALF_UP) if whole else None


def grouped(records, key):
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups


def by_hall_and_day(records, time, hall="site_id"):
    return grouped(records, lambda record: (record[hall], day_of(record[time])))


def charges(bills):
    parts = {column: total(bills, field) for column, field in CHARGES.values()}
    return parts | {"gross_amount": sum(parts.values())}


def gross(bills):
    return charges(bills)["gross_amount"]


def discounts(bills):
    parts = {column: total(bills, field) for column, field in BILL_DISCOUNTS.items()}
    explained = ("payAmount", "balanceAmount", "couponAmount", "memberDiscountAmount")
    explained += ("adjustAmount", "roundingAmount")
    parts["discount_unexplained"] = gross(bills) - sum(total(bills, name) for name in explained)
    parts["coupon_amount"] = total(bills, "couponAmount")
    return parts | {"discount_at_face_value": sum(parts.values())}


def top_ups(recharges):
    return [recharge for recharge in recharges if recharge["settleType"] == 5]


def net(recharges, field):
    return sum(r[field] if r["settleType"] == 5 else -abs(r[field]) for r in recharges)


class Oracle:
    def __init__(self, sim, days):
        def live(entity):
            return [record for record in sim.records(entity) if not record.get("is_delete")]

        self.days = days
        self.hall_days = [(site_id, day) for site_id in sim.site_ids for day in days]
        self.sales = [b for b in live("settlement_records") if b["settleType"] in SALE_KINDS]
        self.recharges = live("recharge_settlements")
        self.sales_on = by_hall_and_day(self.sales, "payTime", "siteId")
        self.recharges_on = by_hall_and_day(self.recharges, "payTime", "siteId")
        self.coupons_on = by_hall_and_day(
            live("platform_coupon_redemption_records"), "consume_time"
        )
        self.refunds_on = by_hall_and_day(live("refund_transactions"), "pay_time")
        self.goods_on = by_hall_and_day(live("store_goods_sales_records"), "create_time")
        self.area_of = {table["id"]: table["areaName"] for table in live("site_tables_master")}
        self.area_of[0] = "NO_TABLE"
        self.home_of = {m["id"]: m["register_site_id"] for m in live("member_profiles")}
        self.cards = live("member_stored_value_cards")
        changes = sorted(live("member_balance_changes"), key=lambda c: (c["create_time"], c["id"]))
        changes_of = grouped(changes, lambda change: change["tenant_member_card_id"])
        self.balances = {c["id"]: self._balances(c, changes_of[c["id"]]) for c in self.cards}

    def _balances(self, card, changes):
        closing = {day_of(change["create_time"]): change["after"] for change in changes}
        opening = changes[0]["before"] if changes else card["balance"]
        created = day_of(card["create_time"])
        return {
            day: [opening, *(after for on, after in closing.items() if on <= day)][-1]
            for day in (created, *self.days)
            if day >= created
        }

    def _held(self, site_id, day):
        held = defaultdict(int)
        for card in self.cards:
            balances = self.balances[card["id"]]
            if self.home_of[card["tenant_member_id"]] == site_id and day in balances:
                held[card["member_card_type_name"]] += balances[day]
        return held

    def _sale(self, bill):
        return {
            "order_settle_id": bill["id"],
            "site_id": bill["siteId"],
            "member_id": bill["memberId"] or None,
            "pay_time": datetime.fromisoformat(f"{bill['payTime']}+08:00"),
            "sale_kind": SALE_KINDS[bill["settleType"]],
            "table_id": bill["tableId"] or None,
            "pay_amount": bill["payAmount"],
            "balance_amount": bill["balanceAmount"],
            **charges([bill]),
        }

    def dws_order_summary(self):
        for bill in self.sales:
            yield self._sale(bill) | discounts([bill]) | {"order_date": day_of(bill["payTime"])}

    def dws_finance_daily_summary(self):
        for site_id, day in self.hall_days:
            bills = self.sales_on[site_id, day]
            used = [c for c in self.coupons_on[site_id, day] if c["use_status"] == 1]
            sold_for = total(used, "sale_price")
            refunded = sum(
                abs(refund["pay_amount"])
                for refund in self.refunds_on[site_id, day]
                if refund["pay_status"] == 2 and refund["relate_type"] == 2
            )
            topped_up = net(self.recharges_on[site_id, day], "payAmount")
            given = discounts(bills)
            del given["discount_at_face_value"]
            given["discount_groupbuy"] = given.pop("coupon_amount") - sold_for
            income = gross(bills) - sum(given.values())
            yield {
                "site_id": site_id,
                "stat_date": day,
                "order_count": len(bills),
                **charges(bills),
                **given,
                "groupbuy_pay_amount": sold_for,
                "discount_total": sum(given.values()),
                "confirmed_income": income,
                "refund_amount": refunded,
                "net_income": income - refunded,
                "pay_amount": total(bills, "payAmount"),
                "recharge_cash": topped_up,
                "cash_inflow_total": total(bills, "payAmount") + sold_for + topped_up,
                "expense_amount": 0,
                "platform_fee_amount": 0,
                "cash_outflow_total": refunded,
                "goods_line_count": len(self.goods_on[site_id, day]),
                "unmapped_count": 0,
                "is_loaded": True,
            }

    def dws_finance_area_summary(self):
        for site_id, day in self.hall_days:
            areas = grouped(self.sales_on[site_id, day], lambda b: self.area_of[b["tableId"]])
            for area, bills in areas.items():
                given = discounts(bills)
                yield {
                    "site_id": site_id,
                    "stat_date": day,
                    "area_category": AREAS[area],
                    "area_name": area,
                    "order_count": len(bills),
                    "gross_amount": gross(bills),
                    **given,
                    "discount_ratio": ratio(given["discount_at_face_value"], gross(bills)),
                }

    def dws_finance_income_structure(self):
        for site_id, day in self.hall_days:
            bills = self.sales_on[site_id, day]
            areas = grouped(bills, lambda bill: AREAS[self.area_of[bill["tableId"]]])
            parts = [("INCOME_TYPE", name, total(bills, f)) for name, (_, f) in CHARGES.items()]
            parts += [("AREA", name, gross(own)) for name, own in areas.items()]
            for structure, category, amount in parts:
                yield {
                    "site_id": site_id,
                    "stat_date": day,
                    "structure_type": structure,
                    "category": category,
                    "gross_amount": amount,
                    "gross_share": ratio(amount, gross(bills)),
                }

    def dws_finance_discount_detail(self):
        for daily in self.dws_finance_daily_summary():
            for kind in DISCOUNT_TYPES:
                amount = daily[f"discount_{kind.lower()}"]
                yield {
                    "site_id": daily["site_id"],
                    "stat_date": daily["stat_date"],
                    "discount_type": kind,
                    "discount_amount": amount,
                    "discount_ratio": ratio(amount, daily["gross_amount"]),
                    "discount_share": ratio(amount, daily["discount_total"]),
                }

    def dws_finance_card_type_balance(self):
        for site_id, day in self.hall_days:
            for name, balance in self._held(site_id, day).items():
                yield {
                    "site_id": site_id,
                    "stat_date": day,
                    "card_type_name": name,
                    "card_category": "CASH" if name in CASH_CARDS else "GIFT",
                    "balance": balance,
                }

    def dws_finance_recharge_summary(self):
        for site_id, day in self.hall_days:
            recharges, held = self.recharges_on[site_id, day], self._held(site_id, day)
            row = {
                "site_id": site_id,
                "stat_date": day,
                "reversal_count": sum(recharge["settleType"] == 7 for recharge in recharges),
                "total_card_balance": sum(held.values()),
                "cash_card_balance": sum(held[name] for name in held if name in CASH_CARDS),
                "gift_card_balance": sum(held[name] for name in held if name not in CASH_CARDS),
                "unmapped_count": 0,
                "unmapped_card_balance": 0,
                "unplaced_card_balance": 0,
            }
            for name, codes in {"recharge": [1, 2], "first_recharge": [1], "renewal": [2]}.items():
                own = [recharge for recharge in recharges if recharge["isFirst"] in codes]
                row[f"{name}_count"] = len(top_ups(own))
                row[f"{name}_cash"] = net(own, "payAmount")
                row[f"{name}_gift"] = net(own, "pointAmount")
            yield row

    def dws_member_card_balance(self):
        for card in self.cards:
            previous = None
            for day, balance in self.balances[card["id"]].items():
                if balance != previous:
                    yield {
                        "member_card_id": card["id"],
                        "member_id": card["tenant_member_id"],
                        "site_id": self.home_of[card["tenant_member_id"]],
                        "stat_date": day,
                        "card_type_name": card["member_card_type_name"],
                        "balance": balance,
                        "balance_change": balance - (previous or 0),
                        "is_listed": True,
                    }
                previous = balance

    def dws_member_visit_detail(self):
        for bill in self.sales:
            if bill["memberId"] > 0:
                yield self._sale(bill) | {"visit_date": day_of(bill["payTime"])}

    def dws_member_consumption_summary(self):
        visits_of = grouped(
            self.dws_member_visit_detail(), lambda v: (v["site_id"], v["member_id"])
        )
        recharges_of = grouped(self.recharges, lambda r: (r["siteId"], r["memberId"]))
        cards_of = grouped(self.cards, lambda card: card["tenant_member_id"])
        for (site_id, member_id), all_visits in visits_of.items():
            for day in self.days:
                visits = [visit for visit in all_visits if visit["visit_date"] <= day]
                within = {
                    n: [visit for visit in visits if (day - visit["visit_date"]).days < n]
                    for n in (7, 30, 60, 90)
                }
                if not within[90]:
                    continue
                dates = [visit["visit_date"] for visit in visits]
                paid = [r for r in recharges_of[site_id, member_id] if day_of(r["payTime"]) <= day]
                top_up_days = [day_of(recharge["payTime"]) for recharge in top_ups(paid)]
                yield {
                    "site_id": site_id,
                    "member_id": member_id,
                    "stat_date": day,
                    **{f"consume_amount_{n}d": total(within[n], "gross_amount") for n in within},
                    "total_consume_amount": total(visits, "gross_amount"),
                    "visit_count_30d": len(within[30]),
                    "visit_count_90d": len(within[90]),
                    "total_visit_count": len(visits),
                    "total_table_count": sum(v["sale_kind"] == "TABLE_SALE" for v in visits),
                    "first_visit_date": min(dates),
                    "last_visit_date": max(dates),
                    "days_since_last_visit": (day - max(dates)).days,
                    "total_recharge_count": len(top_up_days),
                    "total_recharge_cash": net(paid, "payAmount"),
                    "total_recharge_gift": net(paid, "pointAmount"),
                    "last_recharge_date": max(top_up_days, default=None),
                    "card_balance": sum(
                        self.balances[card["id"]].get(day, 0) for card in cards_of[member_id]
                    ),
                }
