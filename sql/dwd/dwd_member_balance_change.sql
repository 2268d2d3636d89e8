/*
purpose = "One row per live change to a card's balance."
key = ["balance_change_id"]
day = "biz_date"
source = "member_balance_changes"

[reach]
member_balance_changes = "day"
cfg_source_code = "day"
dwd_member_balance_change = "later"

[checks.change_balances]
about = "a card's balance before a change and the amount do not come to the balance after"
where = "balance_before + change_amount <> balance_after"
warning = true

[checks.changes_chain]
about = "a change does not start from the balance at which the card's previous change ended"
query = """
select change.balance_change_id, change.site_id, change.biz_date
from billiards_dwd.dwd_member_balance_change as change
where change.biz_date between :first_day and :last_day and change.balance_before <> (
    select previous.balance_after
    from billiards_dwd.dwd_member_balance_change as previous
    where previous.member_card_id = change.member_card_id
        and (previous.create_time, previous.balance_change_id)
            < (change.create_time, change.balance_change_id)
    order by previous.create_time desc, previous.balance_change_id desc
    limit 1
)"""
index = ["member_card_id", "create_time", "balance_change_id"]
warning = true
*/
select
    change.id::bigint as balance_change_id,  -- The change.
    change.site_id::bigint as site_id,  -- The hall.
    change.biz_date::date as biz_date,  -- The business day.
    change.create_time::timestamptz as create_time,  -- When the balance changed.
    (case when change.tenant_member_id > 0 then change.tenant_member_id end)::bigint as member_id,  -- The member.
    change.tenant_member_card_id::bigint as member_card_id,  -- The card.
    change.balance_before::numeric(14, 2) as balance_before,  -- Balance before, in yuan.
    change.account_data::numeric(14, 2) as change_amount,  -- The amount in yuan. Positive credits the card.
    change.balance_after::numeric(14, 2) as balance_after,  -- Balance after, in yuan.
    change.from_type::bigint as from_type,  -- The vendor's code for the cause.
    coalesce(cause.meaning, 'UNMAPPED')::text as cause  -- What that code is thought to mean. No figure depends on it.
from billiards_ods.member_balance_changes_current as change
left join billiards_dws.cfg_source_code_on(change.site_id, change.biz_date) as cause
    on cause.code_set = 'from_type' and change.from_type = cause.code
where change.biz_date between :first_day and :last_day and change.is_delete is not true
