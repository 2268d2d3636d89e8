/*
purpose = """
One payslip per hall, assistant and month, in yuan: what was earned, and beside it any corrections
of closed months. Earnings follow the data even after closing; closed_payslip has what was paid.
A payslip that cannot be known is withheld: its pay is NULL and withheld_reason says why."""
key = ["site_id", "assistant_id", "salary_month"]
day = "salary_month"
grain = "month"

[reach]
dws_assistant_salary_earned = "month"
dws_assistant_salary_correction = "later"
closed_payroll = "later"
closed_payslip = "later"

[checks.nothing_is_withheld]
about = "payslips are withheld; see withheld_reason, and load missing pay rules with etl seed"
where = "withheld_reason is not null"

[checks.rank_bonus_is_certain]
about = "a rank bonus may change once the uncertain time on a withheld payslip is known"
where = "is_rank_bonus_in_doubt"

[checks.salary_is_not_negative]
about = "a gross salary is negative"
where = "gross_salary < 0"
warning = true

[checks.lines_add_up]
about = "a payslip's lines do not add up to its total"
where = """
course_pay is distinct from base_pay + bonus_pay + guarantee_top_up
or gross_salary is distinct from
    course_pay + sprint_bonus + top_rank_bonus + recharge_commission + reward_amount - fine_amount
or (not is_closed and total_pay is distinct from gross_salary + correction_amount)"""
blocking = true
*/
with earned as (
    select *, true as has_earnings
    from billiards_dws.dws_assistant_salary_earned
    where salary_month between :first_day and :last_day
),

next_to_close as (
    select site_id, (max(salary_month) + interval '1 month')::date as salary_month
    from billiards_dws.closed_payroll
    group by site_id
),

-- No month is in both branches: one has the closed months, and the other the month after them.
carried as (
    select site_id, assistant_id, salary_month, correction_amount, total_pay as closed_total
    from billiards_dws.closed_payslip
    union all
    select site_id, correction.assistant_id, due.salary_month, sum(correction.unpaid_amount), null
    from billiards_dws.dws_assistant_salary_correction as correction
    inner join next_to_close as due using (site_id)
    where correction.unpaid_amount <> 0
    group by site_id, correction.assistant_id, due.salary_month
),

-- Nobody can be paid less than nothing. What a negative total could not take is owed until later
-- pay covers it.
owing as (
    select site_id, assistant_id, salary_month, debt_before
    from billiards_dws.closed_payslip
    union all
    select site_id, paid.assistant_id, due.salary_month, sum(paid.net_pay - paid.total_pay)
    from billiards_dws.closed_payslip as paid
    inner join next_to_close as due using (site_id)
    group by site_id, paid.assistant_id, due.salary_month
),

payslip as (
    select
        *,
        -- Someone with only a correction earned nothing, whereas withheld pay must stay NULL.
        case when has_earnings is null then 0 end as no_pay,
        (site_id, salary_month) in (
            select closed.site_id, closed.salary_month from billiards_dws.closed_payroll as closed
        ) as is_closed
    from earned
    full join carried using (site_id, assistant_id, salary_month)
    left join owing using (site_id, assistant_id, salary_month)
    where salary_month between :first_day and :last_day
),

totalled as (
    select
        *,
        case
            when is_closed then coalesce(closed_total, 0)
            else coalesce(gross_salary, no_pay) + coalesce(correction_amount, 0)
        end as payslip_total
    from payslip
)

select
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    salary_month::date as salary_month,  -- The 1st of the month.
    coalesce(base_seconds, 0)::bigint as base_seconds,  -- Credited time of base courses.
    coalesce(bonus_seconds, 0)::bigint as bonus_seconds,  -- Credited time of bonus courses.
    coalesce(effective_seconds, 0)::bigint as effective_seconds,  -- Both together, and the time of UNMAPPED skills.
    coalesce(base_hours, 0)::numeric(20, 4) as base_hours,  -- Base time in hours, for display.
    coalesce(bonus_hours, 0)::numeric(20, 4) as bonus_hours,  -- Bonus time in hours, for display.
    coalesce(effective_hours, 0)::numeric(20, 4) as effective_hours,  -- Effective time in hours, for display.
    hours_rank::integer as hours_rank,  -- By effective time within the hall; ties share it. NULL with no time.
    tier_name::text as tier_name,  -- The one tier for the whole month. NULL if there is none.
    base_deduction::numeric as base_deduction,  -- What the hall keeps per base hour in that tier.
    bonus_deduction_ratio::numeric as bonus_deduction_ratio,  -- The hall's share of bonus courses in that tier.
    coalesce(base_pay, no_pay)::numeric(18, 2) as base_pay,  -- Base time at each level's price, less the deduction.
    coalesce(bonus_pay, no_pay)::numeric(18, 2) as bonus_pay,  -- Bonus time at each level's price, less the hall's share.
    coalesce(guarantee_top_up, no_pay)::numeric(18, 2) as guarantee_top_up,  -- What a guarantee adds to those two.
    coalesce(course_pay, no_pay)::numeric(18, 2) as course_pay,  -- Base pay, bonus pay and the top-up.
    coalesce(sprint_bonus, no_pay)::numeric(18, 2) as sprint_bonus,  -- The highest step that effective time reaches.
    coalesce(top_rank_bonus, no_pay)::numeric(18, 2) as top_rank_bonus,  -- The bonus for the rank.
    coalesce(recharge_commission, 0)::numeric(18, 2) as recharge_commission,  -- Imported commissions.
    coalesce(reward_amount, 0)::numeric(18, 2) as reward_amount,  -- Imported rewards.
    coalesce(fine_amount, 0)::numeric(18, 2) as fine_amount,  -- Imported fines.
    coalesce(gross_salary, no_pay)::numeric(18, 2) as gross_salary,  -- Course pay, bonuses, commissions and rewards, less fines. NULL when withheld.
    coalesce(correction_amount, 0)::numeric(18, 2) as correction_amount,  -- Corrections of closed months that this payslip carries.
    payslip_total::numeric(18, 2) as total_pay,  -- Gross salary and corrections, NULL when withheld. Once closed, as it was then.
    coalesce(debt_before, 0)::numeric(18, 2) as debt_before,  -- Still owed to the hall from the negative totals of closed months.
    (case
        when payslip_total is not null then greatest(payslip_total - coalesce(debt_before, 0), 0)
    end)::numeric(18, 2) as net_pay,  -- To hand over: the total less that debt, and never negative. NULL when withheld. Once closed, what was paid.
    is_closed::boolean as is_closed,  -- The month is closed for this hall.
    vacation_days::integer as vacation_days,  -- Days off earned for the next month. NULL when unlimited or withheld.
    vacation_unlimited::boolean as vacation_unlimited,  -- The tier sets no limit on days off. NULL when withheld or with no tier.
    seconds_to_next_tier::bigint as seconds_to_next_tier,  -- Effective time still needed. NULL in the top tier.
    next_tier_gain::numeric(18, 2) as next_tier_gain,  -- The gain advertised for reaching it; not pay. NULL in the top tier or when withheld.
    coalesce(is_whole_month, true)::boolean as is_whole_month,  -- Every day of the month is loaded, or there are only corrections. If not, this is only the pay so far.
    coalesce(is_example, false)::boolean as is_example,  -- It rests on shipped example rules, so do not pay from it.
    coalesce(is_rank_bonus_in_doubt, false)::boolean as is_rank_bonus_in_doubt,  -- Another assistant's uncertain time could change the rank bonus.
    withheld_reason::text as withheld_reason  -- Why the pay is NULL. NULL when it is not withheld.
from totalled
