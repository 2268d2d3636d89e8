/*
purpose = "One row per hall, business day and product, from the vendor's stock report."
key = ["site_id", "biz_date", "site_goods_id"]
day = "biz_date"
source = "goods_stock_summary"

[reach]
goods_stock_summary = "day"

[checks.stock_balances]
about = "a product's opening stock and its changes do not come to its closing stock"
where = "opening_stock + received + issued + stocktake_change <> closing_stock"
warning = true
*/
select
    report.site_goods_id::bigint as site_goods_id,  -- The hall's product.
    report.site_id::bigint as site_id,  -- The hall.
    report.biz_date::date as biz_date,  -- The business day.
    report.range_start_stock::numeric as opening_stock,  -- Stock at the start of the day.
    report.range_in::numeric as received,  -- Received.
    report.range_out::numeric as issued,  -- Issued, as a negative number.
    report.range_inventory::numeric as stocktake_change,  -- Corrected by stocktaking.
    report.range_end_stock::numeric as closing_stock,  -- Stock at the end of the day.
    report.range_sale::numeric as sold_quantity,  -- Quantity sold.
    report.range_sale_money::numeric(14, 2) as sold_amount  -- Value sold, in yuan.
from billiards_ods.goods_stock_summary_current as report
where report.biz_date between :first_day and :last_day
