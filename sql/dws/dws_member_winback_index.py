"""
purpose = "Win-back score (WBI): which of a hall's established members to call back first."
key = ["site_id", "stat_date", "member_id"]
day = "stat_date"
recent_days = 35

[reach]
loaded_days = "day"
cfg_index_parameters = "day"
dws_member_activity = "day"

[queries]
parameters = '''
select loaded.site_id, loaded.biz_date as stat_date, setting.name, setting.value
from billiards_ods.loaded_days as loaded
left join billiards_dws.cfg_index_parameters_on(loaded.site_id, loaded.biz_date) as setting on true
where loaded.biz_date between :first_day and :last_day
'''
members = '''
select * from billiards_dws.dws_member_activity where stat_date between :first_day and :last_day
'''

[columns.site_id]
type = "bigint"
about = "The hall."
sources = ["parameters.site_id"]

[columns.stat_date]
type = "date"
about = "The business day, as of its end."
sources = ["parameters.stat_date"]

[columns.member_id]
type = "bigint"
about = "The member."
sources = ["members.member_id"]

[columns.segment]
type = "text"
about = "OLD, or STOP_HIGH_BALANCE for one who left money behind."
sources = [
    "members.total_active_days", "members.age_days", "members.days_since_recharge",
    "members.idle_days", "members.balance", "parameters.value",
]

[columns.idle_days]
type = "integer"
about = "Days since the last sale or top-up."
sources = ["members.idle_days"]

[columns.usual_gap_days]
type = "numeric(14, 6)"
about = "The member's usual days between those."
sources = ["members.median_gap_days", "parameters.value"]

[columns.spend_amount]
type = "numeric(16, 2)"
about = "Gross sales in the lookback, in yuan."
sources = ["members.spend_amount"]

[columns.balance]
type = "numeric(16, 2)"
about = "On all the member's cards, in yuan."
sources = ["members.balance"]

[columns.overdue_part]
type = "numeric(7, 6)"
about = "0 within the usual gap, then rising to 1."
sources = ["members.idle_days", "members.median_gap_days", "parameters.value"]

[columns.drop_part]
type = "numeric(7, 6)"
about = "The share of expected recent days missed."
sources = ["members.recent_active_days", "members.median_gap_days", "parameters.value"]

[columns.recharge_part]
type = "numeric(7, 6)"
about = "1 on the day of a top-up, then fading."
sources = ["members.days_since_recharge", "parameters.value"]

[columns.value_part]
type = "numeric(18, 6)"
about = "Spending and balance, damped."
sources = ["members.spend_amount", "members.balance", "parameters.value"]

[columns.wbi_raw]
type = "numeric(18, 6)"
about = "The parts combined."
sources = [
    "members.idle_days", "members.median_gap_days", "members.recent_active_days",
    "members.days_since_recharge", "members.spend_amount", "members.balance", "parameters.value",
]

[columns.wbi_score]
type = "numeric(4, 2)"
about = "0 to 10 within the hall and day. Call 10 first."
sources = [
    "members.idle_days", "members.median_gap_days", "members.recent_active_days",
    "members.days_since_recharge", "members.spend_amount", "members.balance", "parameters.value",
]
"""

import pandas as pd

from etl_assets.days import DayRange
from etl_assets.scoring.curves import decay
from etl_assets.scoring.hall_days import score_each_hall_day
from etl_assets.scoring.members import recharge_part, segment, value_part
from etl_assets.scoring.parameters import Parameters
from etl_assets.scoring.scale import as_stored, scaled


def build(days: DayRange, parameters: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    return score_each_hall_day(score, parameters, members)


def score(parameters: Parameters, members: pd.DataFrame) -> pd.DataFrame:
    members = members.assign(segment=segment(members, parameters))
    members = members[members.segment.isin(["OLD", "STOP_HIGH_BALANCE"])]

    gap = members.median_gap_days.astype(float).fillna(0).clip(lower=parameters.wbi_min_gap_days)
    days_late = (members.idle_days - gap).clip(lower=0)
    overdue = 1 - decay(days_late, gap * parameters.wbi_overdue_half_life_gaps)
    expected_days = parameters.recent_window_days / gap
    drop = (1 - members.recent_active_days.astype(float) / expected_days).clip(lower=0)
    recharge = recharge_part(members, parameters)
    value = value_part(members, parameters)
    # A product: however much a member spends, one who is not late needs no call.
    raw = as_stored(
        overdue
        * (
            1
            + parameters.wbi_drop_weight * drop
            + parameters.wbi_recharge_weight * recharge
            + parameters.wbi_value_weight * value
        )
    )
    return members.assign(
        usual_gap_days=gap,
        overdue_part=overdue,
        drop_part=drop,
        recharge_part=recharge,
        value_part=value,
        wbi_raw=raw,
        wbi_score=scaled(raw, parameters),
    )
