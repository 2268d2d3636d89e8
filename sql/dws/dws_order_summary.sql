/*
purpose = "One row per sale: a table bill or a shop order."
key = ["order_settle_id"]
day = "order_date"

[reach]
dwd_settlement_head = "day"

[checks.sale_balances]
about = "a sale's payments and discounts do not add up to its gross amount"
where = "discount_unexplained <> 0"
warning = true

[checks.parts_add_up]
about = "a sale's charges or discounts do not add up to their totals"
where = """
gross_amount <> table_fee_amount + goods_amount + assistant_pd_amount + assistant_cx_amount
    + electricity_amount
or discount_at_face_value <> coupon_amount + discount_member + discount_manual + discount_rounding
    + discount_gift_card + discount_unexplained"""
blocking = true

[checks.reconciles_to_dwd]
about = "the day's sales do not come to its bills in DWD"
adds_up_to = """
select
    site_id, biz_date as order_date, pay_amount, balance_amount,
    table_charge_money + goods_money + assistant_pd_money + assistant_cx_money
    + electricity_money as gross_amount
from billiards_dwd.dwd_settlement_head
where biz_date between :first_day and :last_day and settle_kind in ('TABLE_SALE', 'SHOP_SALE')"""
blocking = true
*/
with sale as (
    select
        *,
        table_charge_money + goods_money + assistant_pd_money + assistant_cx_money
        + electricity_money as gross_amount
    from billiards_dwd.dwd_settlement_head
    where biz_date between :first_day and :last_day and settle_kind in ('TABLE_SALE', 'SHOP_SALE')
)

select
    order_settle_id::bigint as order_settle_id,  -- The bill.
    site_id::bigint as site_id,  -- The hall.
    biz_date::date as order_date,  -- The business day on which it was paid.
    pay_time::timestamptz as pay_time,  -- When it was paid.
    settle_kind::text as sale_kind,  -- TABLE_SALE or SHOP_SALE.
    member_id::bigint as member_id,  -- The member. NULL for a walk-in.
    table_id::bigint as table_id,  -- The table, if there was one.
    table_charge_money::numeric(14, 2) as table_fee_amount,  -- Table fee, in yuan.
    goods_money::numeric(14, 2) as goods_amount,  -- Goods, in yuan.
    assistant_pd_money::numeric(14, 2) as assistant_pd_amount,  -- Assistants' playing time, in yuan.
    assistant_cx_money::numeric(14, 2) as assistant_cx_amount,  -- Assistants' bonus courses, in yuan.
    electricity_money::numeric(14, 2) as electricity_amount,  -- Electricity, in yuan.
    gross_amount::numeric(16, 2) as gross_amount,  -- The five charges together.
    pay_amount::numeric(14, 2) as pay_amount,  -- Money paid at the till, in yuan.
    balance_amount::numeric(14, 2) as balance_amount,  -- Paid from cards, gifted balances included.
    coupon_amount::numeric(14, 2) as coupon_amount,  -- Covered by coupons, in yuan.
    member_discount_amount::numeric(14, 2) as discount_member,  -- Member discount, in yuan.
    adjust_amount::numeric(14, 2) as discount_manual,  -- Manual discount, in yuan.
    rounding_amount::numeric(14, 2) as discount_rounding,  -- Rounded off, in yuan.
    gift_card_amount::numeric(14, 2) as discount_gift_card,  -- Paid from gifted balances, in yuan.
    (
        gross_amount - pay_amount - balance_amount - coupon_amount
        - member_discount_amount - adjust_amount - rounding_amount
    )::numeric(16, 2) as discount_unexplained,  -- Gross that nothing on the bill accounts for.
    (
        gross_amount - pay_amount - balance_amount + gift_card_amount
    )::numeric(16, 2) as discount_at_face_value  -- The five discounts and all that coupons covered.
from sale
