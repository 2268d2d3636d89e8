/*
purpose = "Group-buy packages, with a row for each period in which they stayed the same."
kind = "scd2"
key = ["groupbuy_package_id"]
source = "group_buy_packages"
*/
select
    package.id::bigint as groupbuy_package_id,  -- The package.
    package.site_id::bigint as site_id,  -- The hall.
    package.package_name::text as package_name,  -- Its name.
    package.selling_price::numeric(14, 2) as selling_price,  -- Its price, in yuan.
    package.coupon_money::numeric(14, 2) as coupon_money,  -- Its face value, in yuan.
    package.duration::bigint as duration_seconds,  -- The table time that it buys.
    package.is_enabled::bigint as is_enabled,  -- The vendor's code for on offer or not.
    package.version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    package.fetched_at::timestamptz as fetched_at,  -- When this version was seen.
    (package.is_gone or package.is_delete is true)::boolean as is_gone  -- It ends the record's period.
from billiards_ods.group_buy_packages as package
where package.problem is null or (package.is_gone and package.id is not null)
