/*
purpose = "Each assistant's services per business day, with a row for each level on that day."
key = ["site_id", "assistant_id", "stat_date", "assistant_level"]
day = "stat_date"

[reach]
dwd_assistant_service_log = "day"

[checks.reconciles_to_dwd]
about = "an assistant's services do not come to those in DWD"
adds_up_to = """
select
    site_id, assistant_id, assistant_level, biz_date as stat_date,
    income_seconds as effective_seconds,
    income_seconds * (course_type = 'BASE')::integer as base_seconds,
    income_seconds * (course_type = 'BONUS')::integer as bonus_seconds,
    1 as service_count, ledger_amount as service_amount
from billiards_dwd.dwd_assistant_service_log
where biz_date between :first_day and :last_day and state = 'LIVE'"""
blocking = true
*/
with service as (
    select
        *,
        -- A live service is known by its course, and any other by its state.
        case state
            when 'LIVE' then course_type when 'TRASHED' then 'TRASHED' else 'UNDECIDED'
        end as kind
    from billiards_dwd.dwd_assistant_service_log
    where biz_date between :first_day and :last_day
),

daily as (
    select
        site_id,
        assistant_id,
        biz_date,
        assistant_level,
        count(*) filter (where state = 'LIVE') as service_count,
        coalesce(sum(income_seconds) filter (where kind = 'BASE'), 0) as base_seconds,
        coalesce(sum(income_seconds) filter (where kind = 'BONUS'), 0) as bonus_seconds,
        coalesce(sum(income_seconds) filter (where state = 'LIVE'), 0) as effective_seconds,
        coalesce(sum(ledger_amount) filter (where state = 'LIVE'), 0) as service_amount,
        count(*) filter (where kind = 'TRASHED') as trashed_count,
        coalesce(sum(income_seconds) filter (where kind = 'TRASHED'), 0) as trashed_seconds,
        count(*) filter (where kind = 'UNMAPPED') as unmapped_skill_count,
        count(*) filter (where kind = 'UNDECIDED') as undecided_count,
        coalesce(sum(income_seconds) filter (where kind = 'UNDECIDED'), 0) as undecided_seconds
    from service
    group by site_id, assistant_id, biz_date, assistant_level
)

select
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    biz_date::date as stat_date,  -- The business day.
    assistant_level::bigint as assistant_level,  -- The level on the services.
    service_count::integer as service_count,  -- Live services.
    base_seconds::bigint as base_seconds,  -- Credited time of base courses.
    bonus_seconds::bigint as bonus_seconds,  -- Credited time of bonus courses.
    effective_seconds::bigint as effective_seconds,  -- Both together. An UNMAPPED skill counts too, since it is one or the other.
    (base_seconds / 3600)::numeric(20, 4) as base_hours,  -- Base time in hours, for display.
    (bonus_seconds / 3600)::numeric(20, 4) as bonus_hours,  -- Bonus time in hours, for display.
    (effective_seconds / 3600)::numeric(20, 4) as effective_hours,  -- Effective time in hours, for display.
    service_amount::numeric(18, 2) as service_amount,  -- Charged to customers for live services, in yuan. It is not pay.
    trashed_count::integer as trashed_count,  -- Trashed services, which earn nothing.
    trashed_seconds::bigint as trashed_seconds,  -- Their time.
    unmapped_skill_count::integer as unmapped_skill_count,  -- Live services whose skill is UNMAPPED.
    undecided_count::integer as undecided_count,  -- Services whose is_trash is UNMAPPED.
    undecided_seconds::bigint as undecided_seconds  -- Their time, which is in no other figure.
from daily
