"""Scores each hall and day by itself, so that none can depend on what is built beside it."""

from collections.abc import Callable

import pandas as pd

from etl_assets.scoring.parameters import read_parameters

HALL_DAY = ["site_id", "stat_date"]


def score_each_hall_day(
    score: Callable[..., pd.DataFrame], parameters: pd.DataFrame, *inputs: pd.DataFrame
) -> pd.DataFrame:
    """Calls `score(Parameters, *inputs)` with the rows of each hall and day in `parameters`.

    A hall and day with no parameters at all is a row of `parameters` that has no name.
    """
    # A sum of floats depends on the order of its terms.
    inputs = tuple(frame.sort_values(list(frame.columns)) for frame in inputs)
    positions = [frame.groupby(HALL_DAY).indices for frame in inputs]
    scored = {}
    for (site_id, day), rows in parameters.sort_values("name").groupby(HALL_DAY):
        named = rows[rows["name"].notna()]
        in_force = read_parameters(
            zip(named["name"], named["value"], strict=True), f"hall {site_id} on {day}"
        )
        own = [
            frame.iloc[at.get((site_id, day), [])].drop(columns=HALL_DAY)
            for frame, at in zip(inputs, positions, strict=True)
        ]
        if any(map(len, own)):
            scored[site_id, day] = score(in_force, *own)
    return pd.concat(scored, names=HALL_DAY).reset_index(HALL_DAY) if scored else pd.DataFrame()
