"""From raw values to scores."""

import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etl_assets.scoring.scale import scaled
from etl_assets_tests.scoring.shipped import parameters


def scores(raw, **changes):
    return scaled(pd.Series(raw, dtype=float), parameters(**changes)).tolist()


def test_the_ends_are_clipped_at_the_percentiles():
    # Of 21 values, the 2nd and the 20th are the 5th and 95th percentiles.
    found = scores([*range(1, 21), 9999])
    assert found == pytest.approx([0, *(10 * step / 18 for step in range(19)), 10])


def test_log_compression_spaces_equal_ratios_equally():
    raw = [math.e**power - 1 for power in (1, 2, 3)]
    found = scores(raw, log_compression=1, percentile_lower=0, percentile_upper=100)
    assert found == pytest.approx([0, 5, 10])


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ([], []),
        ([0, 0], [0, 0]),
        ([0.3], [5]),
        ([0.3, 0.3, 0.3, 0], [5, 5, 5, 0]),
        ([1, *[2] * 50, 3], [0, *[5] * 50, 10]),
        ([*[0] * 200, 1, 2, 3], [*[0] * 200, 0, 5, 10]),
    ],
)
def test_little_or_no_spread(raw, expected):
    assert scores(raw) == pytest.approx(expected)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 10**12)), st.sampled_from([0, 1]))
def test_scores_lie_in_range_and_keep_the_order(millionths, log_compression):
    found = scores([value / 10**6 for value in sorted(millionths)], log_compression=log_compression)
    assert found == sorted(found)
    assert all(0 <= score <= 10 for score in found)
