/*
purpose = "Live services per assistant, member and month. Walk-ins are left out."
key = ["site_id", "assistant_id", "member_id", "stat_month"]
day = "stat_month"
grain = "month"

[reach]
dwd_assistant_service_log = "month"
*/
select
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    member_id::bigint as member_id,  -- The member.
    date_trunc('month', biz_date)::date as stat_month,  -- The 1st of the month.
    count(*)::integer as service_count,  -- Live services.
    count(distinct biz_date)::integer as service_days,  -- Business days with one.
    sum(income_seconds)::bigint as effective_seconds,  -- Their credited time.
    (sum(income_seconds) / 3600)::numeric(20, 4) as effective_hours,  -- The same in hours, for display.
    sum(ledger_amount)::numeric(18, 2) as service_amount,  -- Charged to the member, in yuan.
    min(biz_date)::date as first_service_date,  -- The first such day in the month.
    max(biz_date)::date as last_service_date  -- The last such day in the month.
from billiards_dwd.dwd_assistant_service_log
where biz_date between :first_day and :last_day and state = 'LIVE' and member_id is not null
group by site_id, assistant_id, member_id, stat_month
