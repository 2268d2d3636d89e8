"""Plausible values for the fields that the author of an added record leaves out."""

from typing import Any

from .entity import Entity
from .layout import TEXT, TIME, Record
from .snapshot_entities import CARDS, MEMBERS
from .store import Store
from .times import DAY, HOUR, UNSET
from .trade import codes
from .trade.hall import Hall
from .windowed_entities import BALANCE_CHANGES, RECHARGES

_BY_FIELD_NAME = {
    "tenantId": codes.TENANT_ID,
    "tenant_id": codes.TENANT_ID,
    "settleType": codes.TABLE_BILL,
    "paymentMethod": codes.ONLINE,
    "payment_method": codes.ONLINE,
    "relate_type": codes.RELATES_TO_BILL,
    "pay_status": codes.SUCCEEDED,
    "use_status": codes.COUPON_USED,
    "from_type": codes.CARD_ADJUSTED,
    "stockType": codes.STOCK_COUNTED,
    "coupon_channel": 1,
    "adjust_type": 1,
    "status": 1,
    "user_status": 1,
    "is_enabled": 1,
    "ledger_count": 1,
    "level": 10,
    "income_seconds": HOUR,
    "real_use_seconds": HOUR,
    "real_table_use_seconds": HOUR,
    "duration": HOUR,
    "resign_time": UNSET,
    "memberName": "",
    "memberPhone": "",
}


def default_values(
    entity: Entity, store: Store, hall: Hall, key: int, at: int, given: Record
) -> tuple[Any, ...]:
    blank = {
        name: at if kind is TIME else "示例" if kind is TEXT else kind.blank
        for name, kind in entity.layout.kinds.items()
    }
    fields = blank | _BY_FIELD_NAME | _references(hall, at, given)
    if entity in (RECHARGES, CARDS, BALANCE_CHANGES):
        fields |= _card_holder(entity, store, at, given)
    if entity is RECHARGES:
        fields |= {"settleType": codes.TOP_UP, "isFirst": codes.RENEWAL, "tableId": 0}
    if given.get("settleType") == codes.SHOP_ORDER:
        fields["tableId"] = 0
    return entity.layout.pack(fields | {entity.key: key, "end_time": at + 3650 * DAY})


def _named_code(ids: dict[str, int], given_name: object, given_id: object) -> tuple[str, int]:
    """The name and id that go with whichever of them was given."""
    for name, code in ids.items():
        if given_name == name or given_id == code:
            return name, code
    name, code = next(iter(ids.items()))
    if given_name is None and given_id is None:
        return name, code
    # Half a known pair would let a reader map what was meant to be unknown.
    return "未知", max(ids.values()) + 1


def _references(hall: Hall, at: int, given: Record) -> Record:
    assistant = next(
        (a for a in hall.assistants if a.id == given.get("site_assistant_id")), hall.assistants[0]
    )
    table = hall.tables[0]
    product = next(iter(hall.stockroom.products.values()))
    skill, skill_id = _named_code(codes.SKILL_IDS, given.get("skill_name"), given.get("skill_id"))
    return {
        **dict.fromkeys(("siteId", "site_id", "register_site_id"), hall.id),
        **dict.fromkeys(("tableId", "site_table_id"), table.id),
        **dict.fromkeys(("siteGoodsId", "site_goods_id"), product.id),
        "areaName": table.area,
        "tenant_goods_id": product.article.id,
        "goods_category_id": product.article.category_id,
        "site_assistant_id": assistant.id,
        "assistant_level": assistant.level.as_of(at),
        "skill_name": skill,
        "skill_id": skill_id,
    }


def _card_holder(entity: Entity, store: Store, at: int, given: Record) -> Record:
    card_type, card_type_id = _named_code(
        codes.CARD_TYPE_IDS,
        given.get("member_card_type_name", given.get("memberCardTypeName")),
        given.get("card_type_id"),
    )
    member_id = next((row.key for row in store.between(MEMBERS, None, 0, at)), 0)
    fields: Record = {
        "memberId": member_id,
        "tenant_member_id": member_id,
        "member_card_type_name": card_type,
        "memberCardTypeName": card_type,
        "card_type_id": card_type_id,
    }
    cards = store.between(CARDS, None, 0, at)
    if entity is BALANCE_CHANGES and cards:
        row = next((c for c in cards if c.key == given.get("tenant_member_card_id")), cards[0])
        card = dict(zip(CARDS.layout.kinds, row.values, strict=True))
        fields |= {
            "tenant_member_card_id": row.key,
            "tenant_member_id": card["tenant_member_id"],
            "register_site_id": card["register_site_id"],
            "card_type_id": card["card_type_id"],
            "memberCardTypeName": card["member_card_type_name"],
        }
    return fields
