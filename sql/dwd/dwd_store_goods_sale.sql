/*
purpose = "One row per live line of goods sold."
key = ["goods_sale_id"]
day = "biz_date"
source = "store_goods_sales_records"

[reach]
store_goods_sales_records = "day"
*/
select
    sale.id::bigint as goods_sale_id,  -- The line.
    sale.site_id::bigint as site_id,  -- The hall.
    sale.biz_date::date as biz_date,  -- The business day.
    sale.create_time::timestamptz as create_time,  -- When it was sold.
    nullif(sale.order_settle_id, 0)::bigint as order_settle_id,  -- The bill.
    nullif(sale.site_goods_id, 0)::bigint as site_goods_id,  -- The hall's product.
    sale.ledger_count::numeric as quantity,  -- Quantity.
    sale.ledger_unit_price::numeric(14, 2) as unit_price,  -- Price each, in yuan.
    sale.ledger_amount::numeric(14, 2) as ledger_amount,  -- The line's total, in yuan.
    sale.discount_money::numeric(14, 2) as discount_money  -- Discount on the line, in yuan.
from billiards_ods.store_goods_sales_records_current as sale
where sale.biz_date between :first_day and :last_day and sale.is_delete is not true
