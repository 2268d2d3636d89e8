/*
purpose = "Each assistant's services per month, with a row for each level in that month."
key = ["site_id", "assistant_id", "stat_month", "assistant_level"]
day = "stat_month"
grain = "month"

[reach]
dws_assistant_daily_detail = "month"
dwd_assistant_service_log = "month"

[checks.reconciles_to_dwd]
about = "an assistant's services do not come to those in DWD"
adds_up_to = """
select
    site_id, assistant_id, assistant_level, date_trunc('month', biz_date)::date as stat_month,
    income_seconds as effective_seconds,
    income_seconds * (course_type = 'BASE')::integer as base_seconds,
    income_seconds * (course_type = 'BONUS')::integer as bonus_seconds,
    1 as service_count, ledger_amount as service_amount
from billiards_dwd.dwd_assistant_service_log
where biz_date between :first_day and :last_day and state = 'LIVE'"""
blocking = true
*/
select
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    date_trunc('month', stat_date)::date as stat_month,  -- The 1st of the month.
    assistant_level::bigint as assistant_level,  -- The level on the services.
    (count(*) filter (where service_count > 0))::integer as work_days,  -- Days with a live service at this level.
    sum(service_count)::integer as service_count,  -- Live services.
    sum(base_seconds)::bigint as base_seconds,  -- Credited time of base courses.
    sum(bonus_seconds)::bigint as bonus_seconds,  -- Credited time of bonus courses.
    sum(effective_seconds)::bigint as effective_seconds,  -- Both together, and the time of UNMAPPED skills.
    (sum(base_seconds) / 3600)::numeric(20, 4) as base_hours,  -- Base time in hours, for display.
    (sum(bonus_seconds) / 3600)::numeric(20, 4) as bonus_hours,  -- Bonus time in hours, for display.
    (sum(effective_seconds) / 3600)::numeric(20, 4) as effective_hours,  -- Effective time in hours, for display.
    sum(service_amount)::numeric(18, 2) as service_amount,  -- Charged to customers for live services, in yuan. It is not pay.
    sum(trashed_count)::integer as trashed_count,  -- Trashed services, which earn nothing.
    sum(trashed_seconds)::bigint as trashed_seconds,  -- Their time.
    sum(unmapped_skill_count)::integer as unmapped_skill_count,  -- Live services whose skill is UNMAPPED.
    sum(undecided_count)::integer as undecided_count,  -- Services whose is_trash is UNMAPPED.
    sum(undecided_seconds)::bigint as undecided_seconds  -- Their time, which is in no other figure.
from billiards_dws.dws_assistant_daily_detail
where stat_date between :first_day and :last_day
group by site_id, assistant_id, stat_month, assistant_level
