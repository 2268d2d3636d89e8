"""A bill's ticket: its header follows the bill as it is now, and its lines are as printed."""

from decimal import Decimal

from .layout import Record, yuan_of
from .snapshot_entities import MEMBERS
from .store import Row, record_of
from .trade import codes
from .trade.hall import Hall
from .trade.sale import TicketLines
from .trade.tenant import Tenant
from .windowed_entities import BILLS, GOODS_SALES, TABLE_FEES

TICKETS = "settlement_ticket_details"
TICKET_PATH = "/Order/GetOrderSettleTicketNew"
TICKET_KEY = "orderSettleId"

_ZERO = yuan_of(0)
_FROM_BILL = {
    "tenantId": "tenantId",
    "siteId": "siteId",
    "payTime": "payTime",
    "paymentMethod": "paymentMethod",
    "consumeMoney": "consumeMoney",
    "actualPayment": "payAmount",
    "balanceAmount": "balanceAmount",
    "payMemberBalance": "rechargeCardAmount",
    "memberDeductAmount": "giftCardAmount",
    "couponAmount": "couponAmount",
    "adjustAmount": "adjustAmount",
    "memberOfferAmount": "memberDiscountAmount",
    "refundAmount": "refundAmount",
}
_CONSTANT = {
    "orderSettleNumber": 0,
    "tenantName": codes.TENANT_NAME,
    "settleType": "SiteOrder",
    "cashierName": "收银员:示例",
    "ticketRemark": "谢谢惠顾",
    "ticketCustomContent": "请保留小票",
    "rewardName": "激励",
    "orderRemark": "无",
    "deliveryAddress": "到店",
    "voucherMoney": _ZERO,
    "assistantManualDiscount": _ZERO,
    "pointDiscountPrice": _ZERO,
    "pointDiscountCost": _ZERO,
    "prepayMoney": _ZERO,
    "deliveryFee": 0,
    "returnGoodsAmount": _ZERO,
    "onlineReturnAmount": _ZERO,
}
GROSS_FIELDS = (
    "tableChargeMoney",
    "goodsMoney",
    "assistantPdMoney",
    "assistantCxMoney",
    "electricityMoney",
)


def ticket_of(tenant: Tenant, bill_row: Row, clock: int) -> Record:
    bill = record_of(BILLS, bill_row, clock)
    hall = tenant.halls[bill_row.site_id]
    lines = tenant.ticket_lines.get(bill_row.key, TicketLines(None, ()))
    charges = [bill.get(field) for field in GROSS_FIELDS]
    return {
        TICKET_KEY: bill_row.key,
        **{name: bill[source] for name, source in _FROM_BILL.items() if source in bill},
        "ledgerAmount": sum(charge for charge in charges if isinstance(charge, int | Decimal)),
        "siteName": hall.profile.get("shop_name"),
        "siteAddress": hall.profile.get("full_address"),
        "siteBusinessTel": hall.profile.get("business_tel"),
        **_CONSTANT,
        "memberProfile": _member_profile(tenant, bill.get("memberId"), clock),
        "orderItem": [
            {
                "siteOrderId": bill.get("settleRelateId"),
                TICKET_KEY: bill_row.key,
                "orderType": 1,
                "tableLedger": _table_ledger(hall, lines.table_fee) if lines.table_fee else None,
                "goodsLedgers": [_goods_ledger(hall, row) for row in lines.goods],
                "orderCouponLedgers": [],
            }
        ],
    }


def _member_profile(tenant: Tenant, member_id: object, clock: int) -> Record:
    row = tenant.store.find(MEMBERS, member_id) if isinstance(member_id, int) else None
    member = record_of(MEMBERS, row, clock) if row else {}
    return {
        "memberName": member.get("nickname", "匿名用户"),
        "memberPhone": member.get("mobile", ""),
        "memberPoint": _ZERO,
    }


def _table_ledger(hall: Hall, row: Row) -> Record:
    fee = TABLE_FEES.layout.as_record(row.values)
    table = hall.tables_by_id[fee["site_table_id"]]
    minutes = fee["real_table_use_seconds"] // 60
    return {
        "orderTableLedgerId": fee["id"],
        # The one real ticket on record names its table but gives no id.
        "siteTableId": 0,
        "tableName": table.name,
        "tableAreaName": table.area,
        "useDuration": minutes,
        "pauseDuration": 0,
        "chargeDuration": minutes,
        "chargeStartTime": fee["start_use_time"],
        "chargeEndTime": fee["ledger_end_time"],
        "lastUseTime": fee["ledger_end_time"],
        "consumptionAmount": fee["ledger_amount"],
        "adjustAmount": fee["adjust_amount"],
        "memberDiscountAmount": fee["member_discount_amount"],
        "orderServiceLedgers": [],
    }


def _goods_ledger(hall: Hall, row: Row) -> Record:
    line = GOODS_SALES.layout.as_record(row.values)
    return {
        "orderGoodsLedgerId": line["id"],
        "orderTradeNo": line["order_trade_no"],
        "siteGoodsId": line["site_goods_id"],
        "tenantGoodsCategoryId": hall.stockroom.products[line["site_goods_id"]].article.category_id,
        "memberCouponId": 0,
        "orderCouponId": 0,
        "goodsCount": line["ledger_count"],
        "goodsName": line["ledger_name"],
        "goodsRemark": "常温",
        "optionName": "标准",
        "goodsPrice": line["ledger_unit_price"],
        "optionPrice": _ZERO,
        "ledgerAmount": line["ledger_amount"],
        "discountMoney": line["discount_money"],
        "memberDiscountAmount": _ZERO,
    }
