/*
purpose = "Assistants, with a row for each period in which they stayed the same."
kind = "scd2"
key = ["assistant_id"]
source = "assistant_accounts_master"
*/
select
    account.id::bigint as assistant_id,  -- The assistant.
    account.site_id::bigint as site_id,  -- The hall.
    account.job_num::text as job_num,  -- Job number.
    account.assistant_no::text as assistant_no,  -- The number shown to customers.
    etl_admin.mask(account.nickname)::text as nickname,  -- Working name.
    account.level::bigint as assistant_level,  -- The level. Pay goes by the level on each service.
    account.team_name::text as team_name,  -- Team.
    etl_admin.mask(account.mobile)::text as mobile,  -- Phone number, masked.
    account.leave_status::bigint as leave_status,  -- The vendor's code for employed or left.
    account.entry_time::timestamptz as entry_time,  -- When the assistant joined.
    (case
        when account.resign_time < '2100-01-01' then account.resign_time
    end)::timestamptz as resign_time,  -- When they left. The vendor writes a far-off year for "not yet".
    account.version_id::bigint as version_id,  -- Orders versions seen at the same instant.
    account.fetched_at::timestamptz as fetched_at,  -- When this version was seen.
    (account.is_gone or account.is_delete is true)::boolean as is_gone  -- It ends the record's period.
from billiards_ods.assistant_accounts_master as account
where account.problem is null or (account.is_gone and account.id is not null)
