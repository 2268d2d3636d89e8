"""One sale, with every record that it leaves behind."""

from functools import partial
from typing import Any, NamedTuple

from ..entity import Entity
from ..store import Row
from ..times import HOUR, MINUTE
from ..windowed_entities import (
    ADJUSTMENTS,
    BILLS,
    CANCELLATIONS,
    COUPONS,
    GOODS_SALES,
    GROUP_BUY_USES,
    SERVICES,
    TABLE_FEES,
)
from . import codes
from .hall import MAHJONG_ROOM, PRIVATE_ROOM, Assistant, Hall, Package, Table
from .members import Membership
from .till import Till
from .world import World

LONGEST_PLAY = 4 * HOUR
_HOURLY_PRICE_BY_LEVEL = {10: 98_00, 20: 108_00, 30: 118_00, 40: 138_00}
_BONUS_HOURLY_PRICE = 190_00
_ELECTRICITY_HOURLY_PRICE = 2_00


class TicketLines(NamedTuple):
    table_fee: Row | None
    goods: tuple[Row, ...]


def _charge(hourly_price: int, seconds: int) -> int:
    return (hourly_price * seconds + HOUR // 2) // HOUR


class Sale:
    """Every line is written at the moment of payment."""

    def __init__(self, world: World, hall: Hall, membership: Membership, till: Till) -> None:
        self._world = world
        self._hall = hall
        self._membership = membership
        self._till = till
        self.id = world.new_id()
        self._order_id = world.new_id()
        self._member = membership.pick_visitor(hall) if world.chance(0.4) else None
        self._member_id = self._member.id if self._member else 0
        self._opened = world.now - 30
        self._table_charge = self._goods = self._base = self._bonus = self._electricity = 0
        self._coupon = self._hidden_coupon = self._member_discount = self._adjustment = 0

    def at_shop(self) -> TicketLines:
        goods = self._sell_goods(self._world.between(1, 3))
        self._settle(codes.SHOP_ORDER, table_id=0)
        return TicketLines(None, goods)

    def at_table(self, seconds: int) -> TicketLines:
        world = self._world
        table = self._hall.table_free_since(world.now - seconds)
        self._opened = max(world.now - seconds, table.free_since)
        seconds = world.now - self._opened
        table.open_order.set(self._opened, self._order_id)
        table.open_order.set(world.now, 0)
        table.free_since = world.now
        table_fee = self._charge_table(table, seconds)
        if seconds > 20 * MINUTE and world.chance(0.56):
            first, second = self._choose_assistant(), self._hall.pick_assistant()
            self._serve(table, first, seconds)
            if second is not first and world.chance(0.5):
                self._serve(table, second, seconds)
        goods = self._sell_goods(world.between(0, 3))
        self._settle(codes.TABLE_BILL, table.id)
        return TicketLines(table_fee, goods)

    def _write_line(self, entity: Entity, /, **fields: Any) -> Row:
        world = self._world
        fields["site_id"] = site_id = self._hall.id
        fields["order_settle_id"] = self.id
        fields["order_trade_no"] = self._order_id
        fields.setdefault("create_time", world.now)
        if world.oddity(entity.name, one_in=200):
            # The cashier entered the line twice and deleted one.
            world.store.write(entity, site_id, id=world.new_id(), is_delete=1, **fields)
        return world.store.write(entity, site_id, id=world.new_id(), is_delete=0, **fields)

    def _charge_table(self, table: Table, seconds: int) -> Row:
        world = self._world
        charge = self._table_charge = _charge(table.hourly_price, seconds)
        if table.area == MAHJONG_ROOM:
            self._electricity = _charge(_ELECTRICITY_HOURLY_PRICE, seconds)
        if self._member:
            self._member_discount = charge // 10 if world.chance(0.5) else 0
        elif world.chance(0.5):
            self._redeem(world.random.choice(self._hall.packages))
        left = charge - self._member_discount - self._coupon - self._hidden_coupon
        if left and world.oddity("adjustment", one_in=10):
            self._adjustment = min(left, world.between(1, 6) * 5_00)
            self._write_line(
                ADJUSTMENTS, site_table_id=table.id, adjust_type=1, ledger_amount=self._adjustment
            )
        return self._write_line(
            TABLE_FEES,
            site_table_id=table.id,
            member_id=self._member_id,
            ledger_count=seconds,
            real_table_use_seconds=seconds,
            ledger_unit_price=table.hourly_price,
            ledger_amount=charge,
            member_discount_amount=self._member_discount,
            adjust_amount=self._adjustment,
            start_use_time=self._opened,
            ledger_end_time=world.now,
        )

    def _redeem(self, package: Package) -> None:
        world = self._world
        if world.oddity("revoked coupon", one_in=40):
            self._write_coupon(package, codes.COUPON_REVOKED)
        code = self._write_coupon(package, codes.COUPON_USED)
        covered = min(package.face_value, self._table_charge)
        self._write_line(
            GROUP_BUY_USES, coupon_code=code, coupon_money=package.face_value, ledger_amount=covered
        )
        if world.oddity("hidden coupon", one_in=100):
            self._hidden_coupon = covered
        else:
            self._coupon = covered

    def _write_coupon(self, package: Package, use_status: int) -> str:
        world = self._world
        code = f"{world.new_id() % 10**12:012}"
        self._write_line(
            COUPONS,
            coupon_channel=1 if world.chance(0.7) else 2,
            use_status=use_status,
            site_order_id=self._order_id,
            coupon_code=code,
            coupon_name=package.name,
            sale_price=package.price,
            coupon_money=package.face_value,
            consume_time=world.now,
            create_time=self._opened,
        )
        return code

    def _choose_assistant(self) -> Assistant:
        assistant = self._hall.pick_assistant()
        if self._member and self._world.chance(0.5):
            return self._member.favourites.setdefault(self._hall.id, assistant)
        return assistant

    def _serve(self, table: Table, assistant: Assistant, table_seconds: int) -> None:
        world = self._world
        used = table_seconds - world.between(0, 10 * MINUTE)
        paid_seconds = used - used % MINUTE
        level = assistant.level.latest
        if world.oddity("bonus course", one_in=10):
            skill, price = codes.BONUS_SKILL, _BONUS_HOURLY_PRICE
        else:
            skill = codes.ROOM_SKILL if table.area == PRIVATE_ROOM else codes.BASE_SKILL
            price = _HOURLY_PRICE_BY_LEVEL[level]
        amount = _charge(price, paid_seconds)
        trashed = world.oddity("trashed service", one_in=70)
        self._write_line(
            SERVICES,
            site_assistant_id=assistant.id,
            site_table_id=table.id,
            tenant_member_id=self._member_id,
            assistant_level=level,
            skill_id=codes.SKILL_IDS[skill],
            skill_name=skill,
            income_seconds=paid_seconds,
            real_use_seconds=used,
            is_trash=int(trashed),
            ledger_unit_price=price,
            ledger_amount=amount,
            start_use_time=world.now - used,
            last_use_time=world.now,
        )
        if trashed:
            world.store.write(
                CANCELLATIONS,
                self._hall.id,
                id=world.new_id(),
                siteId=self._hall.id,
                tableId=table.id,
                assistantName=assistant.nickname,
                trashReason=world.random.choice(("开错台", "客人取消")),
                assistantAbolishAmount=amount,
                createTime=world.now,
            )
        elif skill == codes.BONUS_SKILL:
            self._bonus += amount
        else:
            self._base += amount

    def _sell_goods(self, lines: int) -> tuple[Row, ...]:
        return tuple(self._sell_product() for _ in range(lines))

    def _sell_product(self) -> Row:
        stockroom = self._hall.stockroom
        product = stockroom.pick()
        quantity = self._world.between(1, 3)
        discount = 1_00 if self._world.chance(0.05) else 0
        amount = product.article.price * quantity - discount
        self._goods += amount
        stockroom.sell(product, quantity, amount)
        return self._write_line(
            GOODS_SALES,
            site_goods_id=product.id,
            ledger_name=product.article.name,
            ledger_count=quantity,
            ledger_unit_price=product.article.price,
            ledger_amount=amount,
            discount_money=discount,
        )

    def _spend(self, card_type: str, at_most: int) -> int:
        member = self._member
        amount = min(at_most, member.balance(card_type)) if member else 0
        if member and amount:
            self._membership.change_balance(
                self._hall, member, card_type, -amount, codes.CARD_SPENT, self.id
            )
        return amount

    def _settle(self, settle_type: int, table_id: int) -> None:
        world = self._world
        gross = self._table_charge + self._goods + self._base + self._bonus + self._electricity
        discounts = self._coupon + self._hidden_coupon + self._member_discount + self._adjustment
        due = gross - discounts
        gift = stored = 0
        if self._member:
            gift = self._spend(codes.TABLE_CARD, self._table_charge - discounts)
            gift += self._spend(codes.DRINKS_CARD, self._goods)
            gift += self._spend(codes.VOUCHER_CARD, (due - gift) // 2)
            stored = self._spend(codes.MONTHLY_CARD, due - gift)
            stored += self._spend(codes.STORED_VALUE_CARD, due - gift - stored)
        due -= gift + stored
        rounding = due % 1_00 if world.chance(0.4) else 0
        paid = due - rounding
        method = codes.CASH if world.chance(0.1) else codes.ONLINE
        self._till.settle(
            BILLS,
            self._member,
            id=self.id,
            settleType=settle_type,
            settleRelateId=self._order_id,
            tableId=table_id,
            paymentMethod=method,
            createTime=self._opened,
            # Not the gross, as on the real service, so that a reader who sums it is found out.
            consumeMoney=gross - self._member_discount,
            tableChargeMoney=self._table_charge,
            goodsMoney=self._goods,
            assistantPdMoney=self._base,
            assistantCxMoney=self._bonus,
            electricityMoney=self._electricity,
            payAmount=paid,
            cashAmount=paid if method == codes.CASH else 0,
            balanceAmount=stored + gift,
            rechargeCardAmount=stored,
            giftCardAmount=gift,
            couponAmount=self._coupon,
            adjustAmount=self._adjustment,
            memberDiscountAmount=self._member_discount,
            roundingAmount=rounding,
        )
        self._till.take_payment(codes.RELATES_TO_BILL, self.id, paid, method)
        if paid and world.oddity("refund", one_in=70):
            amount = min(paid, world.between(1, 10) * 10_00)
            refund = partial(self._till.refund_bill, self.id, self._member, amount)
            world.schedule(world.now + world.between(2 * MINUTE, 3 * HOUR), refund)
