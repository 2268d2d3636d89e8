/*
purpose = "What customers were charged for each assistant's services against that assistant's pay, per month."
key = ["site_id", "assistant_id", "stat_month"]
day = "stat_month"
grain = "month"

[reach]
dws_assistant_salary_basis = "month"
dws_assistant_salary_calc = "month"
*/
select
    site_id::bigint as site_id,  -- The hall.
    assistant_id::bigint as assistant_id,  -- The assistant.
    salary_month::date as stat_month,  -- The 1st of the month.
    slip.effective_hours::numeric(20, 4) as effective_hours,  -- Credited time in hours, for display.
    basis.service_amount::numeric(18, 2) as revenue,  -- Charged for live services in yuan, before the bills' discounts and refunds.
    slip.gross_salary::numeric(18, 2) as gross_salary,  -- The payslip's total. NULL when it is withheld.
    (basis.service_amount - slip.gross_salary)::numeric(18, 2) as margin,  -- Revenue less pay. NULL when the payslip is withheld.
    round(
        (basis.service_amount - slip.gross_salary) / nullif(basis.service_amount, 0), 4
    )::numeric as margin_ratio,  -- Margin over revenue. NULL with no margin or no revenue.
    round(
        basis.service_amount * 3600 / nullif(basis.effective_seconds, 0), 2
    )::numeric as revenue_per_hour,  -- Revenue per effective hour. NULL with no time.
    slip.is_example::boolean as is_example  -- The pay rests on shipped example rules.
from billiards_dws.dws_assistant_salary_calc as slip
inner join billiards_dws.dws_assistant_salary_basis as basis
    using (site_id, assistant_id, salary_month)
where
    slip.salary_month between :first_day and :last_day
    and basis.salary_month between :first_day and :last_day
