/*
purpose = "Expenses per hall, business day and category. Empty until expenses are imported."
key = ["site_id", "stat_date", "category"]
day = "stat_date"

[reach]
import_expenses = "day"
cfg_wage_category = "day"

[checks.reconciles_to_imports]
about = "the categories do not come to the day's imported expenses"
adds_up_to = """
select site_id, biz_date as stat_date, 1 as expense_count, amount as expense_amount
from billiards_ods.import_expenses_current
where biz_date between :first_day and :last_day"""
blocking = true
*/
select
    expense.site_id::bigint as site_id,  -- The hall.
    expense.biz_date::date as stat_date,  -- The business day.
    expense.category::text as category,  -- What the money was spent on.
    (wage.category is not null)::boolean as is_assistant_wages,  -- Profit leaves these out, since it counts the payslips.
    count(*)::integer as expense_count,  -- Spreadsheet lines.
    sum(expense.amount)::numeric(18, 2) as expense_amount  -- Their total, in yuan.
from billiards_ods.import_expenses_current as expense
left join billiards_dws.cfg_wage_category_on(expense.site_id, expense.biz_date) as wage
    on expense.category = wage.category
where expense.biz_date between :first_day and :last_day
group by expense.site_id, expense.biz_date, expense.category, wage.category
