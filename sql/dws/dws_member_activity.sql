/*
purpose = """
What the win-back and new-customer scores know about a member at a hall: one row per scored day
and member who was active there within activity_lookback_days. An active day has a sale or a top-up.
"""
key = ["site_id", "stat_date", "member_id"]
day = "stat_date"
recent_days = 35

[reach]
loaded_days = "day"
cfg_index_parameters = "day"
dwd_recharge_order = "later"
dws_member_card_balance = "later"
dws_member_visit_detail = "later"
*/
with hall_day as (
    select
        loaded.site_id,
        loaded.biz_date as stat_date,
        max(setting.value) filter (where setting.name = 'activity_lookback_days') as lookback_days,
        max(setting.value) filter (where setting.name = 'recent_window_days') as recent_days
    from billiards_ods.loaded_days as loaded
    cross join billiards_dws.cfg_index_parameters_on(loaded.site_id, loaded.biz_date) as setting
    where loaded.biz_date between :first_day and :last_day
    group by loaded.site_id, loaded.biz_date
),

activity as (
    select site_id, member_id, visit_date as biz_date, gross_amount, false as is_recharge
    from billiards_dws.dws_member_visit_detail
    where visit_date <= :last_day
    union all
    select site_id, member_id, biz_date, 0, true
    from billiards_dwd.dwd_recharge_order
    where biz_date <= :last_day and member_id is not null
    group by site_id, member_id, biz_date
    having sum(cash_amount) > 0
),

active_day as (
    select
        site_id,
        member_id,
        biz_date,
        sum(gross_amount) as gross_amount,
        bool_or(is_recharge) as has_recharge,
        row_number() over so_far as day_number,
        first_value(biz_date) over so_far as first_date,
        biz_date - lag(biz_date) over so_far as gap_days
    from activity
    group by site_id, member_id, biz_date
    window so_far as (partition by site_id, member_id order by biz_date)
),

habit as (
    select
        hall_day.site_id,
        hall_day.stat_date,
        active_day.member_id,
        min(active_day.first_date) as first_date,
        max(active_day.biz_date) as last_date,
        max(active_day.biz_date) filter (where active_day.has_recharge) as last_recharge_date,
        max(active_day.day_number) as total_active_days,
        count(*) filter (
            where hall_day.stat_date - active_day.biz_date < hall_day.recent_days
        ) as recent_active_days,
        percentile_cont(0.5) within group (order by active_day.gap_days) as median_gap_days,
        sum(active_day.gross_amount) as spend_amount
    from hall_day
    inner join active_day
        on
            hall_day.site_id = active_day.site_id
            and hall_day.stat_date >= active_day.biz_date
            and hall_day.stat_date - active_day.biz_date < hall_day.lookback_days
    group by hall_day.site_id, hall_day.stat_date, active_day.member_id
),

-- Changes before the first day are folded into it, which leaves few rows to join to each day.
balance_change as (
    select member_id, greatest(stat_date, :first_day) as biz_date, sum(balance_change) as amount
    from billiards_dws.dws_member_card_balance
    where stat_date <= :last_day
    group by member_id, greatest(stat_date, :first_day)
),

balance as (
    select scored.stat_date, balance_change.member_id, sum(balance_change.amount) as amount
    from (select distinct stat_date from hall_day) as scored
    inner join balance_change on scored.stat_date >= balance_change.biz_date
    group by scored.stat_date, balance_change.member_id
)

select
    habit.site_id::bigint as site_id,  -- The hall.
    habit.stat_date::date as stat_date,  -- The business day, as of its end.
    habit.member_id::bigint as member_id,  -- The member.
    (habit.stat_date - habit.first_date)::integer as age_days,  -- Days since the first active day.
    (habit.stat_date - habit.last_date)::integer as idle_days,  -- Days since the last active day.
    (habit.stat_date - habit.last_recharge_date)::integer as days_since_recharge,  -- Days since the last top-up. NULL with none in the lookback.
    habit.total_active_days::integer as total_active_days,  -- All active days so far.
    habit.recent_active_days::integer as recent_active_days,  -- Active days within recent_window_days.
    habit.median_gap_days::numeric(7, 1) as median_gap_days,  -- Median days from an active day in the lookback to the one before. NULL after only one.
    habit.spend_amount::numeric(16, 2) as spend_amount,  -- Gross sales in the lookback, in yuan.
    coalesce(balance.amount, 0)::numeric(16, 2) as balance  -- On all the member's cards, at any hall, in yuan.
from habit
left join balance on habit.stat_date = balance.stat_date and habit.member_id = balance.member_id
