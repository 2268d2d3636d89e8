/*
purpose = "One row per live charge for the use of a table."
key = ["table_fee_id"]
day = "biz_date"
source = "table_fee_transactions"

[reach]
table_fee_transactions = "day"
*/
select
    fee.id::bigint as table_fee_id,  -- The charge.
    fee.site_id::bigint as site_id,  -- The hall.
    fee.biz_date::date as biz_date,  -- The business day.
    fee.create_time::timestamptz as create_time,  -- When it was recorded.
    nullif(fee.order_settle_id, 0)::bigint as order_settle_id,  -- The bill.
    nullif(fee.order_trade_no, 0)::bigint as order_trade_no,  -- The order.
    nullif(fee.site_table_id, 0)::bigint as table_id,  -- The table.
    (case when fee.member_id > 0 then fee.member_id end)::bigint as member_id,  -- The member. NULL for a walk-in.
    fee.start_use_time::timestamptz as start_use_time,  -- When the table was opened.
    fee.ledger_end_time::timestamptz as end_use_time,  -- When it was closed.
    fee.real_table_use_seconds::bigint as use_seconds,  -- The time that passed.
    fee.ledger_unit_price::numeric(14, 2) as unit_price,  -- Price per hour, in yuan.
    fee.ledger_amount::numeric(14, 2) as ledger_amount,  -- The charge, in yuan.
    fee.member_discount_amount::numeric(14, 2) as member_discount_amount,  -- Member discount, in yuan.
    fee.adjust_amount::numeric(14, 2) as adjust_amount  -- Manual discount, in yuan.
from billiards_ods.table_fee_transactions_current as fee
where fee.biz_date between :first_day and :last_day and fee.is_delete is not true
