"""A parameter is used as given or refused by name."""

import re
from decimal import Decimal
from pathlib import Path

import pytest

from etl_assets.errors import EtlError
from etl_assets.scoring.parameters import read_parameters
from etl_assets_tests.scoring.shipped import SHIPPED, parameters


def test_no_parameter_has_a_default():
    for missing in SHIPPED:
        rows = [(name, value) for name, value in SHIPPED.items() if name != missing]
        with pytest.raises(EtlError, match=f"hall 7.*missing.*{missing}"):
            read_parameters(rows, "hall 7")


@pytest.mark.parametrize("value", [None, *map(Decimal, ["NaN", "Infinity", "-1", "1e30"])])
def test_no_parameter_takes_these(value):
    for name in SHIPPED:
        with pytest.raises(EtlError, match=name):
            parameters(**{name: value})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "0") for name in SHIPPED if re.search("half_life|lookback|_base", name)),
        ("rs_lookback_days", "60.5"),
        ("log_compression", "2"),
        ("percentile_lower", "95"),
        ("nci_salvage_end_days", "30"),
        ("ms_short_half_life_days", "30"),
        ("stop_idle_days", "180"),
        ("os_main_share", "0.5"),
        ("rs_halflife_days", "7"),
    ],
)
def test_nonsense_is_refused_by_name(name, value):
    with pytest.raises(EtlError, match=f"cfg_index_parameters.*hall 1 on 2026-03-31.*{name}"):
        parameters(**{name: Decimal(value)})


def test_two_values_in_force_are_refused():
    with pytest.raises(EtlError, match="os_min_rs has two values"):
        read_parameters([*SHIPPED.items(), ("os_min_rs", Decimal(1))], "hall 1")


def test_a_whole_number_may_be_written_with_decimals():
    assert parameters(rs_lookback_days=Decimal("45.00")).rs_lookback_days == 45


def test_the_manual_lists_each_parameter_with_its_shipped_value():
    manual = (Path(__file__).parents[2] / "docs/scores.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)` \| ([\d.]+)", manual, re.MULTILINE)
    assert {name: Decimal(value) for name, value in listed} == SHIPPED
