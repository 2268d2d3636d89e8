/*
purpose = "Halls, with a row for each period in which their profile stayed the same."
kind = "scd2"
key = ["site_id"]
*/
select
    site_id::bigint as site_id,  -- The hall.
    nullif(profile ->> 'shop_name', '')::text as shop_name,  -- Its name.
    nullif(profile ->> 'site_label', '')::text as site_label,  -- Its short label.
    nullif(profile ->> 'full_address', '')::text as full_address,  -- Its address.
    etl_admin.mask(nullif(profile ->> 'business_tel', ''))::text as business_tel,  -- Its phone number, masked.
    substring(profile ->> 'tenant_id', '^[0-9]{1,18}$')::bigint as tenant_id,  -- The tenant.
    version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    fetched_at::timestamptz as fetched_at,  -- When this version was seen.
    false::boolean as is_gone  -- The API never says that a hall has closed.
from billiards_ods.site_profiles
