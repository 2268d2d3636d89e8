"""A hall's till: settlements, payments, refunds and top-ups."""

from datetime import date
from functools import partial

from ..entity import Entity
from ..times import HOUR, MINUTE, start_of
from ..windowed_entities import BILLS, PAYMENTS, RECHARGES, REFUNDS
from . import codes
from .hall import Hall
from .members import Member, Membership
from .world import World

# The vendor stopped filling these fields of a bill.
_CARD_TYPE_EMPTY_FROM = start_of(date(2025, 7, 21), hour=0)
_MEMBER_NAME_EMPTY_FROM = start_of(date(2025, 12, 1), hour=0)
_BLANK_SETTLEMENT = {name: kind.blank for name, kind in BILLS.layout.kinds.items()}
# What the member pays, and what the hall adds as a gift.
_TOP_UP_OFFERS = ((200_00, 0), (500_00, 50_00), (1000_00, 150_00), (3000_00, 600_00))


class Till:
    def __init__(self, world: World, hall: Hall, membership: Membership) -> None:
        self._world = world
        self._hall = hall
        self._membership = membership

    def settle(self, entity: Entity, member: Member | None, **fields: int) -> None:
        now = self._world.now
        record = _BLANK_SETTLEMENT | {
            "tenantId": codes.TENANT_ID,
            "siteId": self._hall.id,
            "payTime": now,
            "createTime": now,
            "paymentMethod": codes.ONLINE,
            **fields,
        }
        if member:
            record["memberId"] = member.id
            if entity is RECHARGES or now < _MEMBER_NAME_EMPTY_FROM:
                record |= {"memberName": member.nickname, "memberPhone": member.mobile}
            if entity is RECHARGES or now < _CARD_TYPE_EMPTY_FROM:
                record["memberCardTypeName"] = codes.STORED_VALUE_CARD
        self._world.store.write(entity, self._hall.id, **record)

    def take_payment(self, relate_type: int, relate_id: int, amount: int, method: int) -> None:
        if amount and self._world.oddity("failed payment", one_in=90):
            self._log(PAYMENTS, relate_type, relate_id, amount, codes.FAILED, codes.ONLINE)
        self._log(PAYMENTS, relate_type, relate_id, amount, codes.SUCCEEDED, method)

    def _log(
        self,
        entity: Entity,
        relate_type: int,
        relate_id: int,
        amount: int,
        status: int,
        method: int = codes.ONLINE,
    ) -> None:
        world = self._world
        world.store.write(
            entity,
            self._hall.id,
            id=world.new_id(),
            site_id=self._hall.id,
            relate_type=relate_type,
            relate_id=relate_id,
            pay_status=status,
            payment_method=method,
            pay_amount=amount,
            pay_time=world.now,
            create_time=world.now - world.between(1, 20),
        )

    def refund_bill(self, bill_id: int, member: Member | None, amount: int) -> None:
        world = self._world
        if world.oddity("failed refund", one_in=8):
            self._log(REFUNDS, codes.RELATES_TO_BILL, bill_id, -amount, codes.FAILED)
        self._log(REFUNDS, codes.RELATES_TO_BILL, bill_id, -amount, codes.SUCCEEDED)
        if world.oddity("refund bill", one_in=3):
            self.settle(
                BILLS,
                member,
                id=world.new_id(),
                settleType=codes.REFUND_BILL,
                settleRelateId=bill_id,
                consumeMoney=-amount,
                tableChargeMoney=-amount,
                payAmount=-amount,
                refundAmount=amount,
            )

    def welcome(self) -> None:
        member = self._membership.join(self._hall)
        if self._world.chance(0.6):
            self._world.schedule(self._world.now + MINUTE, partial(self.top_up, member))

    def top_up(self, member: Member | None = None) -> None:
        world = self._world
        member = member or self._membership.pick_visitor(self._hall)
        if member is None:
            return
        paid, gift = world.random.choice(_TOP_UP_OFFERS)
        is_first = codes.RENEWAL if member.paid_in.latest else codes.FIRST_TOP_UP
        top_up_id = self._book_top_up(member, codes.TOP_UP, is_first, paid, gift)
        self.take_payment(codes.RELATES_TO_TOP_UP, top_up_id, paid, codes.ONLINE)
        if world.oddity("reversal", one_in=40):
            reversal = partial(self._reverse, member, top_up_id, is_first, paid, gift)
            world.schedule(world.now + world.between(2 * MINUTE, HOUR // 2), reversal)

    def _reverse(self, member: Member, top_up_id: int, is_first: int, paid: int, gift: int) -> None:
        unspent = member.balance(codes.STORED_VALUE_CARD) >= paid
        if unspent and member.balance(codes.VOUCHER_CARD) >= gift:
            self._book_top_up(member, codes.TOP_UP_REVERSAL, is_first, -paid, -gift)
            self._log(REFUNDS, codes.RELATES_TO_TOP_UP, top_up_id, -paid, codes.SUCCEEDED)

    def _book_top_up(
        self, member: Member, settle_type: int, is_first: int, paid: int, gift: int
    ) -> int:
        world = self._world
        key = world.new_id()
        self.settle(
            RECHARGES,
            member,
            id=key,
            settleType=settle_type,
            isFirst=is_first,
            payAmount=paid,
            pointAmount=gift,
            createTime=world.now - world.between(5, 50),
        )
        member.paid_in.set(world.now, member.paid_in.latest + paid)
        from_type = codes.CARD_TOPPED_UP if paid > 0 else codes.CARD_REFUNDED
        for card_type, amount in ((codes.STORED_VALUE_CARD, paid), (codes.VOUCHER_CARD, gift)):
            if amount:
                self._membership.change_balance(
                    self._hall, member, card_type, amount, from_type, key
                )
        return key

    def grant_credit(self) -> None:
        member = self._membership.pick_visitor(self._hall)
        if member:
            card_type = self._world.random.choice(
                (codes.TABLE_CARD, codes.DRINKS_CARD, codes.MONTHLY_CARD)
            )
            self._membership.change_balance(
                self._hall, member, card_type, 100_00, codes.CARD_ADJUSTED
            )
