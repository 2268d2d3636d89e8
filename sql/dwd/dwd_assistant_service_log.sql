/*
purpose = "One row per live service by an assistant, trashed ones included."
key = ["assistant_service_id"]
day = "biz_date"
source = "assistant_service_records"

[reach]
assistant_service_records = "day"
cfg_source_code = "day"
cfg_skill_type = "day"

[checks.codes_are_mapped]
about = "a service's skill is not in cfg_skill_type, or its is_trash is not in cfg_source_code"
where = "state = 'UNMAPPED' or (state = 'LIVE' and course_type = 'UNMAPPED')"
*/
select
    service.id::bigint as assistant_service_id,  -- The service.
    service.site_id::bigint as site_id,  -- The hall.
    service.biz_date::date as biz_date,  -- The business day.
    service.create_time::timestamptz as create_time,  -- When it was recorded.
    service.site_assistant_id::bigint as assistant_id,  -- The assistant.
    service.assistant_level::bigint as assistant_level,  -- The assistant's level at the time.
    nullif(service.order_settle_id, 0)::bigint as order_settle_id,  -- The bill. NULL while it is unsettled.
    nullif(service.site_table_id, 0)::bigint as table_id,  -- The table.
    (case when service.tenant_member_id > 0 then service.tenant_member_id end)::bigint as member_id,  -- The member. NULL for a walk-in.
    nullif(service.skill_id, 0)::bigint as skill_id,  -- The course.
    service.skill_name::text as skill_name,  -- The name of the course.
    coalesce(by_id.course_type, by_name.course_type, 'UNMAPPED')::text as course_type,  -- BASE, BONUS or UNMAPPED.
    service.is_trash::bigint as is_trash,  -- The vendor's code for a voided service.
    coalesce(state.meaning, 'UNMAPPED')::text as state,  -- LIVE, TRASHED or UNMAPPED. Only LIVE earns.
    service.income_seconds::bigint as income_seconds,  -- The time credited to the assistant.
    service.real_use_seconds::bigint as real_use_seconds,  -- The time that really passed.
    service.start_use_time::timestamptz as start_use_time,  -- When the service began.
    service.last_use_time::timestamptz as end_use_time,  -- When it ended.
    service.ledger_amount::numeric(14, 2) as ledger_amount  -- Charged to the customer, in yuan.
from billiards_ods.assistant_service_records_current as service
left join billiards_dws.cfg_source_code_on(service.site_id, service.biz_date) as state
    on state.code_set = 'is_trash' and service.is_trash = state.code
left join billiards_dws.cfg_skill_type_on(service.site_id, service.biz_date) as by_id
    on service.skill_id = by_id.skill_id
left join billiards_dws.cfg_skill_type_on(service.site_id, service.biz_date) as by_name
    on service.skill_name = by_name.skill_name
where service.biz_date between :first_day and :last_day and service.is_delete is not true
