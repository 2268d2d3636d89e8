/*
purpose = "Members' cards, with a row for each period in which they stayed the same."
kind = "scd2"
key = ["member_card_id"]
source = "member_stored_value_cards"
*/
select
    card.id::bigint as member_card_id,  -- The card.
    (case when card.tenant_member_id > 0 then card.tenant_member_id end)::bigint as member_id,  -- The member who holds it.
    nullif(card.card_type_id, 0)::bigint as card_type_id,  -- The card's type.
    card.member_card_type_name::text as card_type_name,  -- The name of that type.
    card.balance::numeric(14, 2) as balance,  -- Balance when the list was read, in yuan.
    card.status::bigint as status,  -- The vendor's code for the state of the card.
    card.create_time::timestamptz as create_time,  -- When it was issued.
    etl_admin.business_day(card.create_time, :day_start_hour)::date as create_date,  -- The business day of that.
    card.version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    card.fetched_at::timestamptz as fetched_at,  -- When this version was seen.
    (card.is_gone or card.is_delete is true)::boolean as is_gone  -- It ends the record's period.
from billiards_ods.member_stored_value_cards as card
where card.problem is null or (card.is_gone and card.id is not null)
