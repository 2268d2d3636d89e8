/*
purpose = "One row per hall, business day and kind of discount. The six add up to discount_total."
key = ["site_id", "stat_date", "discount_type"]
day = "stat_date"

[reach]
dws_finance_daily_summary = "day"

[checks.parts_add_up]
about = "the kinds of discount do not add up to the day's gross less its confirmed income"
adds_up_to = """
select site_id, stat_date, gross_amount - confirmed_income as discount_amount
from billiards_dws.dws_finance_daily_summary
where stat_date between :first_day and :last_day"""
blocking = true
*/
select
    daily.site_id::bigint as site_id,  -- The hall.
    daily.stat_date::date as stat_date,  -- The business day.
    discount.kind::text as discount_type,  -- GROUPBUY, MEMBER, MANUAL, ROUNDING, GIFT_CARD or UNEXPLAINED.
    discount.amount::numeric(18, 2) as discount_amount,  -- The discount, in yuan. It can be negative.
    round(discount.amount / nullif(daily.gross_amount, 0), 4)::numeric as discount_ratio,  -- That as a part of the day's gross. NULL when the gross is zero.
    round(discount.amount / nullif(daily.discount_total, 0), 4)::numeric as discount_share  -- That as a part of the day's discounts. NULL when they come to zero.
from billiards_dws.dws_finance_daily_summary as daily
cross join
    lateral (
        values
        ('GROUPBUY', daily.discount_groupbuy),
        ('MEMBER', daily.discount_member),
        ('MANUAL', daily.discount_manual),
        ('ROUNDING', daily.discount_rounding),
        ('GIFT_CARD', daily.discount_gift_card),
        ('UNEXPLAINED', daily.discount_unexplained)
    ) as discount (kind, amount)
where daily.stat_date between :first_day and :last_day
