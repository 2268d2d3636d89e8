/*
purpose = "Members, with a row for each period in which they stayed the same."
kind = "scd2"
key = ["member_id"]
source = "member_profiles"
*/
select
    profile.id::bigint as member_id,  -- The member.
    etl_admin.mask(profile.nickname)::text as nickname,  -- What the hall calls the member.
    etl_admin.mask(profile.mobile)::text as mobile,  -- Phone number, masked.
    nullif(profile.register_site_id, 0)::bigint as register_site_id,  -- The hall where they signed up.
    profile.member_card_grade_name::text as grade_name,  -- The membership grade.
    profile.status::bigint as status,  -- The vendor's code for the state of the membership.
    profile.create_time::timestamptz as create_time,  -- When they signed up.
    profile.version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    profile.fetched_at::timestamptz as fetched_at,  -- When this version was seen.
    (profile.is_gone or profile.is_delete is true)::boolean as is_gone  -- It ends the member's period.
from billiards_ods.member_profiles as profile
where profile.problem is null or (profile.is_gone and profile.id is not null)
