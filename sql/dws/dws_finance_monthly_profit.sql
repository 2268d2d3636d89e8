/*
purpose = "Operating profit per hall and month, up to the last loaded day. All amounts are in yuan."
key = ["site_id", "stat_month"]
day = "stat_month"
grain = "month"

[reach]
dws_finance_daily_summary = "month"
dws_assistant_salary_calc = "month"
dws_assistant_set_aside_service = "month"
import_expenses = "month"
cfg_wage_category = "month"
dwd_settlement_head = "month"
dwd_platform_coupon_redemption = "month"
dwd_refund = "month"

[checks.parts_add_up]
about = "the month's profit and costs do not add up to its net income"
where = "operating_profit + gross_salary + expense_amount + platform_fee_amount <> net_income"
blocking = true

[checks.reconciles_to_dwd]
about = "the month's net income is not what the records in DWD come to"
adds_up_to = """
select site_id, date_trunc('month', biz_date)::date as stat_month, net_income
from (
    select site_id, biz_date, pay_amount + balance_amount - gift_card_amount as net_income
    from billiards_dwd.dwd_settlement_head where settle_kind in ('TABLE_SALE', 'SHOP_SALE')
    union all
    select site_id, biz_date, sale_price
    from billiards_dwd.dwd_platform_coupon_redemption where outcome = 'USED'
    union all
    select site_id, biz_date, -refund_amount
    from billiards_dwd.dwd_refund where outcome = 'SUCCEEDED' and relate_kind = 'BILL'
) as entry
where biz_date between :first_day and :last_day"""
blocking = true
*/
with trade as (
    select
        site_id,
        date_trunc('month', stat_date)::date as salary_month,
        max(stat_date) filter (where is_loaded) as through_day,
        count(*) filter (where is_loaded) as days_loaded,
        sum(net_income) as net_income,
        sum(platform_fee_amount) as platform_fee_amount,
        sum(unmapped_count) as unmapped_count
    from billiards_dws.dws_finance_daily_summary
    where stat_date between :first_day and :last_day
    group by site_id, salary_month
),

payroll as (
    select
        site_id,
        salary_month,
        sum(gross_salary) as gross_salary,
        count(withheld_reason) as withheld_count,
        bool_or(is_example) as is_example
    from billiards_dws.dws_assistant_salary_calc
    where salary_month between :first_day and :last_day
    group by site_id, salary_month
),

-- A service that names no assistant is owed to someone even if the month has no payslip yet.
unreadable as (
    select site_id, salary_month, count(*) as set_aside_count
    from billiards_dws.dws_assistant_set_aside_service
    where salary_month between :first_day and :last_day
    group by site_id, salary_month
),

expenses as (
    select
        expense.site_id,
        date_trunc('month', expense.biz_date)::date as salary_month,
        sum(expense.amount) filter (where wage.category is null) as expense_amount,
        sum(expense.amount) filter (where wage.category is not null) as wage_expense_amount
    from billiards_ods.import_expenses_current as expense
    left join billiards_dws.cfg_wage_category_on(expense.site_id, expense.biz_date) as wage
        on expense.category = wage.category
    where expense.biz_date between :first_day and :last_day
    group by expense.site_id, salary_month
),

monthly as (
    select
        site_id,
        salary_month as stat_month,
        through_day,
        coalesce(days_loaded, 0) as days_loaded,
        coalesce(net_income, 0) as net_income,
        case
            when coalesce(withheld_count, 0) = 0 and set_aside_count is null
                then coalesce(gross_salary, 0)
        end as gross_salary,
        coalesce(expense_amount, 0) as expense_amount,
        coalesce(platform_fee_amount, 0) as platform_fee_amount,
        coalesce(wage_expense_amount, 0) as wage_expense_amount,
        coalesce(withheld_count, 0) as withheld_count,
        coalesce(unmapped_count, 0) as unmapped_count,
        coalesce(is_example, false) as is_example
    from trade
    full join payroll using (site_id, salary_month)
    full join unreadable using (site_id, salary_month)
    full join expenses using (site_id, salary_month)
),

profit as (
    select *, net_income - gross_salary - expense_amount - platform_fee_amount as operating_profit
    from monthly
)

select
    site_id::bigint as site_id,  -- The hall.
    stat_month::date as stat_month,  -- The 1st of the month.
    through_day::date as through_day,  -- The month's last day whose bills were read. NULL if none were.
    days_loaded::integer as days_loaded,  -- The month's days whose bills were read.
    (
        stat_month + days_loaded::integer = stat_month + interval '1 month'
    )::boolean as is_whole_month,  -- That is all of its days.
    net_income::numeric(18, 2) as net_income,  -- Confirmed income less refunds.
    gross_salary::numeric(18, 2) as gross_salary,  -- All payslips together. NULL while one is withheld or a service is set aside.
    expense_amount::numeric(18, 2) as expense_amount,  -- Imported expenses, other than assistants' wages.
    platform_fee_amount::numeric(18, 2) as platform_fee_amount,  -- Imported platform fees.
    operating_profit::numeric(18, 2) as operating_profit,  -- Net income less those three. NULL when the salaries are.
    round(operating_profit / nullif(net_income, 0), 4)::numeric as profit_ratio,  -- Profit over net income. NULL with no profit figure or no income.
    wage_expense_amount::numeric(18, 2) as wage_expense_amount,  -- Imported payments of assistants' wages, which are not subtracted again.
    withheld_count::integer as withheld_count,  -- Payslips that are withheld.
    unmapped_count::integer as unmapped_count,  -- Records that daily finance left out because a code is UNMAPPED.
    is_example::boolean as is_example  -- A payslip in it rests on shipped example rules.
from profit
