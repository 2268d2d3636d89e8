/*
purpose = """Each member who bought at a hall in the 90 days ending on a business day, as things
stood that evening. Amounts are in yuan. A row is a snapshot: never add rows up over days."""
key = ["stat_date", "site_id", "member_id"]
day = "stat_date"

[reach]
dws_member_visit_detail = "later"
dwd_recharge_order = "later"
dws_member_card_balance = "later"
dwd_settlement_head = "7 days"

# The SELECT keeps running totals, whereas this counts each bill on each of its seven days.
[checks.reconciles_to_dwd]
about = "members' spending in 7 days does not come to their bills in DWD"
adds_up_to = """
select
    site_id, biz_date + days_ago as stat_date,
    table_charge_money + goods_money + assistant_pd_money + assistant_cx_money
    + electricity_money as consume_amount_7d
from billiards_dwd.dwd_settlement_head
cross join generate_series(0, 6) as days_ago
where biz_date between :first_day - 6 and :last_day and settle_kind in ('TABLE_SALE', 'SHOP_SALE')
    and member_id is not null"""
blocking = true
*/
-- A member's figures move only on a day when something enters or leaves a window. So they are
-- running totals over those few days, each then repeated until the next.
with visit as (
    -- Sales too old for any window matter only in total, so they share one day.
    select
        site_id,
        member_id,
        greatest(visit_date, :first_day - 90) as on_date,
        count(*) as visits,
        count(*) filter (where sale_kind = 'TABLE_SALE') as tables_opened,
        sum(gross_amount) as gross,
        min(visit_date) as first_visit,
        max(visit_date) as last_visit
    from billiards_dws.dws_member_visit_detail
    where visit_date <= :last_day
    group by site_id, member_id, on_date
),

customer as (
    select distinct site_id, member_id
    from visit
    where on_date > :first_day - 90
),

-- A sale enters every window on its own day, and leaves the N-day window N days later.
sales_movement as (
    select
        visit.site_id,
        visit.member_id,
        greatest(visit.on_date + edge.age, :first_day) as from_date,
        sum(edge.sign * visit.gross) filter (where edge.age in (0, 7)) as gross_7d,
        sum(edge.sign * visit.gross) filter (where edge.age in (0, 30)) as gross_30d,
        sum(edge.sign * visit.gross) filter (where edge.age in (0, 60)) as gross_60d,
        sum(edge.sign * visit.gross) filter (where edge.age in (0, 90)) as gross_90d,
        sum(edge.sign * visit.visits) filter (where edge.age in (0, 30)) as visits_30d,
        sum(edge.sign * visit.visits) filter (where edge.age in (0, 90)) as visits_90d,
        sum(visit.gross) filter (where edge.age = 0) as gross,
        sum(visit.visits) filter (where edge.age = 0) as visits,
        sum(visit.tables_opened) filter (where edge.age = 0) as tables_opened,
        min(visit.first_visit) as first_visit,
        max(visit.last_visit) as last_visit
    from visit
    inner join customer using (site_id, member_id)
    cross join (values (0, 1), (7, -1), (30, -1), (60, -1), (90, -1)) as edge (age, sign)
    where visit.on_date + edge.age <= :last_day
    group by visit.site_id, visit.member_id, from_date
),

recharge_movement as (
    select
        site_id,
        member_id,
        greatest(biz_date, :first_day) as from_date,
        count(*) filter (where settle_kind = 'RECHARGE') as recharges,
        sum(cash_amount) as recharge_cash,
        sum(gift_amount) as recharge_gift,
        max(biz_date) filter (where settle_kind = 'RECHARGE') as last_recharge
    from billiards_dwd.dwd_recharge_order
    inner join customer using (site_id, member_id)
    where biz_date <= :last_day
    group by site_id, member_id, from_date
),

-- Cards can be spent at any hall, so each hall sees all of its customer's cards.
balance_movement as (
    select
        customer.site_id,
        customer.member_id,
        greatest(card.stat_date, :first_day) as from_date,
        sum(card.balance_change) as balance_change
    from billiards_dws.dws_member_card_balance as card
    inner join customer using (member_id)
    where card.stat_date <= :last_day
    group by customer.site_id, customer.member_id, from_date
),

stretch as (
    select
        site_id,
        member_id,
        from_date,
        lead(from_date, 1, :last_day + 1) over so_far - from_date as day_count,
        sum(gross_7d) over so_far as gross_7d,
        sum(gross_30d) over so_far as gross_30d,
        sum(gross_60d) over so_far as gross_60d,
        sum(gross_90d) over so_far as gross_90d,
        sum(visits_30d) over so_far as visits_30d,
        sum(visits_90d) over so_far as visits_90d,
        sum(gross) over so_far as gross,
        sum(visits) over so_far as visits,
        sum(tables_opened) over so_far as tables_opened,
        min(first_visit) over so_far as first_visit,
        max(last_visit) over so_far as last_visit,
        sum(recharges) over so_far as recharges,
        sum(recharge_cash) over so_far as recharge_cash,
        sum(recharge_gift) over so_far as recharge_gift,
        max(last_recharge) over so_far as last_recharge,
        sum(balance_change) over so_far as balance
    from sales_movement
    full join recharge_movement using (site_id, member_id, from_date)
    full join balance_movement using (site_id, member_id, from_date)
    window so_far as (partition by site_id, member_id order by from_date)
),

daily as (
    select *, from_date + generate_series(0, day_count - 1) as stat_date
    from stretch
    where visits_90d > 0
)

select
    site_id::bigint as site_id,  -- The hall where the member bought.
    member_id::bigint as member_id,  -- The member.
    stat_date::date as stat_date,  -- The business day. Every window ends on it and includes it.
    gross_7d::numeric(18, 2) as consume_amount_7d,  -- Gross of their sales here in 7 days.
    gross_30d::numeric(18, 2) as consume_amount_30d,  -- The same in 30 days.
    gross_60d::numeric(18, 2) as consume_amount_60d,  -- The same in 60 days.
    gross_90d::numeric(18, 2) as consume_amount_90d,  -- The same in 90 days.
    gross::numeric(18, 2) as total_consume_amount,  -- The same in all loaded history.
    visits_30d::integer as visit_count_30d,  -- Their sales here in 30 days, shop orders included.
    visits_90d::integer as visit_count_90d,  -- The same in 90 days.
    visits::integer as total_visit_count,  -- The same in all loaded history.
    tables_opened::integer as total_table_count,  -- Tables opened: those of the sales that were table bills.
    first_visit::date as first_visit_date,  -- The day of their first sale here in loaded history.
    last_visit::date as last_visit_date,  -- The day of their latest.
    (stat_date - last_visit)::integer as days_since_last_visit,  -- 0 on the day of a sale.
    coalesce(recharges, 0)::integer as total_recharge_count,  -- Their top-ups here, whether or not reversed later.
    coalesce(recharge_cash, 0)::numeric(18, 2) as total_recharge_cash,  -- Money paid for them, less reversals.
    coalesce(recharge_gift, 0)::numeric(18, 2) as total_recharge_gift,  -- Balance given with them, less reversals.
    last_recharge::date as last_recharge_date,  -- The day of their latest top-up here. NULL if there was none.
    coalesce(balance, 0)::numeric(18, 2) as card_balance  -- On all their cards at the end of the day. It is the same at every hall.
from daily
