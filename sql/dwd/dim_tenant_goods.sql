/*
purpose = "Products in the tenant's catalogue, with a row for each period in which they stayed the same."
kind = "scd2"
key = ["tenant_goods_id"]
source = "tenant_goods_master"
*/
select
    goods.id::bigint as tenant_goods_id,  -- The product.
    goods.goods_name::text as goods_name,  -- Its name.
    nullif(goods.goods_category_id, 0)::bigint as category_id,  -- Its category.
    goods.unit::text as unit,  -- What it is counted in.
    goods.market_price::numeric(14, 2) as market_price,  -- Its list price, in yuan.
    goods.version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    goods.fetched_at::timestamptz as fetched_at,  -- When this version was seen.
    (goods.is_gone or goods.is_delete is true)::boolean as is_gone  -- It ends the record's period.
from billiards_ods.tenant_goods_master as goods
where goods.problem is null or (goods.is_gone and goods.id is not null)
