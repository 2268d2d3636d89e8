/*
purpose = "One row per live attempt to refund. Only those that succeeded count in a figure."
key = ["refund_id"]
day = "biz_date"
source = "refund_transactions"

[reach]
refund_transactions = "day"
cfg_source_code = "day"

[checks.codes_are_mapped]
about = "a refund's pay_status or relate_type is not in cfg_source_code"
where = "outcome = 'UNMAPPED' or (outcome = 'SUCCEEDED' and relate_kind = 'UNMAPPED')"
*/
select
    refund.id::bigint as refund_id,  -- The refund.
    refund.site_id::bigint as site_id,  -- The hall.
    refund.biz_date::date as biz_date,  -- The business day of pay_time.
    refund.pay_time::timestamptz as pay_time,  -- When the money moved.
    abs(refund.pay_amount)::numeric(14, 2) as refund_amount,  -- In yuan, whatever sign the API gave it.
    refund.pay_status::bigint as pay_status,  -- The vendor's code for the outcome.
    coalesce(outcome.meaning, 'UNMAPPED')::text as outcome,  -- SUCCEEDED, FAILED or UNMAPPED.
    refund.relate_type::bigint as relate_type,  -- The vendor's code for what was refunded.
    coalesce(subject.meaning, 'UNMAPPED')::text as relate_kind,  -- BILL, RECHARGE or UNMAPPED.
    nullif(refund.relate_id, 0)::bigint as relate_id  -- That bill or recharge.
from billiards_ods.refund_transactions_current as refund
left join billiards_dws.cfg_source_code_on(refund.site_id, refund.biz_date) as outcome
    on outcome.code_set = 'pay_status' and refund.pay_status = outcome.code
left join billiards_dws.cfg_source_code_on(refund.site_id, refund.biz_date) as subject
    on subject.code_set = 'relate_type' and refund.relate_type = subject.code
where refund.biz_date between :first_day and :last_day and refund.is_delete is not true
