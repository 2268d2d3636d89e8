"""A day's finance figures worked out from the records, to check a warehouse against."""

from collections.abc import Iterable
from datetime import date
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

from .entity import Entity
from .layout import BARE_ZERO_MONEY, MONEY, Record
from .present import Present
from .tickets import GROSS_FIELDS
from .times import read_time
from .trade import codes
from .windowed_entities import BILLS, COUPONS, RECHARGES, REFUNDS

_FEN = Decimal("0.01")
_ZERO = Decimal("0.00")
_GROSS_COLUMNS = (
    "table_fee_amount",
    "goods_amount",
    "assistant_pd_amount",
    "assistant_cx_amount",
    "electricity_amount",
)


def _amount(value: object) -> Decimal | None:
    """An absent amount is zero and an unreadable one is None."""
    if value is None or value == "":
        return _ZERO
    try:
        amount = Decimal(str(value)).quantize(_FEN, ROUND_HALF_UP)
    except InvalidOperation:
        return None
    return amount if amount.is_finite() else None


def _counts(entity: Entity, record: Record) -> bool:
    """A deleted record counts nowhere, and nor does one that a reader must set aside."""
    return (
        record.get("is_delete") != 1
        and str(record.get(entity.key)).isdecimal()
        and read_time(record.get(entity.time_field or "")) is not None
        and all(
            _amount(record.get(name)) is not None
            for name, kind in entity.layout.kinds.items()
            if kind in (MONEY, BARE_ZERO_MONEY)
        )
    )


def _sum(records: Iterable[Record], field: str) -> Decimal:
    return sum((_amount(record.get(field)) or _ZERO for record in records), _ZERO)


def _sum_unsigned(records: Iterable[Record], field: str) -> Decimal:
    return sum((abs(_sum([record], field)) for record in records), _ZERO)


def daily_finance(
    present: Present, site_id: int, day: date, day_start_hour: int
) -> dict[str, Decimal | int]:
    def counted(entity: Entity, **wanted: int) -> list[Record]:
        return [
            record
            for record in present.records(entity.name, site_id, day, day_start_hour)
            if all(record.get(field) == code for field, code in wanted.items())
            and _counts(entity, record)
        ]

    with present.held():
        sales = counted(BILLS, settleType=codes.TABLE_BILL)
        sales += counted(BILLS, settleType=codes.SHOP_ORDER)
        coupons = counted(COUPONS, use_status=codes.COUPON_USED)
        refunds = counted(REFUNDS, pay_status=codes.SUCCEEDED, relate_type=codes.RELATES_TO_BILL)
        top_ups = counted(RECHARGES, settleType=codes.TOP_UP)
        reversals = counted(RECHARGES, settleType=codes.TOP_UP_REVERSAL)

    parts = {
        column: _sum(sales, field)
        for column, field in zip(_GROSS_COLUMNS, GROSS_FIELDS, strict=True)
    }
    gross = sum(parts.values(), _ZERO)
    paid = _sum(sales, "payAmount")
    groupbuy_paid = _sum(coupons, "sale_price")
    coupon = _sum(sales, "couponAmount")
    member = _sum(sales, "memberDiscountAmount")
    manual = _sum(sales, "adjustAmount")
    rounding = _sum(sales, "roundingAmount")
    explained = paid + _sum(sales, "balanceAmount") + coupon + member + manual + rounding
    discounts = {
        "discount_groupbuy": coupon - groupbuy_paid,
        "discount_member": member,
        "discount_manual": manual,
        "discount_rounding": rounding,
        "discount_gift_card": _sum(sales, "giftCardAmount"),
        "discount_unexplained": gross - explained,
    }
    discount_total = sum(discounts.values(), _ZERO)
    refunded = _sum_unsigned(refunds, "pay_amount")
    recharged = _sum(top_ups, "payAmount") - _sum_unsigned(reversals, "payAmount")
    return {
        "order_count": len(sales),
        "gross_amount": gross,
        **parts,
        "groupbuy_pay_amount": groupbuy_paid,
        **discounts,
        "discount_total": discount_total,
        "confirmed_income": gross - discount_total,
        "refund_amount": refunded,
        "net_income": gross - discount_total - refunded,
        "recharge_cash": recharged,
        "cash_inflow_total": paid + groupbuy_paid + recharged,
        "cash_outflow_total": refunded,
    }
