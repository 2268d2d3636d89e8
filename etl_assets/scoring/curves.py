"""The shapes from which raw values are made."""

import numpy as np
import pandas as pd


def decay(days: pd.Series, half_life: float | pd.Series) -> pd.Series:
    """1 at no days, halving with each half-life. 0 where there was no such event."""
    return pd.Series(0.5 ** (days.to_numpy(float, na_value=np.inf) / half_life), index=days.index)


def ramp(days: pd.Series, start: float, end: float) -> pd.Series:
    """0 up to `start`, 1 from `end`, and a straight line between."""
    return pd.Series(np.interp(days.to_numpy(float), [start, end], [0, 1]), index=days.index)


def damped(amount: pd.Series, base: float = 1) -> pd.Series:
    """ln(1 + amount / base), so that no one large amount decides a ranking. 0 below zero."""
    return pd.Series(np.log1p(amount.to_numpy(float).clip(0) / base), index=amount.index)
