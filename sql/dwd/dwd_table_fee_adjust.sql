/*
purpose = "One row per live manual adjustment of a table fee."
key = ["table_fee_adjust_id"]
day = "biz_date"
source = "table_fee_discount_records"

[reach]
table_fee_discount_records = "day"
*/
select
    adjustment.id::bigint as table_fee_adjust_id,  -- The adjustment.
    adjustment.site_id::bigint as site_id,  -- The hall.
    adjustment.biz_date::date as biz_date,  -- The business day.
    adjustment.create_time::timestamptz as create_time,  -- When it was made.
    nullif(adjustment.order_settle_id, 0)::bigint as order_settle_id,  -- The bill.
    nullif(adjustment.site_table_id, 0)::bigint as table_id,  -- The table.
    adjustment.adjust_type::bigint as adjust_type,  -- The vendor's code for the kind of adjustment.
    adjustment.ledger_amount::numeric(14, 2) as ledger_amount  -- The amount, in yuan.
from billiards_ods.table_fee_discount_records_current as adjustment
where adjustment.biz_date between :first_day and :last_day and adjustment.is_delete is not true
