import pytest

from etl_assets_tests.payroll.month_end import MonthEnd, quiet_hall


@pytest.fixture
def hall(make_rig):
    return MonthEnd(make_rig(quiet_hall()))
