/*
purpose = """Payouts and fees per hall, business day and group-buy platform. Empty until platform
settlements are imported."""
key = ["site_id", "stat_date", "platform"]
day = "stat_date"

[reach]
import_platform_settlements = "day"
*/
select
    site_id::bigint as site_id,  -- The hall.
    biz_date::date as stat_date,  -- The business day of the payout.
    platform::text as platform,  -- The platform.
    count(*)::integer as settlement_count,  -- Spreadsheet lines.
    sum(amount)::numeric(18, 2) as settlement_amount,  -- Paid out, in yuan. Cash inflow counted it when the coupons were used.
    coalesce(sum(fee), 0)::numeric(18, 2) as service_fee  -- The platform's fees, in yuan. They are part of cash outflow.
from billiards_ods.import_platform_settlements_current
where biz_date between :first_day and :last_day
group by site_id, biz_date, platform
