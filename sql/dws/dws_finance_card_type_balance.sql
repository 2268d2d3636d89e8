/*
purpose = """What a hall's members hold on each type of card at the end of each business day.
A balance is a level: never add it up over days."""
key = ["site_id", "stat_date", "card_type_name"]
day = "stat_date"

[reach]
dws_member_card_balance = "later"
dws_finance_daily_summary = "day"
cfg_card_type = "day"

[checks.card_type_is_mapped]
about = "a card type is not in cfg_card_type"
where = "card_category = 'UNMAPPED'"
*/
with movement as (
    -- All that came before the first day is carried into it.
    select
        site_id,
        card_type_name,
        greatest(stat_date, :first_day) as from_date,
        sum(balance_change) as balance_change
    from billiards_dws.dws_member_card_balance
    where stat_date <= :last_day and is_listed
    group by site_id, card_type_name, from_date
),

stretch as (
    select
        site_id,
        card_type_name,
        from_date,
        lead(from_date, 1, :last_day + 1) over so_far - from_date as day_count,
        sum(balance_change) over so_far as balance
    from movement
    window so_far as (partition by site_id, card_type_name order by from_date)
),

daily as (
    select
        site_id,
        card_type_name,
        balance,
        from_date + generate_series(0, day_count - 1) as stat_date
    from stretch
)

select
    daily.site_id::bigint as site_id,  -- The hall where the cards' members signed up.
    daily.stat_date::date as stat_date,  -- The business day.
    daily.card_type_name::text as card_type_name,  -- The type of card.
    coalesce(card_type.card_category, 'UNMAPPED')::text as card_category,  -- CASH, GIFT or UNMAPPED, by that day's mapping.
    daily.balance::numeric(18, 2) as balance  -- The cards' balances at the end of the day, in yuan.
from daily
inner join billiards_dws.dws_finance_daily_summary using (site_id, stat_date)
left join billiards_dws.cfg_card_type_on(daily.site_id, daily.stat_date) as card_type
    on daily.card_type_name = card_type.card_type_name
