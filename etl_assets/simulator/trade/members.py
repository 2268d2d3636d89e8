"""The tenant's members and their cards."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..snapshot_entities import CARDS, MEMBERS
from ..store import TENANT_WIDE
from ..times import DAY, Timeline
from ..windowed_entities import BALANCE_CHANGES
from . import codes
from .hall import Assistant, Hall
from .world import World

_EXTRA_CARDS = (codes.VOUCHER_CARD, codes.TABLE_CARD, codes.DRINKS_CARD, codes.MONTHLY_CARD)


class Card(NamedTuple):
    id: int
    balance: Timeline


@dataclass
class Member:
    id: int
    system_id: int
    nickname: str
    mobile: str
    home_id: int
    lapses_at: int
    paid_in: Timeline
    cards: dict[str, Card] = field(default_factory=dict)
    favourites: dict[int, Assistant] = field(default_factory=dict)

    def balance(self, card_type: str) -> int:
        card = self.cards.get(card_type)
        return card.balance.latest if card else 0


class Membership:
    def __init__(self, world: World, halls: list[Hall]) -> None:
        self._world = world
        self._members: list[Member] = []
        self._newest: dict[int, list[Member]] = {hall.id: [] for hall in halls}
        for index in range(world.size.members):
            joined = world.opening - world.between(DAY, 400 * DAY)
            has_topped_up = index % 3 != 2
            member = self._register(
                halls[index % len(halls)], joined, paid_in=1000_00 if has_topped_up else 0
            )
            if has_topped_up:
                self._issue(member, codes.STORED_VALUE_CARD, joined, world.between(0, 8000) * 10)
            if index % 2 == 0:
                extra = _EXTRA_CARDS[index // 2 % len(_EXTRA_CARDS)]
                self._issue(member, extra, joined, world.between(5, 30) * 10_00)

    def join(self, hall: Hall) -> Member:
        member = self._register(hall, self._world.now, paid_in=0)
        self._newest[hall.id] = [*self._newest[hall.id][-9:], member]
        return member

    def _register(self, hall: Hall, at: int, *, paid_in: int) -> Member:
        world = self._world
        number = len(self._members) + 1
        mobile = f"1380000{number:04}" if number < 10_000 else f"138{number:08}"
        stays_for = world.between(3, 500) if world.chance(0.35) else 100_000
        member = Member(
            world.new_master_id(),
            world.new_master_id(),
            # Cashiers type phone numbers into names, which matters to whoever masks them.
            f"会员{number:04}" + (f" {mobile}" if number % 25 == 7 else ""),
            mobile,
            hall.id,
            world.now + stays_for * DAY,
            Timeline(paid_in),
        )
        self._members.append(member)
        world.store.write(
            MEMBERS,
            TENANT_WIDE,
            id=member.id,
            tenant_id=codes.TENANT_ID,
            system_member_id=member.system_id,
            register_site_id=hall.id,
            member_card_grade_code=codes.CARD_TYPE_IDS[codes.STORED_VALUE_CARD],
            member_card_grade_name=codes.STORED_VALUE_CARD,
            status=1,
            user_status=1,
            nickname=member.nickname,
            mobile=mobile,
            pay_money_sum=member.paid_in,
            create_time=at,
        )
        return member

    def _issue(self, member: Member, card_type: str, at: int, balance: int) -> Card:
        card = member.cards[card_type] = Card(self._world.new_master_id(), Timeline(balance))
        self._world.store.write(
            CARDS,
            TENANT_WIDE,
            id=card.id,
            tenant_id=codes.TENANT_ID,
            tenant_member_id=member.id,
            register_site_id=member.home_id,
            card_type_id=codes.CARD_TYPE_IDS[card_type],
            member_card_type_name=card_type,
            status=1,
            is_delete=0,
            balance=card.balance,
            create_time=at,
            start_time=at,
            end_time=at + 3650 * DAY,
        )
        return card

    def pick_visitor(self, hall: Hall) -> Member | None:
        """Regulars and newcomers come most, mostly to their own hall; the lapsed never do."""
        world = self._world
        newest = self._newest[hall.id]
        for _ in range(8 if self._members else 0):
            if newest and world.chance(0.03):
                member = world.random.choice(newest)
            else:
                member = self._members[int(world.random.random() ** 3 * len(self._members))]
            if member.lapses_at > world.now and (member.home_id == hall.id or world.chance(0.25)):
                return member
        return None

    def change_balance(
        self,
        hall: Hall,
        member: Member,
        card_type: str,
        amount: int,
        from_type: int,
        relate_id: int = 0,
    ) -> None:
        world = self._world
        card = member.cards.get(card_type) or self._issue(member, card_type, world.now, 0)
        before = card.balance.latest
        card.balance.set(world.now, before + amount)
        world.store.write(
            BALANCE_CHANGES,
            hall.id,
            id=world.new_id(),
            tenant_id=codes.TENANT_ID,
            site_id=hall.id,
            register_site_id=member.home_id,
            tenant_member_id=member.id,
            system_member_id=member.system_id,
            tenant_member_card_id=card.id,
            card_type_id=codes.CARD_TYPE_IDS[card_type],
            from_type=from_type,
            payment_method=codes.ONLINE if from_type == codes.CARD_TOPPED_UP else 0,
            relate_id=relate_id,
            memberCardTypeName=card_type,
            memberName=member.nickname,
            memberMobile=member.mobile,
            before=before,
            after=before + amount,
            account_data=amount,
            create_time=world.now,
        )
