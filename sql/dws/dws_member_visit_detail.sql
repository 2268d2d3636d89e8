/*
purpose = "One row per sale to a member. All amounts are in yuan."
key = ["order_settle_id"]
day = "visit_date"

[reach]
dws_order_summary = "day"
dwd_settlement_head = "day"

[checks.reconciles_to_dwd]
about = "members' sales do not come to their bills in DWD"
adds_up_to = """
select
    site_id, biz_date as visit_date, pay_amount,
    table_charge_money + goods_money + assistant_pd_money + assistant_cx_money
    + electricity_money as gross_amount
from billiards_dwd.dwd_settlement_head
where biz_date between :first_day and :last_day and settle_kind in ('TABLE_SALE', 'SHOP_SALE')
    and member_id is not null"""
blocking = true
*/
select
    order_settle_id::bigint as order_settle_id,  -- The bill.
    site_id::bigint as site_id,  -- The hall where it was paid, wherever the member signed up.
    member_id::bigint as member_id,  -- The member.
    order_date::date as visit_date,  -- The business day on which it was paid.
    pay_time::timestamptz as pay_time,  -- When it was paid.
    sale_kind::text as sale_kind,  -- TABLE_SALE or SHOP_SALE.
    table_id::bigint as table_id,  -- The table. NULL if there was none.
    table_fee_amount::numeric(14, 2) as table_fee_amount,  -- Table fee.
    goods_amount::numeric(14, 2) as goods_amount,  -- Goods.
    assistant_pd_amount::numeric(14, 2) as assistant_pd_amount,  -- Assistants' playing time.
    assistant_cx_amount::numeric(14, 2) as assistant_cx_amount,  -- Assistants' bonus courses.
    electricity_amount::numeric(14, 2) as electricity_amount,  -- Electricity.
    gross_amount::numeric(16, 2) as gross_amount,  -- The five charges together.
    pay_amount::numeric(14, 2) as pay_amount,  -- Money paid at the till.
    balance_amount::numeric(14, 2) as balance_amount  -- Paid from cards, gifted balances included.
from billiards_dws.dws_order_summary
where order_date between :first_day and :last_day and member_id is not null
