/*
purpose = """Sales and their own discounts, per hall, business day and area, in yuan. A sale goes
wholly to the area that its table was in when it was paid."""
key = ["site_id", "stat_date", "area_category", "area_name"]
day = "stat_date"

[reach]
dws_order_summary = "day"
cfg_area_category = "day"
dwd_settlement_head = "day"

[checks.area_is_mapped]
about = "a sale's area is not in cfg_area_category; for a table that the API no longer lists, add the area UNKNOWN_TABLE"
where = "area_category = 'UNMAPPED'"

[checks.reconciles_to_dwd]
about = "the areas' sales do not come to the day's bills in DWD"
adds_up_to = """
select
    site_id, biz_date as stat_date, 1 as order_count,
    table_charge_money + goods_money + assistant_pd_money + assistant_cx_money
    + electricity_money as gross_amount
from billiards_dwd.dwd_settlement_head
where biz_date between :first_day and :last_day and settle_kind in ('TABLE_SALE', 'SHOP_SALE')"""
blocking = true
*/
with sold as (
    select
        sale.site_id,
        sale.order_date,
        case
            when sale.table_id is null then 'NO_TABLE'
            else coalesce(site_table.area_name, 'UNKNOWN_TABLE')
        end as sale_area,
        count(*) as order_count,
        sum(sale.gross_amount) as gross_amount,
        sum(sale.coupon_amount) as coupon_amount,
        sum(sale.discount_member) as discount_member,
        sum(sale.discount_manual) as discount_manual,
        sum(sale.discount_rounding) as discount_rounding,
        sum(sale.discount_gift_card) as discount_gift_card,
        sum(sale.discount_unexplained) as discount_unexplained,
        sum(sale.discount_at_face_value) as discount_at_face_value
    from billiards_dws.dws_order_summary as sale
    left join billiards_dwd.dim_table as site_table
        on
            sale.table_id = site_table.table_id
            and sale.pay_time >= site_table.scd2_start_time
            and sale.pay_time < site_table.scd2_end_time
    where sale.order_date between :first_day and :last_day
    group by sale.site_id, sale.order_date, sale_area
)

select
    sold.site_id::bigint as site_id,  -- The hall.
    sold.order_date::date as stat_date,  -- The business day.
    coalesce(
        area.area_category, case sold.sale_area when 'NO_TABLE' then 'NO_TABLE' else 'UNMAPPED' end
    )::text as area_category,  -- By that day's mapping, or NO_TABLE, or UNMAPPED.
    sold.sale_area::text as area_name,  -- The area, or NO_TABLE, or UNKNOWN_TABLE if the table is unknown or has no area.
    sold.order_count::integer as order_count,  -- Sales.
    sold.gross_amount::numeric(18, 2) as gross_amount,  -- Their gross.
    sold.coupon_amount::numeric(18, 2) as coupon_amount,  -- Covered by coupons. What the coupons were sold for is known only for the whole hall.
    sold.discount_member::numeric(18, 2) as discount_member,  -- Member discounts.
    sold.discount_manual::numeric(18, 2) as discount_manual,  -- Manual discounts.
    sold.discount_rounding::numeric(18, 2) as discount_rounding,  -- Rounded off.
    sold.discount_gift_card::numeric(18, 2) as discount_gift_card,  -- Paid from gifted balances.
    sold.discount_unexplained::numeric(18, 2) as discount_unexplained,  -- Gross that nothing on the bills accounts for.
    sold.discount_at_face_value::numeric(18, 2) as discount_at_face_value,  -- Those six together.
    round(
        sold.discount_at_face_value / nullif(sold.gross_amount, 0), 4
    )::numeric as discount_ratio  -- That as a part of the area's gross. NULL when the gross is zero.
from sold
left join billiards_dws.cfg_area_category_on(sold.site_id, sold.order_date) as area
    on nullif(sold.sale_area, 'NO_TABLE') = area.area_name
