/*
purpose = "One row per live top-up of a card, or reversal of one."
key = ["recharge_order_id"]
day = "biz_date"
source = "recharge_settlements"

[reach]
recharge_settlements = "day"
cfg_source_code = "day"

[checks.codes_are_mapped]
about = "cfg_source_code does not know a recharge's settleType as a top-up or reversal, or its isFirst"
where = "cash_amount is null or first_or_renewal = 'UNMAPPED'"
*/
select
    recharge.id::bigint as recharge_order_id,  -- The recharge.
    recharge.site_id::bigint as site_id,  -- The hall.
    recharge.biz_date::date as biz_date,  -- The business day on which it was paid.
    recharge.pay_time::timestamptz as pay_time,  -- When it was paid.
    (case when recharge.member_id > 0 then recharge.member_id end)::bigint as member_id,  -- The member.
    recharge.settle_type::bigint as settle_type,  -- The vendor's code for its kind.
    coalesce(kind.meaning, 'UNMAPPED')::text as settle_kind,  -- RECHARGE, RECHARGE_REVERSAL, OTHER or UNMAPPED.
    recharge.is_first::bigint as is_first,  -- The vendor's code for a first top-up or a renewal.
    coalesce(turn.meaning, 'UNMAPPED')::text as first_or_renewal,  -- FIRST, RENEWAL or UNMAPPED.
    recharge.pay_amount::numeric(14, 2) as pay_amount,  -- Money paid, with the API's own sign.
    (case kind.meaning
        when 'RECHARGE' then recharge.pay_amount
        when 'RECHARGE_REVERSAL' then -abs(recharge.pay_amount)
        when 'OTHER' then 0
    end)::numeric(14, 2) as cash_amount,  -- Money in, in yuan; negative for a reversal.
    (case kind.meaning
        when 'RECHARGE' then recharge.point_amount
        when 'RECHARGE_REVERSAL' then -abs(recharge.point_amount)
        when 'OTHER' then 0
    end)::numeric(14, 2) as gift_amount  -- Balance given for free, in yuan; negative for a reversal.
from billiards_ods.recharge_settlements_current as recharge
left join billiards_dws.cfg_source_code_on(recharge.site_id, recharge.biz_date) as kind
    on kind.code_set = 'settle_type' and recharge.settle_type = kind.code
left join billiards_dws.cfg_source_code_on(recharge.site_id, recharge.biz_date) as turn
    on turn.code_set = 'is_first' and recharge.is_first = turn.code
where recharge.biz_date between :first_day and :last_day and recharge.is_delete is not true
