"""What win-back and new-customer scores both make of a row of `dws_member_activity`."""

import pandas as pd

from etl_assets.scoring.curves import damped, decay
from etl_assets.scoring.parameters import Parameters


def segment(members: pd.DataFrame, parameters: Parameters) -> pd.Series:
    """NEW, OLD, STOP or STOP_HIGH_BALANCE."""
    just_recharged = (members.days_since_recharge <= parameters.new_recharge_days).fillna(False)
    is_new = (
        (members.total_active_days <= parameters.new_max_active_days)
        | (members.age_days <= parameters.new_max_age_days)
        | (just_recharged & (members.total_active_days <= parameters.new_recharge_max_active_days))
    )
    has_stopped = members.idle_days >= parameters.stop_idle_days
    has_high_balance = members.balance.astype(float) >= parameters.stop_high_balance
    return (
        pd.Series("OLD", index=members.index)
        .mask(is_new, "NEW")
        .mask(has_stopped, "STOP")
        .mask(has_stopped & has_high_balance, "STOP_HIGH_BALANCE")
    )


def recharge_part(members: pd.DataFrame, parameters: Parameters) -> pd.Series:
    return decay(members.days_since_recharge, parameters.recharge_half_life_days)


def value_part(members: pd.DataFrame, parameters: Parameters) -> pd.Series:
    spend = damped(members.spend_amount, parameters.value_spend_base)
    balance = damped(members.balance, parameters.value_balance_base)
    return parameters.value_spend_weight * spend + parameters.value_balance_weight * balance
