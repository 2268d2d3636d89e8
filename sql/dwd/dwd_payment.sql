/*
purpose = "One row per live attempt to pay, failed ones included. No figure depends on it."
key = ["payment_id"]
day = "biz_date"
source = "payment_transactions"

[reach]
payment_transactions = "day"
cfg_source_code = "day"
*/
select
    payment.id::bigint as payment_id,  -- The payment.
    payment.site_id::bigint as site_id,  -- The hall.
    payment.biz_date::date as biz_date,  -- The business day of pay_time.
    payment.pay_time::timestamptz as pay_time,  -- When the money moved.
    payment.pay_amount::numeric(14, 2) as pay_amount,  -- The amount, in yuan.
    payment.pay_status::bigint as pay_status,  -- The vendor's code for the outcome.
    coalesce(outcome.meaning, 'UNMAPPED')::text as outcome,  -- SUCCEEDED, FAILED or UNMAPPED.
    payment.relate_type::bigint as relate_type,  -- The vendor's code for what was paid for.
    coalesce(subject.meaning, 'UNMAPPED')::text as relate_kind,  -- BILL, RECHARGE or UNMAPPED.
    nullif(payment.relate_id, 0)::bigint as relate_id,  -- That bill or recharge.
    payment.payment_method::bigint as payment_method  -- The vendor's code for how it was paid.
from billiards_ods.payment_transactions_current as payment
left join billiards_dws.cfg_source_code_on(payment.site_id, payment.biz_date) as outcome
    on outcome.code_set = 'pay_status' and payment.pay_status = outcome.code
left join billiards_dws.cfg_source_code_on(payment.site_id, payment.biz_date) as subject
    on subject.code_set = 'relate_type' and payment.relate_type = subject.code
where payment.biz_date between :first_day and :last_day and payment.is_delete is not true
