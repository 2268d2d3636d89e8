/*
purpose = "One row per live redemption of a platform's coupon. Only used ones count in a figure."
key = ["redemption_id"]
day = "biz_date"
source = "platform_coupon_redemption_records"

[reach]
platform_coupon_redemption_records = "day"
cfg_source_code = "day"

[checks.use_status_is_mapped]
about = "a coupon's use_status is not in cfg_source_code"
where = "outcome = 'UNMAPPED'"
*/
select
    coupon.id::bigint as redemption_id,  -- The redemption.
    coupon.site_id::bigint as site_id,  -- The hall.
    coupon.biz_date::date as biz_date,  -- The business day of consume_time.
    coupon.consume_time::timestamptz as consume_time,  -- When the coupon was redeemed.
    coupon.coupon_code::text as coupon_code,  -- The coupon's code.
    coupon.coupon_channel::bigint as coupon_channel,  -- The vendor's code for the platform.
    coupon.sale_price::numeric(14, 2) as sale_price,  -- What the customer paid the platform, in yuan.
    coupon.coupon_money::numeric(14, 2) as coupon_money,  -- The coupon's face value, in yuan.
    coupon.use_status::bigint as use_status,  -- The vendor's code for the outcome.
    coalesce(outcome.meaning, 'UNMAPPED')::text as outcome,  -- USED, REVOKED or UNMAPPED.
    nullif(coupon.site_order_id, 0)::bigint as order_trade_no  -- The order that it was used on.
from billiards_ods.platform_coupon_redemption_records_current as coupon
left join billiards_dws.cfg_source_code_on(coupon.site_id, coupon.biz_date) as outcome
    on outcome.code_set = 'use_status' and coupon.use_status = outcome.code
where coupon.biz_date between :first_day and :last_day and coupon.is_delete is not true
