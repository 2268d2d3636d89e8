/*
purpose = """
Where a closed month's earnings now differ from what was paid, and how much of that later payslips
have yet to carry, in yuan. Empty until the pay of a closed month changes."""
key = ["site_id", "assistant_id", "salary_month"]
day = "salary_month"
grain = "month"

[reach]
dws_assistant_salary_earned = "month"
dws_assistant_set_aside_service = "month"
closed_payroll = "month"
closed_payslip = "month"
closed_correction = "month"

[checks.corrections_are_paid]
about = "the pay of a closed month has changed; the next payslip to be closed carries the difference"
where = "unpaid_amount <> 0"
warning = true

[checks.corrections_are_known]
about = "the pay of a closed month can no longer be calculated; see held_reason"
where = "held_reason is not null"
warning = true
*/
with earned as (
    select
        site_id,
        assistant_id,
        salary_month,
        gross_salary as earned_salary,
        case
            when withheld_reason is not null then withheld_reason
            when is_rank_bonus_in_doubt then 'the rank bonus is in doubt'
            when is_example then 'the month now uses example rules'
        end as doubt
    from billiards_dws.dws_assistant_salary_earned
    where salary_month between :first_day and :last_day
),

paid as (
    select site_id, assistant_id, salary_month, gross_salary as paid_salary
    from billiards_dws.closed_payslip
    where salary_month between :first_day and :last_day
),

carried as (
    select
        site_id,
        assistant_id,
        corrected_month as salary_month,
        sum(amount) as carried_amount,
        max(salary_month) as last_carried_month
    from billiards_dws.closed_correction
    where corrected_month between :first_day and :last_day
    group by site_id, assistant_id, corrected_month
),

-- Someone whose only service lost its assistant has no earnings left that could be withheld.
unattributed as (
    select distinct site_id, salary_month, 'a set-aside service may be anyone''s' as hall_doubt
    from billiards_dws.dws_assistant_set_aside_service
    where salary_month between :first_day and :last_day and assistant_id is null
),

compared as (
    select
        site_id,
        assistant_id,
        salary_month,
        last_carried_month,
        coalesce(doubt, hall_doubt) as held_reason,
        coalesce(paid_salary, 0) as paid_salary,
        coalesce(carried_amount, 0) as carried_amount,
        case
            when coalesce(doubt, hall_doubt) is null then coalesce(earned_salary, 0)
        end as corrected_salary
    from earned
    full join paid using (site_id, assistant_id, salary_month)
    full join carried using (site_id, assistant_id, salary_month)
    inner join billiards_dws.closed_payroll using (site_id, salary_month)
    left join unattributed using (site_id, salary_month)
)

select
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    salary_month::date as salary_month,  -- The 1st of the closed month.
    paid_salary::numeric(18, 2) as paid_salary,  -- Its gross salary as paid. 0 with no payslip.
    corrected_salary::numeric(18, 2) as corrected_salary,  -- Its gross salary now. NULL when held.
    (corrected_salary - paid_salary)::numeric(18, 2) as correction_amount,  -- The difference. NULL when held.
    carried_amount::numeric(18, 2) as carried_amount,  -- What later closed payslips have carried.
    (corrected_salary - paid_salary - carried_amount)::numeric(18, 2) as unpaid_amount,  -- What the next one will carry. NULL when held.
    last_carried_month::date as last_carried_month,  -- The newest payslip that carried some. NULL if none did.
    held_reason::text as held_reason  -- Why the pay cannot be known now, so that nothing is carried. NULL when it can.
from compared
where corrected_salary is distinct from paid_salary or last_carried_month is not null
