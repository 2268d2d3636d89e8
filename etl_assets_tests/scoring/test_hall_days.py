"""Each hall and day is scored with its own rows, in an order that the input does not decide."""

from datetime import date
from itertools import permutations

import pandas as pd

from etl_assets.scoring.hall_days import score_each_hall_day
from etl_assets_tests.scoring.shipped import SHIPPED

DAY = date(2026, 3, 31)
HALL, NEXT_HALL = 2**53, 2**53 + 1


def frame(rows, *columns):
    return pd.DataFrame(rows, columns=["site_id", "stat_date", *columns]).astype(
        {"site_id": "Int64"}
    )


def test_row_order_does_not_change_a_float_sum_and_halls_stay_apart():
    parameters = frame(
        [(hall, DAY, *row) for hall in (HALL, NEXT_HALL) for row in SHIPPED.items()],
        "name",
        "value",
    )
    assert (0.1 + 0.2) + 0.3 != (0.3 + 0.2) + 0.1

    def total(_, terms):
        return pd.DataFrame({"total": [terms.term.cumsum().iloc[-1]]})

    for order in permutations([0.1, 0.2, 0.3]):
        terms = frame([(NEXT_HALL, DAY, 7.0), *((HALL, DAY, term) for term in order)], "term")
        assert score_each_hall_day(total, parameters, terms).to_dict("records") == [
            {"site_id": HALL, "stat_date": DAY, "total": (0.1 + 0.2) + 0.3},
            {"site_id": NEXT_HALL, "stat_date": DAY, "total": 7.0},
        ]
