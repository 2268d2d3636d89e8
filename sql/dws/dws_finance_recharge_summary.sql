/*
purpose = """Top-ups and end-of-day card balances, per hall and business day, in yuan. Amounts are
net of reversals. Balances are levels: never add them up over days."""
key = ["site_id", "stat_date"]
day = "stat_date"

[reach]
dws_finance_daily_summary = "day"
dwd_recharge_order = "day"
dws_finance_card_type_balance = "day"
dws_member_card_balance = "later"

[checks.nothing_is_unmapped]
about = "top-ups with UNMAPPED codes are neither first nor renewal; extend cfg_source_code"
where = "unmapped_count > 0"

[checks.cards_have_a_hall]
about = "cards of no known hall hold a balance that no hall's total includes"
where = "unplaced_card_balance <> 0"
warning = true

[checks.parts_add_up]
about = "first top-ups and renewals, or the kinds of card, do not add up to their totals"
where = """
total_card_balance <> cash_card_balance + gift_card_balance + unmapped_card_balance
or unmapped_count = 0 and (recharge_count, recharge_cash, recharge_gift) <> (
    first_recharge_count + renewal_count,
    first_recharge_cash + renewal_cash,
    first_recharge_gift + renewal_gift
)"""
blocking = true

[checks.reconciles_to_dwd]
about = "the day's top-ups are not what the records in DWD come to"
adds_up_to = """
select
    site_id, biz_date as stat_date, (settle_kind = 'RECHARGE')::integer as recharge_count,
    cash_amount as recharge_cash, gift_amount as recharge_gift
from billiards_dwd.dwd_recharge_order
where biz_date between :first_day and :last_day"""
blocking = true
*/
with recharge as (
    select
        *,
        settle_kind = 'RECHARGE' as is_top_up,
        first_or_renewal = 'FIRST' as is_first_turn,
        first_or_renewal = 'RENEWAL' as is_renewal
    from billiards_dwd.dwd_recharge_order
    where biz_date between :first_day and :last_day
),

flow as (
    select
        site_id,
        biz_date as stat_date,
        count(*) filter (where is_top_up) as recharge_count,
        count(*) filter (where settle_kind = 'RECHARGE_REVERSAL') as reversal_count,
        sum(gift_amount) as recharge_gift,
        count(*) filter (where is_top_up and is_first_turn) as first_recharge_count,
        sum(cash_amount) filter (where is_first_turn) as first_recharge_cash,
        sum(gift_amount) filter (where is_first_turn) as first_recharge_gift,
        count(*) filter (where is_top_up and is_renewal) as renewal_count,
        sum(cash_amount) filter (where is_renewal) as renewal_cash,
        sum(gift_amount) filter (where is_renewal) as renewal_gift,
        count(*) filter (
            where cash_amount is null or not (is_first_turn or is_renewal)
        ) as unmapped_count
    from recharge
    group by site_id, biz_date
),

held as (
    select
        site_id,
        stat_date,
        sum(balance) as total_balance,
        sum(balance) filter (where card_category = 'CASH') as cash_balance,
        sum(balance) filter (where card_category = 'GIFT') as gift_balance,
        sum(balance) filter (where card_category = 'UNMAPPED') as unmapped_balance
    from billiards_dws.dws_finance_card_type_balance
    where stat_date between :first_day and :last_day
    group by site_id, stat_date
),

unplaced as materialized (
    select stat_date, sum(balance_change) as balance_change
    from billiards_dws.dws_member_card_balance
    where site_id is null
    group by stat_date
)

select
    daily.site_id::bigint as site_id,  -- The hall.
    daily.stat_date::date as stat_date,  -- The business day.
    coalesce(flow.recharge_count, 0)::integer as recharge_count,  -- Top-ups, whether or not reversed later.
    coalesce(flow.reversal_count, 0)::integer as reversal_count,  -- Reversals of top-ups.
    daily.recharge_cash::numeric(18, 2) as recharge_cash,  -- Money paid for top-ups.
    coalesce(flow.recharge_gift, 0)::numeric(18, 2) as recharge_gift,  -- Balance given with them for free.
    coalesce(flow.first_recharge_count, 0)::integer as first_recharge_count,  -- Top-ups that were a member's first.
    coalesce(flow.first_recharge_cash, 0)::numeric(18, 2) as first_recharge_cash,  -- Money paid for first top-ups.
    coalesce(flow.first_recharge_gift, 0)::numeric(18, 2) as first_recharge_gift,  -- Balance given with first top-ups.
    coalesce(flow.renewal_count, 0)::integer as renewal_count,  -- Top-ups that were renewals.
    coalesce(flow.renewal_cash, 0)::numeric(18, 2) as renewal_cash,  -- Money paid for renewals.
    coalesce(flow.renewal_gift, 0)::numeric(18, 2) as renewal_gift,  -- Balance given with renewals.
    coalesce(flow.unmapped_count, 0)::integer as unmapped_count,  -- Records whose settleType or isFirst is UNMAPPED.
    coalesce(held.total_balance, 0)::numeric(18, 2) as total_card_balance,  -- On all cards of members who signed up here.
    coalesce(held.cash_balance, 0)::numeric(18, 2) as cash_card_balance,  -- The part that was paid in.
    coalesce(held.gift_balance, 0)::numeric(18, 2) as gift_card_balance,  -- The part that was given.
    coalesce(held.unmapped_balance, 0)::numeric(18, 2) as unmapped_card_balance,  -- The part on types that cfg_card_type lacks.
    (
        select coalesce(sum(unplaced.balance_change), 0)
        from unplaced
        where unplaced.stat_date <= daily.stat_date
    )::numeric(18, 2) as unplaced_card_balance  -- On cards of no known hall. It is in no total, and the same for every hall.
from billiards_dws.dws_finance_daily_summary as daily
left join flow using (site_id, stat_date)
left join held using (site_id, stat_date)
where daily.stat_date between :first_day and :last_day
