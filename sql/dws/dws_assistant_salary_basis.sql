/*
purpose = """
What each payslip rests on before any pay rule is applied: time, rank, imported amounts, and
what is uncertain."""
key = ["site_id", "assistant_id", "salary_month"]
day = "salary_month"
grain = "month"

[reach]
dws_assistant_monthly_summary = "month"
dws_assistant_set_aside_service = "month"
dws_assistant_recharge_commission = "month"
import_assistant_adjustments = "month"
*/
with served as (
    select
        site_id,
        assistant_id,
        stat_month as salary_month,
        sum(base_seconds) as base_seconds,
        sum(bonus_seconds) as bonus_seconds,
        sum(effective_seconds) as effective_seconds,
        sum(service_amount) as service_amount,
        sum(unmapped_skill_count) as unmapped_skill_count,
        sum(undecided_count) as undecided_count,
        sum(undecided_seconds) as undecided_seconds
    from billiards_dws.dws_assistant_monthly_summary
    where stat_month between :first_day and :last_day
    group by site_id, assistant_id, stat_month
),

set_aside as (
    select
        site_id,
        assistant_id,
        salary_month,
        count(*) as set_aside_count,
        sum(coalesce(income_seconds::numeric, 'infinity')) as set_aside_seconds
    from billiards_dws.dws_assistant_set_aside_service
    where salary_month between :first_day and :last_day
    group by site_id, assistant_id, salary_month
),

unattributed as (
    select site_id, salary_month, set_aside_count as unattributed_count
    from set_aside
    where assistant_id is null
),

commissions as (
    select site_id, assistant_id, salary_month, sum(commission) as recharge_commission
    from billiards_dws.dws_assistant_recharge_commission
    where commission_date between :first_day and :last_day
    group by site_id, assistant_id, salary_month
),

adjustments as (
    select
        site_id,
        assistant_id,
        date_trunc('month', biz_date)::date as salary_month,
        sum(amount) filter (where type = 'reward') as reward_amount,
        sum(amount) filter (where type = 'fine') as fine_amount
    from billiards_ods.import_assistant_adjustments_current
    where biz_date between :first_day and :last_day
    group by site_id, assistant_id, salary_month
),

basis as (
    select
        *,
        coalesce(effective_seconds, 0) as certain_seconds,
        coalesce(undecided_seconds, 0) + coalesce(set_aside_seconds, 0) as uncertain_seconds
    from served
    full join set_aside using (site_id, assistant_id, salary_month)
    full join commissions using (site_id, assistant_id, salary_month)
    full join adjustments using (site_id, assistant_id, salary_month)
    left join unattributed using (site_id, salary_month)
    where assistant_id is not null
),

overtaking as (
    select own.site_id, own.assistant_id, own.salary_month, count(*) as rivals_in_doubt
    from basis as own
    inner join basis as rival using (site_id, salary_month)
    where
        rival.uncertain_seconds > 0
        and rival.assistant_id <> own.assistant_id
        and rival.certain_seconds <= own.certain_seconds
        and rival.certain_seconds + rival.uncertain_seconds > own.certain_seconds
    group by own.site_id, own.assistant_id, own.salary_month
)

select
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    salary_month::date as salary_month,  -- The 1st of the month.
    coalesce(base_seconds, 0)::bigint as base_seconds,  -- Credited time of base courses.
    coalesce(bonus_seconds, 0)::bigint as bonus_seconds,  -- Credited time of bonus courses.
    certain_seconds::bigint as effective_seconds,  -- Both together, and the time of UNMAPPED skills.
    (case
        when certain_seconds > 0
            then rank() over (partition by site_id, salary_month order by certain_seconds desc)
    end)::integer as hours_rank,  -- By effective time within the hall; ties share it. NULL with no time.
    coalesce(rivals_in_doubt, 0)::integer as rivals_in_doubt,  -- Assistants whose uncertain time could put them ahead of this one.
    coalesce(service_amount, 0)::numeric(18, 2) as service_amount,  -- Charged to customers for live services, in yuan.
    coalesce(recharge_commission, 0)::numeric(18, 2) as recharge_commission,  -- Imported commissions, in yuan.
    coalesce(reward_amount, 0)::numeric(18, 2) as reward_amount,  -- Imported rewards, in yuan.
    coalesce(fine_amount, 0)::numeric(18, 2) as fine_amount,  -- Imported fines, in yuan.
    coalesce(unmapped_skill_count, 0)::integer as unmapped_skill_count,  -- Live services whose skill is UNMAPPED.
    coalesce(undecided_count, 0)::integer as undecided_count,  -- Services whose is_trash is UNMAPPED.
    coalesce(set_aside_count, 0)::integer as set_aside_count,  -- The assistant's set-aside services that may be from this month.
    coalesce(unattributed_count, 0)::integer as unattributed_count  -- The hall's set-aside services that may be anyone's.
from basis
left join overtaking using (site_id, assistant_id, salary_month)
