"""Turns the raw values of one hall and day into scores from 0 to 10."""

import numpy as np
import pandas as pd

from etl_assets.scoring.parameters import Parameters

TOP_SCORE = 10
STORED_DECIMALS = 6


def as_stored(raw: pd.Series) -> pd.Series:
    """Ranks and scores start from this, so values that read the same are treated the same."""
    return raw.round(STORED_DECIMALS)


def scaled(raw: pd.Series, parameters: Parameters) -> pd.Series:
    values = raw.to_numpy(float)
    # Zeros stay out of the percentiles. Most pairs have no top-up, and would push the rest to 10.
    counts = values > 0
    if not counts.any():
        return pd.Series(0.0, index=raw.index)
    ends = np.percentile(values[counts], [parameters.percentile_lower, parameters.percentile_upper])
    if parameters.log_compression:
        values, ends = np.log1p(values), np.log1p(ends)
    low, high = ends
    # With no spread to scale by, the common value takes the middle and any other an end.
    position = (values - low) / (high - low) if high > low else (np.sign(values - low) + 1) / 2
    return pd.Series(TOP_SCORE * position.clip(0, 1) * counts, index=raw.index)
