/*
purpose = "One row per live use of a group-buy package on a bill."
key = ["groupbuy_redemption_id"]
day = "biz_date"
source = "group_buy_redemption_records"

[reach]
group_buy_redemption_records = "day"
*/
select
    redemption.id::bigint as groupbuy_redemption_id,  -- The use.
    redemption.site_id::bigint as site_id,  -- The hall.
    redemption.biz_date::date as biz_date,  -- The business day.
    redemption.create_time::timestamptz as create_time,  -- When it was used.
    nullif(redemption.order_settle_id, 0)::bigint as order_settle_id,  -- The bill.
    redemption.coupon_code::text as coupon_code,  -- The coupon's code.
    redemption.coupon_money::numeric(14, 2) as coupon_money,  -- The coupon's face value, in yuan.
    redemption.ledger_amount::numeric(14, 2) as ledger_amount  -- The part of the bill that it covered, in yuan.
from billiards_ods.group_buy_redemption_records_current as redemption
where redemption.biz_date between :first_day and :last_day and redemption.is_delete is not true
