/*
purpose = """
What each assistant earned in each hall and month under the pay rules, in yuan, whatever was paid.
Pay that cannot be known is withheld: it is NULL, and withheld_reason says why."""
key = ["site_id", "assistant_id", "salary_month"]
day = "salary_month"
grain = "month"

[reach]
loaded_days = "month"
dws_assistant_salary_basis = "month"
dws_assistant_monthly_summary = "month"
cfg_performance_tier = "month"
cfg_assistant_level_price = "month"
cfg_bonus_rules = "month"
dwd_assistant_service_log = "month"

[checks.reconciles_to_dwd]
about = "the time that is paid for is not that of the services in DWD"
adds_up_to = """
select
    site_id, assistant_id, date_trunc('month', biz_date)::date as salary_month,
    income_seconds as effective_seconds,
    income_seconds * (course_type = 'BASE')::integer as base_seconds,
    income_seconds * (course_type = 'BONUS')::integer as bonus_seconds
from billiards_dwd.dwd_assistant_service_log
where biz_date between :first_day and :last_day and state = 'LIVE'"""
blocking = true
*/
-- A "value" is seconds times yuan per hour. It stays exact until it is divided by 3600, last.
with priced as (
    select
        part.site_id,
        part.assistant_id,
        part.stat_month as salary_month,
        sum(part.base_seconds * price.base_course_price) as base_value,
        sum(part.bonus_seconds * price.bonus_course_price) as bonus_value,
        array_agg(part.assistant_level) filter (where part.effective_seconds > 0) as levels_worked,
        string_agg(part.assistant_level::text, ', ' order by part.assistant_level)
        filter (where price.assistant_level is null) as unpriced_levels,
        bool_or(price.is_example) as is_example_price
    from billiards_dws.dws_assistant_monthly_summary as part
    left join billiards_dws.cfg_assistant_level_price_on(part.site_id, part.stat_month) as price
        on part.assistant_level = price.assistant_level
    where
        part.stat_month between :first_day and :last_day
        and (part.base_seconds, part.bonus_seconds, part.effective_seconds) <> (0, 0, 0)
    group by part.site_id, part.assistant_id, part.stat_month
),

tiered as (
    select
        basis.*,
        priced.levels_worked,
        tier.tier_name,
        tier.base_deduction,
        tier.bonus_deduction_ratio,
        tier.vacation_days,
        coalesce(priced.base_value, 0) - basis.base_seconds * tier.base_deduction as own_base_value,
        coalesce(priced.bonus_value, 0) * (1 - tier.bonus_deduction_ratio) as own_bonus_value,
        ceil(next_tier.min_hours * 3600) - basis.effective_seconds as seconds_to_next_tier,
        next_tier.min_hours * 3600 * (tier.base_deduction - next_tier.base_deduction)
        + coalesce(priced.bonus_value, 0)
        * (tier.bonus_deduction_ratio - next_tier.bonus_deduction_ratio) as next_tier_value,
        tier.is_example or priced.is_example_price as is_example_rate,
        nullif(concat_ws(
            '; ',
            case when tier.min_hours is null then 'no tier in cfg_performance_tier' end,
            'no price in cfg_assistant_level_price for level ' || priced.unpriced_levels,
            case when basis.unmapped_skill_count > 0 then 'a skill is not in cfg_skill_type' end,
            case when basis.undecided_count > 0 then 'an is_trash is not in cfg_source_code' end,
            case when basis.set_aside_count > 0 then 'a service is set aside' end,
            case when basis.unattributed_count > 0 then 'a set-aside service may be anyone''s' end
        ), '') as withheld_reason
    from billiards_dws.dws_assistant_salary_basis as basis
    left join priced using (site_id, assistant_id, salary_month)
    left join billiards_dws.cfg_performance_tier_on(basis.site_id, basis.salary_month) as tier
        on
            basis.effective_seconds >= tier.min_hours * 3600
            and basis.effective_seconds < coalesce(tier.max_hours * 3600, 'infinity')
    left join billiards_dws.cfg_performance_tier_on(basis.site_id, basis.salary_month) as next_tier
        on tier.max_hours = next_tier.min_hours
    where basis.salary_month between :first_day and :last_day
),

-- A withheld payslip has no row here, which is what makes all of its pay NULL.
-- Unless it is materialised, the planner may work all of it out again for each payslip.
earned as materialized (
    select
        slip.site_id,
        slip.assistant_id,
        slip.salary_month,
        -- div() cuts off exactly, and cutting off below a tenth of a fen cannot cross a half fen.
        -- Plain division would round at some digit of its own, and so might.
        round(div(slip.own_base_value * 1000, 3600) * 0.001, 2) as base_pay,
        round(div(slip.own_bonus_value * 1000, 3600) * 0.001, 2) as bonus_pay,
        round(div(slip.next_tier_value * 1000, 3600) * 0.001, 2) as next_tier_gain,
        round(bonus.guarantee, 2) as guarantee,
        round(coalesce(bonus.sprint_steps[1], 0), 2) as sprint_bonus,
        round(coalesce(bonus.for_rank, 0), 2) as top_rank_bonus,
        slip.vacation_days as vacation_days_earned,
        slip.vacation_days is null as vacation_unlimited,
        bonus.is_example as is_example_bonus,
        (
            select bool_or(coalesce(other.amount, 0) <> coalesce(bonus.for_rank, 0))
            from generate_series(1, slip.rivals_in_doubt) as fall (places)
            left join billiards_dws.cfg_bonus_rules_on(slip.site_id, slip.salary_month) as other
                on other.bonus_type = 'TOP_RANK' and slip.hours_rank + fall.places = other.rank
        ) as is_rank_bonus_in_doubt
    from tiered as slip
    cross join
        lateral (
            select
                max(amount) filter (
                    where bonus_type = 'GUARANTEE'
                    and assistant_level = any(slip.levels_worked)
                    and slip.effective_seconds >= coalesce(min_hours, 0) * 3600
                    and slip.bonus_seconds >= coalesce(min_bonus_hours, 0) * 3600
                ) as guarantee,
                array_agg(amount order by min_hours desc, amount desc) filter (
                    where bonus_type = 'SPRINT' and slip.effective_seconds >= min_hours * 3600
                ) as sprint_steps,
                max(amount) filter (
                    where bonus_type = 'TOP_RANK' and rank = slip.hours_rank
                ) as for_rank,
                -- A rule that denies a bonus shapes the pay as much as one that grants it.
                bool_or(is_example) as is_example
            from billiards_dws.cfg_bonus_rules_on(slip.site_id, slip.salary_month)
        ) as bonus
    where slip.withheld_reason is null
),

loaded as (
    select site_id, date_trunc('month', biz_date)::date as salary_month, count(*) as days_loaded
    from billiards_ods.loaded_days
    where biz_date between :first_day and :last_day
    group by site_id, salary_month
),

payslip as (
    select *, greatest(base_pay + bonus_pay, guarantee) as course_pay
    from tiered
    left join loaded using (site_id, salary_month)
    left join earned using (site_id, assistant_id, salary_month)
)

select
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    salary_month::date as salary_month,  -- The 1st of the month.
    base_seconds::bigint as base_seconds,  -- Credited time of base courses.
    bonus_seconds::bigint as bonus_seconds,  -- Credited time of bonus courses.
    effective_seconds::bigint as effective_seconds,  -- Both together, and the time of UNMAPPED skills.
    (base_seconds / 3600.0)::numeric(20, 4) as base_hours,  -- Base time in hours, for display.
    (bonus_seconds / 3600.0)::numeric(20, 4) as bonus_hours,  -- Bonus time in hours, for display.
    (effective_seconds / 3600.0)::numeric(20, 4) as effective_hours,  -- Effective time in hours, for display.
    hours_rank::integer as hours_rank,  -- By effective time within the hall; ties share it. NULL with no time.
    tier_name::text as tier_name,  -- The one tier for the whole month. NULL if there is none.
    base_deduction::numeric as base_deduction,  -- What the hall keeps per base hour in that tier.
    bonus_deduction_ratio::numeric as bonus_deduction_ratio,  -- The hall's share of bonus courses in that tier.
    base_pay::numeric(18, 2) as base_pay,  -- Base time at each level's price, less the deduction.
    bonus_pay::numeric(18, 2) as bonus_pay,  -- Bonus time at each level's price, less the hall's share.
    (course_pay - base_pay - bonus_pay)::numeric(18, 2) as guarantee_top_up,  -- What a guarantee adds to those two.
    course_pay::numeric(18, 2) as course_pay,  -- Base pay, bonus pay and the top-up.
    sprint_bonus::numeric(18, 2) as sprint_bonus,  -- The highest step that effective time reaches.
    top_rank_bonus::numeric(18, 2) as top_rank_bonus,  -- The bonus for the rank.
    recharge_commission::numeric(18, 2) as recharge_commission,  -- Imported commissions.
    reward_amount::numeric(18, 2) as reward_amount,  -- Imported rewards.
    fine_amount::numeric(18, 2) as fine_amount,  -- Imported fines.
    (
        course_pay + sprint_bonus + top_rank_bonus
        + recharge_commission + reward_amount - fine_amount
    )::numeric(18, 2) as gross_salary,  -- Course pay, bonuses, commissions and rewards, less fines. NULL when withheld.
    vacation_days_earned::integer as vacation_days,  -- Days off earned for the next month. NULL when unlimited or withheld.
    vacation_unlimited::boolean as vacation_unlimited,  -- The tier sets no limit on days off. NULL when withheld.
    seconds_to_next_tier::bigint as seconds_to_next_tier,  -- Effective time still needed. NULL in the top tier.
    next_tier_gain::numeric(18, 2) as next_tier_gain,  -- The gain advertised for reaching it; not pay. NULL in the top tier or when withheld.
    coalesce(
        salary_month + days_loaded::integer = salary_month + interval '1 month', false
    )::boolean as is_whole_month,  -- Every day of the month is loaded. If not, this is only the pay so far.
    coalesce(is_example_rate or is_example_bonus, false)::boolean as is_example,  -- It rests on shipped example rules, so do not pay from it.
    coalesce(is_rank_bonus_in_doubt, false)::boolean as is_rank_bonus_in_doubt,  -- Another assistant's uncertain time could change the rank bonus.
    withheld_reason::text as withheld_reason  -- Why the pay is NULL. NULL when it is not withheld.
from payslip
