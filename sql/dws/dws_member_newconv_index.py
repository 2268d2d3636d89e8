"""
purpose = "New-customer score (NCI): which of a hall's new members to welcome and convert first."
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

[columns.age_days]
type = "integer"
about = "Days since the first sale or top-up."
sources = ["members.age_days"]

[columns.idle_days]
type = "integer"
about = "Days since the last sale or top-up."
sources = ["members.idle_days"]

[columns.spend_amount]
type = "numeric(16, 2)"
about = "Gross sales in the lookback, in yuan."
sources = ["members.spend_amount"]

[columns.balance]
type = "numeric(16, 2)"
about = "On all the member's cards, in yuan."
sources = ["members.balance"]

[columns.is_settled]
type = "boolean"
about = "The member already comes back unprompted."
sources = ["members.recent_active_days", "members.idle_days", "parameters.value"]

[columns.welcome_part]
type = "numeric(7, 6)"
about = "1 on the first day, then fading."
sources = ["members.age_days", "parameters.value"]

[columns.need_part]
type = "numeric(7, 6)"
about = "Rises from 0 to 1 as the member stays away."
sources = ["members.idle_days", "parameters.value"]

[columns.salvage_part]
type = "numeric(7, 6)"
about = "Falls from 1 to 0 as a return gets unlikely."
sources = ["members.idle_days", "parameters.value"]

[columns.recharge_part]
type = "numeric(7, 6)"
about = "1 on the day of a top-up, then fading."
sources = ["members.days_since_recharge", "parameters.value"]

[columns.value_part]
type = "numeric(18, 6)"
about = "Spending and balance, damped."
sources = ["members.spend_amount", "members.balance", "parameters.value"]

[columns.welcome_raw]
type = "numeric(18, 6)"
about = "The welcome part, weighted."
sources = ["members.age_days", "parameters.value"]

[columns.convert_raw]
type = "numeric(18, 6)"
about = "The other parts combined."
sources = [
    "members.idle_days", "members.recent_active_days", "members.days_since_recharge",
    "members.spend_amount", "members.balance", "parameters.value",
]

[columns.nci_raw]
type = "numeric(18, 6)"
about = "Welcome and convert together."
sources = [
    "members.age_days", "members.idle_days", "members.recent_active_days",
    "members.days_since_recharge", "members.spend_amount", "members.balance", "parameters.value",
]

[columns.welcome_score]
type = "numeric(4, 2)"
about = "0 to 10: whom to greet first."
sources = ["members.age_days", "parameters.value"]

[columns.convert_score]
type = "numeric(4, 2)"
about = "0 to 10: whom to invite back first."
sources = [
    "members.idle_days", "members.recent_active_days", "members.days_since_recharge",
    "members.spend_amount", "members.balance", "parameters.value",
]

[columns.nci_score]
type = "numeric(4, 2)"
about = "0 to 10 within the hall and day. Call 10 first."
sources = [
    "members.age_days", "members.idle_days", "members.recent_active_days",
    "members.days_since_recharge", "members.spend_amount", "members.balance", "parameters.value",
]
"""

import pandas as pd

from etl_assets.days import DayRange
from etl_assets.scoring.curves import ramp
from etl_assets.scoring.hall_days import score_each_hall_day
from etl_assets.scoring.members import recharge_part, segment, value_part
from etl_assets.scoring.parameters import Parameters
from etl_assets.scoring.scale import as_stored, scaled


def build(days: DayRange, parameters: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    return score_each_hall_day(score, parameters, members)


def score(parameters: Parameters, members: pd.DataFrame) -> pd.DataFrame:
    members = members[segment(members, parameters) == "NEW"]

    idle = members.idle_days
    welcome = 1 - ramp(members.age_days, 0, parameters.nci_welcome_days)
    need = ramp(idle, parameters.nci_quiet_days, parameters.nci_return_target_days)
    salvage = 1 - ramp(idle, parameters.nci_salvage_start_days, parameters.nci_salvage_end_days)
    recharge = recharge_part(members, parameters)
    value = value_part(members, parameters)
    comes_often = members.recent_active_days >= parameters.nci_settled_active_days
    is_settled = comes_often & (idle <= parameters.nci_settled_idle_days)

    convert = (
        parameters.nci_need_weight * need * salvage
        + parameters.nci_recharge_weight * recharge
        + parameters.nci_value_weight * value
    )
    convert_raw = as_stored(convert.mask(is_settled, convert * parameters.nci_settled_factor))
    welcome_raw = as_stored(parameters.nci_welcome_weight * welcome)
    raw = as_stored(welcome_raw + convert_raw)
    return members.assign(
        is_settled=is_settled,
        welcome_part=welcome,
        need_part=need,
        salvage_part=salvage,
        recharge_part=recharge,
        value_part=value,
        welcome_raw=welcome_raw,
        convert_raw=convert_raw,
        nci_raw=raw,
        welcome_score=scaled(welcome_raw, parameters),
        convert_score=scaled(convert_raw, parameters),
        nci_score=scaled(raw, parameters),
    )
