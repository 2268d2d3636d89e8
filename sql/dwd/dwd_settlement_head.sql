/*
purpose = "One row per live bill, of any kind."
key = ["order_settle_id"]
day = "biz_date"
source = "settlement_records"

[reach]
settlement_records = "day"
cfg_source_code = "day"

[checks.settle_type_is_mapped]
about = "a bill's settleType is not in cfg_source_code"
where = "settle_kind = 'UNMAPPED'"
*/
select
    bill.id::bigint as order_settle_id,  -- The bill.
    bill.site_id::bigint as site_id,  -- The hall.
    bill.biz_date::date as biz_date,  -- The business day on which it was paid.
    bill.pay_time::timestamptz as pay_time,  -- When it was paid.
    bill.create_time::timestamptz as create_time,  -- When it was opened.
    bill.settle_type::bigint as settle_type,  -- The vendor's code for the kind of bill.
    coalesce(kind.meaning, 'UNMAPPED')::text as settle_kind,  -- What that code means.
    (case when bill.member_id > 0 then bill.member_id end)::bigint as member_id,  -- NULL for a walk-in.
    nullif(bill.table_id, 0)::bigint as table_id,  -- The table, if there was one.
    bill.table_charge_money::numeric(14, 2) as table_charge_money,  -- Table fee, in yuan.
    bill.goods_money::numeric(14, 2) as goods_money,  -- Goods, in yuan.
    bill.assistant_pd_money::numeric(14, 2) as assistant_pd_money,  -- Assistants' playing time, in yuan.
    bill.assistant_cx_money::numeric(14, 2) as assistant_cx_money,  -- Assistants' bonus courses, in yuan.
    bill.electricity_money::numeric(14, 2) as electricity_money,  -- Electricity, in yuan.
    bill.pay_amount::numeric(14, 2) as pay_amount,  -- Money paid at the till, in yuan.
    bill.balance_amount::numeric(14, 2) as balance_amount,  -- Paid from cards; includes the next two.
    bill.recharge_card_amount::numeric(14, 2) as recharge_card_amount,  -- Paid from topped-up balances.
    bill.gift_card_amount::numeric(14, 2) as gift_card_amount,  -- Paid from gifted balances.
    bill.coupon_amount::numeric(14, 2) as coupon_amount,  -- Covered by coupons, in yuan.
    bill.member_discount_amount::numeric(14, 2) as member_discount_amount,  -- Member discount, in yuan.
    bill.adjust_amount::numeric(14, 2) as adjust_amount,  -- Manual discount, in yuan.
    bill.rounding_amount::numeric(14, 2) as rounding_amount  -- Rounded off, in yuan.
from billiards_ods.settlement_records_current as bill
left join billiards_dws.cfg_source_code_on(bill.site_id, bill.biz_date) as kind
    on kind.code_set = 'settle_type' and bill.settle_type = kind.code
where bill.biz_date between :first_day and :last_day and bill.is_delete is not true
