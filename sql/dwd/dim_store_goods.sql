/*
purpose = "Products that a hall sells, with a row for each period in which they stayed the same."
kind = "scd2"
key = ["site_goods_id"]
source = "store_goods_master"
*/
select
    goods.id::bigint as site_goods_id,  -- The hall's product.
    goods.site_id::bigint as site_id,  -- The hall.
    nullif(goods.tenant_goods_id, 0)::bigint as tenant_goods_id,  -- The same product in the tenant's catalogue.
    goods.goods_name::text as goods_name,  -- Its name.
    nullif(goods.goods_category_id, 0)::bigint as category_id,  -- Its category.
    goods.sale_price::numeric(14, 2) as sale_price,  -- Its price, in yuan.
    goods.cost_price::numeric(14, 2) as cost_price,  -- Its cost, in yuan.
    goods.version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    goods.fetched_at::timestamptz as fetched_at,  -- When this version was seen.
    (goods.is_gone or goods.is_delete is true)::boolean as is_gone  -- It ends the record's period.
from billiards_ods.store_goods_master as goods
where goods.problem is null or (goods.is_gone and goods.id is not null)
