"""The endpoints that list what happened within a time window."""

from .entity import PAY, RANGE, START_END, Entity
from .layout import Layout

_SETTLEMENT = Layout(
    66,
    integers="id tenantId siteId settleType settleRelateId memberId tableId paymentMethod isFirst",
    texts="memberName memberPhone memberCardTypeName",
    money="consumeMoney tableChargeMoney goodsMoney assistantPdMoney assistantCxMoney payAmount "
    "balanceAmount rechargeCardAmount giftCardAmount cardAmount cashAmount couponAmount "
    "adjustAmount memberDiscountAmount roundingAmount pointAmount",
    bare_zero_money="electricityMoney refundAmount",
    times="payTime createTime",
    constants={"siteName": "", "memberCardAccountId": 0},
    camel_case=True,
)

BILLS = Entity(
    "settlement_records",
    "/Site/GetAllOrderSettleList",
    "settleList",
    _SETTLEMENT,
    window=RANGE,
    time_field="payTime",
    other_time_field="createTime",
    site_profile="beside",
)
RECHARGES = Entity(
    "recharge_settlements",
    "/Site/GetRechargeSettleList",
    "settleList",
    _SETTLEMENT,
    window=RANGE,
    time_field="payTime",
    other_time_field="createTime",
    site_profile="beside",
)
BALANCE_CHANGES = Entity(
    "member_balance_changes",
    "/MemberProfile/GetMemberCardBalanceChange",
    "memberAccountChanges",
    Layout(
        25,
        integers="id tenant_id site_id register_site_id tenant_member_id system_member_id "
        "tenant_member_card_id card_type_id from_type payment_method relate_id",
        texts="memberCardTypeName memberName memberMobile",
        money="before after account_data",
        times="create_time",
    ),
    window=START_END,
    time_field="create_time",
)
CANCELLATIONS = Entity(
    "assistant_cancellation_records",
    "/AssistantPerformance/GetAbolitionAssistant",
    "abolitionAssistants",
    Layout(
        12,
        integers="id siteId tableId",
        texts="assistantName trashReason",
        money="assistantAbolishAmount",
        times="createTime",
        camel_case=True,
    ),
    window=START_END,
    time_field="createTime",
    site_profile="inside",
)
SERVICES = Entity(
    "assistant_service_records",
    "/AssistantPerformance/GetOrderAssistantDetails",
    "orderAssistantDetails",
    Layout(
        65,
        integers="id site_id order_settle_id order_trade_no site_assistant_id site_table_id "
        "tenant_member_id assistant_level skill_id income_seconds real_use_seconds is_trash "
        "is_delete",
        texts="skill_name",
        money="ledger_unit_price ledger_amount",
        times="create_time start_use_time last_use_time",
    ),
    window=START_END,
    time_field="create_time",
    other_time_field="start_use_time",
    site_profile="inside",
)
ADJUSTMENTS = Entity(
    "table_fee_discount_records",
    "/Site/GetTaiFeeAdjustList",
    "taiFeeAdjustInfos",
    Layout(
        20,
        integers="id site_id order_settle_id order_trade_no site_table_id adjust_type is_delete",
        money="ledger_amount",
        times="create_time",
    ),
    window=START_END,
    time_field="create_time",
)
TABLE_FEES = Entity(
    "table_fee_transactions",
    "/Site/GetSiteTableOrderDetails",
    "siteTableUseDetailsList",
    Layout(
        41,
        integers="id site_id order_settle_id order_trade_no site_table_id member_id ledger_count "
        "real_table_use_seconds is_delete",
        money="ledger_unit_price ledger_amount member_discount_amount",
        bare_zero_money="adjust_amount",
        times="create_time start_use_time ledger_end_time",
    ),
    window=START_END,
    time_field="create_time",
    other_time_field="start_use_time",
    site_profile="inside",
)
STOCK_MOVEMENTS = Entity(
    "goods_stock_movements",
    "/GoodsStockManage/QueryGoodsOutboundReceipt",
    "queryDeliveryRecordsList",
    Layout(
        19,
        integers="siteGoodsStockId siteId siteGoodsId stockType startNum changeNum endNum",
        times="createTime",
        camel_case=True,
    ),
    key="siteGoodsStockId",
    window=START_END,
    time_field="createTime",
)
STOCK_REPORT = Entity(
    "goods_stock_summary",
    "/TenantGoods/GetGoodsStockReport",
    "list",
    Layout(
        14,
        integers="siteGoodsId rangeStartStock rangeIn rangeInventory rangeOut rangeEndStock "
        "rangeSale currentStock",
        texts="goodsName",
        money="rangeSaleMoney",
        camel_case=True,
    ),
    key="siteGoodsId",
    window=START_END,
)
_PAY_LOG_INTEGERS = "id site_id relate_type relate_id pay_status payment_method"
PAYMENTS = Entity(
    "payment_transactions",
    "/PayLog/GetPayLogListPage",
    "list",
    Layout(10, integers=_PAY_LOG_INTEGERS, money="pay_amount", times="pay_time create_time"),
    window=PAY,
    time_field="pay_time",
    other_time_field="create_time",
    site_profile="inside",
)
REFUNDS = Entity(
    "refund_transactions",
    "/Order/GetRefundPayLogList",
    "list",
    Layout(31, integers=_PAY_LOG_INTEGERS, money="pay_amount", times="pay_time create_time"),
    window=START_END,
    time_field="pay_time",
    other_time_field="create_time",
    site_profile="inside",
)
COUPONS = Entity(
    "platform_coupon_redemption_records",
    "/Promotion/GetOfflineCouponConsumePageList",
    "list",
    Layout(
        25,
        integers="id site_id coupon_channel use_status site_order_id is_delete",
        texts="coupon_code coupon_name",
        money="sale_price coupon_money",
        times="consume_time create_time",
    ),
    window=START_END,
    time_field="consume_time",
    other_time_field="create_time",
    site_profile="inside",
)
GROUP_BUY_USES = Entity(
    "group_buy_redemption_records",
    "/Site/GetSiteTableUseDetails",
    "siteTableUseDetailsList",
    Layout(
        43,
        integers="id site_id order_settle_id order_trade_no is_delete",
        texts="coupon_code",
        money="coupon_money ledger_amount",
        times="create_time",
    ),
    window=START_END,
    time_field="create_time",
)
GOODS_SALES = Entity(
    "store_goods_sales_records",
    "/TenantGoods/GetGoodsSalesList",
    "orderGoodsLedgers",
    Layout(
        51,
        integers="id site_id order_settle_id order_trade_no site_goods_id ledger_count is_delete",
        texts="ledger_name",
        money="ledger_unit_price ledger_amount",
        bare_zero_money="discount_money",
        times="create_time",
    ),
    window=START_END,
    time_field="create_time",
)

WINDOWED = (
    BILLS,
    RECHARGES,
    BALANCE_CHANGES,
    CANCELLATIONS,
    SERVICES,
    ADJUSTMENTS,
    TABLE_FEES,
    STOCK_MOVEMENTS,
    STOCK_REPORT,
    PAYMENTS,
    REFUNDS,
    COUPONS,
    GROUP_BUY_USES,
    GOODS_SALES,
)
