/*
purpose = "Income, discounts and cash, per hall and business day. All amounts are in yuan."
key = ["site_id", "stat_date"]
day = "stat_date"

[reach]
loaded_days = "day"
dws_order_summary = "day"
dwd_settlement_head = "day"
dwd_platform_coupon_redemption = "day"
dwd_refund = "day"
dwd_recharge_order = "day"
dwd_store_goods_sale = "day"
import_expenses = "day"
import_platform_settlements = "day"

[checks.nothing_is_unmapped]
about = "records with UNMAPPED codes are left out of the day's figures; extend cfg_source_code"
where = "unmapped_count > 0"

[checks.goods_have_lines]
about = "bills charge for goods, but no line of goods sold was loaded for the day"
where = "goods_amount <> 0 and goods_line_count = 0"
warning = true

[checks.parts_add_up]
about = "the day's charges, discounts, income or cash do not add up to their totals"
where = """
gross_amount <> table_fee_amount + goods_amount + assistant_pd_amount + assistant_cx_amount
    + electricity_amount
or discount_total <> discount_groupbuy + discount_member + discount_manual + discount_rounding
    + discount_gift_card + discount_unexplained
or gross_amount <> confirmed_income + discount_total
or confirmed_income <> net_income + refund_amount
or cash_inflow_total <> pay_amount + groupbuy_pay_amount + recharge_cash
or cash_outflow_total <> refund_amount + expense_amount + platform_fee_amount"""
blocking = true

# Straight from the records, and from the other side: income is what customers paid with.
[checks.reconciles_to_dwd]
about = "the day's sales, income or cash are not what the records in DWD come to"
adds_up_to = """
select
    site_id, biz_date as stat_date, 1 as order_count,
    table_charge_money + goods_money + assistant_pd_money + assistant_cx_money
    + electricity_money as gross_amount,
    pay_amount + balance_amount - gift_card_amount as net_income, pay_amount as cash_inflow_total
from billiards_dwd.dwd_settlement_head
where biz_date between :first_day and :last_day and settle_kind in ('TABLE_SALE', 'SHOP_SALE')
union all
select site_id, biz_date, 0, 0, sale_price, sale_price
from billiards_dwd.dwd_platform_coupon_redemption
where biz_date between :first_day and :last_day and outcome = 'USED'
union all
select site_id, biz_date, 0, 0, -refund_amount, 0
from billiards_dwd.dwd_refund
where biz_date between :first_day and :last_day and outcome = 'SUCCEEDED' and relate_kind = 'BILL'
union all
select site_id, biz_date, 0, 0, 0, cash_amount
from billiards_dwd.dwd_recharge_order
where biz_date between :first_day and :last_day"""
blocking = true
*/
with sales as (
    select
        site_id,
        order_date as biz_date,
        count(*) as order_count,
        sum(table_fee_amount) as table_fee_amount,
        sum(goods_amount) as goods_amount,
        sum(assistant_pd_amount) as assistant_pd_amount,
        sum(assistant_cx_amount) as assistant_cx_amount,
        sum(electricity_amount) as electricity_amount,
        sum(gross_amount) as gross_amount,
        sum(pay_amount) as pay_amount,
        sum(coupon_amount) as coupon_amount,
        sum(discount_member) as discount_member,
        sum(discount_manual) as discount_manual,
        sum(discount_rounding) as discount_rounding,
        sum(discount_gift_card) as discount_gift_card,
        sum(discount_unexplained) as discount_unexplained,
        sum(discount_at_face_value) as discounts_at_face_value
    from billiards_dws.dws_order_summary
    where order_date between :first_day and :last_day
    group by site_id, order_date
),

goods as (
    select site_id, biz_date, count(*) as goods_line_count
    from billiards_dwd.dwd_store_goods_sale
    where biz_date between :first_day and :last_day
    group by site_id, biz_date
),

-- Everything but sales, one row per record.
entry (site_id, biz_date, kind, amount) as (
    select site_id, biz_date, 'loaded', 0
    from billiards_ods.loaded_days
    union all
    select site_id, biz_date, 'sales', 0
    from sales
    union all
    select site_id, biz_date, 'unmapped', 0
    from billiards_dwd.dwd_settlement_head
    where settle_kind = 'UNMAPPED'
    union all
    select
        site_id,
        biz_date,
        case outcome when 'USED' then 'coupon' else 'unmapped' end,
        sale_price
    from billiards_dwd.dwd_platform_coupon_redemption
    where outcome in ('USED', 'UNMAPPED')
    union all
    select
        site_id,
        biz_date,
        case when 'UNMAPPED' in (outcome, relate_kind) then 'unmapped' else 'refund' end,
        refund_amount
    from billiards_dwd.dwd_refund
    where outcome = 'UNMAPPED' or (outcome = 'SUCCEEDED' and relate_kind in ('BILL', 'UNMAPPED'))
    union all
    select
        site_id,
        biz_date,
        case when cash_amount is null then 'unmapped' else 'recharge' end,
        cash_amount
    from billiards_dwd.dwd_recharge_order
    union all
    select site_id, biz_date, 'expense', amount
    from billiards_ods.import_expenses_current
    union all
    select site_id, biz_date, 'platform_fee', fee
    from billiards_ods.import_platform_settlements_current
),

daily as (
    select
        site_id,
        biz_date,
        bool_or(kind = 'loaded') as is_loaded,
        count(*) filter (where kind = 'unmapped') as unmapped_count,
        coalesce(sum(amount) filter (where kind = 'coupon'), 0) as groupbuy_pay_amount,
        coalesce(sum(amount) filter (where kind = 'refund'), 0) as refund_amount,
        coalesce(sum(amount) filter (where kind = 'recharge'), 0) as recharge_cash,
        coalesce(sum(amount) filter (where kind = 'expense'), 0) as expense_amount,
        coalesce(sum(amount) filter (where kind = 'platform_fee'), 0) as platform_fee_amount
    from entry
    where biz_date between :first_day and :last_day
    group by site_id, biz_date
),

income as (
    select
        *,
        coalesce(sales.discounts_at_face_value, 0) - daily.groupbuy_pay_amount as discount_total,
        coalesce(sales.gross_amount - sales.discounts_at_face_value, 0)
        + daily.groupbuy_pay_amount as confirmed_income
    from daily
    left join sales using (site_id, biz_date)
    left join goods using (site_id, biz_date)
)

select
    site_id::bigint as site_id,  -- The hall.
    biz_date::date as stat_date,  -- The business day.
    coalesce(order_count, 0)::integer as order_count,  -- Sales: table bills and shop orders.
    coalesce(table_fee_amount, 0)::numeric(18, 2) as table_fee_amount,  -- Table fees.
    coalesce(goods_amount, 0)::numeric(18, 2) as goods_amount,  -- Goods.
    coalesce(assistant_pd_amount, 0)::numeric(18, 2) as assistant_pd_amount,  -- Assistants' playing time.
    coalesce(assistant_cx_amount, 0)::numeric(18, 2) as assistant_cx_amount,  -- Assistants' bonus courses.
    coalesce(electricity_amount, 0)::numeric(18, 2) as electricity_amount,  -- Electricity.
    coalesce(gross_amount, 0)::numeric(18, 2) as gross_amount,  -- The five charges together.
    groupbuy_pay_amount::numeric(18, 2) as groupbuy_pay_amount,  -- What customers paid for used coupons.
    (coalesce(coupon_amount, 0) - groupbuy_pay_amount)::numeric(18, 2) as discount_groupbuy,  -- What coupons covered, less their price. It can be negative.
    coalesce(discount_member, 0)::numeric(18, 2) as discount_member,  -- Member discounts.
    coalesce(discount_manual, 0)::numeric(18, 2) as discount_manual,  -- Manual discounts.
    coalesce(discount_rounding, 0)::numeric(18, 2) as discount_rounding,  -- Rounded off.
    coalesce(discount_gift_card, 0)::numeric(18, 2) as discount_gift_card,  -- Paid from gifted balances.
    coalesce(discount_unexplained, 0)::numeric(18, 2) as discount_unexplained,  -- Gross that nothing on the bills accounts for.
    discount_total::numeric(18, 2) as discount_total,  -- The six discounts together.
    confirmed_income::numeric(18, 2) as confirmed_income,  -- Gross less discounts.
    refund_amount::numeric(18, 2) as refund_amount,  -- Successful refunds of bills.
    (confirmed_income - refund_amount)::numeric(18, 2) as net_income,  -- Confirmed income less refunds.
    coalesce(pay_amount, 0)::numeric(18, 2) as pay_amount,  -- Money paid for sales at the till.
    recharge_cash::numeric(18, 2) as recharge_cash,  -- Money paid for top-ups, less reversals.
    (
        coalesce(pay_amount, 0) + groupbuy_pay_amount + recharge_cash
    )::numeric(18, 2) as cash_inflow_total,  -- Till, coupons and top-ups. Payouts are not added again.
    expense_amount::numeric(18, 2) as expense_amount,  -- Imported expenses.
    platform_fee_amount::numeric(18, 2) as platform_fee_amount,  -- Imported platform fees.
    (
        refund_amount + expense_amount + platform_fee_amount
    )::numeric(18, 2) as cash_outflow_total,  -- Refunds, expenses and platform fees.
    coalesce(goods_line_count, 0)::integer as goods_line_count,  -- Lines of goods sold. No amount comes from them.
    unmapped_count::integer as unmapped_count,  -- Records left out because a code is UNMAPPED.
    is_loaded::boolean as is_loaded  -- False if the day's bills were never read, so the row is partial.
from income
