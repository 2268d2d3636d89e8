/*
purpose = "Tables and private rooms, with a row for each period in which they stayed the same."
kind = "scd2"
key = ["table_id"]
source = "site_tables_master"
*/
select
    site_table.id::bigint as table_id,  -- The table.
    site_table.site_id::bigint as site_id,  -- The hall.
    site_table.table_name::text as table_name,  -- Its name.
    site_table.area_name::text as area_name,  -- Its area.
    site_table.table_price::numeric(14, 2) as table_price,  -- Price per hour, in yuan.
    site_table.version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    site_table.fetched_at::timestamptz as fetched_at,  -- When this version was seen.
    (site_table.is_gone or site_table.is_delete is true)::boolean as is_gone  -- It ends the record's period.
from billiards_ods.site_tables_master as site_table
where site_table.problem is null or (site_table.is_gone and site_table.id is not null)
