/*
purpose = """Each hall's daily gross, split two ways. Either way adds up to the day's gross, so
choose one structure_type before adding rows."""
key = ["site_id", "stat_date", "structure_type", "category"]
day = "stat_date"

[reach]
dws_finance_daily_summary = "day"
dws_finance_area_summary = "day"

[checks.parts_add_up]
about = "the income types, or the areas, do not add up to the day's gross"
adds_up_to = """
select site_id, stat_date, structure_type, gross_amount
from billiards_dws.dws_finance_daily_summary
cross join (values ('INCOME_TYPE'), ('AREA')) as split (structure_type)
where stat_date between :first_day and :last_day"""
blocking = true
*/
with part (site_id, stat_date, structure_type, category, amount) as (
    select daily.site_id, daily.stat_date, 'INCOME_TYPE', charge.category, charge.amount
    from billiards_dws.dws_finance_daily_summary as daily
    cross join
        lateral (
            values
            ('TABLE_FEE', daily.table_fee_amount),
            ('GOODS', daily.goods_amount),
            ('ASSISTANT_PD', daily.assistant_pd_amount),
            ('ASSISTANT_CX', daily.assistant_cx_amount),
            ('ELECTRICITY', daily.electricity_amount)
        ) as charge (category, amount)
    where daily.stat_date between :first_day and :last_day
    union all
    select site_id, stat_date, 'AREA', area_category, sum(gross_amount)
    from billiards_dws.dws_finance_area_summary
    where stat_date between :first_day and :last_day
    group by site_id, stat_date, area_category
)

select
    site_id::bigint as site_id,  -- The hall.
    stat_date::date as stat_date,  -- The business day.
    structure_type::text as structure_type,  -- INCOME_TYPE or AREA.
    category::text as category,  -- TABLE_FEE, GOODS, ASSISTANT_PD, ASSISTANT_CX or ELECTRICITY; or an area category, NO_TABLE or UNMAPPED.
    amount::numeric(18, 2) as gross_amount,  -- Its gross, in yuan.
    round(
        amount / nullif(sum(amount) over (partition by site_id, stat_date, structure_type), 0), 4
    )::numeric as gross_share  -- That as a part of the day's gross. NULL when the day's gross is zero.
from part
