/*
purpose = "One row per live change to a product's stock."
key = ["stock_movement_id"]
day = "biz_date"
source = "goods_stock_movements"

[reach]
goods_stock_movements = "day"

[checks.movement_balances]
about = "the stock before a movement and its change do not come to the stock after"
where = "stock_before + stock_change <> stock_after"
warning = true
*/
select
    movement.site_goods_stock_id::bigint as stock_movement_id,  -- The movement.
    movement.site_id::bigint as site_id,  -- The hall.
    movement.biz_date::date as biz_date,  -- The business day.
    movement.create_time::timestamptz as create_time,  -- When the stock changed.
    movement.site_goods_id::bigint as site_goods_id,  -- The hall's product.
    movement.stock_type::bigint as stock_type,  -- The vendor's code for the cause.
    movement.start_num::numeric as stock_before,  -- Stock before.
    movement.change_num::numeric as stock_change,  -- The change. Negative is stock going out.
    movement.end_num::numeric as stock_after  -- Stock after.
from billiards_ods.goods_stock_movements_current as movement
where movement.biz_date between :first_day and :last_day and movement.is_delete is not true
