/*
purpose = """Sales and their own discounts, per hall, business day and area, in yuan. A sale goes
wholly to the area that its table was in when it was paid."""
key = ["site_id", "stat_date", "area_category", "area_name"]
day = "stat_date"

[reach]
dws_order_summary = "day"
cfg_area_category = "day"

[checks.area_is_mapped]
about = "a sale's table is unknown, or its area is not in cfg_area_category"
where = "area_category = 'UNMAPPED'"
*/
with by_area as (
    select
        sale.site_id,
        sale.order_date,
        sale.table_id is not null as has_table,
        site_table.area_name,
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
    group by sale.site_id, sale.order_date, has_table, site_table.area_name
),

named as (
    select *, case when has_table then 'UNMAPPED' else 'NO_TABLE' end as stand_in
    from by_area
)

select
    named.site_id::bigint as site_id,  -- The hall.
    named.order_date::date as stat_date,  -- The business day.
    coalesce(area.area_category, named.stand_in)::text as area_category,  -- By that day's mapping, or NO_TABLE, or UNMAPPED.
    coalesce(named.area_name, named.stand_in)::text as area_name,  -- The area, or NO_TABLE, or UNMAPPED if the table is unknown or has no area.
    named.order_count::integer as order_count,  -- Sales.
    named.gross_amount::numeric(18, 2) as gross_amount,  -- Their gross.
    named.coupon_amount::numeric(18, 2) as coupon_amount,  -- Covered by coupons. What the coupons were sold for is known only for the whole hall.
    named.discount_member::numeric(18, 2) as discount_member,  -- Member discounts.
    named.discount_manual::numeric(18, 2) as discount_manual,  -- Manual discounts.
    named.discount_rounding::numeric(18, 2) as discount_rounding,  -- Rounded off.
    named.discount_gift_card::numeric(18, 2) as discount_gift_card,  -- Paid from gifted balances.
    named.discount_unexplained::numeric(18, 2) as discount_unexplained,  -- Gross that nothing on the bills accounts for.
    named.discount_at_face_value::numeric(18, 2) as discount_at_face_value,  -- Those six together.
    round(
        named.discount_at_face_value / nullif(named.gross_amount, 0), 4
    )::numeric as discount_ratio  -- That as a part of the area's gross. NULL when the gross is zero.
from named
left join billiards_dws.cfg_area_category_on(named.site_id, named.order_date) as area
    on named.area_name = area.area_name
