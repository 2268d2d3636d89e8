"""The rows of `cfg_index_parameters`, and the values for which the formulas make sense."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated

import msgspec
from msgspec import Meta

from etl_assets.errors import EtlError

# The outer bounds shut out infinity and keep every raw value inside its column.
Count = Annotated[int, Meta(ge=0, le=1_000_000)]
Window = Annotated[int, Meta(ge=1, le=1_000_000)]
Positive = Annotated[float, Meta(ge=0.001, le=1_000_000)]
NotNegative = Annotated[float, Meta(ge=0, le=1000)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Percentile = Annotated[float, Meta(ge=0, le=100)]

ASCENDING_PAIRS = (
    ("percentile_lower", "percentile_upper"),
    ("recent_window_days", "activity_lookback_days"),
    ("stop_idle_days", "activity_lookback_days"),
    ("nci_quiet_days", "nci_return_target_days"),
    ("nci_salvage_start_days", "nci_salvage_end_days"),
    ("os_shared_share", "os_main_share"),
    ("ms_short_half_life_days", "ms_long_half_life_days"),
)


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An unknown name is refused: a hall's misspelt row would leave the general one in force."""

    percentile_lower: Percentile
    percentile_upper: Percentile
    log_compression: Annotated[int, Meta(ge=0, le=1)]

    activity_lookback_days: Window
    recent_window_days: Window
    stop_idle_days: Window
    stop_high_balance: Positive
    new_max_active_days: Count
    new_max_age_days: Count
    new_recharge_days: Count
    new_recharge_max_active_days: Count
    recharge_half_life_days: Positive
    value_spend_base: Positive
    value_spend_weight: NotNegative
    value_balance_base: Positive
    value_balance_weight: NotNegative

    wbi_min_gap_days: Positive
    wbi_overdue_half_life_gaps: Positive
    wbi_drop_weight: NotNegative
    wbi_recharge_weight: NotNegative
    wbi_value_weight: NotNegative

    nci_welcome_days: Window
    nci_quiet_days: Count
    nci_return_target_days: Count
    nci_salvage_start_days: Count
    nci_salvage_end_days: Count
    nci_settled_active_days: Window
    nci_settled_idle_days: Count
    nci_settled_factor: Fraction
    nci_welcome_weight: NotNegative
    nci_need_weight: NotNegative
    nci_recharge_weight: NotNegative
    nci_value_weight: NotNegative

    rs_lookback_days: Window
    rs_session_merge_hours: NotNegative
    rs_bonus_time_weight: NotNegative
    rs_half_life_days: Positive
    rs_recency_half_life_days: Positive
    rs_frequency_weight: NotNegative
    rs_duration_weight: NotNegative
    rs_recency_weight: NotNegative

    os_min_rs: NotNegative
    os_shared_share: Fraction
    # Above a half, so that no member has two main assistants.
    os_main_share: Annotated[float, Meta(gt=0.5, le=1)]

    ms_short_half_life_days: Positive
    ms_long_half_life_days: Positive
    ms_baseline_rate: Positive

    ml_lookback_days: Window
    ml_half_life_days: Positive
    ml_amount_base: Positive


def read_parameters(rows: Iterable[tuple[str, Decimal | None]], whose: str) -> Parameters:
    """`rows` are the names and values in force together; `whose` says where and when."""

    def refusal(problem: object) -> EtlError:
        return EtlError(f"cfg_index_parameters is wrong for {whose}: {problem}.")

    values: dict[str, float | None] = {}
    for name, value in rows:
        if name in values:
            raise refusal(f"{name} has two values")
        values[name] = None if value is None else float(value)
    try:
        # Not strict, so that 60.0 passes as a whole number. 60.5 does not.
        parameters = msgspec.convert(values, Parameters, strict=False)
    except msgspec.ValidationError as error:
        raise refusal(str(error).replace("`$.", "`")) from None
    for lower, upper in ASCENDING_PAIRS:
        if getattr(parameters, lower) >= getattr(parameters, upper):
            raise refusal(f"{lower} must be less than {upper}")
    return parameters
