/*
purpose = """One row per card and day on which its end-of-day balance is set or changes, in yuan.
A balance on any day is the sum of balance_change up to that day."""
key = ["member_card_id", "stat_date"]
day = "stat_date"

# Every input reaches all days: even a card's newest change may be its first, and so set the
# balance that it opened with.

[checks.card_has_a_hall]
about = "a card's member or that member's registering hall is unknown, so no hall counts it"
where = "is_listed and site_id is null and balance <> 0"
warning = true

[checks.card_is_listed]
about = "balance changes name a card that the card list has never held; it counts as empty"
where = "not is_listed"
warning = true
*/
with card as (
    select member_card_id, member_id, card_type_name, balance, create_date
    from billiards_dwd.dim_member_card_account
    where scd2_is_current = 1
),

-- The hall still owes the balance of a live card whose member was deleted.
holder as (
    select distinct on (member_id) member_id, register_site_id
    from billiards_dwd.dim_member
    order by member_id asc, scd2_version desc
),

first_change as (
    select distinct on (member_card_id) member_card_id, member_id, biz_date, balance_before
    from billiards_dwd.dwd_member_balance_change
    order by member_card_id, create_time, balance_change_id
),

-- Each statement of a card's balance. One made before the card's create day counts on that day.
reading (member_card_id, stat_date, create_time, balance_change_id, balance) as (
    select
        card.member_card_id,
        card.create_date,
        '-infinity'::timestamptz,
        null::bigint,
        coalesce(first_change.balance_before, card.balance)
    from card
    left join first_change using (member_card_id)
    union all
    select
        card.member_card_id,
        greatest(change.biz_date, card.create_date),
        change.create_time,
        change.balance_change_id,
        change.balance_after
    from billiards_dwd.dwd_member_balance_change as change
    inner join card using (member_card_id)
),

end_of_day as (
    select distinct on (member_card_id, stat_date) member_card_id, stat_date, balance
    from reading
    order by member_card_id asc, stat_date asc, create_time desc, balance_change_id desc
),

step as (
    select *, lag(balance) over (partition by member_card_id order by stat_date) as previous
    from end_of_day
),

card_day as (
    select
        step.member_card_id,
        card.member_id,
        step.stat_date,
        card.card_type_name,
        step.balance,
        step.balance - coalesce(step.previous, 0) as balance_change,
        true as is_listed
    from step
    inner join card using (member_card_id)
    where step.balance is distinct from step.previous
    union all
    select member_card_id, member_id, biz_date, null, 0, 0, false
    from first_change
    where not exists (
        select 1 from billiards_dwd.dim_member_card_account as listed
        where listed.member_card_id = first_change.member_card_id
    )
)

select
    card_day.member_card_id::bigint as member_card_id,  -- The card.
    card_day.member_id::bigint as member_id,  -- The member who holds it. NULL if it names none.
    holder.register_site_id::bigint as site_id,  -- The hall where the member signed up. NULL if that is unknown.
    card_day.stat_date::date as stat_date,  -- The business day.
    card_day.card_type_name::text as card_type_name,  -- The card's present type. NULL if the card is not listed.
    card_day.balance::numeric(14, 2) as balance,  -- The balance at the end of the day. Never add it up over days.
    card_day.balance_change::numeric(16, 2) as balance_change,  -- The difference from the card's previous row; on its first, the whole balance.
    card_day.is_listed::boolean as is_listed  -- False on the one empty row of a card known only from its balance changes.
from card_day
left join holder using (member_id)
