"""
purpose = '''
How close a member and an assistant are at a hall: strength (RS), ownership (OS), momentum (MS)
and top-ups (ML).
'''
key = ["site_id", "stat_date", "member_id", "assistant_id"]
day = "stat_date"
recent_days = 35

[reach]
loaded_days = "day"
cfg_index_parameters = "day"
dwd_assistant_service_log = "later"
import_recharge_commissions = "later"

[queries]
parameters = '''
select loaded.site_id, loaded.biz_date as stat_date, setting.name, setting.value
from billiards_ods.loaded_days as loaded
left join billiards_dws.cfg_index_parameters_on(loaded.site_id, loaded.biz_date) as setting on true
where loaded.biz_date between :first_day and :last_day
'''
sessions = '''
with hall_day as (
    select
        loaded.site_id,
        loaded.biz_date as stat_date,
        max(setting.value) filter (where setting.name = 'rs_lookback_days') as lookback_days,
        max(setting.value) filter (where setting.name = 'rs_session_merge_hours') as merge_hours
    from billiards_ods.loaded_days as loaded
    cross join billiards_dws.cfg_index_parameters_on(loaded.site_id, loaded.biz_date) as setting
    where loaded.biz_date between :first_day and :last_day
    group by loaded.site_id, loaded.biz_date
),

service as (
    select
        site_id, stat_date, member_id, assistant_id, assistant_service_id, merge_hours,
        stat_date - biz_date as days_ago,
        course_type = 'BONUS' as is_bonus,
        greatest(income_seconds, 0) as seconds,
        coalesce(start_use_time, create_time) as began,
        greatest(coalesce(start_use_time, create_time), end_use_time) as ended
    from hall_day
    inner join billiards_dwd.dwd_assistant_service_log using (site_id)
    where
        state = 'LIVE' and member_id is not null
        and biz_date <= stat_date and stat_date - biz_date < lookback_days
        -- Only so that the index applies. A lookback out of bounds is refused later, by name.
        and biz_date between (
            select :first_day - least(greatest(max(lookback_days), 0), 99999)::integer from hall_day
        ) and :last_day
),

marked as (
    select *, extract(epoch from began - max(ended) over earlier) > merge_hours * 3600 as is_break
    from service
    window earlier as (
        partition by site_id, stat_date, member_id, assistant_id
        order by began, assistant_service_id rows between unbounded preceding and 1 preceding
    )
),

numbered as (
    select *, count(*) filter (where is_break) over so_far as session_number
    from marked
    window so_far as (
        partition by site_id, stat_date, member_id, assistant_id
        order by began, assistant_service_id
    )
)

select
    site_id, stat_date, member_id, assistant_id,
    min(days_ago) as days_ago,
    sum(seconds)::bigint as seconds,
    coalesce(sum(seconds) filter (where is_bonus), 0)::bigint as bonus_seconds
from numbered
group by site_id, stat_date, member_id, assistant_id, session_number
'''
recharges = '''
select
    loaded.site_id, loaded.biz_date as stat_date, recharge.member_id, recharge.assistant_id,
    loaded.biz_date - recharge.biz_date as days_ago,
    recharge.recharge_amount as amount
from billiards_ods.loaded_days as loaded
inner join billiards_dws.cfg_index_parameters_on(loaded.site_id, loaded.biz_date) as lookback
    on lookback.name = 'ml_lookback_days'
inner join billiards_ods.import_recharge_commissions_current as recharge
    on loaded.site_id = recharge.site_id
    and loaded.biz_date >= recharge.biz_date
    and loaded.biz_date - recharge.biz_date < lookback.value
where loaded.biz_date between :first_day and :last_day and recharge.member_id > 0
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
sources = ["sessions.member_id", "recharges.member_id"]

[columns.assistant_id]
type = "bigint"
about = "The assistant."
sources = ["sessions.assistant_id", "recharges.assistant_id"]

[columns.session_count]
type = "integer"
about = "Sessions together in the lookback."
sources = ["sessions.member_id", "sessions.assistant_id"]

[columns.service_seconds]
type = "bigint"
about = "The time credited for them."
sources = ["sessions.seconds"]

[columns.bonus_seconds]
type = "bigint"
about = "The part of it that was bonus courses."
sources = ["sessions.bonus_seconds"]

[columns.days_since_last_session]
type = "integer"
about = "Days since the last. NULL with none."
sources = ["sessions.days_ago"]

[columns.rs_frequency]
type = "numeric(18, 6)"
about = "Sessions, each fading with age."
sources = ["sessions.days_ago", "parameters.value"]

[columns.rs_duration]
type = "numeric(24, 6)"
about = "Weighted hours, each fading with age."
sources = ["sessions.days_ago", "sessions.seconds", "sessions.bonus_seconds", "parameters.value"]

[columns.rs_recency]
type = "numeric(7, 6)"
about = "1 on the day of a session, then fading."
sources = ["sessions.days_ago", "parameters.value"]

[columns.rs_raw]
type = "numeric(18, 6)"
about = "Frequency, duration and recency combined."
sources = ["sessions.days_ago", "sessions.seconds", "sessions.bonus_seconds", "parameters.value"]

[columns.rs_score]
type = "numeric(4, 2)"
about = "0 to 10: how well they know each other."
sources = ["sessions.days_ago", "sessions.seconds", "sessions.bonus_seconds", "parameters.value"]

[columns.os_share]
type = "numeric(7, 6)"
about = "Share of the member's rs_raw. NULL if that is 0."
sources = ["sessions.days_ago", "sessions.seconds", "sessions.bonus_seconds", "parameters.value"]

[columns.os_rank]
type = "integer"
about = "1 for the member's closest. NULL if rs_raw is 0."
sources = ["sessions.days_ago", "sessions.seconds", "sessions.bonus_seconds", "parameters.value"]

[columns.os_label]
type = "text"
about = "MAIN, SHARED or POOL."
sources = ["sessions.days_ago", "sessions.seconds", "sessions.bonus_seconds", "parameters.value"]

[columns.os_score]
type = "numeric(4, 2)"
about = "0 to 10: ten times the share."
sources = ["sessions.days_ago", "sessions.seconds", "sessions.bonus_seconds", "parameters.value"]

[columns.ms_short_rate]
type = "numeric(18, 6)"
about = "The pace of sessions lately."
sources = ["sessions.days_ago", "parameters.value"]

[columns.ms_long_rate]
type = "numeric(18, 6)"
about = "Their pace over the longer term."
sources = ["sessions.days_ago", "parameters.value"]

[columns.ms_raw]
type = "numeric(18, 6)"
about = "The log of their ratio, or 0 when cooling."
sources = ["sessions.days_ago", "parameters.value"]

[columns.ms_score]
type = "numeric(4, 2)"
about = "0 to 10: how fast the relation is warming."
sources = ["sessions.days_ago", "parameters.value"]

[columns.ml_order_count]
type = "integer"
about = "Top-ups that imports credit to the pair."
sources = ["recharges.member_id", "recharges.assistant_id"]

[columns.ml_allocated_amount]
type = "numeric(18, 2)"
about = "Their stated amounts, in yuan."
sources = ["recharges.amount"]

[columns.ml_raw]
type = "numeric(18, 6)"
about = "Those top-ups, damped and fading with age."
sources = ["recharges.amount", "recharges.days_ago", "parameters.value"]

[columns.ml_score]
type = "numeric(4, 2)"
about = "0 to 10: who best brings in this member's money."
sources = ["recharges.amount", "recharges.days_ago", "parameters.value"]
"""

import pandas as pd

from etl_assets.days import DayRange
from etl_assets.scoring.curves import damped, decay
from etl_assets.scoring.hall_days import score_each_hall_day
from etl_assets.scoring.parameters import Parameters
from etl_assets.scoring.scale import TOP_SCORE, as_stored, scaled

PAIR = ["member_id", "assistant_id"]
SECONDS_PER_HOUR = 3600


def build(
    days: DayRange, parameters: pd.DataFrame, sessions: pd.DataFrame, recharges: pd.DataFrame
) -> pd.DataFrame:
    return score_each_hall_day(score, parameters, sessions, recharges)


def score(parameters: Parameters, sessions: pd.DataFrame, recharges: pd.DataFrame) -> pd.DataFrame:
    pairs = session_totals(sessions, parameters).merge(
        recharge_totals(recharges, parameters), on=PAIR, how="outer"
    )
    pairs = pairs.fillna({name: 0 for name in pairs if name != "days_since_last_session"})

    recency = decay(pairs.days_since_last_session, parameters.rs_recency_half_life_days)
    rs_raw = as_stored(
        parameters.rs_frequency_weight * damped(pairs.rs_frequency)
        + parameters.rs_duration_weight * damped(pairs.rs_duration)
        + parameters.rs_recency_weight * recency
    )
    # ln((short + baseline) / (long + baseline))
    warming = damped(pairs.ms_short_rate, parameters.ms_baseline_rate) - damped(
        pairs.ms_long_rate, parameters.ms_baseline_rate
    )
    ms_raw = as_stored(warming.clip(lower=0))
    ml_raw = as_stored(pairs.ml_raw)
    return pairs.assign(
        rs_recency=recency,
        rs_raw=rs_raw,
        rs_score=scaled(rs_raw, parameters),
        **ownership(rs_raw, pairs.member_id, parameters),
        ms_raw=ms_raw,
        ms_score=scaled(ms_raw, parameters),
        ml_raw=ml_raw,
        ml_score=scaled(ml_raw, parameters),
    )


def session_totals(sessions: pd.DataFrame, parameters: Parameters) -> pd.DataFrame:
    weight = decay(sessions.days_ago, parameters.rs_half_life_days)
    extra_seconds = (parameters.rs_bonus_time_weight - 1) * sessions.bonus_seconds
    hours = (sessions.seconds + extra_seconds).astype(float) / SECONDS_PER_HOUR
    short, long = parameters.ms_short_half_life_days, parameters.ms_long_half_life_days
    by_pair = sessions.assign(
        session_count=1,
        service_seconds=sessions.seconds,
        rs_frequency=weight,
        rs_duration=weight * hours,
        # Dividing by the half-life makes the two rates about equal at a steady pace.
        ms_short_rate=decay(sessions.days_ago, short) / short,
        ms_long_rate=decay(sessions.days_ago, long) / long,
    ).groupby(PAIR)
    return by_pair.sum().assign(days_since_last_session=by_pair.days_ago.min()).reset_index()


def recharge_totals(recharges: pd.DataFrame, parameters: Parameters) -> pd.DataFrame:
    base = parameters.ml_amount_base
    # The amount is optional in the spreadsheet, and a top-up without one still happened.
    size = damped(recharges.amount.astype(float).fillna(base), base)
    terms = recharges[PAIR].assign(
        ml_order_count=1,
        ml_allocated_amount=recharges.amount,
        ml_raw=size * decay(recharges.days_ago, parameters.ml_half_life_days),
    )
    return terms.groupby(PAIR).sum().reset_index()


def ownership(rs_raw: pd.Series, member: pd.Series, parameters: Parameters) -> dict[str, pd.Series]:
    share = as_stored(rs_raw / rs_raw.groupby(member).transform("sum"))
    is_close = rs_raw >= parameters.os_min_rs
    label = (
        pd.Series("POOL", index=rs_raw.index)
        .mask(is_close & (share >= parameters.os_shared_share), "SHARED")
        .mask(is_close & (share >= parameters.os_main_share), "MAIN")
    )
    return {
        "os_share": share,
        "os_rank": rs_raw.where(rs_raw > 0).groupby(member).rank(method="min", ascending=False),
        "os_label": label,
        "os_score": as_stored(TOP_SCORE * share.fillna(0)),
    }
