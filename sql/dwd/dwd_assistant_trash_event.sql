/*
purpose = "One row per live note of a voided service. Pay follows the service itself."
key = ["trash_event_id"]
day = "biz_date"
source = "assistant_cancellation_records"

[reach]
assistant_cancellation_records = "day"
*/
select
    cancellation.id::bigint as trash_event_id,  -- The cancellation.
    cancellation.site_id::bigint as site_id,  -- The hall.
    cancellation.biz_date::date as biz_date,  -- The business day.
    cancellation.create_time::timestamptz as create_time,  -- When the service was voided.
    nullif(cancellation.table_id, 0)::bigint as table_id,  -- The table.
    cancellation.assistant_abolish_amount::numeric(14, 2) as voided_amount,  -- The amount voided, in yuan.
    etl_admin.mask(cancellation.trash_reason)::text as trash_reason  -- The reason that staff typed.
from billiards_ods.assistant_cancellation_records_current as cancellation
where cancellation.biz_date between :first_day and :last_day and cancellation.is_delete is not true
