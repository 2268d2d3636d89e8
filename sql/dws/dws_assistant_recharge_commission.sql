/*
purpose = "One row per imported commission on a top-up. Empty until a spreadsheet is imported."
key = ["import_id", "line"]
day = "commission_date"

[reach]
import_recharge_commissions = "day"
*/
select
    import_id::bigint as import_id,  -- The import that brought the row.
    line::integer as line,  -- The row's number in its file.
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    biz_date::date as commission_date,  -- The business day, as written in the file.
    date_trunc('month', biz_date)::date as salary_month,  -- The 1st of the month whose payslip pays it.
    commission::numeric(14, 2) as commission,  -- The commission, in yuan.
    member_id::bigint as member_id,  -- The member who topped up. NULL if the file does not say.
    recharge_amount::numeric(14, 2) as recharge_amount  -- The top-up in yuan. NULL if the file does not say.
from billiards_ods.import_recharge_commissions_current
where biz_date between :first_day and :last_day
