/*
purpose = """
Services that could not be read, with a row for each month whose pay they put in doubt.
Empty while every service is readable."""
key = ["record_key", "salary_month"]
day = "salary_month"
grain = "month"

[reach]
assistant_service_records = "month"
loaded_days = "month"
*/
with set_aside as (
    select
        record_key,
        site_id,
        site_assistant_id,
        biz_date,
        income_seconds,
        problem,
        -- With no readable time it may be from any day that was asked for, or else any loaded day.
        coalesce(
            biz_date, asked_first_day,
            (select min(loaded.biz_date) from billiards_ods.loaded_days as loaded)
        ) as earliest_day,
        coalesce(biz_date, asked_last_day, :last_day) as latest_day
    from billiards_ods.assistant_service_records
    where is_latest and not is_gone and problem is not null and is_delete is not true
)

select
    record_key::text as record_key,  -- The record in billiards_ods.assistant_service_records.
    salary_month::date as salary_month,  -- The 1st of a month that it may belong to.
    site_id::bigint as site_id,  -- The hall.
    site_assistant_id::bigint as assistant_id,  -- The assistant. NULL if unreadable: it may be anyone's.
    biz_date::date as biz_date,  -- The business day. NULL if unreadable.
    income_seconds::bigint as income_seconds,  -- The credited time. NULL if unreadable.
    problem::text as problem  -- Why it is set aside.
from set_aside
cross join
    generate_series(
        date_trunc('month', greatest(earliest_day, :first_day)),
        least(latest_day, :last_day),
        interval '1 month'
    ) as salary_month
where earliest_day <= :last_day
